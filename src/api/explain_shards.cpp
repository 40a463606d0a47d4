// rollup.explain_shards.
#include "api/entry.h"
#include "api/input.h"
#include "catalog/rights.h"
#include "citus/layout.h"
#include "pg/select.h"

namespace rollup::api {
namespace {

// Tables whose columns have the same type count as co-located, as they are by default.
citus::Distribution parse_distribution(Datum object) {
    citus::Distribution tables;
    pg::Workspace workspace;
    const std::array parameters{pg::Parameter{JSONBOID, object, false}};
    const char* sql = "SELECT key::pg_catalog.regclass, value FROM pg_catalog.jsonb_each_text($1)";
    pg::run({sql, pg::Planning::once, parameters}, workspace).each([&](TupleTableSlot* row) {
        const Oid table = DatumGetObjectId(row->tts_values[0]);
        citus::TableLayout& layout = tables[table] = {citus::TableLayout::reference};
        if (row->tts_isnull[1]) return;
        const std::string name = pg::to_string(row->tts_values[1]);
        const AttrNumber column = pg::call(get_attnum, table, name.c_str());
        if (column <= 0) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN,
                     {fmt::format(R"(table "{}" has no column "{}")", pg::relation_name(table), name), "",
                      "Map each table to its distribution column, or to null for a reference table."});
        }
        layout = {citus::TableLayout::distributed, column, pg::call(get_atttype, table, column)};
    });
    workspace.close();
    return tables;
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(explain_shards) {
    const Arguments arguments(fcinfo);
    const Query* query = parse_query(arguments.text(0, "query"));
    catalog::require_read_rights(citus::survey_on_shards(query), GetUserId());
    const citus::Layout layout = citus::layout_of(
        query, arguments.given(1) ? parse_distribution(arguments.value(1, "distribution")) : citus::tables_in(query));
    const char* kept = layout.spread == catalog::Spread::sharded  ? "on each shard"
                       : layout.spread == catalog::Spread::merged ? "in parts"
                                                                  : "in full";
    return result_row(fcinfo, {pg::to_text(kept), text_or_null(layout.reason), text_or_null(layout.part),
                               text_or_null(layout.merge)});
}
