// rollup.adopt.
#include "lifecycle/adopt.h"

#include "api/create.h"
#include "api/entry.h"
#include "board/announce.h"
#include "capture/wal/decoder.h"
#include "catalog/hll.h"
#include "catalog/own_tables.h"
#include "catalog/rights.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/moving.h"
#include "pg/compat.h"
#include "pg/giving_way.h"
#include "refresh/fill.h"
#include "refresh/refresh.h"

namespace rollup::api {
namespace {

void require_adoptable(Oid view) {
    const std::string name = pg::relation_name(view);
    if (catalog::find_definition(view)) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                 {fmt::format("\"{}\" is already a rollup", name), "", "Change its options with rollup.alter()."});
    }
    const auto* form = pg::row_of<Form_pg_class>(pg::cached_row(RELOID, view));
    if (form->relkind != RELKIND_MATVIEW) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                 {fmt::format("\"{}\" is not a materialized view", name), "", "Make a rollup with rollup.create()."});
    }
    if (!pg::call(pg::owns_relation, view, GetUserId()))
        pg::call(aclcheck_error, ACLCHECK_NOT_OWNER, OBJECT_MATVIEW, name.c_str());
    if (form->relam != HEAP_TABLE_AM_OID) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                 {fmt::format("cannot adopt \"{}\", which has another access method than heap", name), "",
                  "Use ALTER MATERIALIZED VIEW ... SET ACCESS METHOD heap first."});
    }
    if (pg::call(getExtensionOfObject, RelationRelationId, view) != InvalidOid) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                 {fmt::format("cannot adopt \"{}\", which is part of an extension", name), "",
                  "Make a rollup under another name with rollup.create()."});
    }
    require_free_live_name(parse_name(pg::relation_sql(view)));
}

// For a rollup that reads the view, and could not watch it until now.
void let_watch(const catalog::Definition& reader, Oid view) {
    catalog::require_trigger_rights({{view, true}}, reader.owner);
    catalog::Definition watching = reader;
    watching.captured.push_back({{view, true}, {}});
    static_cast<void>(catalog::pipeline_of(watching).order());
    // Mending may lock out the writers of the reader's other sources, so another role's rollup is left to its next
    // refresh.
    if (catalog::holds_rollup_lock(reader.table) && lifecycle::is_running(reader))
        lifecycle::mend(*catalog::open_rollup(reader.table));
    board::announce(reader.table, true);
}

void adopt(Oid view, const Arguments& arguments) {
    require_adoptable(view);
    catalog::Options options;
    options.settings = catalog::current_settings();
    options.hll_defaults = catalog::current_hll_defaults();
    set_capture(options, arguments.word(2, "capture"));
    set_refresh(options, arguments.word(1, "refresh"));
    require_consistent(options);
    // The slot must be made before the lock is taken, which gives this transaction an id.
    if (options.from_wal()) capture::ensure_slot();

    for (const auto& [table, reader] : lifecycle::rollups_reading(view)) {
        if (pg::call(pg::owns_relation, table, GetUserId())) catalog::lock_rollup(table);
    }
    pg::lock_out_writers(view, AccessExclusiveLock);
    require_adoptable(view);
    Query* query = lifecycle::query_to_adopt(view, options);
    const analyze::Analysis analysis = check_query(query, pg::relation_facts(view).value().owner);
    lifecycle::choose_capture(options, analysis.survey.sources);
    lifecycle::make_plain_table(view);
    lifecycle::make_rollup_of(view, query, std::move(options));
    tell_about(analysis, query, pg::relation_name(view));

    for (const auto& [table, reader] : lifecycle::rollups_reading(view)) let_watch(reader, view);
    refresh::fill(view, true);
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(adopt) {
    require_writable("rollup.adopt()");
    catalog::require_updated();
    const Arguments arguments(fcinfo);
    const Oid view = DatumGetObjectId(arguments.value(0, "name"));
    pg::giving_way([&] { adopt(view, arguments); });
    return ObjectIdGetDatum(view);
}
