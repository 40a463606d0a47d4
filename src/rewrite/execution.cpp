// The executor's half: picks the plan for one execution, and gives it the pending changes.
#include "catalog/meter.h"
#include "engine/unversioned_ddl.h"
#include "pg/nodes.h"
#include "pg/planner.h"
#include "pg/session.h"
#include "rewrite/pending_groups.h"
#include "rewrite/ragged.h"
#include "rewrite/reading.h"
#include "rewrite/refusal.h"
#include "rewrite/rewrite.h"

namespace rollup::rewrite {
namespace {

ExecutorStart_hook_type next_executor_start = nullptr;

// An alternative that is right for this execution.
struct Option {
    Alternative alternative;
    std::vector<Reading> readings{};  // for each use
    Cost cost = 0;
    Cost own = 0;  // of the plan that it would replace
};

std::optional<Option> examine(const Alternative& alternative, const QueryDesc* query, int flags) {
    Option option{alternative, {}, cost_of(alternative)};
    Oid table = alternative.uses[0].table;
    const auto refusal = attempt(table, [&] {
        if (IsolationIsSerializable()) throw Refusal{"the transaction is serializable"};
        for (const PlannedStmt* plan : {alternative.plan, alternative.ragged}) {
            if ((flags & EXEC_FLAG_BACKWARD) != 0 && plan != nullptr &&
                !pg::call(ExecSupportsBackwardScan, plan->planTree))
                throw Refusal{"the cursor may run backwards"};
        }
        if (!pg::call(equal, lock_with_indexes(alternative.relations), alternative.indexes))
            throw Refusal{"it has changed since the query was planned"};
        pg::with_snapshot(query->snapshot, [&] {
            option.own = cost_of_own(query, alternative.uses);
            if (!disregards_cost && option.cost >= option.own) throw Refusal{"the source is cheaper to read"};
            for (const Use& use : alternative.uses) {
                table = use.table;
                option.cost += cost_of_pending(option.readings.emplace_back(begin_reading(use, query)));
            }
        });
        if (!disregards_cost && option.cost >= option.own)
            throw Refusal{"reading the source is cheaper than merging the pending changes"};
    });
    if (!refusal) return option;
    tell_refused(table, *refusal);
    return std::nullopt;
}

// The rows that an alternative reads besides the tables, for as long as its executor lives.
struct Supply {
    MemoryContext memory = nullptr;
    List* stores = NIL;
    List* meters = NIL;  // the plan may scan NAME itself
};

catalog::ReadMeter* make_meter(const catalog::Definition& rollup, MemoryContext memory) {
    MemoryContext outer = MemoryContextSwitchTo(memory);
    auto* meter = new (pg::call(palloc, sizeof(catalog::ReadMeter))) catalog::ReadMeter(rollup);
    MemoryContextSwitchTo(outer);
    return meter;
}

// An option with all that its plan needs.
struct Prepared {
    const Option* option;
    pg::Workspace workspace{};
    ParamListInfo parameters = nullptr;
    Ragged ragged{};
    std::vector<catalog::ReadMeter*> meters{};

