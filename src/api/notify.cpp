// rollup.notify, a trigger function for users.
#include "pg/function.h"

extern "C" {
#include "commands/async.h"
}

ROLLUP_PLAIN_FUNCTION(notify) {
    const auto* event = reinterpret_cast<TriggerData*>(fcinfo->context);
    if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(event->tg_event) || event->tg_trigger->tgnargs > 1) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("rollup.notify() must be called as an AFTER trigger, with no argument but a channel"));
    }
    const char* name = RelationGetRelationName(event->tg_relation);
    const char* schema = get_namespace_name(RelationGetNamespace(event->tg_relation));
    Async_Notify(event->tg_trigger->tgnargs > 0 ? event->tg_trigger->tgargs[0] : name,
                 quote_qualified_identifier(schema, name));
    return PointerGetDatum(nullptr);
}
