#include "capture/trigger/whole_table.h"

#include "capture/trigger/capture.h"
#include "log/delta.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/replication.h"

namespace rollup::capture {
namespace {

bool would_overflow(Relation table, const Target& target) {
    double width = 1;
    for (const log::BatchColumn& column : target.columns) {
        const int32 measured = pg::call(get_attavgwidth, table->rd_id, column.attribute);
        width += measured > 0 ? measured : pg::call(get_typavgwidth, column.type, -1);
    }
    return pg::estimated_size(table).rows * width > log::max_backlog_bytes();
}

void capture_rows(Relation table, const std::vector<Target>& targets, bool came) {
    const CommandId command = pg::call(GetCurrentCommandId, true);
    // Whatever has committed was captured, also if this transaction's own snapshot is older.
    Snapshot latest = pg::call([] { return RegisterSnapshot(GetLatestSnapshot()); });
    TupleTableSlot* row = pg::call(table_slot_create, table, nullptr);
    TableScanDesc scan = pg::call(table_beginscan, table, latest, 0, nullptr);
    const auto next = [&] {
        CHECK_FOR_INTERRUPTS();
        if (!table_scan_getnextslot(scan, ForwardScanDirection, row)) return false;
        slot_getallattrs(row);
        return true;
    };
    while (pg::call(next)) {
        for (const Target& target : targets) add(target, row, came, command);
    }
    pg::call([&] {
        table_endscan(scan);
        ExecDropSingleTupleTableSlot(row);
        UnregisterSnapshot(latest);
    });
    flush();
}

}  // namespace

void capture_table(Oid table, const std::vector<catalog::Reader>& readers, bool came, const std::string& reason) {
    if (readers.empty() || pg::relation_facts(table).value().kind == RELKIND_PARTITIONED_TABLE) return;
    const pg::ScratchMemory scratch;
    const bool is_unsettled = is_behind(InvalidOid, {table});
    const pg::OpenRelation relation(table, NoLock);
    const bool is_plain = catalog::can_capture(table) && RelationIsPermanent(relation.get());
    if (is_plain && pg::call(RelationGetNumberOfBlocksInFork, relation.get(), MAIN_FORKNUM) == 0) return;
    std::vector<Target> targets;
    for (const catalog::Reader& reader : readers) {
        Target target = target_for(relation.get(), reader);
        if (is_plain && !is_unsettled && target.keeps_values && !would_overflow(relation.get(), target)) {
            targets.push_back(std::move(target));
        } else {
            mark(target, reason, pg::call(GetCurrentCommandId, true));
        }
    }
    if (!targets.empty()) capture_rows(relation.get(), targets, came);
}

void capture_truncation(Oid table) {
    const std::string reason = pg::relation_sql(table) + " was truncated";
    std::vector<catalog::Reader> readers;
    for (catalog::Reader& reader : catalog::readers_of(table)) {
        // The command holds all its tables open. When a whole source goes, a rebuild costs less than reading it.
        const Oid source = reader.definition.captured[reader.source].source.relation;
        if (is_open(source) && pg::holds_lock(source, AccessExclusiveLock)) {
            mark(target_for(pg::OpenRelation(table, NoLock).get(), reader), reason,
                 pg::call(GetCurrentCommandId, true));
        } else {
            readers.push_back(std::move(reader));
        }
    }
    capture_table(table, readers, false, reason);
}

}  // namespace rollup::capture
