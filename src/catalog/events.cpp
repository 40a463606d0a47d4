#include "catalog/events.h"

#include "catalog/announce.h"
#include "catalog/control.h"
#include "catalog/delta.h"
#include "catalog/follow_table.h"
#include "catalog/lifecycle.h"
#include "catalog/triggers.h"

namespace rollup::catalog {
namespace {

struct Touch {
    enum Kind { dropped_rollup, dropped_member, triggers, inheritance, table, columns, view, function };
    Kind kind;
    Oid object = InvalidOid;
    Oid parent = InvalidOid;
    std::optional<Definition> rollup{};
    std::optional<pg::RelationFacts> before{};
    SubTransactionId level = GetCurrentSubTransactionId();
};

std::vector<Touch>& touches() {
    static auto& list = *new std::vector<Touch>;
    return list;
}

object_access_hook_type next_hook = nullptr;

Oid table_of_trigger(Oid trigger) {
    Oid table = InvalidOid;
    pg::scan_catalog(TriggerRelationId, TriggerOidIndexId, {{Anum_pg_trigger_oid, trigger}},
                     [&](HeapTuple tuple) { table = pg::row_of<Form_pg_trigger>(tuple)->tgrelid; });
    return table;
}

// The columns of NAME are those of the query. One that goes along with the whole rollup is another matter.
void refuse_column_change(Oid table) {
    if (!find_definition(table)) return;
    pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
             {fmt::format("cannot add or drop a column of rollup \"{}\"", pg::relation_name(table)), "",
              "Give it another query with rollup.create(..., replace => true)."});
}

void note(ObjectAccessType access, Oid catalog, Oid object, int part, const void* argument) {
    if (catalog == RewriteRelationId) {
        const Oid view = view_of_rule(object);
        if (access != OAT_DROP) {
            if (view != InvalidOid) touches().push_back({Touch::view, view});
        } else if (auto rollup = read_definition(view); rollup && rollup->is_trusted()) {
            // Whatever depends on an object goes before it, so all that the definition links is still there.
            touches().push_back({Touch::dropped_rollup, view, InvalidOid, std::move(rollup)});
        }
    } else if (catalog == TriggerRelationId) {
        const Oid table = table_of_trigger(object);
        if (table != InvalidOid) touches().push_back({Touch::triggers, table});
    } else if (catalog == InheritsRelationId && access == OAT_POST_ALTER) {
        touches().push_back(
            {Touch::inheritance, object, static_cast<const ObjectAccessPostAlter*>(argument)->auxiliary_id});
    } else if (catalog == RelationRelationId && access == OAT_DROP && part == 0) {
        for (const Oid parent : pg::ancestors(object)) touches().push_back({Touch::dropped_member, object, parent});
    } else if (catalog == RelationRelationId && access == OAT_POST_ALTER) {
        // The catalogs still show the table as it was, so a rollup whose owner is changing is still trusted.
        touches().push_back({Touch::table, object, InvalidOid, find_definition(object), pg::relation_facts(object)});
    } else if (catalog == RelationRelationId && part > 0) {
        touches().push_back({Touch::columns, object});
    } else if ((catalog == ProcedureRelationId || catalog == TypeRelationId) && access != OAT_DROP) {
        if (catalog == TypeRelationId && (access != OAT_POST_ALTER || !pg::call(type_is_enum, object))) return;
        touches().push_back({Touch::function});
    }
}

void on_object_access(ObjectAccessType access, Oid catalog, Oid object, int part, void* argument) {
    if (next_hook != nullptr) next_hook(access, catalog, object, part, argument);
    if ((access != OAT_POST_CREATE && access != OAT_POST_ALTER && access != OAT_DROP) || IsBinaryUpgrade) return;
    // Dropping one rollup may take others with it.
    if (in_own_ddl() && (catalog != RewriteRelationId || access != OAT_DROP)) return;
    pg::boundary([&] {
        if (pg::find_schema(data_schema) != InvalidOid) note(access, catalog, object, part, argument);
    });
}

// A rollup without a control row is still being restored. Its first refresh checks everything.
bool is_running(const Definition& rollup) {
    Snapshot latest = pg::call([] { return RegisterSnapshot(GetLatestSnapshot()); });
    const bool found = rollup.is_trusted() && read_control(rollup.table, latest).has_value();
    pg::call(UnregisterSnapshot, latest);
    return found;
}

void follow_triggers(Oid table) {
    if (!pg::relation_facts(table)) return;
    for (const Definition& rollup : definitions_using(table)) {
        if (rollup.table == table && is_running(rollup) && !has_guard(table)) {
            require_rebuild(table, "its guard trigger was disabled or dropped");
            announce(table, true);
        }
    }
    for (const auto& [rollup, source] : readers_of(table)) {
        if (is_running(rollup) && pg::relation_facts(table).value().kind == RELKIND_RELATION)
            ensure_capture(table, is_decoded(rollup, source));
    }
}

// Decoding notices a changed replica identity by itself, but not the writes to a table that was unlogged for a while.
void follow_persistence(Oid table) {
    const auto facts = pg::relation_facts(table);
    if (facts && facts->persistence == RELPERSISTENCE_UNLOGGED) follow_triggers(table);
}

void follow_inheritance(const Touch& touch) {
    if (!pg::relation_facts(touch.parent)) return;
    const bool exists = pg::relation_facts(touch.object).has_value();
    const std::vector<Oid> moved = exists ? members({touch.object, true}, AccessShareLock) : std::vector<Oid>{};
    const bool has_no_rows = exists && std::ranges::all_of(moved, [](Oid member) {
                                 return pg::call(RelationGetNumberOfBlocksInFork,
                                                 pg::OpenRelation(member, AccessShareLock).get(), MAIN_FORKNUM) == 0;
                             });
    for (const Reader& reader : readers_of(touch.parent)) {
        if (!reader.definition.captured[reader.source].source.with_children || !is_running(reader.definition)) continue;
        for (const Oid member : moved) ensure_capture(member, is_decoded(reader.definition, reader.source));
        if (has_no_rows) continue;
        append_marker(reader.definition,
                      fmt::format("the partitions or children of {} changed", pg::relation_sql(touch.parent)));
    }
    for (const Oid member : moved) release_capture(member);
}

void follow(const Touch& touch) {
    switch (touch.kind) {
        case Touch::dropped_rollup:
            drop_rollup(touch.rollup.value(), DROP_CASCADE);
            break;
        case Touch::triggers:
            follow_triggers(touch.object);
            break;
        case Touch::dropped_member:
        case Touch::inheritance:
            follow_inheritance(touch);
            break;
        case Touch::table:
            follow_persistence(touch.object);
            if (touch.rollup && touch.before) follow_table(*touch.rollup, *touch.before);
            break;
        case Touch::columns:
            refuse_column_change(touch.object);
            break;
        case Touch::view:
        case Touch::function:
            // The plan's fingerprint tells whether it matters.
            announce(InvalidOid, true);
            break;
    }
}

}  // namespace

void install_ddl_hook() { next_hook = std::exchange(object_access_hook, on_object_access); }

void on_ddl_event(const EventTriggerData& event) {
    // The trigger on the command's start is there to load this library, and with it the hook.
    if (in_own_ddl() || strcmp(event.event, "ddl_command_end") != 0) return;
    follow_ddl();
}

void follow_ddl() {
    while (!touches().empty()) {
        for (const Touch& touch : std::exchange(touches(), {})) follow(touch);
    }
}

void forget_ddl(SubTransactionId since) {
    std::erase_if(touches(), [&](const Touch& touch) { return touch.level >= since; });
}

}  // namespace rollup::catalog
