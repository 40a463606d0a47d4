#include "ddl/truncation.h"

#include "capture/trigger/trigger.h"
#include "catalog/control.h"
#include "catalog/rights.h"
#include "catalog/seals.h"
#include "catalog/triggers.h"
#include "lifecycle/restore.h"
#include "log/entry.h"
#include "pg/compat.h"
#include "pg/nodes.h"
#include "pg/replication.h"
#include "pg/rows.h"

namespace rollup::ddl {
namespace {

// ExecuteTruncateGuts() opens and locks all of its tables before it fires the first trigger.
bool is_being_truncated(Oid table) { return capture::is_open(table) && pg::holds_lock(table, AccessExclusiveLock); }

// Scans the table directly. A query will not do: the caller may have no right to read the table, and planning one as
// another role would call the functions in its indexes and statistics as that role.
bool has_rows(Oid table) {
    const pg::OpenRelation relation(table, AccessShareLock);
    if (relation->rd_tableam == nullptr) return relation->rd_rel->relkind != RELKIND_PARTITIONED_TABLE;
    bool found = false;
    pg::with_latest([&](Snapshot latest) {
        pg::call([&] {
            TupleTableSlot* row = table_slot_create(relation.get(), nullptr);
            TableScanDesc scan = table_beginscan(relation.get(), latest, 0, nullptr);
            found = table_scan_getnextslot(scan, ForwardScanDirection, row);
            table_endscan(scan);
            ExecDropSingleTupleTableSlot(row);
        });
    });
    return found;
}

// The first of the sources' tables that has rows and is going to keep them, or InvalidOid.
Oid table_with_rows(const catalog::Definition& rollup) {
    for (const catalog::Captured& captured : rollup.captured) {
        for (const Oid member : catalog::members(captured.source, AccessShareLock)) {
            if (!is_being_truncated(member) && has_rows(member)) return member;
        }
    }
    return InvalidOid;
}

bool truncates_a_source(const catalog::Definition& rollup) {
    return std::ranges::any_of(rollup.captured, [](const catalog::Captured& captured) {
        return std::ranges::any_of(captured.source.tables(), is_being_truncated);
    });
}

// A table that the command must also list to truncate the rollup, or InvalidOid. An empty source may be left out, as
// some tools do.
Oid left_out_of_truncation(const catalog::Definition& rollup) {
    if (!is_being_truncated(rollup.table)) return rollup.table;
    if (!rollup.captured.empty() && !truncates_a_source(rollup)) return rollup.captured[0].source.relation;
    return table_with_rows(rollup);
}

void forget_seals(const catalog::Definition& rollup) {
    if (catalog::find_seals_table(rollup) == InvalidOid) return;
    catalog::lock_rollup(rollup.table);
    pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [&] { catalog::remove_all_seals(rollup); });
}

// With the guard disabled, the tables may be emptied one by one. The seals are removed once NAME and all sources are
// empty.
void follow_unguarded(const catalog::Definition& rollup) {
    if (catalog::has_disabled_guard(rollup.table) && pg::call(pg::owns_relation, rollup.table, GetUserId()) &&
        !has_rows(rollup.table) && table_with_rows(rollup) == InvalidOid)
        forget_seals(rollup);
}

std::vector<Oid> truncated_relations(const TruncateStmt* command) {
    std::vector<Oid> relations = core::each(pg::items<RangeVar>(command->relations),
                                            [](const RangeVar* name) { return pg::find_relation(name); });
    std::erase(relations, InvalidOid);
    return relations;
}

}  // namespace

bool admit_truncation(Oid table) {
    const auto rollup = lifecycle::rollup_owning(table);
    if (!rollup) return false;
    if (const Oid lacking = left_out_of_truncation(*rollup); lacking != InvalidOid) {
        if (lacking == rollup->table) return false;
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                 {fmt::format(R"(cannot truncate rollup "{}" without its source "{}")",
                              pg::relation_name(rollup->table), pg::relation_name(lacking)),
                  "", "List all of its sources in the same TRUNCATE, which then removes its seals too."});
    }
    catalog::require_owner(rollup->table);
    if (table != rollup->table) return true;
    forget_seals(*rollup);
    log::append_marker(*rollup, pg::relation_sql(table) + " was truncated");
    return true;
}

void follow_truncation(const TruncateStmt* command) {
    if (pg::find_schema(catalog::data_schema) == InvalidOid) return;
    std::map<Oid, catalog::Definition> rollups;
    for (const Oid relation : truncated_relations(command)) {
        if (auto rollup = catalog::find_definition(relation)) rollups.emplace(relation, std::move(*rollup));
        for (catalog::Reader& reader : catalog::readers_of(relation))
            rollups.emplace(reader.definition.table, reader.definition);
    }
    for (const auto& [table, rollup] : rollups) {
        // If another session has NAME locked against readers, this is no test suite's clean-up, and must not wait.
        if (catalog::find_seals_table(rollup) != InvalidOid &&
            pg::call(ConditionalLockRelationOid, table, AccessShareLock) && pg::relation_facts(table))
            follow_unguarded(rollup);
    }
}

TruncateStmt* sparing_own_tables(const TruncateStmt* command) {
    const Oid hidden = pg::find_schema(catalog::data_schema);
    if (hidden == InvalidOid) return nullptr;
    std::vector<RangeVar*> names = pg::items<RangeVar>(command->relations);
    const auto is_spared = [&](const RangeVar* name) {
        const Oid relation = pg::find_relation(name);
        const auto facts = pg::relation_facts(relation);
        if (!facts) return false;
        if (facts->schema == hidden) return facts->kind == RELKIND_FOREIGN_TABLE;
        return facts->schema == pg::find_schema("rollup") && facts->kind == RELKIND_RELATION &&
               pg::call(getExtensionOfObject, RelationRelationId, relation) != InvalidOid;
    };
    if (std::erase_if(names, is_spared) == 0) return nullptr;
    if (names.empty())
        pg::report(NOTICE, {"the tables of extension \"rollup\" are not truncated", "Its rollups depend on them."});
    TruncateStmt* spared = pg::copy(command);
    spared->relations = pg::list_of(core::each(names, [](const RangeVar* name) { return pg::copy(name); }));
    return spared;
}

bool may_meet_refresh(const TruncateStmt* command) {
    if (pg::find_schema(catalog::data_schema) == InvalidOid) return false;
    return command->behavior == DROP_CASCADE || std::ranges::any_of(truncated_relations(command), [](Oid relation) {
               return lifecycle::rollup_owning(relation) || !catalog::readers_of(relation).empty();
           });
}

}  // namespace rollup::ddl
