#include "live/pending.h"

extern "C" {
#include "access/heaptoast.h"
}

namespace rollup::live {
namespace {

constexpr int64 most_batches = 256;
constexpr int64 most_patched_rows = 2000;
constexpr size_t most_remembered = 64;
constexpr int merges_before_keeping = 4;

struct Remembered {
    std::weak_ptr<const catalog::Rollup> rollup;  // any DDL that matters makes another, and so does a new file for NAME
    std::vector<TransactionId> snapshot{};
    std::shared_ptr<Pending> pending{};
};

std::unordered_map<Oid, Remembered>& remembered() {
    static auto& by_table = *new std::unordered_map<Oid, Remembered>;
    return by_table;
}

// A standby lists the running transactions where the primary lists subtransactions.
std::vector<TransactionId> identity_of(Snapshot snapshot) {
    std::vector<TransactionId> ids{snapshot->xmin, snapshot->xmax};
    std::ranges::copy(snapshot->takenDuringRecovery ? std::span(snapshot->subxip, snapshot->subxcnt)
                                                    : std::span(snapshot->xip, snapshot->xcnt),
                      std::back_inserter(ids));
    return ids;
}

bool stands_by_itself(const catalog::Rollup& rollup) {
    return rollup.analysis.plan && rollup.indexed && rollup.upstream.empty() && rollup.decoded.empty() &&
           !rollup.definition.has_shards() && !rollup.definition.moves_alone && !rollup.analysis.remembers();
}

// An older snapshot may be outdated by DDL that it cannot see, a serializable one must take its predicate locks, and
// what this transaction has written may yet be rolled back.
bool can_remember() { return !IsolationUsesXactSnapshot() && GetTopTransactionIdIfAny() == InvalidTransactionId; }

}  // namespace

std::shared_ptr<Pending> Pending::of(const std::shared_ptr<const catalog::Rollup>& rollup, Snapshot snapshot) {
    if (!can_remember() || IsInParallelMode() || !stands_by_itself(*rollup)) return nullptr;
    if (remembered().size() > most_remembered) remembered().clear();
    std::vector<TransactionId> identity = identity_of(snapshot);
    Remembered last = remembered()[rollup->definition.table];
    if (last.rollup.lock() != rollup) last = {rollup};
    if (last.snapshot == identity) return last.pending;

    engine::Backlog backlog = engine::read_backlog(*rollup, snapshot, most_batches);
    if (!backlog.held || !backlog.rebuild_reason.empty() || backlog.moves_alone(rollup->definition)) {
        last.pending = nullptr;
    } else if (!last.pending || !last.pending->is_same_as(backlog)) {
        last.pending = std::make_shared<Pending>(std::move(backlog));
    }
    last.snapshot = std::move(identity);
    return (remembered()[rollup->definition.table] = std::move(last)).pending;
}

bool Pending::is_same_as(const engine::Backlog& other) const {
    const auto state = [](const engine::Backlog& backlog) {
        const catalog::Control& control = backlog.control.value();
        return std::tie(control.refreshed_at, control.seals_changed_at, backlog.held);
    };
    return state(backlog_) == state(other);
}

bool Pending::may_reach(const catalog::Rollup& rollup, std::span<const engine::KeyTest> tests) const {
    return engine::may_reach(rollup, backlog_, tests);
}

bool Pending::has_lasted() { return ++merges_ == merges_before_keeping && backlog_.total() <= most_patched_rows; }

void Pending::keep(const pg::Rows& patch) {
    if (patch.size() > most_patched_rows) return;
    std::unique_ptr<MemoryContextData, void (*)(MemoryContext)> memory(
        pg::call([] { return AllocSetContextCreate(TopMemoryContext, "rollup patch", ALLOCSET_SMALL_SIZES); }),
        MemoryContextDelete);
    std::vector<engine::RowView> added;
    patch.each([&](TupleTableSlot* change) {
        if (!engine::is_kept(change)) return;
        added.push_back(pg::call_in(memory.get(), [&] {
            const int width = change->tts_tupleDescriptor->natts;
            auto* values = static_cast<Datum*>(palloc(sizeof(Datum) * width));
            auto* nulls = static_cast<bool*>(palloc(sizeof(bool) * width));
            HeapTuple row = heap_form_tuple(change->tts_tupleDescriptor, change->tts_values, change->tts_isnull);
            // A stored value may lie out of line, and be vacuumed away once another snapshot is the oldest.
            if (HeapTupleHasExternal(row)) row = toast_flatten_tuple(row, change->tts_tupleDescriptor);
            heap_deform_tuple(row, change->tts_tupleDescriptor, values, nulls);
            return engine::RowView{values + engine::patch_prefix, nulls + engine::patch_prefix};
        }));
    });
    if (MemoryContextMemAllocated(memory.get(), false) > Size{1024} * work_mem) return;
    replaced_ = ReplacedRows(patch);
    added_ = std::move(added);
    memory_ = std::move(memory);
}

}  // namespace rollup::live
