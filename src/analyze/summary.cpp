#include "analyze/summary.h"

#include "analyze/flat.h"
#include "analyze/translate/query.h"
#include "pg/queries.h"

namespace rollup::analyze {
namespace {

bool has_only_inner_joins(Query* query) {
    return !pg::contains(query, [](Node* node, int) {
        const auto* entry = PG_AS(RangeTblEntry, node);
        if (entry == nullptr) return false;
        if (entry->rtekind == RTE_JOIN) return entry->jointype != JOIN_INNER;
        const bool is_view = entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_VIEW && entry->inFromCl;
        return is_view && !has_only_inner_joins(pg::view_query(entry->relid));
    });
}

// The level that is translated into the plan's first aggregate stage, if it is simple enough.
std::optional<FlatQuery> first_grouping(Query* query) {
    if (!has_only_inner_joins(query)) return std::nullopt;
    while (query != nullptr && query->setOperations == nullptr) {
        if (is_grouped(query) || is_distinct_only(query)) {
            FlatQuery flat = flatten(query);
            if (flat.query->hasSubLinks || flat.query->groupingSets != NIL) break;
            if (!flat.has_other_items && !flat.tables.empty()) return flat;
        }
        const std::vector<Node*> from = pg::items<Node>(query->jointree->fromlist);
        if (from.size() != 1 || !IsA(from[0], RangeTblRef)) break;
        query = inner_query(rt_fetch(castNode(RangeTblRef, from[0])->rtindex, query->rtable));
    }
    return std::nullopt;
}

class Summarizer {
public:
    explicit Summarizer(const Builder& builder) : builder_(builder), plan_(builder.plan) {}

    std::optional<Summary> run(const FlatQuery& flat) {
        if (!add_sources(flat) || !find_stage(is_grouped(flat.query))) return std::nullopt;
        for (Node* condition : flat.conditions) {
            summary_.conditions.push_back(text_of(pg::rewrite(condition, [&](Node* node, int) -> Node* {
                const auto* var = PG_AS(Var, node);
                return var != nullptr ? column(flat.entry(var->varno)->relid, var->varattno) : nullptr;
            })));
        }
        const auto& stage = std::get<core::Aggregate>(plan_.nodes[summary_.stage].op);
        for (const ColumnId key : stage.keys) summary_.keys.push_back({key, text_of(defined(builder_.reference(key)))});
        if (is_grouped(flat.query)) {
            for (const core::Computed& finished : std::get<core::Map>(plan_.nodes[summary_.stage + 1].op).computed) {
                summary_.measures.push_back({text_of(defined(builder_.reference(finished.column))), finished.expression,
                                             core::part_names(*builder_.rules.at(finished.column))});
            }
        }
        // With DISTINCT measures, the first part also counts the distinct values.
        if (const auto* feeds = std::get_if<core::Union>(&plan_.nodes[stage.input].op)) {
            add_counted(stage, *feeds);
        } else {
            summary_.rows = stage.parts[0].fields[0].column;
        }
        add_inputs(stage);
        return understood_ ? std::optional(summary_) : std::nullopt;
    }

private:
    static std::string text_of(Node* tree) { return pg::call(nodeToString, static_cast<const void*>(tree)); }

    void add_counted(const core::Aggregate& stage, const core::Union& feeds) {
        for (const core::Union::Branch& feed : feeds.branches) {
            const auto filter = builder_.counted_filters.find(feed.input);
            if (filter == builder_.counted_filters.end()) continue;
            const auto& counting = std::get<core::Aggregate>(plan_.nodes[feed.input].op);
            Summary::Counted& counted = summary_.counted.emplace_back(
                Summary::Counted{feed.input, {}, text_of(defined(filter->second)), counting.parts[0].fields[0].column});
            for (const ColumnId value : counting.keys) {
                if (!core::holds(stage.keys, value))
                    counted.values.push_back({value, text_of(defined(builder_.reference(value)))});
            }
        }
        for (const Summary::Measure& measure : summary_.measures) {
            const auto* call = static_cast<Aggref*>(pg::call(stringToNode, measure.call.c_str()));
            if (call->aggfnoid == F_COUNT_ && call->aggfilter == nullptr && is_stored(stage, measure.finish.columns[0]))
                summary_.rows = measure.finish.columns[0];
        }
    }

    static bool is_stored(const core::Aggregate& stage, ColumnId column) {
        return core::holds(stage.layout().columns, column);
    }

    // The one input without an origin is the tag of translate/grouping.cpp, which is 0 for the sources' rows.
    void add_inputs(const core::Aggregate& stage) {
        for (const core::Part& part : stage.parts) {
            for (const ColumnId input : part.reads) {
                const Builder::Origin& origin = builder_.origin(input);
                const bool is_tag = origin.definition == nullptr && origin.relation == InvalidOid;
                summary_.inputs[input] =
                    text_of(is_tag ? pg::make_constant(INT4OID, Int32GetDatum(0)) : defined(builder_.reference(input)));
            }
        }
    }

    bool add_sources(const FlatQuery& flat) {
        for (const int index : flat.tables) {
            const RangeTblEntry* entry = flat.entry(index);
            summary_.sources.push_back(builder_.survey().source_index({entry->relid, entry->inh}));
            if (!numbers_.emplace(entry->relid, summary_.sources.back() + 1).second) return false;
        }
        return true;
    }

    // The stage of a GROUP BY is followed by the map that finishes its measures. A stage that counts values for a
    // DISTINCT measure is not.
    bool find_stage(bool grouped) {
        for (NodeId id = 0; id < std::ssize(plan_.nodes); id++) {
            if (!std::holds_alternative<core::Aggregate>(plan_.nodes[id].op)) continue;
            const auto* map = id < plan_.root ? std::get_if<core::Map>(&plan_.nodes[id + 1].op) : nullptr;
            if (grouped && (map == nullptr || map->input != id)) continue;
            summary_.stage = id;
            return plan_.nodes[id].consumers > 0;
        }
        return false;
    }

    Node* column(Oid relation, int attribute) {
        understood_ = understood_ && attribute > 0 && numbers_.contains(relation);
        if (!understood_) return nullptr;
        const int number = numbers_.at(relation);
        return pg::call([&] {
            Var* var = makeVar(number, static_cast<AttrNumber>(attribute), InvalidOid, -1, InvalidOid, 0);
            get_atttypetypmodcoll(relation, var->varattno, &var->vartype, &var->vartypmod, &var->varcollid);
            return pg::node(var);
        });
    }

    // A bound expression, spelled out down to the columns of the sources.
    Node* defined(Node* bound) {
        return pg::rewrite(bound, [&](Node* node, int) -> Node* {
            const auto id = column_of(node);
            if (!id) return nullptr;
            const Builder::Origin& origin = builder_.origin(*id);
            return origin.definition != nullptr ? defined(origin.definition)
                                                : column(origin.relation, origin.attribute);
        });
    }

    const Builder& builder_;
    const core::Plan& plan_;
    std::map<Oid, int> numbers_;
    Summary summary_;
    bool understood_ = true;
};

}  // namespace

std::optional<Summary> summarize(const Builder& builder, const Query* query) {
    if (builder.survey().moves_alone() || builder.survey().calls_volatile) return std::nullopt;
    if (builder.plan.has<core::Rerun>() || builder.plan.has<core::Recurring>()) return std::nullopt;
    const std::optional<FlatQuery> flat = first_grouping(pg::copy(query));
    return flat ? Summarizer(builder).run(*flat) : std::nullopt;
}

}  // namespace rollup::analyze
