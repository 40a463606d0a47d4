#include "engine/advance.h"

#include "core/evaluation.h"
#include "engine/changes.h"
#include "engine/result_patch.h"
#include "engine/unversioned_ddl.h"
#include "engine/writer.h"

namespace rollup::engine {
namespace {

// Adds what an upstream refresh would capture to the source's changes.
SourceOverlay take_in(const UpstreamPatch& upstream, const Advance& request, pg::Rows& own) {
    MoreChanges changes(request.rollup.definition.captured[upstream.source], own, request.workspace);
    OpenTable table(*upstream.table, AccessShareLock);
    const std::vector<int> positions = core::each(request.rollup.definition.captured[upstream.source].attributes,
                                                  [&](int a) { return table.position(a); });
    const SourceOverlay overlay{request.workspace.make(pg::describe({{core::column::tid, TIDOID}})),
                                request.workspace.make(changes.descriptor())};
    const pg::RowBuffer row(static_cast<int>(positions.size()) + 1);
    const auto add = [&](RowView from, int sign) {
        int next = 0;
        for (const int i : positions) row.set(next++, from.values[i], from.nulls[i]);
        row.set(next, Int32GetDatum(sign));
        changes.add({row.values, row.nulls}, sign > 0);
    };
    upstream.patch.each([&](TupleTableSlot* change) {
        if (ItemPointer tid = tid_in(change)) {
            table.fetch(tid);
            add(table.row(), -1);
            overlay.replaced.add(change->tts_values, change->tts_isnull);
        }
        if (!is_kept(change)) return;
        add(RowView::of(change, patch_prefix), 1);
        overlay.added.add(row.values, row.nulls);
    });
    table.close();
    own = changes.finish();
    return overlay;
}

pg::Rows patch_to_stage(const Advance& request, core::Evaluation& evaluation, core::NodeId stage) {
    const auto patch = evaluation.patch_for(stage);
    return patch ? request.workspace.find(patch->name) : pg::Rows{};
}

pg::Rows changes_to_output(const analyze::Analysis& analysis, core::Evaluation& evaluation, ServerMachine& machine) {
    const core::Columns key = core::each(analysis.unique_key.value_or(std::vector<int>{}),
                                         [&](int i) { return evaluation.plan().output[i]; });
    const std::optional<std::string> query = evaluation.advance(key, analysis.unique_key.has_value());
    return query ? machine.select(*query, pg::Planning::cached) : pg::Rows{};
}

// As when one customer moves to another region, and all their rows with them.
bool meets_many_rows(const Advance& request, const std::map<int, pg::Rows>& changes) {
    constexpr double many = 2000;
    if (changes.size() != 1 || request.rollup.sources.size() == 1) return false;
    const core::Workload sizes = workload_of(request.rollup, request.backlog);
    const auto& [source, rows] = *changes.begin();
    double largest = 0;
    for (const auto& other : sizes) largest = std::max(largest, other.rows);
    const double partners = largest / std::max(sizes.at(source).rows, 1.0);
    return partners >= 20 && partners * static_cast<double>(rows.size()) >= many;
}

Advanced attempt(const Advance& request, const std::map<int, pg::Rows>& changes,
                 const std::map<int, SourceOverlay>& overlays, bool careful) {
    const analyze::Analysis& analysis = request.rollup.analysis;
    const core::Plan& plan = analysis.plan.value();
    ServerMachine machine(request.rollup, request.workspace, request.effect, request.parameters);
    Sealed sealed(request.rollup, request.backlog.control);
    machine.follow(sealed);
    machine.set_changes(changes);
    // A reader's conditions leave out most changes at less cost.
    const bool condenses = !careful && request.only_groups.conditions.empty();
    if (condenses) machine.condense_changes();
    for (const auto& [source, rows] : overlays) machine.overlay_source(source, rows);
    core::Evaluation evaluation(
        plan, machine, {careful, request.only_groups.conditions, condenses && meets_many_rows(request, changes)});
    if (request.last_stage) return {patch_to_stage(request, evaluation, *request.last_stage)};
    const pg::Rows changed = analysis.result_stage ? patch_to_stage(request, evaluation, analysis.result_stage->node)
                                                   : changes_to_output(analysis, evaluation, machine);
    if (changed.size() == 0) return {{}, evaluation.recomputed()};

    // Updates in place can trip over each other in a user's unique index.
    const ResultPatching how{request.rollup, sealed, request.workspace, analysis.unique_key && !careful};
    const pg::Rows patch = analysis.result_stage ? patch_from_stage(how, changed) : patch_from_changes(how, changed);
    return {patch, evaluation.recomputed(), request.effect == Effect::write ? apply(request.rollup.result, patch) : 0};
}

Advanced evaluate(const Advance& request, const std::map<int, pg::Rows>& changes,
                  const std::map<int, SourceOverlay>& overlays) {
    // A join must be free to start from the changes.
    if (request.rollup.sources.size() > 1) {
        pg::set("join_collapse_limit", "10");
        pg::set("from_collapse_limit", "10");
    }
    // At the usual price for a probe, the planner scans a whole table to find a hundredth of its rows.
    if (random_page_cost > 1.1) pg::set("random_page_cost", "1.1");
    // And at the usual price for a row, it reads thirty through another index to spare one probe.
    if (cpu_tuple_cost < 0.03) pg::set("cpu_tuple_cost", "0.03");
    Advanced result;
    for (const bool careful : {false, true}) {
        try {
            pg::subtransaction([&] {
                pg::with_snapshot(GetActiveSnapshot(), [&] { result = attempt(request, changes, overlays, careful); });
            });
            break;
        } catch (const pg::Error& error) {
            if (!may_be_spurious(error, request.rollup)) throw;
            result.failure = fmt::format("applying the changes failed: {}", error.what());
            result.sqlstate = error.sqlstate();
            if (careful && request.rollup.analysis.remembers()) throw;
        }
    }
    return result;
}

Advanced gather_and_evaluate(const Advance& request) {
    auto changes = gather_changes(request.rollup, request.backlog, request.workspace);
    std::map<int, SourceOverlay> overlays;
    for (const UpstreamPatch& upstream : request.upstream)
        overlays[upstream.source] = take_in(upstream, request, changes[upstream.source]);
    std::erase_if(changes, [&](const auto& source) {
        return !may_reach(request.rollup, source.first, source.second, request.only_groups.tests);
    });
    if (changes.empty() && !request.rollup.analysis.survey.moves_alone()) return {};
    return evaluate(request, changes, overlays);
}

}  // namespace

bool may_be_spurious(const pg::Error& error, const catalog::Rollup& rollup) {
    if (dynamic_cast<const TriggerError*>(&error) != nullptr) return false;
    // A call that reads the server's state may also fail for want of a table, a setting or a right.
    constexpr std::array of_state{ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION, ERRCODE_INVALID_SCHEMA_NAME,
                                  ERRCODE_INVALID_CATALOG_NAME};
    if (rollup.analysis.plan && rollup.analysis.plan->has<core::Rerun>() &&
        (core::holds(of_state, ERRCODE_TO_CATEGORY(error.sqlstate())) ||
         error.sqlstate() == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE))
        return true;
    constexpr std::array categories{
        ERRCODE_DATA_EXCEPTION,        ERRCODE_CARDINALITY_VIOLATION,      ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION,
        ERRCODE_PLPGSQL_ERROR,         ERRCODE_EXTERNAL_ROUTINE_EXCEPTION, ERRCODE_SQL_ROUTINE_EXCEPTION,
        ERRCODE_PROGRAM_LIMIT_EXCEEDED};
    return core::holds(categories, ERRCODE_TO_CATEGORY(error.sqlstate()));
}

Advanced advance(const Advance& request) {
    Assert(InSecurityRestrictedOperation() && GetUserId() == request.rollup.definition.owner);
    Assert(request.backlog.rebuild_reason.empty() && request.rollup.defect.empty());
    Assert(request.effect == Effect::overlay || catalog::holds_rollup_lock(request.rollup.definition.table));
    Advanced result;
    try {
        pg::subtransaction([&] { result = gather_and_evaluate(request); });
    } catch (const Damaged& damaged) {
        result.failure = damaged.what();
    }
    if (request.effect == Effect::overlay && !sees_unversioned_ddl(request.rollup, GetActiveSnapshot()))
        result.failure = "a source was altered after the snapshot";
    return result;
}

}  // namespace rollup::engine
