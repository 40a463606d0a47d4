#include "log/batch_scan.h"

#include "log/batch.h"
#include "log/shared_batches.h"
#include "pg/nodes.h"

namespace rollup::log {
namespace {

// All in here is server code: it holds no object with a destructor.

constexpr std::string_view packed_prefix = "_rollup_delta_";

// Any type of plain storage would do. Others may give a short value a short header, and move it off its alignment.
TupleDesc one_batch() {
    static TupleDesc descriptor = nullptr;
    if (descriptor != nullptr) return descriptor;
    MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);
    TupleDesc made = CreateTemplateTupleDesc(1);
    MemoryContextSwitchTo(outer);
    TupleDescInitEntry(made, 1, "batch", OIDVECTOROID, -1, 0);
    return descriptor = made;
}

struct BatchScan {
    CustomScanState base;
    Tuplestorestate* store;  // null in a parallel worker
    int read_pointer;
    SharedBatches shared;
    TupleTableSlot* batch;
    BatchReader reader;
};

BatchScan& self(void* node) { return *static_cast<BatchScan*>(node); }

void rewind_store(BatchScan& scan) {
    tuplestore_select_read_pointer(scan.store, scan.read_pointer);
    tuplestore_rescan(scan.store);
}

void restart(CustomScanState* node) {
    BatchScan& scan = self(node);
    ExecScanReScan(&node->ss);
    if (scan.store != nullptr) rewind_store(scan);
    scan.reader.stop();
}

void begin(CustomScanState* node, EState* state, int) {
    BatchScan& scan = self(node);
    scan.batch = ExecInitExtraTupleSlot(state, one_batch(), &TTSOpsMinimalTuple);
    scan.reader.prepare(node->ss.ss_ScanTupleSlot->tts_tupleDescriptor);
    if (node->ss.ps.plan->parallel_aware && IsParallelWorker()) return;
    const char* name = strVal(linitial(castNode(CustomScan, node->ss.ps.plan)->custom_private));
    scan.store = static_cast<Tuplestorestate*>(get_ENR(state->es_queryEnv, name)->reldata);
    scan.read_pointer = tuplestore_alloc_read_pointer(scan.store, EXEC_FLAG_REWIND);
    rewind_store(scan);
}

TupleTableSlot* next_in_store(void* node) {
    BatchScan& scan = self(node);
    if (scan.store == nullptr) return nullptr;
    tuplestore_select_read_pointer(scan.store, scan.read_pointer);
    return tuplestore_gettupleslot(scan.store, true, false, scan.batch) ? scan.batch : nullptr;
}

TupleTableSlot* next_batch(BatchScan& scan) {
    if (!scan.shared.is_open()) return next_in_store(&scan);
    MinimalTuple batch = scan.shared.next();
    return batch != nullptr ? ExecStoreMinimalTuple(batch, scan.batch, false) : nullptr;
}

TupleTableSlot* next_row(ScanState* node) {
    BatchScan& scan = self(node);
    TupleTableSlot* row = ExecClearTuple(node->ss_ScanTupleSlot);
    while (!scan.reader.next(row->tts_values, row->tts_isnull)) {
        if (next_batch(scan) == nullptr) return row;
        bool is_null = false;
        scan.reader.start(slot_getattr(scan.batch, 1, &is_null));
    }
    return ExecStoreVirtualTuple(row);
}

constexpr const char* scan_name = "rollup batches";

void add_parallel_methods(CustomExecMethods& methods) {
    methods.EstimateDSMCustomScan = [](CustomScanState*, ParallelContext* context) {
        return SharedBatches::size_for(context);
    };
    methods.InitializeDSMCustomScan = [](CustomScanState* node, ParallelContext* context, void* place) {
        rewind_store(self(node));
        self(node).shared.share(context, place, next_in_store, node);
    };
    methods.ReInitializeDSMCustomScan = [](CustomScanState* node, ParallelContext*, void* place) {
        self(node).shared.restart(place);
    };
    methods.InitializeWorkerCustomScan = [](CustomScanState* node, shm_toc*, void* place) {
        self(node).shared.join(place);
    };
    methods.ShutdownCustomScan = methods.EndCustomScan = [](CustomScanState* node) { self(node).shared.close(); };
}

Node* make_state(CustomScan*) {
    static CustomExecMethods methods{};
    methods.CustomName = scan_name;
    methods.BeginCustomScan = begin;
    methods.ExecCustomScan = [](CustomScanState* node) {
        return ExecScan(&node->ss, next_row, [](ScanState*, TupleTableSlot*) { return true; });
    };
    methods.ReScanCustomScan = restart;
    add_parallel_methods(methods);
    auto* state = static_cast<CustomScanState*>(palloc0(sizeof(BatchScan)));
    NodeSetTag(state, T_CustomScanState);
    state->methods = &methods;
    return reinterpret_cast<Node*>(state);
}

const CustomScanMethods plan_methods{scan_name, make_state};

// The executor takes a scan with a range table index for one of a table, so the columns come as a list of their own.
Plan* make_plan(PlannerInfo* root, RelOptInfo* rel, CustomPath* path, List* targets, List* clauses, List*) {
    const RangeTblEntry* entry = planner_rt_fetch(rel->relid, root);
    CustomScan* scan = makeNode(CustomScan);
    scan->flags = path->flags;
    scan->scan.plan.targetlist = targets;
    scan->scan.plan.qual = extract_actual_clauses(clauses, false);
    scan->custom_scan_tlist = build_physical_tlist(root, rel);
    scan->custom_private = list_make1(makeString(pstrdup(entry->enrname)));
    scan->methods = &plan_methods;
    return &scan->scan.plan;
}

double pages_for(double rows) {
    constexpr double rows_in_a_page = 256;
    return rows / rows_in_a_page;
}

// The planner keeps named rows in the leader, and has said so by now. Only `whole` goes on saying it.
void add_partial_scan(PlannerInfo* root, RelOptInfo* rel, const CustomPath* whole) {
    if (!root->glob->parallelModeOK || rel->reloptkind != RELOPT_BASEREL || rel->lateral_relids != nullptr ||
        !is_parallel_safe(root, pg::node(rel->baserestrictinfo)) ||
        !is_parallel_safe(root, pg::node(rel->reltarget->exprs)))
        return;
    const int workers = compute_parallel_worker(rel, pages_for(rel->tuples), -1, max_parallel_workers_per_gather);
    if (workers == 0) return;
    CustomPath* part = makeNode(CustomPath);
    *part = *whole;
    part->path.parallel_aware = part->path.parallel_safe = rel->consider_parallel = true;
    part->path.parallel_workers = workers;
    part->path.rows = clamp_row_est(whole->path.rows / (workers + 1));
    part->path.total_cost = whole->path.total_cost / (workers + 1);
    add_partial_path(rel, &part->path);
}

set_rel_pathlist_hook_type next_pathlist_hook = nullptr;

void on_paths(PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* entry) {
    if (next_pathlist_hook != nullptr) next_pathlist_hook(root, rel, index, entry);
    if (entry->rtekind != RTE_NAMEDTUPLESTORE || !std::string_view(entry->enrname).starts_with(packed_prefix) ||
        IS_DUMMY_REL(rel))
        return;
    // A trigger's transition table could have any name, but is described by its table.
    if (entry->relid != InvalidOid) return;
    static CustomPathMethods methods{};
    methods.CustomName = scan_name;
    methods.PlanCustomPath = make_plan;
    CustomPath* path = makeNode(CustomPath);
    path->path = *create_namedtuplestorescan_path(root, rel, rel->lateral_relids);
    path->path.type = T_CustomPath;
    path->path.pathtype = T_CustomScan;
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    path->methods = &methods;
    rel->pathlist = list_make1(path);
    add_partial_scan(root, rel, path);
}

}  // namespace

void add_batch(const pg::Rows& packed, Datum batch) {
    bool is_null = false;
    pg::call([&] { tuplestore_putvalues(packed.store(), one_batch(), &batch, &is_null); });
}

void each_batch(const pg::Rows& packed, const std::function<void(Datum)>& visit) {
    pg::Rows(pg::call([] { return one_batch(); }), packed.store()).each([&](TupleTableSlot* row) {
        visit(row->tts_values[0]);
    });
}

std::string packed_name(int number) { return fmt::format("{}{}_", packed_prefix, number); }

bool is_worth_sharing(const std::string& name, int64 rows) {
    return name.starts_with(packed_prefix) && max_parallel_workers_per_gather > 0 &&
           pages_for(static_cast<double>(rows)) >= min_parallel_table_scan_size;
}

void install_batch_scan() {
    RegisterCustomScanMethods(&plan_methods);
    next_pathlist_hook = std::exchange(set_rel_pathlist_hook, on_paths);
}

}  // namespace rollup::log
