#include "citus/copying.h"

#include "analyze/facts/table_kinds.h"
#include "catalog/relations.h"
#include "citus/charter.h"
#include "core/sql.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/spi.h"

extern "C" {
#include "catalog/pg_publication.h"
}

namespace rollup::citus {

void follow_publication(const std::string& name) {
    if (!name.starts_with("citus_shard_split_publication_") || !analyze::has_citus()) return;
    const std::vector<Oid> rollups = core::each(all_charters(), [](const Charter& each) { return each.rollup.table; });
    if (rollups.empty()) return;
    // The caller owns all tables of the publication.
    catalog::own_ddl_as(GetUserId(), [&] {
        pg::set("citus.enable_ddl_propagation", "off");
        for (const auto& row :
             pg::execute_prepared("SELECT shard.oid FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid"
                                  " JOIN pg_class shard ON shard.oid = prrelid JOIN pg_class whole USING (relnamespace)"
                                  " WHERE pubname = $1::name AND whole.oid = ANY ($2::oid[])"
                                  " AND whole.relreplident = 'f' AND shard.relreplident <> 'f'"
                                  " AND shard.relname = ANY (parse_ident(shard_name(whole.oid,"
                                  " substring(shard.relname FROM '_([1-9][0-9]{0,17})$')::bigint)))",
                                  {name, pg::array_text(rollups)}))
            pg::execute("ALTER TABLE " + pg::relation_sql(std::stoul(row[0].value())) + " REPLICA IDENTITY FULL");
    });
}

void require_replicable(Relation table) {
    const auto is_for_transfer = [](Oid publication) {
        return std::string_view(pg::call(get_publication_name, publication, false)).starts_with("citus_shard_");
    };
    if (table->rd_rel->relreplident != REPLICA_IDENTITY_FULL || !analyze::has_citus() ||
        std::ranges::none_of(pg::items<Oid>(pg::call(GetRelationPublications, table->rd_id)), is_for_transfer))
        return;
    for (const catalog::ColumnSpec& column : catalog::columns_of(table->rd_id)) {
        if (pg::call(lookup_type_cache, column.type, TYPECACHE_EQ_OPR)->eq_opr != InvalidOid) continue;
        pg::fail(ERRCODE_OBJECT_IN_USE,
                 {fmt::format(R"(cannot change "{}" while Citus moves it)", pg::relation_name(table->rd_id)),
                  fmt::format(R"(Logical replication cannot compare its column "{}" of type {}.)", column.name,
                              pg::type_sql(column.type)),
                  "Try again after the move. The live view stays exact meanwhile."});
    }
}

}  // namespace rollup::citus
