#include "log/batch_scan.h"

#include "log/batch.h"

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
    Tuplestorestate* store;
    int read_pointer;
    TupleTableSlot* batch;
    BatchReader reader;
};

BatchScan& self(void* node) { return *static_cast<BatchScan*>(node); }

void restart(CustomScanState* node) {
    BatchScan& scan = self(node);
    ExecScanReScan(&node->ss);
    tuplestore_select_read_pointer(scan.store, scan.read_pointer);
    tuplestore_rescan(scan.store);
    scan.reader.stop();
}

void begin(CustomScanState* node, EState* state, int) {
    BatchScan& scan = self(node);
    const char* name = strVal(linitial(castNode(CustomScan, node->ss.ps.plan)->custom_private));
    scan.store = static_cast<Tuplestorestate*>(get_ENR(state->es_queryEnv, name)->reldata);
    scan.read_pointer = tuplestore_alloc_read_pointer(scan.store, EXEC_FLAG_REWIND);
    scan.batch = ExecInitExtraTupleSlot(state, one_batch(), &TTSOpsMinimalTuple);
    scan.reader.prepare(node->ss.ss_ScanTupleSlot->tts_tupleDescriptor);
    tuplestore_select_read_pointer(scan.store, scan.read_pointer);
    tuplestore_rescan(scan.store);
}

TupleTableSlot* next_row(ScanState* node) {
    BatchScan& scan = self(node);
    TupleTableSlot* row = ExecClearTuple(node->ss_ScanTupleSlot);
    while (!scan.reader.next(row->tts_values, row->tts_isnull)) {
        tuplestore_select_read_pointer(scan.store, scan.read_pointer);
        if (!tuplestore_gettupleslot(scan.store, true, false, scan.batch)) return row;
        bool is_null = false;
        scan.reader.start(slot_getattr(scan.batch, 1, &is_null));
    }
    return ExecStoreVirtualTuple(row);
}

constexpr const char* scan_name = "rollup batches";

Node* make_state(CustomScan*) {
    static CustomExecMethods methods{};
    methods.CustomName = scan_name;
    methods.BeginCustomScan = begin;
    methods.ExecCustomScan = [](CustomScanState* node) {
        return ExecScan(&node->ss, next_row, [](ScanState*, TupleTableSlot*) { return true; });
    };
    methods.EndCustomScan = [](CustomScanState*) {};
    methods.ReScanCustomScan = restart;
    auto* state = static_cast<CustomScanState*>(palloc0(sizeof(BatchScan)));
    NodeSetTag(state, T_CustomScanState);
    state->methods = &methods;
    return reinterpret_cast<Node*>(state);
}

// The executor takes a scan with a range table index for one of a table, so the columns come as a list of their own.
Plan* make_plan(PlannerInfo* root, RelOptInfo* rel, CustomPath* path, List* targets, List* clauses, List*) {
    static const CustomScanMethods methods{scan_name, make_state};
    const RangeTblEntry* entry = planner_rt_fetch(rel->relid, root);
    CustomScan* scan = makeNode(CustomScan);
    scan->flags = path->flags;
    scan->scan.plan.targetlist = targets;
    scan->scan.plan.qual = extract_actual_clauses(clauses, false);
    scan->custom_scan_tlist = build_physical_tlist(root, rel);
    scan->custom_private = list_make1(makeString(pstrdup(entry->enrname)));
    scan->methods = &methods;
    return &scan->scan.plan;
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

void install_batch_scan() { next_pathlist_hook = std::exchange(set_rel_pathlist_hook, on_paths); }

}  // namespace rollup::log
