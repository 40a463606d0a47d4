#include "rewrite/reading.h"

#include "board/announce.h"
#include "engine/unversioned_ddl.h"
#include "live/overlay.h"
#include "rewrite/constraints.h"
#include "rewrite/refusal.h"
#include "rewrite/rewrite.h"
#include "rewrite/sameness.h"
#include "rewrite/sealed_groups.h"

namespace rollup::rewrite {
namespace {

// What it takes to lay a backlog over the groups: to begin, and for each change, in units of cpu_tuple_cost.
constexpr Cost cost_of_backlog = 100;
constexpr double tuples_for_each_change = 10;

void require_same_settings(const catalog::Rollup& rollup, const Use& use) {
    if (use.sums_floats && !rewrites_floats) throw Refusal{"rollup.rewrite_floats is off"};
    const auto setting = differing_setting(rollup.definition.options, use.dependence);
    if (!setting) return;
    throw Refusal{fmt::format("it was created with another {}", *setting),
                  setting == "TimeZone" ? "A rollup by the hour can answer daily queries in most time zones." : ""};
}

void require_decoded(const catalog::Rollup& rollup, const QueryDesc* query) {
    // The query's own plan may read far less than the rollup's query.
    const auto narrowing = [&] {
        constexpr double operators_for_each_row = 4;
        const Cost whole = source_rows(rollup) * (cpu_tuple_cost + operators_for_each_row * cpu_operator_cost);
        return core::Narrowing{1, std::min(1.0, query->plannedstmt->planTree->total_cost / std::max(whole, 1.0))};
    };
    if (rollup.decoded.empty() || live::has_decoded(rollup, query->snapshot, narrowing)) return;
    throw Refusal{"its changes come from the WAL, and the latest are yet to be decoded",
                  "A rollup that captures by triggers never waits for that."};
}

}  // namespace

Reading begin_reading(const Use& use, const QueryDesc* query) {
    const auto rollup = catalog::open_rollup(use.table);
    const catalog::Definition& definition = rollup->definition;
    require_fit(*rollup);
    if (rollup->fingerprint != use.fingerprint || begin_use(*rollup, 0, 0).members != use.members)
        throw Refusal{"it has changed since the query was planned"};
    require_same_settings(*rollup, use);
    for (const analyze::Source& source : rollup->analysis.survey.sources)
        require_not_null_seen(source.relation, query->snapshot);
    for (const Oid constraint : use.foreign_keys) require_enforced(constraint, query->snapshot);
    // The plan may read a source's members beside the groups, and attaching one waits for no reader.
    if (!live::is_all_captured(*rollup, query->snapshot) || !engine::has_members_of(*rollup, query->snapshot))
        throw Refusal{"a source is being written, or was altered after the snapshot was taken"};
    require_decoded(*rollup, query);

    // A source that is a rollup means its stored rows here, so what is pending upstream does not count.
    const engine::Backlog backlog = engine::read_backlog(*rollup, query->snapshot);
    if (backlog.pending() && definition.options.policy.kind == core::Policy::lazy) board::announce_now(use.table);
    if (!backlog.rebuild_reason.empty()) throw Refusal{"it must be built again: " + backlog.rebuild_reason};
    const catalog::Control& control = backlog.control.value();
    if (!control.stages_valid) throw Refusal{"its hidden tables are out of date until the next refresh"};
    if (control.errors > 0) throw Refusal{"its last refresh failed"};
    if (!has_same_seals(*rollup, control, use)) {
        // The plan may have been made under a snapshot that was older than the last seal.
        pg::call(plan_again, use.table);
        throw Refusal{"its seals have changed since the query was planned"};
    }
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

double source_rows(const catalog::Rollup& rollup) {
    return std::ranges::max(engine::workload_of(rollup, {}), {}, &core::SourceSize::rows).rows;
}

}  // namespace rollup::rewrite
