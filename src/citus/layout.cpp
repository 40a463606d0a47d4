#include "citus/layout.h"

#include "analyze/analysis.h"
#include "analyze/facts/table_kinds.h"
#include "analyze/lineage/editing.h"
#include "analyze/measures.h"
#include "analyze/translate/query.h"
#include "citus/splitting.h"
#include "lifecycle/columns.h"
#include "pg/nodes.h"
#include "pg/restore.h"
#include "rewrite/ctes.h"

namespace rollup::citus {
namespace {

// A copy of the query without views, Vars that name joins, or CTEs that are used once.
Query* spelled_out(const Query* original) {
    Query* query = pg::copy(original);
    analyze::expand_views(query);
    pg::walk(query, [](Node* node, int) {
        auto* level = PG_AS(Query, node);
        // Each CTE refers only to those before it. Inlining from the last to the first thus copies none along with
        // another.
        auto ctes = pg::items<CommonTableExpr>(level != nullptr && !level->hasRecursive ? level->cteList : NIL);
        std::ranges::reverse(ctes);
        for (auto* cte : ctes) {
            if (cte->cterefcount <= 1) rewrite::inline_cte(level, cte);
        }
        // The subquery may have other names for its columns than the view or CTE had.
        if (auto* entry = PG_AS(RangeTblEntry, node); entry != nullptr && entry->rtekind == RTE_SUBQUERY)
            entry->alias = pg::copy(entry->eref);
        return true;
    });
    analyze::open_joins(query);
    return query;
}

bool stands_alone(Query* query) {
    return !pg::contains(query, [](Node* node, int depth) {
        const auto* var = PG_AS(Var, node);
        const auto* entry = PG_AS(RangeTblEntry, node);
        return (var != nullptr && static_cast<int>(var->varlevelsup) >= depth) ||
               (entry != nullptr && entry->rtekind == RTE_CTE && static_cast<int>(entry->ctelevelsup) >= depth);
    });
}

std::vector<std::pair<Oid, Oid>> types_of(const Query* query) {
    return core::each(catalog::columns_of(query),
                      [](const auto& column) { return std::pair(column.type, column.collation); });
}

class Planner {
public:
    Planner(const Query* query, const Distribution& tables)
        : original_(query), top_(spelled_out(query)), tables_(tables) {}

    Layout plan() {
        Query* level = top_;
        std::optional<Locality> locality;
        while (!locality) {
            try {
                locality = locality_of(level, tables_);
            } catch (const Crossing&) {
                if ((level = only_reading_subquery(level)) == nullptr) throw;
            }
        }
        if (!locality->is_spread) throw Crossing{"it reads no distributed table"};
        find_anchor(level);
        if (const auto key = level == top_ ? shown_key(*locality) : std::nullopt) {
            layout_.spread = catalog::Spread::sharded;
            layout_.key = *key;
            set_part(top_);
            return layout_;
        }
        layout_.spread = catalog::Spread::merged;
        layout_.reason = locality->crossing != Locality::none ? "it has " + describe(locality->crossing)
                         : level == top_                      ? "it does not select the distribution column"
                                                              : "only a subquery of it is kept on the shards";
        if (level != top_ && locality->crossing == Locality::none && !pg::contains(level, is_grouping))
            throw Crossing{"it needs all rows of a distributed table on the coordinator"};
        set_part(split(level, *locality));
        set_merge();
        return layout_;
    }

private:
    static bool is_grouping(Node* node, int) { return IsA(node, Aggref); }

    Query* only_reading_subquery(Query* level) const {
        Query* rest = pg::copy(level);
        Query* found = nullptr;
        for (int i = 0; i < list_length(level->rtable) && found == nullptr; i++) {
            const RangeTblEntry* entry = list_nth_node(RangeTblEntry, level->rtable, i);
            if (entry->rtekind != RTE_SUBQUERY || !reads_any(entry->subquery, tables_)) continue;
            found = entry->subquery;
            list_nth_node(RangeTblEntry, rest->rtable, i)->subquery = nullptr;
        }
        return found != nullptr && !reads_any(rest, tables_) && stands_alone(found) ? found : nullptr;
    }

