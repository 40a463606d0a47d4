#include "catalog/own_tables.h"

#include "pg/catalog.h"
#include "pg/compat.h"

namespace rollup::catalog {

Oid own_table(const char* name) {
    return pg::call([&] { return get_relname_relid(name, get_namespace_oid("rollup", true)); });
}

void read_own_table(const char* name, std::optional<Datum> key, Snapshot snapshot,
                    const std::function<void(const OwnRow&)>& visit) {
    const pg::OpenRelation table(own_table(name), AccessShareLock);
    SysScanDesc scan = pg::call([&] {
        ScanKeyData search;
        const bool is_oid = table.attribute(1)->atttypid == OIDOID;
        ScanKeyInit(&search, 1, BTEqualStrategyNumber, is_oid ? F_OIDEQ : F_INT8EQ, key.value_or(0));
        return systable_beginscan(table.get(), pg::primary_key_index(table.get()), key.has_value(), snapshot,
                                  key ? 1 : 0, &search);
    });
    OwnRow row{pg::RowBuffer(table->rd_att->natts), table->rd_att->natts, {}};
    while (HeapTuple tuple = pg::call(systable_getnext, scan)) {
        pg::call(heap_deform_tuple, tuple, table->rd_att, row.columns.values, row.columns.nulls);
        row.tid = tuple->t_self;
        visit(row);
    }
    pg::call(systable_endscan, scan);
}

bool is_updated() { return own_table("log") != InvalidOid; }

void require_updated() {
    if (is_updated()) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {"the library of rollup is newer than the extension in this database",
              "Changes to the sources are kept meanwhile.", "Run ALTER EXTENSION rollup UPDATE."});
}

}  // namespace rollup::catalog
