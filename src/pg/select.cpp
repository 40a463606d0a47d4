#include "pg/select.h"

#include "pg/compat.h"
#include "pg/counted_scans.h"
#include "pg/nodes.h"
#include "pg/restore.h"

namespace rollup::pg {
namespace {

constexpr size_t max_cached_statements = 512;

CachedPlanSource* prepare(const Select& select, const Workspace& workspace) {
    std::vector<Oid> types;
    for (const Parameter& parameter : select.parameters) types.push_back(parameter.type);
    const int count = static_cast<int>(types.size());
    const int options = select.planning == Planning::parallel ? CURSOR_OPT_PARALLEL_OK
                        : select.planning == Planning::cached ? CURSOR_OPT_GENERIC_PLAN
                                                              : 0;
    CachedPlanSource* source = nullptr;
    List* queries = call([&] {
        const char* sql = select.sql.c_str();
        elog(DEBUG2, "rollup plans:\n%s", sql);
        RawStmt* raw = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT));
        source = select.planning == Planning::cached ? CreateCachedPlan(raw, sql, CMDTAG_SELECT)
                                                     : CreateOneShotCachedPlan(raw, pstrdup(sql), CMDTAG_SELECT);
        return pg_analyze_and_rewrite_fixedparams(raw, sql, types.data(), count, workspace.environment());
    });
    if (select.adjust) select.adjust(linitial_node(Query, queries));
    call(CompleteCachedPlan, source, queries, nullptr, types.data(), count, nullptr, nullptr, options, false);
    return source;
}

// Counts changes to functions and enums. A plan may hold the folded result of a function that is called only from an
// inlined one, or the label that a function gave for an enum. The server does not invalidate the plan when those
// change.
uint32 functions_changed() {
    static uint32 changes = 0;
    static bool watching = false;
    if (std::exchange(watching, true)) return changes;
    const SyscacheCallbackFunction count = [](Datum, int, uint32) { changes++; };
    for (const int catalog : {PROCOID, ENUMOID}) call(CacheRegisterSyscacheCallback, catalog, count, Datum{0});
    return changes;
}

// A plan holds within its scope, for inputs of the same names and types and, within a factor of four, the same sizes.
std::string cache_key(const Select& select, const Workspace& workspace) {
    std::string key = select.sql;
    const auto append = [&](uint32 number) { key.append(reinterpret_cast<const char*>(&number), sizeof number); };
    append(statement_scope);
    append(functions_changed());
    for (const Parameter& parameter : select.parameters) append(parameter.type);
    for (const auto& [name, rows] : workspace.named()) {
        if (select.sql.find(name) == std::string::npos) continue;
        append(pg_leftmost_one_pos64(rows.size() | 1) / 2);
        for (int i = 0; i < rows.descriptor()->natts; i++) {
            key.append(NameStr(TupleDescAttr(rows.descriptor(), i)->attname)).push_back('\0');
            append(TupleDescAttr(rows.descriptor(), i)->atttypid);
            append(TupleDescAttr(rows.descriptor(), i)->attcollation);
        }
    }
    return key;
}

struct CachedStatement {
    CachedPlanSource* source;
    uint64 last_use;
    // Keeps the entry from being evicted while it is planned. The planner may call a function that reads another
    // rollup.
    bool planning = false;
};

CachedStatement& cached(const Select& select, const Workspace& workspace) {
    static auto& statements = *new std::unordered_map<std::string, CachedStatement>;
    static uint64 uses = 0;
    std::string key = cache_key(select, workspace);
    auto found = statements.find(key);
    if (found == statements.end()) {
        if (statements.size() >= max_cached_statements) {
            const auto oldest = std::ranges::min_element(statements, {}, [](const auto& entry) {
                return std::pair(entry.second.planning, entry.second.last_use);
            });
            call(DropCachedPlan, oldest->second.source);
            statements.erase(oldest);
        }
        CachedPlanSource* source = prepare(select, workspace);
        call(SaveCachedPlan, source);
        found = statements.emplace(std::move(key), CachedStatement{source, 0}).first;
    }
    found->second.last_use = ++uses;
    return found->second;
}

