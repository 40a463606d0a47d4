#include "ddl/retype.h"

#include "analyze/facts/table_kinds.h"
#include "catalog/control.h"
#include "catalog/pipeline.h"
#include "lifecycle/columns.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/moving.h"
#include "pg/compat.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "refresh/fill.h"

namespace rollup::ddl {
namespace {

using Rollups = std::map<Oid, catalog::Definition>;

// The rollups whose own queries name one of the columns. If a user's view lies in between, the server refuses the
// command.
Rollups users_of(Oid table, const core::Strings& columns, LOCKMODE lock) {
    Rollups users;
    for (const Oid member : pg::family(table, lock)) {
        std::vector<catalog::Definition> rollups = catalog::definitions_using(member);
        // No definition names a Citus table as its source.
        if (analyze::is_citus_table(member)) {
            for (const auto& [name, rollup] : lifecycle::rollups_reading(member)) rollups.push_back(rollup);
        }
        for (catalog::Definition& rollup : rollups) {
            const auto is_read = [&](const std::string& column) {
                const int attribute = pg::call(get_attnum, member, column.c_str());
                return lifecycle::depends_on(rollup.query, member, attribute) ||
                       lifecycle::depends_on(rollup.view, member, attribute);
            };
            if (rollup.is_trusted() && std::ranges::any_of(columns, is_read)) users[rollup.table] = std::move(rollup);
        }
    }
    return users;
}

// Takes locks in the order that others do: a refresh locks the rollup, and a reader locks the live view, before either
// locks a source.
void lock_with_downstream(const Rollups& rollups) {
    Rollups all = rollups;
    for (const auto& [table, rollup] : rollups) {
        for (catalog::Definition& below : catalog::downstream_of(table)) all[below.table] = std::move(below);
    }
    for (const auto& [table, rollup] : all) catalog::lock_rollup(table);
    for (const auto& [table, rollup] : all) pg::call(LockRelationOid, rollup.live, AccessExclusiveLock);
}

void suspend(const Rollups& rollups, Suspended& suspended) {
    for (const auto& [table, rollup] : rollups) {
        if (!suspended.contains(table)) suspended.emplace(table, lifecycle::suspend_query(table));
    }
}

// Returns whether NAME's rows had to give up a column's values.
bool resume(Oid table, Suspended& suspended) {
    const catalog::Definition rollup = catalog::get_definition(table);
    const lifecycle::SuspendedQuery own = std::move(suspended.extract(table).mapped());
    Query* query = nullptr;
    catalog::as_owner(rollup, [&] { query = catalog::parse_select(own.sql); });

    const catalog::ColumnSpecs stored = catalog::columns_of(table);
    const catalog::ColumnSpecs wanted = catalog::columns_of(query);
    core::Strings retyped;
    bool loses_values = false;
    for (size_t i = 0; i < std::min(stored.size(), wanted.size()); i++) {
        if (stored[i] == wanted[i]) continue;
        retyped.push_back(stored[i].name);
        loses_values = loses_values || !lifecycle::keeps_values(stored[i], wanted[i]);
    }
    suspend(users_of(table, retyped, AccessShareLock), suspended);
    lifecycle::resume_query(table, query, own);
    return loses_values;
}

[[noreturn]] void blame(const std::string& rollup, const pg::Error& error) {
    pg::fail(error.sqlstate(),
             {fmt::format("cannot change the column's type under rollup {}: {}", rollup, error.what()),
              error.data()->detail != nullptr ? error.data()->detail : "",
              "Drop the rollup, or replace its query with one that works for both types."});
}

}  // namespace

Suspended begin_retyping(AlterTableStmt* command) {
    core::Strings columns;
    for (const AlterTableCmd* step : pg::items<AlterTableCmd>(command->cmds)) {
        if (step->subtype == AT_AlterColumnType) columns.emplace_back(step->name);
    }
    if (columns.empty()) return {};
    const Oid named = pg::find_relation(command->relation);
    if (named == InvalidOid || !pg::call(pg::owns_relation, named, GetUserId())) return {};
    if (catalog::find_definition(named)) lifecycle::refuse_column_change(named);
    Rollups users = users_of(named, columns, NoLock);
    const auto lock = [&] {
        lock_with_downstream(users);
        const Oid table = pg::call(AlterTableLookupRelation, command, AccessExclusiveLock);
        users = table != InvalidOid ? users_of(table, columns, AccessExclusiveLock) : Rollups{};
        lock_with_downstream(users);
    };
    users.empty() ? lock() : pg::giving_way(lock);
    Suspended suspended;
    suspend(users, suspended);
    return suspended;
}

void finish_retyping(Suspended suspended) {
    catalog::Pipeline pipeline;
    for (const auto& [table, query] : suspended) {
        pipeline.add(catalog::get_definition(table));
        for (const catalog::Definition& below : catalog::downstream_of(table)) pipeline.add(below);
    }
    std::vector<Oid> emptied;
    for (const Oid table : pipeline.order()) {
        if (!suspended.contains(table)) continue;
        const std::string name = pg::relation_sql(table);
        try {
            pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [&] {
                // Citus runs no query during ALTER TABLE.
                if (resume(table, suspended) && catalog::get_definition(table).spread == catalog::Spread::none)
                    emptied.push_back(table);
            });
        } catch (const pg::Error& error) {
            if (error.sqlstate() == ERRCODE_T_R_DEADLOCK_DETECTED) throw;
            blame(name, error);
        }
    }
    // Only rollups that lost a column's values are filled now. The others keep their rows until the next refresh, so
    // that the source is not locked for that long.
    for (const Oid table : emptied) refresh::fill(table, true);
}

}  // namespace rollup::ddl
