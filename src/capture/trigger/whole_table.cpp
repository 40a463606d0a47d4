#include "capture/trigger/whole_table.h"

#include "capture/trigger/trigger.h"
#include "log/trim.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/replication.h"

namespace rollup::capture {
namespace {

bool would_overflow(Relation table, const Target& target) {
    double width = 1;
    for (const log::BatchColumn& column : target.columns) {
        if (!column.is_kept) continue;
        const int32 measured = pg::call(get_attavgwidth, table->rd_id, column.attribute);
        width += measured > 0 ? measured : pg::call(get_typavgwidth, column.type, -1);
    }
    return pg::estimated_size(table).rows * width > log::max_backlog_bytes();
}

void capture_rows(Relation table, const std::vector<Target>& targets, bool came) {
    const CommandId command = pg::call(GetCurrentCommandId, true);
    // Whatever has committed was captured, also if this transaction's own snapshot is older.
    pg::with_latest([&](Snapshot latest) {
        pg::each_row(table, latest, [&](TupleTableSlot* row) {
            for (const Target& target : targets)
                add_change(target, came ? nullptr : row, came ? row : nullptr, command);
        });
    });
    flush();
}

}  // namespace

void capture_table(Oid table, const std::vector<catalog::Reader>& readers, bool came, const std::string& reason) {
    if (readers.empty() || pg::relation_facts(table).value().kind == RELKIND_PARTITIONED_TABLE) return;
    const pg::ScratchMemory scratch;
    const bool is_unsettled = is_behind({table});
    const pg::OpenRelation relation(table, NoLock);
    const bool is_plain = catalog::can_capture(table) && RelationIsPermanent(relation.get());
    if (is_plain && pg::call(RelationGetNumberOfBlocksInFork, relation.get(), MAIN_FORKNUM) == 0) return;
    std::vector<Target> targets;
    for (Target& target : targets_for(relation.get(), readers)) {
        if (is_plain && !is_unsettled && target.has_incremental_reader && !would_overflow(relation.get(), target)) {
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
    std::vector<catalog::Reader> of_whole_source;
    for (catalog::Reader& reader : catalog::readers_of(table)) {
        // The command holds all its tables open. When a whole source goes, a rebuild costs less than reading it.
        const Oid source = reader.definition.captured[reader.source].source.relation;
        (is_open(source) && pg::holds_lock(source, AccessExclusiveLock) ? of_whole_source : readers)
            .push_back(std::move(reader));
    }
    for (const Target& target : targets_for(pg::OpenRelation(table, NoLock).get(), of_whole_source))
        mark(target, reason, pg::call(GetCurrentCommandId, true));
    capture_table(table, readers, false, reason);
}

}  // namespace rollup::capture