ParamListInfo bind(std::span<const Parameter> parameters) {
    if (parameters.empty()) return nullptr;
    return call([&] {
        ParamListInfo list = makeParamList(static_cast<int>(parameters.size()));
        ParamExternData* next = list->params;
        for (const Parameter& parameter : parameters) {
            *next++ = {parameter.value, parameter.is_null, PARAM_FLAG_CONST, parameter.type};
        }
        return list;
    });
}

// A cached plan is pinned for the current resource owner. Any other lives in the current memory context.
CachedPlan* get_plan(const Select& select, const Workspace& workspace, ParamListInfo parameters) {
    if (select.planning != Planning::cached) {
        return call(GetCachedPlan, prepare(select, workspace), parameters, nullptr, workspace.environment());
    }
    CachedStatement& statement = cached(select, workspace);
    const Restore unpin(statement.planning, true);
    return call(GetCachedPlan, statement.source, parameters, CurrentResourceOwner, workspace.environment());
}

void release(CachedPlan* plan, ResourceOwner owner) { call(ReleaseCachedPlan, plan, plan->is_saved ? owner : nullptr); }

}  // namespace

Cursor::Cursor(const Select& select, const Workspace& workspace) {
    ParamListInfo parameters = bind(select.parameters);
    plan_ = get_plan(select, workspace, parameters);
    query_ = call([&] {
        QueryDesc* query = CreateQueryDesc(linitial_node(PlannedStmt, plan_->stmt_list), pstrdup(select.sql.c_str()),
                                           GetActiveSnapshot(), InvalidSnapshot, None_Receiver, parameters,
                                           workspace.environment(), 0);
        ExecutorStart(query, 0);
        return query;
    });
}

uint64 Cursor::fetch(const Rows& into, uint64 count) {
    const auto send_rows = [&] {
        query_->dest = CreateDestReceiver(DestTuplestore);
        SetTuplestoreDestReceiverParams(query_->dest, into.store(), CurrentMemoryContext, false, nullptr, nullptr);
        PushActiveSnapshot(query_->snapshot);
        run_executor(query_, count);
        PopActiveSnapshot();
        query_->dest->rDestroy(query_->dest);
        query_->dest = None_Receiver;
    };
    count == 0 ? counting_scans(query_->planstate, [&] { call(send_rows); }) : call(send_rows);
    return query_->estate->es_processed;
}

TupleTableSlot* Cursor::next() {
    return call_in(query_->estate->es_query_cxt, [&]() -> TupleTableSlot* {
        ResetPerTupleExprContext(query_->estate);
        TupleTableSlot* slot = ExecProcNode(query_->planstate);
        if (TupIsNull(slot)) return nullptr;
        slot_getallattrs(slot);
        return slot;
    });
}

void Cursor::close() {
    call([&] {
        ExecutorFinish(query_);
        ExecutorEnd(query_);
        FreeQueryDesc(query_);
    });
    release(plan_, owner_);
}

Estimate estimate(const Select& select, const Workspace& workspace) {
    const ScratchMemory scratch;
    CachedPlan* plan = get_plan(select, workspace, bind(select.parameters));
    const Plan* top = linitial_node(PlannedStmt, plan->stmt_list)->planTree;
    const Estimate result{top->plan_rows, top->total_cost};
    release(plan, CurrentResourceOwner);
    return result;
}

Rows run(const Select& select, Workspace& workspace) {
    // The parser and the planner free nothing, and a refresh may run hundreds of statements.
    const ScratchMemory scratch;
    Cursor cursor(select, workspace);
    const Rows rows = workspace.make(cursor.descriptor());
    cursor.fetch(rows, 0);
    cursor.close();
    return rows;
}

}  // namespace rollup::pg