    [[nodiscard]] Cost cost() const { return option->cost + ragged.cost; }
};

void require_cheaper(const Prepared& prepared) {
    if (disregards_cost || prepared.cost() < prepared.option->own) return;
    const std::string& time = prepared.ragged.unindexed;
    if (time.empty())
        throw Refusal{"the query needs parts of so many buckets that the source is cheaper to read",
                      "Create a rollup that groups by a smaller unit of time."};
    throw Refusal{fmt::format("the query needs parts of some buckets, and no index finds their rows by {}", time),
                  fmt::format("Create an index on {}.", time)};
}

std::optional<Prepared> prepare(const Option& option, const QueryDesc* query, int flags, TimestampTz since) {
    const bool runs = (flags & EXEC_FLAG_EXPLAIN_ONLY) == 0;
    const std::vector<Use>& uses = option.alternative.uses;
    Prepared prepared{&option};
    pg::Workspace& workspace = prepared.workspace;
    Oid table = uses[0].table;
    const auto refusal = attempt(table, [&] {
        const pg::ScratchMemory scratch;
        prepared.parameters = parameters_for(uses, query->params);
        pg::with_snapshot(query->snapshot, [&] {
            for (size_t i = 0; i < uses.size(); i++) {
                const auto& [rollup, backlog] = option.readings[i];
                table = uses[i].table;
                if (runs) prepared.meters.push_back(make_meter(rollup->definition, workspace.memory()));
                publish_pending(*rollup, uses[i], runs ? &backlog : nullptr, workspace);
                if (backlog.pending() && !engine::sees_unversioned_ddl(*rollup, query->snapshot))
                    throw Refusal{"a source was altered after the snapshot"};
                split_buckets(*rollup, uses[i], option.alternative, prepared.parameters, workspace, prepared.ragged);
                require_cheaper(prepared);
                if (runs) prepared.meters.back()->started(std::exchange(since, GetCurrentTimestamp()));
            }
        });
        if (prepared.parameters != query->params)
            prepared.parameters = pg::call_in(workspace.memory(), [&] { return copyParamList(prepared.parameters); });
    });
    if (!refusal) return prepared;
    workspace.close();
    tell_refused(table, *refusal);
    return std::nullopt;
}

Supply* supply(const Prepared& prepared, QueryDesc* query) {
    const Alternative& alternative = prepared.option->alternative;
    const pg::Workspace& workspace = prepared.workspace;
    for (const Use& use : alternative.uses) tell_used(use.table);
    query->plannedstmt = prepared.ragged.has_failing ? alternative.ragged : alternative.plan;
    query->params = prepared.parameters;
    query->queryEnv = workspace.environment();
    return pg::call_in(workspace.memory(), [&] {
        auto* supplied = new (palloc(sizeof(Supply))) Supply{workspace.memory()};
        for (Tuplestorestate* store : workspace.stores()) supplied->stores = lappend(supplied->stores, store);
        for (catalog::ReadMeter* meter : prepared.meters) supplied->meters = lappend(supplied->meters, meter);
        return supplied;
    });
}

// Puts the cheapest alternative that is right in the place of the query's own plan, if there is one.
Supply* choose_plan(QueryDesc* query, int flags) {
    // The rights that count are those on the query's own tables and views. If one is missing, the query's own plan runs
    // and raises the error.
    if (!pg::call(pg::may_execute, query->plannedstmt)) return nullptr;
    const TimestampTz since = GetCurrentTimestamp();
    std::vector<Option> options;
    {
        const pg::ScratchMemory scratch;
        for (const Alternative& alternative : alternatives_of(query->plannedstmt)) {
            if (auto option = examine(alternative, query, flags)) options.push_back(std::move(*option));
        }
    }
    std::ranges::stable_sort(options, {}, &Option::cost);
    // What the failing buckets cost is known only once they have been found.
    std::optional<Prepared> best;
    for (const Option& option : options) {
        const Option* passed = &option;
        if (!best || option.cost < best->cost()) {
            std::optional<Prepared> other = prepare(option, query, flags, since);
            if (other && (!best || other->cost() < best->cost())) std::swap(best, other);
            if (!other) continue;
            other->workspace.close();
            passed = other->option;
        }
        tell_refused(passed->alternative.uses[0].table, {"another rollup is cheaper to read"});
    }
    return best ? supply(*best, query) : nullptr;
}

// After an error the rollback closes the stores' files.
void end_supply(Datum argument) {
    const auto* supplied = reinterpret_cast<Supply*>(DatumGetPointer(argument));
    pg::boundary([&] {
        for (Tuplestorestate* store : pg::items<Tuplestorestate>(supplied->stores)) pg::call(tuplestore_end, store);
        for (const auto* meter : pg::items<catalog::ReadMeter>(supplied->meters))
            meter->finish(catalog::ReadMeter::rewritten, false);
    });
}

void start_executor(QueryDesc* query, int flags) {
    Supply* supplied = nullptr;
    if (has_alternatives(query->plannedstmt) && enabled && is_allowed_here() && query->snapshot != InvalidSnapshot)
        supplied = pg::boundary([&] { return choose_plan(query, flags); });
    (next_executor_start != nullptr ? next_executor_start : standard_ExecutorStart)(query, flags);
    if (supplied == nullptr) return;
    MemoryContextSetParent(supplied->memory, query->estate->es_query_cxt);
    RegisterExprContextCallback(CreateExprContext(query->estate), end_supply, PointerGetDatum(supplied));
}

}  // namespace

void install_executor_hook() { next_executor_start = std::exchange(ExecutorStart_hook, start_executor); }

}  // namespace rollup::rewrite
