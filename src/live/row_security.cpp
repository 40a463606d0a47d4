#include "live/row_security.h"

#include "pg/compat.h"
#include "pg/nodes.h"

namespace rollup::live {

pg::Rows visible_rows(Oid table, LiveScan& scan, pg::Workspace& workspace) {
    const pg::OpenRelation stored(table, AccessShareLock);
    std::vector<pg::Column> columns;
    core::Strings list;
    for (int number = 1; number <= stored->rd_att->natts; number++) {
        const auto* attribute = stored.attribute(number);
        list.push_back(attribute->attisdropped ? "NULL::pg_catalog.int4" : core::name(number));
        if (!attribute->attisdropped) columns.push_back({list.back(), attribute->atttypid, attribute->attcollation});
    }
    const pg::Rows all = workspace.make(pg::describe(columns));
    while (const auto row = scan.next()) all.add(const_cast<Datum*>(row->values), const_cast<bool*>(row->nulls));
    workspace.publish("_live_", all);

    // The server attaches the reader's policies to the table, and the live rows then take the table's place.
    const auto swap_rows = [](Query* query) {
        auto* entry = linitial_node(RangeTblEntry, query->rtable);
        pg::call(pg::require_no_rights, query, entry);
        pg::become_subquery(entry, castNode(Query, linitial_node(CommonTableExpr, query->cteList)->ctequery));
        entry->security_barrier = true;
        query->cteList = NIL;
    };
    return pg::run({"WITH live AS (" + core::select(list, "_live_") + ") TABLE ONLY " + pg::relation_sql(table),
                    pg::Planning::once,
                    {},
                    swap_rows},
                   workspace);
}

}  // namespace rollup::live
