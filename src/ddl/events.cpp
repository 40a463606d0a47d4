#include "ddl/events.h"

#include "board/announce.h"
#include "catalog/control.h"
#include "ddl/cascade.h"
#include "ddl/dropping.h"
#include "ddl/follow_source.h"
#include "ddl/follow_table.h"
#include "ddl/new_children.h"
#include "ddl/partitions.h"
#include "ddl/retype.h"
#include "ddl/users_triggers.h"
#include "lifecycle/cron.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/restore.h"
#include "pg/compat.h"
#include "pg/nodes.h"
#include "pg/restore.h"

namespace rollup::ddl {
namespace {

// What is to be done about an object that a command has touched, once the catalogs show the result.
struct Touch {
    enum Due {
        at_end,         // of this command, or of one inside it
        at_own_end,     // of `command`
        at_first_drop,  // of `command`, which has then taken its locks and passed its checks
        before_commit,
    };
    std::function<void()> follow;
    Due due = at_end;
    const Node* command = nullptr;
    SubTransactionId level = GetCurrentSubTransactionId();
};

struct State {
    std::vector<Touch> touches;
    std::weak_ptr<Moves> moves;                 // shared with the touch that will follow them
    std::vector<Oid> dropped;                   // the tables that a drop asks for, whose rows need no more capture
    std::map<Oid, std::weak_ptr<Loss>> losses;  // shared with the touches that will follow them, by definition view
    // the extension is dropping a rollup, and follows the touches right after
    bool follows_at_once = false;
};

State& state() {
    static auto& instance = *new State;
    return instance;
}

void later(std::function<void()> follow, Touch::Due due = Touch::at_end, const Node* command = nullptr) {
    state().touches.push_back({std::move(follow), due, command});
}

// Other extensions attach and drop tables with no command, and event triggers can be turned off.
bool is_in_command() { return std::ranges::count(state().touches, Touch::at_own_end, &Touch::due) > 0; }

// Following one touch may lead to others.
void follow_due(Touch::Due due, const Node* command = nullptr) {
    std::vector<Touch>& touches = state().touches;
    const auto is_due = [&](const Touch& touch) { return touch.due == due && (!command || touch.command == command); };
    while (std::ranges::any_of(touches, is_due)) {
        std::vector<Touch> now;
        std::ranges::copy_if(touches, std::back_inserter(now), is_due);
        std::erase_if(touches, is_due);
        for (const Touch& touch : now) touch.follow();
    }
}

Oid table_of_trigger(Oid trigger) {
    Oid table = InvalidOid;
    pg::scan_catalog(TriggerRelationId, TriggerOidIndexId, {{Anum_pg_trigger_oid, trigger}},
                     [&](HeapTuple tuple) { table = pg::row_of<Form_pg_trigger>(tuple)->tgrelid; });
    return table;
}

void note_loss(const catalog::Definition& rollup) {
    std::erase_if(state().losses, [](const auto& loss) { return loss.second.expired(); });
    if (state().losses.contains(rollup.view)) return;
    const auto loss = std::make_shared<Loss>(rollup, core::holds(state().dropped, rollup.table));
    state().losses[rollup.view] = loss;
    // The rescued rows last only as long as the statement, so they are read now only if follow() comes within it.
    if (is_in_command() || state().follows_at_once) loss->rescue();
    later([=] {
        const pg::Restore leave(state().follows_at_once, true);
        loss->follow();
        if (pg::find_schema(catalog::data_schema) == InvalidOid)
            later([=] { lifecycle::remove_cron_job(rollup); }, Touch::before_commit);
    });
}

void note_rule(ObjectAccessType access, Oid rule) {
    const Oid view = catalog::view_of_rule(rule);
    if (access != OAT_DROP) {
        if (view == InvalidOid) return;
        later([=] { require_right_to_capture(view); });
        if (pg::view_query(view) == nullptr) return;
        later([view, keys = keys_under_seals(view)] { require_same_keys(view, keys); });
        later([=] { follow_new_meaning(view); });
    } else if (auto rollup = catalog::read_definition(view); rollup && rollup->is_trusted()) {
        // Whatever depends on an object goes before it, so all that the definition links is still there.
        note_loss(*rollup);
    }
}

void note_relation(ObjectAccessType access, Oid relation, int column) {
    if (access == OAT_DROP && column == 0) {
        if (core::holds(state().dropped, relation)) return;
        for (const Oid parent : pg::ancestors(relation))
            later([=] { follow_unread_child(parent); }, is_in_command() ? Touch::at_end : Touch::before_commit);
    } else if (access == OAT_POST_ALTER) {
        // The catalogs still show the table as it was, so a rollup whose owner is changing is still trusted.
        later([relation, rollup = catalog::find_definition(relation), before = pg::relation_facts(relation)] {
            const auto now = pg::relation_facts(relation);
            if (now && before && (now->name != before->name || now->schema != before->schema))
                require_right_to_capture(relation);
            if (now && before && now->schema != before->schema) require_publishable_family(relation);
            follow_persistence(relation);
            follow_table_kind(relation);
            if (rollup && before) follow_table(*rollup, *before);
        });
    } else if (column > 0) {
        // A column may be dropped along with the whole rollup, so this is checked when the command ends.
        later([=] {
            if (catalog::find_definition(relation)) lifecycle::refuse_column_change(relation);
        });
    }
}

// One command may move a table twice. Then the readers from before the first move count.
void note_inheritance(Oid child, Oid parent) {
    if (!is_in_command() && !is_being_detached(child)) {
        const std::shared_ptr<NewChild> empty = NewChild::note(child, parent);
        return later([=] { empty ? empty->adopt() : follow_unread_child(parent); }, Touch::before_commit);
    }
    std::shared_ptr<Moves> moves = state().moves.lock();
    if (!moves) {
        state().moves = moves = std::make_shared<Moves>();
        later([moves] { follow_moves(std::exchange(*moves, {})); });
    }
    moves->merge(note_move(child, parent));
}

// A function that is only now being created is not in the catalogs yet, and nothing uses it.
bool has_meaning(Oid catalog, Oid object) {
    return catalog == ProcedureRelationId ? pg::cached_row(PROCOID, object) != nullptr
                                          : catalog == TypeRelationId && pg::call(type_is_enum, object);
}

void note(ObjectAccessType access, Oid catalog, Oid object, int column, const void* argument) {
    if (access == OAT_DROP) follow_due(Touch::at_first_drop);
    if (catalog == RewriteRelationId) {
        note_rule(access, object);
    } else if (catalog == TriggerRelationId) {
        if (access == OAT_POST_CREATE) NewChild::note_trigger(object);
        if (const Oid table = table_of_trigger(object); table != InvalidOid) later([=] { follow_triggers(table); });
        // Citus takes a table over in a function, with no command. It gives each such table a trigger.
        if (access == OAT_POST_CREATE)
            later([=] { follow_table_kind(table_of_trigger(object)); }, Touch::before_commit);
    } else if (catalog == InheritsRelationId && access == OAT_POST_ALTER) {
        note_inheritance(object, static_cast<const ObjectAccessPostAlter*>(argument)->auxiliary_id);
    } else if (catalog == RelationRelationId) {
        note_relation(access, object, column);
    } else if (access != OAT_DROP && has_meaning(catalog, object)) {
        later([=] { follow_new_meaning(object); });
    }
}

object_access_hook_type next_hook = nullptr;

void on_object_access(ObjectAccessType access, Oid catalog, Oid object, int column, void* argument) {
    if (next_hook != nullptr) next_hook(access, catalog, object, column, argument);
    if ((access != OAT_POST_CREATE && access != OAT_POST_ALTER && access != OAT_DROP) || IsBinaryUpgrade) return;
    // Dropping one rollup may take others with it.
    if (catalog::in_own_ddl() && (catalog != RewriteRelationId || access != OAT_DROP)) return;
    pg::boundary([&] {
        if (pg::find_schema(catalog::data_schema) != InvalidOid) return note(access, catalog, object, column, argument);
        // The extension's event triggers are dropped before it, so none will fire when the command ends.
        if (catalog == ExtensionRelationId && access == OAT_DROP) follow_due(Touch::at_end);
    });
}

// Takes the rollup's lock before DISABLE TRIGGER. Otherwise a refresh that began later would wait for this table while
// holding the sources, which a following TRUNCATE needs.
void take_turn_to_disable(Oid table) {
    const auto rollup = lifecycle::rollup_owning(table);
    if (rollup && pg::call(pg::owns_relation, table, GetUserId())) catalog::lock_rollup(rollup->table);
}

void begin_altering(AlterTableStmt* command) {
    const auto at_its_end = [=](void (*follow)(Oid)) {
        later([=] { follow(pg::find_relation(command->relation)); }, Touch::at_own_end, pg::node(command));
    };
    for (const AlterTableCmd* step : pg::items<AlterTableCmd>(command->cmds)) {
        if (step->subtype == AT_DetachPartition && castNode(PartitionCmd, step->def)->concurrent)
            later([=] { follow_pending_detach(command); }, Touch::before_commit);
        if (core::holds(std::array{AT_DisableTrig, AT_DisableTrigAll, AT_DisableTrigUser}, step->subtype))
            take_turn_to_disable(pg::find_relation(command->relation));
        if (step->subtype == AT_SetLogged) follow_logging(pg::find_relation(command->relation));
        if (step->subtype == AT_ReplicaIdentity) at_its_end(follow_identity);
        // From 18 on, a publication must list a table's generated columns.
        if (step->subtype == AT_AddColumn || step->subtype == AT_AttachPartition)
            at_its_end(require_publishable_family);
        if (pg::sets_expression(step))
            later([=] { follow_new_values(command->relation, step->name); }, Touch::at_own_end, pg::node(command));
    }
    if (Suspended suspended = begin_retyping(command); !suspended.empty())
        later([suspended = std::move(suspended)] { finish_retyping(suspended); }, Touch::at_own_end, pg::node(command));
}

void begin_command(Node* command) {
    later([] {}, Touch::at_own_end, command);
    if (auto* alter = PG_AS(AlterTableStmt, command)) begin_altering(alter);
    if (const auto* trigger = PG_AS(CreateTrigStmt, command))
        later([=] { warn_unless_it_fires(trigger); }, Touch::at_own_end, command);
    if (IsA(command, CreatePublicationStmt) || IsA(command, AlterPublicationStmt))
        later(require_publishable_sources, Touch::at_own_end, command);
    const auto* drop = PG_AS(DropStmt, command);
    if (drop != nullptr) refuse_lone_drop(drop);
    if (drop != nullptr && drop->removeType == OBJECT_TABLE)
        later([=] { state().dropped = capture_dropped(drop); }, Touch::at_first_drop, command);
    if (drop != nullptr && drop->removeType == OBJECT_VIEW)
        later([=] { state().dropped = cleaned_by_restore(drop); }, Touch::at_first_drop, command);
    // A cascade from a type may take a column of NAME before it gets to the definition.
    if (may_cascade(command))
        later([] { std::ranges::for_each(doomed_rollups(), note_loss); }, Touch::at_first_drop, command);
}

void end_command(const Node* command) {
    follow_due(Touch::at_own_end, command);
    std::erase_if(state().touches, [&](const Touch& touch) { return touch.command == command; });
    state().dropped.clear();
    follow_due(Touch::at_end);
}

}  // namespace

void install_ddl_hook() { next_hook = std::exchange(object_access_hook, on_object_access); }

void on_ddl_event(const EventTriggerData& event) {
    if (catalog::in_own_ddl()) return;
    strcmp(event.event, "ddl_command_start") == 0 ? begin_command(event.parsetree) : end_command(event.parsetree);
}

void drop_by_name(const std::vector<catalog::Definition>& rollups, DropBehavior behavior,
                  const std::vector<Oid>& along) {
    state().dropped = core::each(rollups, [](const catalog::Definition& rollup) { return rollup.table; });
    const pg::Restore leave(state().follows_at_once, true);
    lifecycle::drop_rollups(rollups, behavior, along);
    state().dropped.clear();
    follow_due(Touch::at_end);
}

void follow_ddl_before_commit() {
    if (std::ranges::count(state().touches, Touch::before_commit, &Touch::due) == 0) return;
    pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [] { follow_due(Touch::before_commit); });
}

void forget_ddl(SubTransactionId since) {
    std::erase_if(state().touches, [&](const Touch& touch) { return touch.level >= since; });
    state().dropped.clear();
}

}  // namespace rollup::ddl
