#include "lifecycle/restore.h"

#include "board/announce.h"
#include "catalog/control.h"
#include "catalog/seals.h"
#include "catalog/triggers.h"
#include "lifecycle/lifecycle.h"
#include "log/entry.h"
#include "pg/compat.h"
#include "pg/nodes.h"

namespace rollup::lifecycle {
namespace {

// An advisory lock outlasts a failed statement. Those that SQL can take have 1 or 2 in the last field, so 3 clashes
// with none.
LOCKTAG reservation(Oid table) {
    LOCKTAG tag;
    SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, RelationRelationId, table, 3);
    return tag;
}

void reserve(Oid table) {
    const LOCKTAG tag = reservation(table);
    pg::call(LockAcquire, &tag, RowExclusiveLock, true, false);
}

void expect_rows(const catalog::Definition& rollup, Oid object) {
    if (is_restoring_session()) reserve(rollup.table);
    log::append_marker(rollup, fmt::format("rows may have been loaded into {}", pg::relation_sql(object)));
    if (object == catalog::find_seals_table(rollup)) catalog::note_new_seals(rollup.table);
}

bool has_trigger(Oid table, const char* name) { return pg::call(get_trigger_oid, table, name, true) != InvalidOid; }

bool has_indexes(const catalog::StoredTable& table) {
    return table.index && std::ranges::all_of(table.other_keys, [&](const catalog::IndexKey& key) {
               return catalog::find_index(table.relation, key).has_value();
           });
}

}  // namespace

// Every dump begins by turning check_function_bodies off and emptying search_path.
bool is_restoring_session() { return !check_function_bodies && *namespace_search_path == '\0'; }

std::optional<catalog::Definition> rollup_owning(Oid table) {
    const auto facts = pg::relation_facts(table);
    if (!facts || facts->kind != RELKIND_RELATION) return std::nullopt;
    return facts->schema == pg::find_schema(catalog::data_schema) ? catalog::definition_of_hidden(table)
                                                                  : catalog::find_definition(table);
}

bool is_stand_in(Oid view) {
    const auto is_null = [](Node* node, int) { return IsA(node, Const) && castNode(Const, node)->constisnull; };
    const Query* query = pg::view_query(view);
    return query != nullptr && query->jointree->fromlist == NIL && !query->hasSubLinks &&
           std::ranges::all_of(pg::items<TargetEntry>(query->targetList),
                               [&](TargetEntry* target) { return pg::contains(target, is_null); });
}

Oid awaited_view(const catalog::Rollup& rollup) {
    if (catalog::captured_for(rollup.analysis) == rollup.definition.captured) return InvalidOid;
    std::vector<Oid> views = rollup.analysis.survey.views;
    views.push_back(rollup.definition.query);
    const auto found = std::ranges::find_if(views, is_stand_in);
    return found != views.end() ? *found : InvalidOid;
}

bool is_complete(const catalog::Rollup& rollup) {
    if (!has_trigger(rollup.definition.table, catalog::guard_name) || awaited_view(rollup) != InvalidOid) return false;
    const std::vector<Oid> objects = catalog::hidden_relations(rollup.definition.prefix);
    const auto is_guarded = [&](Oid object) {
        const auto facts = pg::relation_facts(object);
        return !facts || facts->kind != RELKIND_RELATION || facts->owner != rollup.definition.owner ||
               has_trigger(object, catalog::guard_name);
    };
    const auto is_captured = [&](Oid member) {
        return has_trigger(member, catalog::truncate_trigger_name) &&
               (core::holds(rollup.decoded, member) || has_trigger(member, catalog::row_trigger_name));
    };
    const Oid delta = rollup.definition.delta_0_1;
    const bool has_delta_index =
        delta == InvalidOid || pg::call(RelationGetIndexList, pg::OpenRelation(delta, AccessShareLock).get()) != NIL;
    return std::ranges::all_of(objects, is_guarded) && std::ranges::all_of(rollup.members, is_captured) &&
           has_delta_index && catalog::has_seals_index(rollup) && has_indexes(rollup.result) &&
           std::ranges::all_of(rollup.stages, [](const auto& stage) { return has_indexes(stage.second); });
}

bool reserve_for_restore() {
    if (!is_restoring_session()) return false;
    std::ranges::for_each(board::announced_rollups(), reserve);
    return true;
}

bool try_lock_out_restores(Oid table) {
    const LOCKTAG tag = reservation(table);
    return pg::call(LockAcquire, &tag, ShareLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

bool is_reserved(Oid table) { return pg::is_lock_taken(reservation(table), ShareLock); }

bool admit_restore(const TriggerData& event) {
    const Oid table = event.tg_relation->rd_id;
    if (!is_restoring_session() || !TRIGGER_FIRED_BY_INSERT(event.tg_event)) return false;
    const auto rollup = rollup_owning(table);
    if (!rollup || !pg::call(pg::owns_relation, table, GetUserId())) return false;
    expect_rows(*rollup, table);
    return true;
}

void follow_guard(Oid table) {
    const auto rollup = rollup_owning(table);
    if (!rollup) return;
    if (catalog::has_disabled_guard(table)) expect_rows(*rollup, table);
    // This may be the last step of its restore.
    if (!is_running(*rollup)) board::announce(InvalidOid, true);
    if (!catalog::has_guard(table)) return;
    // ENABLE TRIGGER makes it an ordinary trigger, which does not fire for a replica.
    catalog::ensure_guard(table);
    if (is_running(*rollup)) announce_with_downstream(*rollup);
}

}  // namespace rollup::lifecycle
