#include "ddl/partitions.h"

#include "capture/trigger/whole_table.h"
#include "core/sql.h"
#include "lifecycle/lifecycle.h"
#include "log/entry.h"
#include "pg/nodes.h"
#include "pg/replication.h"

namespace rollup::ddl {
namespace {

using Readers = std::vector<catalog::Reader>;

const analyze::Source& source_of(const catalog::Reader& reader) {
    return reader.definition.captured[reader.source].source;
}

Readers running(Readers readers) {
    std::erase_if(readers, [](const catalog::Reader& reader) { return !lifecycle::is_running(reader.definition); });
    return readers;
}

Readers without(Readers readers, const Readers& others) {
    std::erase_if(readers, [&](const catalog::Reader& reader) {
        return std::ranges::any_of(others, [&](const catalog::Reader& other) {
            return other.definition.table == reader.definition.table && other.source == reader.source;
        });
    });
    return readers;
}

// Takes the lock by which capture::has_written() knows that this transaction has changes still to be decoded.
void count_as_written(const Readers& readers) {
    for (const catalog::Reader& reader : readers) {
        if (reader.definition.options.from_wal())
            pg::call(LockRelationOid, source_of(reader).relation, RowExclusiveLock);
    }
}

void capture_leaving(Oid table, const Readers& readers) {
    if (pg::holds_lock(table, RowExclusiveLock)) count_as_written(readers);
    capture::capture_table(table, readers, false, pg::relation_sql(table) + " left a source");
}

// A rollup's tables may have no parent or child. A write to a parent bypasses the guard of its child, and a read of a
// parent shows its children's rows.
void refuse_relatives(Oid table) {
    if (!catalog::find_definition(table) &&
        pg::relation_facts(table).value().schema != pg::find_schema(catalog::data_schema))
        return;
    pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
             {fmt::format("\"{}\" belongs to a rollup, and cannot have a parent or a child", pg::relation_name(table)),
              "", "Put the tables together in a view, with UNION ALL."});
}

}  // namespace

Readers readers_of_children(Oid parent) {
    Readers readers = catalog::readers_of(parent);
    std::erase_if(readers, [](const catalog::Reader& reader) { return !source_of(reader).with_children; });
    return running(std::move(readers));
}

Moves note_move(Oid child, Oid parent) {
    refuse_relatives(child);
    refuse_relatives(parent);
    Moves moves;
    if (readers_of_children(parent).empty()) return moves;
    for (const Oid member : pg::family(child, ShareRowExclusiveLock)) moves[member] = catalog::readers_of(member);
    return moves;
}

void follow_moves(const Moves& moves) {
    for (const auto& [member, before] : moves) {
        const auto facts = pg::relation_facts(member);
        if (!facts) continue;
        const Readers after = catalog::readers_of(member);
        const Readers joined = running(without(after, before));
        if (catalog::can_capture(member)) {
            for (const auto& [rollup, source] : joined) catalog::ensure_capture(member, is_decoded(rollup, source));
        }
        capture::capture_table(member, joined, true, pg::relation_sql(member) + " joined a source");
        capture_leaving(member, running(without(before, after)));
        if (facts->kind == RELKIND_RELATION) catalog::release_capture(member);
    }
}

void follow_pending_detach(const AlterTableStmt* command) {
    const Readers readers = readers_of_children(pg::find_relation(command->relation));
    if (readers.empty()) return;
    const auto* detach = castNode(PartitionCmd, linitial_node(AlterTableCmd, command->cmds)->def);
    for (const Oid member : pg::family(pg::find_relation(detach->name), ShareLock)) capture_leaving(member, readers);
}

bool is_being_detached(Oid partition) {
    bool pending = false;
    pg::scan_catalog(InheritsRelationId, InheritsRelidSeqnoIndexId, {{Anum_pg_inherits_inhrelid, partition}},
                     [&](HeapTuple edge) { pending = pg::row_of<Form_pg_inherits>(edge)->inhdetachpending; });
    return pending;
}

std::vector<Oid> capture_dropped(const DropStmt* command) {
    std::vector<Oid> dropped;
    for (List* name : pg::items<List>(command->objects)) {
        const Oid table = pg::find_relation(pg::call(makeRangeVarFromNameList, name));
        if (table == InvalidOid || !pg::holds_lock(table, AccessExclusiveLock)) continue;
        std::ranges::copy(pg::family(table, AccessExclusiveLock), std::back_inserter(dropped));
    }
    const std::set<Oid> distinct(dropped.begin(), dropped.end());
    for (const Oid table : distinct) {
        Readers readers = running(catalog::readers_of(table));
        std::erase_if(readers,
                      [&](const catalog::Reader& reader) { return distinct.contains(source_of(reader).relation); });
        capture_leaving(table, readers);
    }
    return dropped;
}

void follow_unread_child(Oid parent) {
    if (!pg::relation_facts(parent)) return;
    const Readers readers = readers_of_children(parent);
    count_as_written(readers);
    for (const catalog::Reader& reader : readers)
        log::append_marker(reader.definition,
                           "a partition or child of " + pg::relation_sql(parent) + " came or went unread");
}

}  // namespace rollup::ddl
