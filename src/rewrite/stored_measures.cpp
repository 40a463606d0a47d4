#include "rewrite/stored_measures.h"

#include "analyze/translate/aggregates.h"
#include "analyze/translate/first_rows.h"
#include "rewrite/rewrite.h"

namespace rollup::rewrite {

StoredMeasures::StoredMeasures(Groups& groups) : groups_(groups) {
    for (const auto& [text, finish, parts] : groups.summary().measures)
        measures_.push_back({castNode(Aggref, groups.placing->stored(text)), &finish, &parts});
}

// A padded row has NULL for its parts, so it must be one that the measure would pass over.
bool StoredMeasures::is_of(const Measure& measure, const std::vector<Node*>& arguments, Node* filter) const {
    const Placing& placing = *groups_.placing;
    return pg::call(equal, pg::list_of(analyze::arguments_of(measure.call)), pg::list_of(arguments)) &&
           pg::call(equal, measure.call->aggfilter, filter) &&
           (placing.fails_if_padded(filter) ||
            std::ranges::any_of(arguments, [&](Node* argument) { return placing.is_null_if_padded(argument); }));
}

std::optional<core::ColumnId> StoredMeasures::find_part(const std::string& name, const Wanted& wanted) {
    // A call with an argument uses the row count as the number of values, which is right for a padded row too. count(*)
    // is not: it must count that row.
    const bool counts_rows = name == core::name_of_row_count() && wanted.filter == nullptr;
    if (counts_rows && wanted.arguments.empty() && groups_.placing->is_padded) return std::nullopt;
    if (counts_rows) return groups_.summary().rows;
    for (const Measure& measure : measures_) {
        if (measure.call->aggdistinct != NIL || !is_of(measure, wanted.arguments, wanted.filter)) continue;
        const auto found = std::ranges::find(*measure.parts, name);
        if (found == measure.parts->end()) continue;
        groups_.rely_on(pg::node(measure.call));
        return measure.finish->columns.at(found - measure.parts->begin());
    }
    return std::nullopt;
}

Node* StoredMeasures::from_parts(const Wanted& wanted, decltype(core::combined)* formula) {
    core::Call known = wanted.known;
    // Call::is_certain has further conditions, but they hold if the rollup has the parts for it.
    known.is_certain = wanted.arguments.size() == 1 && groups_.placing->is_never_null(wanted.arguments[0]);
    for (const core::MeasureRule* rule : core::find_rules(known)) {
        if (!core::combines(*rule) || (core::sums_floats(*rule) && !rewrites_floats)) continue;
        const core::Strings names = core::part_names(*rule);
        core::Columns columns;
        for (const std::string& name : names) {
            if (const auto column = find_part(name, wanted)) columns.push_back(*column);
        }
        if (columns.size() < names.size()) continue;
        groups_.use.sums_floats = groups_.use.sums_floats || core::sums_floats(*rule);
        return groups_.build(formula(*rule, columns, known.result), core::each(columns, [&](core::ColumnId column) {
                                 return std::pair(core::name(column), groups_.part(column));
                             }));
    }
    return nullptr;
}

Node* StoredMeasures::combined(const Wanted& wanted) { return from_parts(wanted, core::combined); }

Node* StoredMeasures::of_group(const Wanted& wanted) { return from_parts(wanted, core::finished); }

Node* StoredMeasures::finished(const Measure& measure, Node* like) {
    groups_.rely_on(pg::node(measure.call));
    Node* value = groups_.build(measure.finish->sql, core::each(measure.finish->columns, [&](core::ColumnId column) {
                                    return std::pair(core::name(column), groups_.stored_column(column, main_stage));
                                }));
    if (pg::type_of(value) != pg::call(getBaseType, pg::type_of(like)))
        value = groups_.build("x::" + pg::type_sql(pg::call(getBaseType, pg::type_of(like))), {{"x", value}});
    return groups_.add({conformed(value, like), pg::node(measure.call), main_stage});
}

Node* StoredMeasures::extreme(const Aggref* like, Node* argument, Node* filter) {
    const std::string name = analyze::identify(like).known_as;
    for (const Measure& measure : measures_) {
        if (measure.call->inputcollid == like->inputcollid && is_of(measure, {argument}, filter) &&
            analyze::identify(measure.call).known_as == name)
            return conformed(finished(measure, pg::node(measure.call)), argument);
    }
    return nullptr;
}

Node* StoredMeasures::picked(Aggref* call, Node* filter) {
    const Placing& placing = *groups_.placing;
    const std::vector<Node*> arguments = analyze::arguments_of(call);
    const bool has_order = arguments.size() == 2;
    const bool skips_padded = placing.fails_if_padded(filter) || (has_order && placing.is_null_if_padded(arguments[1]));
    Aggref* wanted = pg::copy(call);
    wanted->aggfilter = reinterpret_cast<Expr*>(filter);
    const auto found =
        std::ranges::find_if(measures_, [&](const Measure& measure) { return pg::call(equal, measure.call, wanted); });
    if (found == measures_.end() || call->aggdistinct != NIL || !skips_padded) return nullptr;
    groups_.rely_on(pg::node(found->call));

    const auto& stage =
        std::get<core::Aggregate>(groups_.rollup->analysis.plan.value().nodes[groups_.summary().stage].op);
    const auto part = std::ranges::find(stage.parts, found->finish->columns.at(0),
                                        [](const core::Part& one) { return one.fields[0].column; });
    if (part == stage.parts.end()) return nullptr;
    std::vector<analyze::SortedBy> fields = analyze::value_and_sort_keys(call);
    pg::NamedTrees trees{{"n", groups_.part(part->fields.at(fields.size()).column)}};
    core::Strings names;
    for (size_t i = 0; i < fields.size(); i++) {
        fields[i].expression = groups_.part(part->fields[i].column);
        trees.emplace_back(names.emplace_back(core::name(part->fields[i].column)), fields[i].expression);
    }
    // A group may have no row that counts.
    if (has_order) {
        return groups_.build(fmt::format("{}({}, CASE WHEN n > 0 THEN ({}) END)", pg::function_sql(call->aggfnoid),
                                         names[0], core::commas({names.begin() + 1, names.end()})),
                             trees);
    }
    fields.insert(fields.begin() + 1, {groups_.build("n > 0", trees), {true, false}});
    return pg::node(analyze::make_head(fields));
}

Node* StoredMeasures::of_call(Aggref* call) {
    const auto found =
        std::ranges::find_if(measures_, [&](const Measure& measure) { return pg::call(equal, measure.call, call); });
    return found != measures_.end() ? finished(*found, pg::node(call)) : nullptr;
}

Node* StoredMeasures::weight(int stage) {
    const analyze::Summary& summary = groups_.summary();
    const auto column = stage == main_stage ? summary.rows : summary.counted.at(stage - 1).rows;
    if (!column) return nullptr;
    Node* rows = groups_.part(*column, stage);
    if (!groups_.placing->is_padded) return rows;
    return groups_.build("CASE WHEN stage IS NULL THEN 1 ELSE n END", {{"stage", groups_.stage_number()}, {"n", rows}});
}

bool is_held_back(const Aggref* call) {
    return !rewrites_floats && core::sums_floats(core::find_rule(analyze::identify(call)));
}

}  // namespace rollup::rewrite
