#include "analyze/facts/table_kinds.h"

#include "pg/catalog.h"
#include "pg/rows.h"

namespace rollup::analyze {

bool has_citus() { return pg::find_relation(PG_CATALOG_NAMESPACE, "pg_dist_partition") != InvalidOid; }

// Distributed, reference and Citus-local tables all have a row in this catalog, and so do their partitions. Citus
// invalidates a table's cache entry when its row comes or goes.
bool is_citus_table(Oid table) {
    const Oid catalog = pg::find_relation(PG_CATALOG_NAMESPACE, "pg_dist_partition");
    if (catalog == InvalidOid) return false;
    bool found = false;
    pg::scan_catalog(catalog, pg::find_relation(PG_CATALOG_NAMESPACE, "pg_dist_partition_logical_relid_index"),
                     {{pg::call(get_attnum, catalog, "logicalrelid"), table}}, [&](HeapTuple) { found = true; });
    return found;
}

std::string unknown_table_kind(Oid table) {
    HeapTuple row = pg::cached_row(RELOID, table);
    if (row == nullptr) return "";
    const auto* form = pg::row_of<Form_pg_class>(row);
    if (form->relkind != RELKIND_RELATION && form->relkind != RELKIND_PARTITIONED_TABLE) return "";
    if (!as_on_shards && is_citus_table(table)) return "a Citus table";
    if (form->relkind == RELKIND_PARTITIONED_TABLE || form->relam == HEAP_TABLE_AM_OID) return "";
    return "a table of access method " + pg::quote_name(pg::call(get_am_name, form->relam));
}

bool is_hypertable(Oid table) {
    const Oid catalog = pg::find_relation(pg::find_schema("_timescaledb_catalog"), "hypertable");
    if (catalog == InvalidOid) return false;
    const int schema = pg::call(get_attnum, catalog, "schema_name") - 1;
    const int name = pg::call(get_attnum, catalog, "table_name") - 1;
    bool found = false;
    Snapshot snapshot = pg::call([&] { return RegisterSnapshot(GetCatalogSnapshot(catalog)); });
    pg::each_row(pg::OpenRelation(catalog, AccessShareLock).get(), snapshot, [&](TupleTableSlot* row) {
        const auto text = [&](int column) { return NameStr(*DatumGetName(row->tts_values[column])); };
        found = found || pg::find_relation(pg::find_schema(text(schema)), text(name)) == table;
    });
    pg::call(UnregisterSnapshot, snapshot);
    return found;
}

bool is_live_scan(Oid table) {
    const auto facts = pg::relation_facts(table);
    return facts && facts->kind == RELKIND_FOREIGN_TABLE && facts->schema == pg::find_schema("rollup_data");
}

}  // namespace rollup::analyze
