#include "rewrite/candidates.h"

#include "analyze/flat.h"
#include "analyze/translate/query.h"
#include "catalog/definition.h"
#include "pg/catalog.h"
#include "pg/invalidation.h"

namespace rollup::rewrite {
namespace {

using RollupsBySource = std::unordered_map<Oid, std::vector<Oid>>;

uint64 source_invalidations = 0;

// Creating a rollup invalidates its sources.
RollupsBySource& rollups_by_source() {
    static RollupsBySource* known = nullptr;
    if (known == nullptr) {
        known = new RollupsBySource;
        const auto forget = [](Datum, Oid relation) noexcept {
            source_invalidations++;
            if (relation == InvalidOid) known->clear();
            known->erase(relation);
        };
        pg::on_relation_change(forget);
    }
    return *known;
}

std::vector<Oid> rollups_on(Oid source) {
    RollupsBySource& known = rollups_by_source();
    const auto exists = [](Oid table) { return pg::relation_facts(table).has_value(); };
    if (const auto found = known.find(source); found != known.end()) {
        std::vector<Oid> tables = found->second;
        if (std::ranges::all_of(tables, exists)) return tables;
    }
    const pg::ScratchMemory scratch;
    const uint64 before = source_invalidations;
    std::vector<Oid> tables;
    for (const catalog::Definition& definition : catalog::definitions_using(source)) {
        const auto is_it = [&](const catalog::Captured& captured) { return captured.source.relation == source; };
        if (std::ranges::any_of(definition.captured, is_it) && definition.is_trusted())
            tables.push_back(definition.table);
    }
    if (source_invalidations == before) known[source] = tables;
    return tables;
}

bool groups_rows(const Query* query) {
    return query->commandType == CMD_SELECT && (analyze::is_grouped(query) || analyze::is_distinct_only(query));
}

}  // namespace

bool may_group(const Query* query) {
    if (query->commandType != CMD_SELECT && query->commandType != CMD_INSERT) return false;
    if (groups_rows(query) || query->hasSubLinks || query->cteList != NIL) return true;
    for (int i = 0; i < list_length(query->rtable); i++) {
        if (list_nth_node(RangeTblEntry, query->rtable, i)->rtekind == RTE_SUBQUERY) return true;
    }
    return false;
}

std::vector<Query*> grouping_levels(Query* query) {
    std::vector<Query*> levels;
    pg::walk(query, [&](Node* node, int) {
        if (auto* level = PG_AS(Query, node); level != nullptr && groups_rows(level)) levels.push_back(level);
        return true;
    });
    std::ranges::reverse(levels);
    return levels;
}

Candidates candidates_for(Query* query) {
    Candidates tables;
    bool reads_cte = false;
    const std::function<void(const Query*)> add_from = [&](const Query* level) {
        for (const RangeTblEntry* entry : pg::items<RangeTblEntry>(level->rtable)) {
            reads_cte = reads_cte || entry->rtekind == RTE_CTE;
            if (entry->rtekind == RTE_RELATION && !entry->inFromCl) continue;
            if (const Query* inner = analyze::inner_query(entry)) {
                pg::call([] { check_stack_depth(); });
                add_from(inner);
            } else if (entry->rtekind == RTE_RELATION && !pg::is_builtin(entry->relid)) {
                for (const Oid table : rollups_on(entry->relid)) tables.emplace(table, entry->relid);
            }
        }
    };
    for (const Query* level : grouping_levels(query)) add_from(level);
    if (!reads_cte) return tables;
    pg::walk(query, [&](Node* node, int) {
        if (const auto* cte = PG_AS(CommonTableExpr, node)) add_from(castNode(Query, cte->ctequery));
        return true;
    });
    return tables;
}

}  // namespace rollup::rewrite
