#include "ddl/follow_source.h"

#include "analyze/facts/table_kinds.h"
#include "analyze/measures.h"
#include "board/announce.h"
#include "catalog/control.h"
#include "catalog/identity.h"
#include "catalog/nodes.h"
#include "catalog/rights.h"
#include "catalog/seals.h"
#include "catalog/triggers.h"
#include "core/sql.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/moving.h"
#include "lifecycle/restore.h"
#include "log/entry.h"
#include "pg/compat.h"

namespace rollup::ddl {
namespace {

bool is_decoded_table(Oid table) {
    const auto facts = pg::relation_facts(table);
    return facts && facts->kind == RELKIND_RELATION &&
           std::ranges::any_of(catalog::readers_of(table), [](const catalog::Reader& reader) {
               return catalog::is_decoded(reader.definition, reader.source) && lifecycle::is_running(reader.definition);
           });
}

bool has_full_identity(Oid table) {
    HeapTuple row = pg::cached_row(RELOID, table);
    return row != nullptr && pg::row_of<Form_pg_class>(row)->relreplident == REPLICA_IDENTITY_FULL;
}

}  // namespace

void follow_triggers(Oid table) {
    if (!pg::relation_facts(table)) return;
    lifecycle::follow_guard(table);
    for (const catalog::Definition& rollup : catalog::definitions_using(table)) {
        if (rollup.table == table && lifecycle::is_running(rollup) && !catalog::has_guard(table)) {
            catalog::require_rebuild(table, "its guard trigger was disabled or dropped");
            board::announce(table, true);
        }
    }
    for (const auto& [rollup, source] : catalog::readers_of(table)) {
        if (lifecycle::is_running(rollup) && catalog::can_capture(table))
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
    board::announce(InvalidOid, true);
    for (const catalog::Definition& rollup : catalog::all_definitions()) {
        // The nodes have its query with the views written out.
        if (rollup.has_shards() && pg::relation_facts(object) && lifecycle::is_running(rollup) &&
            core::holds(analyze::survey(pg::view_query(rollup.query)).views, object))
            catalog::require_no_shards(rollup, "replace view " + pg::relation_sql(object));
        if (rollup.options.policy.kind != core::Policy::on_commit || !lifecycle::is_running(rollup)) continue;
        const analyze::Survey survey = analyze::survey(pg::view_query(rollup.query));
        if (!survey.functions.contains(object) && !survey.types.contains(object) && !core::holds(survey.views, object))
            continue;
        lifecycle::announce_with_downstream(rollup);
    }
}

KeysByRollup keys_under_seals(Oid view) {
    KeysByRollup keys;
    for (const auto& [table, rollup] : lifecycle::rollups_reading(view)) {
        // A restore puts the query in a stand-in's place, and with --clean it first does the opposite.
        if (lifecycle::is_running(rollup)
                ? lifecycle::is_restoring_session() && pg::call(pg::owns_relation, table, GetUserId())
                : lifecycle::is_stand_in(view))
            continue;
        if (catalog::find_seals_table(rollup) != InvalidOid)
            keys[table] = analyze::key_columns(pg::view_query(rollup.query));
    }
    return keys;
}

void require_same_keys(Oid view, const KeysByRollup& before) {
    for (const auto& [table, keys] : before) {
        const auto rollup = catalog::find_definition(table);
        if (!rollup || analyze::key_columns(pg::view_query(rollup->query)) == keys) continue;
        bool has_seals = false;
        pg::with_latest(
            [&](Snapshot latest) { pg::with_snapshot(latest, [&] { has_seals = catalog::has_seals(*rollup); }); });
        if (!has_seals) continue;
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 {fmt::format("cannot change the keys of rollup \"{}\", which has seals", pg::relation_name(table)),
                  fmt::format("The new query of view {} turns a key into a measure, or a measure into a key.",
                              pg::relation_sql(view)),
                  "Create a second view, or unseal the rollup first."});
    }
}

// Decoding would not notice the writes to a table that was unlogged for a while.
void follow_persistence(Oid table) {
    const auto facts = pg::relation_facts(table);
    if (facts && facts->persistence == RELPERSISTENCE_UNLOGGED) follow_triggers(table);
}

void follow_logging(Oid table) {
    const auto facts = pg::relation_facts(table);
    if (!facts || facts->persistence != RELPERSISTENCE_UNLOGGED || !pg::call(pg::owns_relation, table, GetUserId()))
        return;
    // The lock keeps a rollup on the table from being created meanwhile.
    pg::call(LockRelationOid, table, AccessExclusiveLock);
    pg::with_latest([&](Snapshot latest) {
        for (const auto& [rollup, source] : catalog::readers_of(table)) {
            if (!catalog::is_uncrashed(rollup.table, latest))
                log::append_marker(rollup, "a crash may have emptied an unlogged source");
        }
    });
}

void follow_identity(Oid table) {
    if (!is_decoded_table(table)) return;
    has_full_identity(table) ? catalog::forget_old_identity(table) : catalog::ensure_capture(table, true);
}

void require_publishable_family(Oid table) {
    if (!pg::relation_facts(table)) return;
    for (const Oid member : pg::family(table, NoLock)) {
        if (has_full_identity(member) && is_decoded_table(member)) catalog::require_publishable(member);
    }
}

void require_publishable_sources() {
    for (const catalog::Definition& rollup : catalog::all_definitions()) {
        if (!rollup.options.from_wal()) continue;
        for (const catalog::Captured& captured : rollup.captured) require_publishable_family(captured.source.relation);
    }
}

void follow_table_kind(Oid table) {
    const std::string kind = analyze::unknown_table_kind(table);
    if (kind.empty()) return;
    for (const auto& [rollup, source] : catalog::readers_of(table)) {
        if (lifecycle::is_running(rollup)) log::append_marker(rollup, pg::relation_sql(table) + " is " + kind);
    }
    catalog::release_capture(table);
}

void follow_new_values(const RangeVar* table, const char* column) {
    const Oid altered = pg::find_relation(table);
    if (altered == InvalidOid) return;
    for (const Oid member : pg::family(altered, AccessShareLock)) {
        for (const auto& [rollup, source] : catalog::readers_of(member)) {
            const catalog::Captured& captured = rollup.captured[source];
            if (captured.attributes.contains(pg::call(get_attnum, captured.source.relation, column)))
                log::append_marker(rollup, fmt::format("column {} was generated afresh", pg::quote_name(column)));
        }
    }
}

}  // namespace rollup::ddl
