#include "pg/counted_scans.h"

#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/restore.h"
#include "pg/row_counter.h"

namespace rollup::pg {
namespace {

struct CountedScan {
    PlanState* node = nullptr;
    ExecProcNodeMtd next_row = nullptr;
    bool reads_heap = false;
    int64 expected = 0;
    int64 counted = 0;
    int64 returned = 0;
    BlockNumber page = InvalidBlockNumber;
};

// The scans of the innermost statement, indexed by plan_node_id.
CountedScan* counted_scans = nullptr;

// The share of the pages that a scan which has just returned a row has left behind.
double share_passed(const HeapScanDescData& scan) {
    if (auto* shared = reinterpret_cast<ParallelBlockTableScanDesc>(scan.rs_base.rs_parallel))
        return static_cast<double>(pg_atomic_read_u64(&shared->phs_nallocated)) / shared->phs_nblocks;
    // A synchronized scan may start in the middle of the table.
    const uint64 passed = (uint64{scan.rs_cblock} + scan.rs_nblocks - scan.rs_startblock) % scan.rs_nblocks;
    return static_cast<double>(passed) / scan.rs_nblocks;
}

TupleTableSlot* next_counted_row(PlanState* node) {
    CountedScan& scan = counted_scans[node->plan->plan_node_id];
    TupleTableSlot* row = scan.next_row(node);
    if (scan.counted == scan.expected) return row;
    int64 reached = TupIsNull(row) ? scan.expected : ++scan.returned;
    if (scan.reads_heap && !TupIsNull(row)) {
        const auto& heap = *reinterpret_cast<HeapScanDesc>(reinterpret_cast<ScanState*>(node)->ss_currentScanDesc);
        if (std::exchange(scan.page, heap.rs_cblock) != heap.rs_cblock)
            reached = std::max(reached, static_cast<int64>(share_passed(heap) * static_cast<double>(scan.expected)));
    }
    reached = std::min(reached, scan.expected);
    if (reached > scan.counted) RowCounter::count(0, reached - std::exchange(scan.counted, reached));
    return row;
}

bool collect_scans(PlanState* node, void* list) {
    constexpr std::array kinds{T_SeqScanState,     T_IndexScanState,      T_IndexOnlyScanState,
                               T_ForeignScanState, T_BitmapHeapScanState, T_NamedTuplestoreScanState,
                               T_CustomScanState};
    List*& found = *static_cast<List**>(list);
    if (std::ranges::count(kinds, nodeTag(node)) > 0) found = lappend(found, node);
        // Before 16 the walker takes an untyped callback.
#if PG_VERSION_NUM >= 160000
    return planstate_tree_walker(node, collect_scans, list);
#else
    return planstate_tree_walker(node, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(collect_scans)), list);
#endif
}

CountedScan take_over(PlanState* node) {
    constexpr double most_rows = 1e12;
    CountedScan scan{node, node->ExecProcNodeReal};
    double rows = node->plan->plan_rows;
    if (IsA(node, SeqScanState)) {
        Relation table = reinterpret_cast<ScanState*>(node)->ss_currentRelation;
        scan.reads_heap = table->rd_tableam == GetHeapamTableAmRoutine();
        rows = estimated_size(table).rows;
    }
    scan.expected = static_cast<int64>(std::min(rows, most_rows));
    ExecSetExecProcNode(node, next_counted_row);
    return scan;
}

}  // namespace

void counting_scans(PlanState* plan, const std::function<void()>& run) {
    if (!RowCounter::is_counting()) return run();
    List* nodes = NIL;
    call(collect_scans, plan, static_cast<void*>(&nodes));
    std::vector<CountedScan> scans;
    int64 expected = 0;
    for (PlanState* node : items<PlanState>(nodes)) {
        const size_t number = node->plan->plan_node_id;
        scans.resize(std::max(scans.size(), number + 1));
        // The walk meets a subplan once for each expression that uses it.
        if (scans[number].node == nullptr) expected += (scans[number] = take_over(node)).expected;
    }
    RowCounter::expect(expected);
    {
        const Restore leave(counted_scans, scans.data());
        run();
    }
    for (const CountedScan& scan : scans) {
        if (scan.node == nullptr) continue;
        ExecSetExecProcNode(scan.node, scan.next_row);
        RowCounter::add(scan.expected - scan.counted);
    }
}

}  // namespace rollup::pg
