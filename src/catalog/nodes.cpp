#include "catalog/nodes.h"

#include "analyze/facts/table_kinds.h"
#include "pg/nodes.h"

namespace rollup::catalog {
namespace {

Oid merging_view(const Definition& rollup, const char* suffix) {
    if (rollup.spread != Spread::merged) return rollup.query;
    const Oid view = pg::find_relation(pg::find_schema(data_schema), rollup.hidden_name(suffix));
    const auto facts = pg::relation_facts(view);
    if (facts && facts->kind == RELKIND_VIEW && facts->owner == rollup.owner) return view;
    pg::fail(
        ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        {fmt::format(R"(rollup "{}" lacks its view {})", pg::relation_name(rollup.table), rollup.hidden_name(suffix)),
         "", "If a restore is running, wait for it to end. Otherwise call rollup.refresh()."});
}

}  // namespace

Oid planned_query(const Definition& rollup) { return merging_view(rollup, merge_suffix); }

Oid exact_query(const Definition& rollup) { return merging_view(rollup, trusts_copy ? merge_suffix : exact_suffix); }

std::vector<Oid> citus_tables_in(Oid view) {
    std::vector<Oid> tables;
    if (!analyze::has_citus()) return tables;
    std::vector<Oid> met{view};
    for (size_t next = 0; next < met.size(); next++) {
        pg::walk(pg::view_query(met[next]), [&](Node* node, int) {
            const auto* entry = PG_AS(RangeTblEntry, node);
            if (entry == nullptr || entry->rtekind != RTE_RELATION) return true;
            std::vector<Oid>& list = entry->relkind == RELKIND_VIEW ? met : tables;
            if (!core::holds(list, entry->relid)) list.push_back(entry->relid);
            return true;
        });
    }
    std::erase_if(tables, std::not_fn(analyze::is_citus_table));
    return tables;
}

void require_no_shards(const Definition& rollup, const std::string& action) {
    if (!rollup.has_shards()) return;
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
             {fmt::format(R"(cannot {}, because rollup "{}" is kept on the shards)", action,
                          pg::relation_name(rollup.table)),
              "", "Drop the rollup, and create it again afterwards. Copy its sealed rows first, if it has any."});
}

}  // namespace rollup::catalog
