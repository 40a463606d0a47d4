// rollup.alter, refresh and drop.
#include "api/manage.h"

#include "api/entry.h"
#include "api/input.h"
#include "board/board.h"
#include "capture/wal/decoder.h"
#include "catalog/own_tables.h"
#include "catalog/rights.h"
#include "ddl/events.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/restore.h"
#include "log/trim.h"
#include "pg/giving_way.h"
#include "refresh/refresh.h"
#include "refresh/switch_capture.h"
#include "lifecycle/moving.h"
#include "lifecycle/rescue.h"

namespace rollup::api {
namespace {

// A worker does this after the commit. Without one it is done now, and a rollback then costs a rebuild.
void drop_unused_slot() {
    if (!board::has_board() && capture::slot_state()) capture::keep_slot_if_used();
}

refresh::Method parse_method(const std::string& word) {
    if (word == "auto") return refresh::Method::automatic;
    if (word == "incremental") return refresh::Method::incremental;
    if (word != "full") refuse_word("method", word, "Use 'auto', 'incremental' or 'full'.");
    return refresh::Method::full;
}

void alter_locked(Oid table, const Alteration& change) {
    catalog::Options options = catalog::get_definition(table).options;
    if (change.refresh) set_refresh(options, *change.refresh);
    if (change.capture) set_capture(options, *change.capture);
    options.paused = change.paused.value_or(options.paused);
    options.rewrite = change.rewrite.value_or(options.rewrite);
    require_consistent(options);
    lifecycle::choose_capture(options, core::each(catalog::get_definition(table).captured,
                                                  [](const auto& captured) { return captured.source; }));
    refresh::change_options(table, options);
}

// The lock waits for a seal that is being made, and keeps new ones out.
void require_unsealed(Oid table) {
    catalog::lock_rollup(table);
    if (!lifecycle::is_sealing(catalog::get_definition(table))) return;
    const std::string name = pg::relation_sql(table);
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format("cannot drop rollup {}, which has seals", name),
              "It has a seal or a retention, and sealed rows may be the only copy.",
              fmt::format("To lose its sealed rows, run SELECT rollup.drop({}).", pg::quote_text(name))});
}

void drop(Oid table, bool cascade) {
    catalog::lock_rollup(table);
    auto readers =
        core::each(catalog::downstream_of(table), [](const auto& reader) { return pg::relation_sql(reader.table); });
    if (catalog::get_definition(table).spread == catalog::Spread::sharded)
        readers = core::each(lifecycle::rollups_reading(table),
                             [](const auto& reader) { return pg::relation_sql(reader.first); });
    if (!cascade && !readers.empty()) {
        pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                 {fmt::format("cannot drop rollup \"{}\", because other rollups read it: {}", pg::relation_name(table),
                              core::commas(readers)),
                  "", "Use cascade => true to drop them too."});
    }
    ddl::drop_by_name({catalog::get_definition(table)}, cascade ? DROP_CASCADE : DROP_RESTRICT);
}

}  // namespace

void alter(Oid table, const Alteration& change) {
    pg::giving_way([&] {
        catalog::lock_rollup(table);
        alter_locked(table, change);
    });
    if (change.capture) drop_unused_slot();
}

void tidy_after_drop() {
    drop_unused_slot();
    if (!board::has_board() && catalog::is_updated()) log::trim_all();
}

}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(alter) {
    require_writable("rollup.alter()");
    catalog::require_updated();
    const Arguments arguments(fcinfo);
    const Oid table = arguments.owned_rollup();
    Alteration change;
    if (arguments.given(1)) change.refresh = arguments.word(1, "refresh");
    if (arguments.given(2)) change.capture = arguments.word(2, "capture");
    if (arguments.given(3)) change.paused = arguments.flag(3, "paused");
    if (arguments.given(4)) change.rewrite = arguments.flag(4, "rewrite");
    alter(table, change);
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(refresh) {
    require_writable("rollup.refresh()");
    const Arguments arguments(fcinfo);
    const Oid table = arguments.owned_rollup();
    const catalog::HistoryEntry done =
        refresh::refresh(table, parse_method(arguments.word(1, "method")), arguments.flag(2, "upstream")).entry;
    return result_row(fcinfo, {pg::to_text(done.method), Int64GetDatum(done.changes), Int64GetDatum(done.rows_written),
                               interval_of(done.duration)});
}

// What a cron job runs. A failure must show in rollup.status, so it is recorded and does not abort the job.
ROLLUP_FUNCTION(scheduled_refresh) {
    require_writable("rollup.scheduled_refresh()");
    const std::string prefix = Arguments(fcinfo).text(0, "id");
    const auto rollup = catalog::find_definition(prefix);
    if (!rollup)
        pg::fail(ERRCODE_UNDEFINED_OBJECT,
                 {fmt::format("no rollup has the id \"{}\"", prefix), "", "Unschedule the job."});
    catalog::require_owner(rollup->table);
    const catalog::Pipeline pipeline = catalog::pipeline_of(*rollup, catalog::follows_along);
    const auto is_free = [](const auto& member) { return lifecycle::try_lock_out_restores(member.first); };
    if (rollup->options.paused || !std::ranges::all_of(pipeline.rollups, is_free)) PG_RETURN_VOID();
    const TimestampTz start = GetCurrentTimestamp();
    try {
        pg::subtransaction([&] { refresh::refresh(pipeline, rollup->table, refresh::Method::automatic); });
    } catch (const pg::Error& error) {
        if (ERRCODE_TO_CATEGORY(error.sqlstate()) == ERRCODE_OPERATOR_INTERVENTION) throw;
        catalog::record_failure(rollup->table,
                                {start, core::Duration(GetCurrentTimestamp() - start), "none", "the refresh failed"},
                                catalog::failure_text(error));
        pg::report(WARNING,
                   {fmt::format("refresh of rollup {} failed: {}", pg::relation_sql(rollup->table), error.what())});
    }
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(drop) {
    const Arguments arguments(fcinfo);
    if (!arguments.given(0)) PG_RETURN_VOID();
    require_writable("rollup.drop()");
    const Oid table = arguments.owned_rollup();
    pg::giving_way([&] { drop(table, arguments.flag(1, "cascade")); });
    tidy_after_drop();
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(drop_unless_sealed) {
    const Arguments arguments(fcinfo);
    if (!arguments.given(0)) PG_RETURN_VOID();
    require_writable("rollup.drop_unless_sealed()");
    const Oid table = arguments.owned_rollup();
    pg::giving_way([&] {
        require_unsealed(table);
        drop(table, false);
    });
    tidy_after_drop();
    PG_RETURN_VOID();
}