    void find_anchor(Query* level) {
        pg::walk(level, [&](Node* node, int) {
            const auto* entry = PG_AS(RangeTblEntry, node);
            if (entry != nullptr && entry->rtekind == RTE_RELATION && tables_.contains(entry->relid) &&
                tables_.at(entry->relid).kind == TableLayout::distributed)
                layout_.anchor = entry->relid;
            return layout_.anchor == InvalidOid;
        });
    }

    // Co-located tables have distribution columns of one type and collation.
    [[nodiscard]] std::optional<int> shown_key(const Locality& locality) const {
        const pg::OpenRelation anchor(layout_.anchor, AccessShareLock);
        const auto* wanted = anchor.attribute(tables_.at(layout_.anchor).column);
        for (const auto& [column, is_sure] : locality.keys) {
            if (locality.crossing == Locality::none && is_sure &&
                types_of(top_).at(column - 1) == std::pair(wanted->atttypid, wanted->attcollation))
                return column - 1;
        }
        return std::nullopt;
    }

    void set_part(Query* part) {
        core::Strings names;
        while (names.size() < analyze::visible_targets(part).size()) names.push_back(part_column(names.size()));
        layout_.part = analyze::query_sql(lifecycle::with_names(part, names));
        Query* parsed = catalog::parse_select(layout_.part);
        if (names.empty()) throw Crossing{"it selects no column"};
        // Seals name the keys by their order.
        if (layout_.spread == catalog::Spread::sharded &&
            analyze::key_columns(parsed) != analyze::key_columns(original_))
            throw Crossing{"the shards would take other columns for its keys"};
        for (const catalog::ColumnSpec& column : catalog::columns_of(parsed)) {
            pg::call(CheckAttributeType, column.name.c_str(), column.type, column.collation, NIL, 0);
        }
        // A shard has a row type of its own.
        if (pg::contains(parsed, [&](Node* node, int) {
                const auto* var = PG_AS(Var, node);
                return var != nullptr && tables_.contains(pg::call(get_typ_typrelid, var->vartype));
            }))
            throw Crossing{"it reads the whole row of a Citus table as one value"};
        const pg::Restore leave(analyze::as_on_shards, true);
        if (const std::string unwatched = analyze::survey(parsed).unwatched; !unwatched.empty())
            throw Crossing{unwatched};
        const analyze::Analysis analysis = analyze::analyze(parsed);
        layout_.strategy = analysis.strategy();
        layout_.notes = analysis.notes;
        for (analyze::Note& note : layout_.notes) note.subject += ", on each shard";
    }

    void set_merge() {
        if (reads_any(top_, tables_)) throw Crossing{"it reads a Citus table after its rows have left the shards"};
        layout_.merge = analyze::query_sql(top_);
        if (types_of(catalog::parse_select(merge_over(layout_, layout_.part, false))) != types_of(original_))
            throw Crossing{"merging the shards' results would change the type of a column"};
    }

    const Query* original_;
    Query* top_;
    const Distribution& tables_;
    Layout layout_;
};

}  // namespace

Layout layout_of(const Query* query, const Distribution& tables) {
    Layout layout;
    try {
        pg::subtransaction([&] { analyze::with_deparse_settings([&] { layout = Planner(query, tables).plan(); }); });
    } catch (const Crossing& crossing) {
        layout.reason = crossing.reason;
    } catch (const pg::Error& error) {
        // Such as a value that a part must group by or store, and whose type does not allow that.
        if (ERRCODE_TO_CATEGORY(error.sqlstate()) != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION) throw;
        layout.reason = fmt::format("it cannot be split among the shards: {}", error.what());
    }
    if (layout.spread == catalog::Spread::none) layout.notes = {{"query", core::Strategy::full, layout.reason}};
    if (layout.spread == catalog::Spread::merged)
        layout.notes.push_back(
            {"merge", core::Strategy::delta, "the coordinator merges the touched groups, since " + layout.reason});
    return layout;
}

std::string merge_over(const Layout& layout, const std::string& parts, bool as_fence) {
    return fmt::format("WITH {} AS {}MATERIALIZED {}\n{}", parts_name, as_fence ? "" : "NOT ", core::nested(parts),
                       core::select({"*"}, core::nested(layout.merge, "merged")));
}

}  // namespace rollup::citus
