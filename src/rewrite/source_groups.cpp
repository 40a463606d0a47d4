#include "rewrite/source_groups.h"

#include "analyze/translate/deparse.h"
#include "rewrite/arithmetic.h"
#include "rewrite/harmless.h"

namespace rollup::rewrite {
namespace {

constexpr std::string_view failing_prefix = "_failing_buckets_";

// The aggregate that makes a part of the rows of its group.
Node* fill_of(const Groups& groups, int stage, core::ColumnId column) {
    const core::Plan& plan = groups.rollup->analysis.plan.value();
    for (const core::Part& part : std::get<core::Aggregate>(plan.nodes[groups.node_of(stage)].op).parts) {
        const auto field = std::ranges::find(part.fields, column, &core::Part::Field::column);
        if (field == part.fields.end()) continue;
        const pg::NamedTrees inputs = core::each(part.reads, [&](core::ColumnId input) {
            Node* value = groups.placing->stored(groups.summary().inputs.at(input));
            return std::pair(core::name(input), conformed(value, analyze::make_null_like(value)));
        });
        Node* fill = nullptr;
        catalog::as_owner(groups.rollup->definition, [&] {
            fill = pg::parse_expression(fmt::format("({})::{}", field->fill, plan.type(column).sql), inputs);
        });
        return fill;
    }
    throw std::logic_error("a stage lacks one of its parts");
}

std::set<int> places_of(const Placing& placing) {
    std::set<int> places;
    for (const auto& [source, place] : placing.places) places.insert(place);
    return places;
}

}  // namespace

SourceGroups::SourceGroups(const Groups& groups, int stage, const std::vector<Node*>& fillers)
    : groups_(groups), query_(groups.placing->select_from(places_of(*groups.placing))) {
    for (size_t i = 0; i < groups.outputs.size(); i++) {
        const Output& output = groups.outputs[i];
        if (fillers[i] != nullptr) {
            pg::add_target(query_, fillers[i]);
            continue;
        }
        Node* value = conformed(
            output.source != nullptr ? output.source : fill_of(groups, stage, castNode(Var, output.stored)->varattno),
            output.stored);
        if (pg::call(contain_aggs_of_level, value, 0)) {
            pg::add_target(query_, value);
            query_->hasAggs = true;
        } else {
            pg::add_group_key(query_, value, true);
        }
    }
    for (const Split& split : groups.use.splits) {
        // Groups by the time itself if a term could overflow an integer. It might for a row that a join of the query
        // would have removed.
        const auto may_overflow = [](Node* node, int) { return called_by(node) && is_integer(pg::type_of(node)); };
        const bool is_by_time = !split.calendars.empty() || pg::contains(pg::list_of(split.terms), may_overflow);
        for (Node* key : is_by_time ? std::vector{split.time} : split.terms) pg::add_group_key(query_, key, false);
    }
    // Without a key there would be a group of no rows.
    if (query_->groupClause == NIL) pg::add_group_key(query_, analyze::make_bool(true), false);

    query_->jointree->quals = analyze::make_and(groups.placing->conditions);
    if (stage != main_stage) query_ = where(groups.placing->stored(groups.summary().counted[stage - 1].filter));
}

// The conditions so far may be what keeps this one from raising an error.
Query* SourceGroups::where(Node* condition) const {
    Query* query = pg::copy(query_);
    Node* before = query->jointree->quals;
    std::vector<Node*> all = pg::conjuncts(before);
    for (Node* term : pg::conjuncts(pg::copy(condition))) {
        const bool needs_guard = before != nullptr && can_fail(term);
        all.push_back(needs_guard ? analyze::make_case({{pg::copy(before), term}}, analyze::make_bool(false)) : term);
    }
    query->jointree->quals = analyze::make_and(all);
    return query;
}

Query* SourceGroups::sealed() const { return where(groups_.sealed.value().source); }

Query* SourceGroups::failing() const {
    const Split& split = groups_.use.splits.at(0);
    RangeTblEntry* spans = pg::named_entry(failing_name(groups_.use), failing_columns(split), 1);
    const std::vector<Node*> ends = pg::make_columns(pg::select_from({spans}), 1);
    for (Node* end : ends) castNode(Var, end)->varlevelsup = 1;
    Node* condition = groups_.build("t >= a AND t <= b", {{"t", split.time}, {"a", ends[0]}, {"b", ends[1]}});
    if (groups_.sealed)
        condition = groups_.build("a AND b IS NOT TRUE", {{"a", condition}, {"b", groups_.sealed->source}});

    RangeTblEntry* rows = pg::subquery_entry(where(condition), "ragged");
    rows->lateral = true;
    Query* branch = pg::select_from({spans, rows});
    for (Node* column : pg::make_columns(branch, 2)) pg::add_target(branch, column);
    return branch;
}

std::string failing_name(const Use& use) { return fmt::format("{}{}", failing_prefix, use.number); }

std::vector<pg::Column> failing_columns(const Split& split) {
    return {{"first", pg::type_of(split.time)}, {"last", pg::type_of(split.time)}};
}

bool reads_failing_buckets(const Query* branch) {
    if (branch->rtable == NIL) return false;
    const auto* entry = linitial_node(RangeTblEntry, branch->rtable);
    return entry->rtekind == RTE_NAMEDTUPLESTORE && std::string_view(entry->enrname).starts_with(failing_prefix);
}

}  // namespace rollup::rewrite
