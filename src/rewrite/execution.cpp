// The executor's half: picks the plan for one execution, and gives it the pending changes.
#include "board/announce.h"
#include "catalog/meter.h"
#include "catalog/seals.h"
#include "live/overlay.h"
#include "pg/nodes.h"
#include "pg/planner.h"
#include "rewrite/ranges.h"
#include "rewrite/refusal.h"
#include "rewrite/rewrite.h"
#include "rewrite/sameness.h"
#include "rewrite/stored_groups.h"

namespace rollup::rewrite {
namespace {

// What it takes to lay a backlog over the groups: to begin, and for each change, in units of cpu_tuple_cost.
constexpr Cost cost_of_backlog = 100;
constexpr double tuples_for_each_change = 10;

ExecutorStart_hook_type next_executor_start = nullptr;

struct Reading {
    std::shared_ptr<const catalog::Rollup> rollup;
    engine::Backlog backlog;
};

// An alternative that is right for this execution.
struct Option {
    Alternative alternative;
    std::vector<Reading> readings{};  // for each use
    Cost cost = 0;
};

Reading begin_reading(const Use& use, const QueryDesc* query) {
    const auto rollup = catalog::open_rollup(use.table);
    const catalog::Definition& definition = rollup->definition;
    require_fit(*rollup);
    if (rollup->fingerprint != use.fingerprint) throw Refusal{"it has changed since the query was planned"};
    if (const auto setting = differing_setting(definition.options, use.dependence))
        throw Refusal{fmt::format("it was created with another {}", *setting)};
    if (!std::ranges::all_of(use.edges, [&](const List* edge) { return is_on_edge(edge, query->params); }))
        throw Refusal{"a bound on the time is not at the edge of its buckets"};
    if (!catalog::read_seals(definition, rollup->seals).empty()) throw Refusal{"it is sealed"};
    if (!live::is_all_captured(*rollup, query->snapshot))
        throw Refusal{"a source is being written, or was altered after the snapshot was taken"};

    // A source that is a rollup means its stored rows here, so what is pending upstream does not count.
    const engine::Backlog backlog = engine::read_backlog(*rollup, query->snapshot);
    if (backlog.pending() && definition.options.policy.kind == core::Policy::lazy) board::announce_now(use.table);
    if (!backlog.rebuild_reason.empty()) throw Refusal{"it must be built again: " + backlog.rebuild_reason};
    const catalog::Control& control = backlog.control.value();
    if (log::any_decoded(control.streams) || !control.stages_valid)
        throw Refusal{"its groups wait for the next refresh"};
    if (control.errors > 0) throw Refusal{"its last refresh failed"};
    return {rollup, backlog};
}

Cost cost_of_pending(const Reading& reading) {
    if (!reading.backlog.pending()) return 0;
    auto rows = static_cast<double>(reading.backlog.total());
    if (reading.rollup->sources.size() > 1) {
        // A change to a joined table also touches its share of the largest one.
        const core::Workload workload = engine::workload_of(*reading.rollup, reading.backlog);
        const double largest = std::ranges::max(workload, {}, &core::SourceSize::rows).rows;
        for (const core::SourceSize& source : workload)
            rows += source.joined ? source.changes * largest / std::max(source.rows, 1.0) : 0;
    }
    return cost_of_backlog + rows * tuples_for_each_change * cpu_tuple_cost *
                                 static_cast<double>(reading.rollup->analysis.plan.value().stages().size());
}

std::optional<Option> examine(const Alternative& alternative, const QueryDesc* query, int flags) {
    Option option{alternative, {}, cost_of(alternative)};
    Oid table = alternative.uses[0].table;
    const auto refusal = attempt(table, [&] {
        if (IsolationIsSerializable()) throw Refusal{"the transaction is serializable"};
        if ((flags & EXEC_FLAG_BACKWARD) != 0 && !pg::call(ExecSupportsBackwardScan, alternative.plan->planTree))
            throw Refusal{"the cursor may run backwards"};
        if (!pg::call(equal, lock_with_indexes(alternative.relations), alternative.indexes))
            throw Refusal{"it has changed since the query was planned"};
        pg::with_snapshot(query->snapshot, [&] {
            for (const Use& use : alternative.uses) {
                table = use.table;
                option.cost += cost_of_pending(option.readings.emplace_back(begin_reading(use, query)));
            }
        });
        if (!disregards_cost && option.cost >= query->plannedstmt->planTree->total_cost)
            throw Refusal{"the source is cheaper to read than its backlog"};
    });
    if (!refusal) return option;
    tell_refused(table, refusal->reason);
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

Supply* supply(const Option& option, QueryDesc* query, int flags, TimestampTz since) {
    const bool runs = (flags & EXEC_FLAG_EXPLAIN_ONLY) == 0;
    const std::vector<Use>& uses = option.alternative.uses;
    pg::Workspace workspace;
    Oid table = uses[0].table;
    std::vector<catalog::ReadMeter*> meters;
    const auto refusal = attempt(table, [&] {
        const pg::ScratchMemory scratch;
        pg::with_snapshot(query->snapshot, [&] {
            for (size_t i = 0; i < uses.size(); i++) {
                const auto& [rollup, backlog] = option.readings[i];
                table = uses[i].table;
                if (runs) meters.push_back(make_meter(rollup->definition, workspace.memory()));
                publish_pending(*rollup, uses[i], runs ? &backlog : nullptr, workspace);
                if (runs) meters.back()->started(std::exchange(since, GetCurrentTimestamp()));
            }
        });
    });
    if (refusal) {
        workspace.close();
        tell_refused(table, refusal->reason);
        return nullptr;
    }
    for (const Use& use : uses) tell_used(use.table);
    query->plannedstmt = option.alternative.plan;
    query->queryEnv = workspace.environment();
    return pg::call_in(workspace.memory(), [&] {
        auto* supplied = new (palloc(sizeof(Supply))) Supply{workspace.memory()};
        for (const auto& [name, rows] : workspace.named()) supplied->stores = lappend(supplied->stores, rows.store());
        for (catalog::ReadMeter* meter : meters) supplied->meters = lappend(supplied->meters, meter);
        return supplied;
    });
}

// Puts the cheapest alternative that is right in the place of the query's own plan, if there is one.
Supply* choose_plan(QueryDesc* query, int flags) {
    // The rights that count are those on the query's own tables and views. Its own plan raises the error.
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
    Supply* supplied = nullptr;
    for (const Option& option : options) {
        if (supplied != nullptr) {
            tell_refused(option.alternative.uses[0].table, "another rollup is cheaper to read");
        } else {
            supplied = supply(option, query, flags, since);
        }
    }
    return supplied;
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
