#include "ddl/follow_source.h"

#include "catalog/announce.h"
#include "catalog/delta.h"
#include "catalog/lifecycle.h"
#include "catalog/pipeline.h"
#include "catalog/restore.h"
#include "catalog/rights.h"
#include "catalog/triggers.h"
#include "core/sql.h"

namespace rollup::ddl {

void follow_triggers(Oid table) {
    if (!pg::relation_facts(table)) return;
    catalog::follow_guard(table);
    for (const catalog::Definition& rollup : catalog::definitions_using(table)) {
        if (rollup.table == table && catalog::is_running(rollup) && !catalog::has_guard(table)) {
            catalog::require_rebuild(table, "its guard trigger was disabled or dropped");
            catalog::announce(table, true);
        }
    }
    for (const auto& [rollup, source] : catalog::readers_of(table)) {
        if (catalog::is_running(rollup) && pg::relation_facts(table).value().kind == RELKIND_RELATION)
            catalog::ensure_capture(table, catalog::is_decoded(rollup, source));
    }
}

void require_right_to_capture(Oid view) {
    const auto rollup = catalog::read_definition(view);
    if (!rollup) return;
    const auto sources =
        core::each(rollup->captured, [](const catalog::Captured& captured) { return captured.source; });
    catalog::require_trigger_rights(sources, GetUserId());
}

void follow_new_meaning(Oid object) {
    catalog::announce(InvalidOid, true);
    for (const catalog::Definition& rollup : catalog::all_definitions()) {
        if (rollup.options.policy.kind != core::Policy::on_commit || !catalog::is_running(rollup)) continue;
        const analyze::Survey survey = analyze::survey(pg::view_query(rollup.query));
        if (!survey.functions.contains(object) && !survey.types.contains(object) && !core::holds(survey.views, object))
            continue;
        catalog::announce(rollup.table, true, true);
        for (const catalog::Definition& below : catalog::downstream_of(rollup.table))
            catalog::announce(below.table, true, below.options.policy.kind == core::Policy::on_commit);
    }
}

// Decoding notices a changed replica identity by itself, but not the writes to a table that was unlogged for a while.
void follow_persistence(Oid table) {
    const auto facts = pg::relation_facts(table);
    if (facts && facts->persistence == RELPERSISTENCE_UNLOGGED) follow_triggers(table);
}

void follow_new_values(const RangeVar* table, const char* column) {
    const Oid altered = pg::find_relation(table);
    if (altered == InvalidOid) return;
    for (const Oid member : pg::family(altered, AccessShareLock)) {
        for (const auto& [rollup, source] : catalog::readers_of(member)) {
            const catalog::Captured& captured = rollup.captured[source];
            if (captured.attributes.contains(pg::call(get_attnum, captured.source.relation, column)))
                catalog::append_marker(rollup, fmt::format("column {} was generated afresh", pg::quote_name(column)));
        }
    }
}

}  // namespace rollup::ddl
