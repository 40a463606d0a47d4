// The functions that the server calls: triggers, the wrapper's handler and the type of batches.
#include "api/entry.h"
#include "capture/trigger/copy.h"
#include "capture/trigger/trigger.h"
#include "catalog/seals.h"
#include "core/sql.h"
#include "ddl/events.h"
#include "ddl/truncation.h"
#include "lifecycle/restore.h"
#include "lifecycle/update.h"
#include "live/wrapper.h"
#include "log/batch.h"

using namespace rollup;

namespace {

void require_context(bool is_right, const char* kind) {
    if (!is_right)
        pg::fail(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, {fmt::format("this function must be called as {}", kind)});
}

}  // namespace

ROLLUP_FUNCTION(capture) {
    require_context(CALLED_AS_TRIGGER(fcinfo), "a trigger");
    capture::on_trigger(*reinterpret_cast<TriggerData*>(fcinfo->context));
    return 0;
}

ROLLUP_PLAIN_FUNCTION(copying) {
    capture::on_copying(fcinfo->flinfo->fn_oid);
    PG_RETURN_BOOL(true);
}

// These two exist only while the script of the update runs.
ROLLUP_FUNCTION(lock_for_update) {
    lifecycle::lock_for_update();
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(update_from_0_1) {
    lifecycle::update_from_0_1();
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(guard) {
    require_context(CALLED_AS_TRIGGER(fcinfo), "a trigger");
    const Oid table = reinterpret_cast<TriggerData*>(fcinfo->context)->tg_relation->rd_id;
    if (catalog::in_own_ddl() && pg::relation_name(table).ends_with(catalog::seals_suffix)) return 0;
    if (lifecycle::admit_restore(*reinterpret_cast<TriggerData*>(fcinfo->context))) return 0;
    if (TRIGGER_FIRED_BY_TRUNCATE(reinterpret_cast<TriggerData*>(fcinfo->context)->tg_event) &&
        ddl::admit_truncation(table))
        return 0;
    const auto rollup = catalog::find_definition(table);
    if (!rollup) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                 {fmt::format("cannot change \"{}\", which is part of a rollup", pg::relation_name(table)), "",
                  "Only a refresh writes it."});
    }
    const auto sources = core::each(
        rollup->captured, [](const catalog::Captured& c) { return '"' + pg::relation_name(c.source.relation) + '"'; });
    pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
             {fmt::format("cannot change rollup \"{}\" directly", pg::relation_name(table)), "",
              sources.empty() ? "Only a refresh writes it."
                              : fmt::format("Change its source{}, {}, and the rollup will follow.",
                                            sources.size() > 1 ? "s" : "", core::commas(sources))});
}

ROLLUP_FUNCTION(ddl_event) {
    require_context(CALLED_AS_EVENT_TRIGGER(fcinfo), "an event trigger");
    ddl::on_ddl_event(*reinterpret_cast<EventTriggerData*>(fcinfo->context));
    return 0;
}

ROLLUP_PLAIN_FUNCTION(live_handler) {
    FdwRoutine* routine = makeNode(FdwRoutine);
    live::set_planner_callbacks(*routine);
    live::set_executor_callbacks(*routine);
    PG_RETURN_POINTER(routine);
}

// A restored rollup is built again, so a dump need not carry what was pending.
ROLLUP_FUNCTION(batch_in) { return log::empty_batch(); }

ROLLUP_PLAIN_FUNCTION(batch_out) { PG_RETURN_CSTRING(psprintf("%zu bytes", toast_raw_datum_size(PG_GETARG_DATUM(0)))); }
