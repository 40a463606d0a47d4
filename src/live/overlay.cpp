#include "live/overlay.h"

#include "board/announce.h"
#include "capture/trigger/trigger.h"
#include "capture/wal/decoder.h"
#include "catalog/own_tables.h"
#include "catalog/rights.h"
#include "pg/compat.h"
#include "pg/nodes.h"
#include "refresh/refresh.h"
#include "catalog/nodes.h"

namespace rollup::live {
namespace {

constexpr int64 few_changes = 10000;

// TRUNCATE and some forms of ALTER TABLE ignore snapshots: an older one sees neither their marker nor the old rows.
bool was_altered_since(const std::vector<Oid>& tables, Snapshot snapshot) {
    return IsolationUsesXactSnapshot() && std::ranges::any_of(tables, [&](Oid table) {
               const auto facts = pg::relation_facts(table);
               return !facts || (!TransactionIdIsCurrentTransactionId(facts->written_by) &&
                                 pg::call(XidInMVCCSnapshot, facts->written_by, snapshot));
           });
}

bool can_merge(const catalog::Rollup& rollup, const engine::Backlog& backlog,
               const std::function<core::Narrowing()>& narrowing) {
    const catalog::Control& control = backlog.control.value();
    if (!rollup.analysis.plan || !control.stages_valid || !rollup.indexed) return false;
    if (backlog.total() <= few_changes || rollup.analysis.remembers()) return true;
    return !core::prefers_query(engine::workload_of(rollup, backlog), core::Timings::decode(control.timings),
                                narrowing ? narrowing() : core::Narrowing{});
}

// The upstream rollup's foreign table, with its columns where NAME has them.
Query* live_rows(Oid table) {
    const catalog::Definition upstream = catalog::get_definition(table);
    const pg::OpenRelation stored(table, AccessShareLock);
    core::Strings list;
    int next = 1;
    for (int number = 1; number <= stored->rd_att->natts; number++) {
        list.push_back(stored.attribute(number)->attisdropped ? "NULL::int"
                                                              : pg::quote_name(pg::column_name(upstream.scan, next++)));
    }
    Query* query = catalog::parse_select(core::select(list, pg::relation_sql(upstream.scan)));
    // The right to read NAME has been checked.
    pg::call(pg::require_no_rights, query, linitial_node(RangeTblEntry, query->rtable));
    return query;
}

}  // namespace

bool is_all_captured(const catalog::Rollup& rollup, Snapshot snapshot) {
    return !capture::is_behind(rollup.members) && !was_altered_since(rollup.members, snapshot) &&
           !refresh::is_half_refreshed(rollup.definition.table);
}

bool has_decoded(const catalog::Rollup& rollup, Snapshot snapshot, const std::function<core::Narrowing()>& narrowing) {
    if (RecoveryInProgress() || IsInParallelMode() || IsolationIsSerializable() || !catalog::is_updated() ||
        capture::has_written(rollup.decoded))
        return false;
    return capture::await_decoder(snapshot, [&] {
        const auto control = catalog::read_control(rollup.definition.table, snapshot);
        if (!control || !control->fingerprint || !rollup.analysis.plan) return core::Duration{};
        const double seconds =
            core::query_seconds(engine::workload_of(rollup, {}), core::Timings::decode(control->timings));
        return core::Duration(static_cast<int64>(seconds * (narrowing ? narrowing().query : 1) * USECS_PER_SEC));
    });
}

pg::Workspace& Overlay::new_workspace() {
    MemoryContext outer = MemoryContextSwitchTo(memory_);
    pg::Workspace& workspace = workspaces_.emplace_back();
    MemoryContextSwitchTo(outer);
    return workspace;
}

void Overlay::assume(Oid table, const pg::Rows& patch) { upstream_[table] = {catalog::open_rollup(table), patch}; }

const Overlay::Upstream& Overlay::upstream(Oid table) {
    if (const auto found = upstream_.find(table); found != upstream_.end()) return found->second;
    pg::call([] { check_stack_depth(); });
    Upstream result{catalog::open_rollup(table), {}};
    catalog::require_read_rights(result.rollup->analysis.survey, result.rollup->definition.owner);
    catalog::as_owner(result.rollup->definition, [&] { result.patch = patch(*result.rollup); });
    return upstream_[table] = std::move(result);
}

std::optional<pg::Rows> Overlay::patch(const catalog::Rollup& rollup, const engine::OnlyGroups& only_groups,
                                       const std::function<core::Narrowing()>& narrowing) {
    Snapshot snapshot = GetActiveSnapshot();
    if (!is_all_captured(rollup, snapshot)) return std::nullopt;
    catalog::nodes->require_pinned_settings(rollup.definition);
    const bool is_decoded = rollup.decoded.empty() || has_decoded(rollup, snapshot, narrowing);
    const engine::Backlog backlog = engine::read_backlog(rollup, snapshot);
    bool known =
        is_decoded && backlog.rebuild_reason.empty() && (!rollup.definition.has_shards() || catalog::trusts_copy);
    std::vector<engine::UpstreamPatch> patches;
    for (const auto& [source, table] : rollup.upstream) {
        const Upstream& above = upstream(table);
        known = known && above.patch;
        if (!above.patch || above.patch->size() == 0) continue;
        patches.push_back({source, &above.rollup->result, *above.patch});
        known = known && !rollup.analysis.names_source(source);
    }
    if (known && !backlog.pending() && patches.empty() && !backlog.moves_alone(rollup.definition)) return pg::Rows{};

    if (rollup.definition.options.policy.kind == core::Policy::lazy) board::announce_now(rollup.definition.table);
    // Merging takes a subtransaction, which parallel mode forbids.
    if (!known || IsInParallelMode() || !can_merge(rollup, backlog, narrowing)) return std::nullopt;
    std::vector<pg::Parameter> parameters = engine::clock_parameters(backlog.control.value().clock);
    parameters.insert(parameters.end(), only_groups.values.begin(), only_groups.values.end());
    const engine::Advanced result =
        engine::advance({rollup, backlog, new_workspace(), engine::Effect::overlay, parameters, only_groups, patches,
                         last_stages_[rollup.definition.table]});
    return result.failure.empty() ? std::optional(result.patch) : std::nullopt;
}

void Overlay::close() {
    for (pg::Workspace& workspace : workspaces_) workspace.close();
}

std::function<void(Query*)> looking_through(const catalog::Rollup& rollup) {
    if (rollup.upstream.empty()) return nullptr;
    return [&rollup](Query* query) {
        std::vector<RangeTblEntry*> entries;
        pg::walk(query, [&](Node* node, int) {
            auto* entry = PG_AS(RangeTblEntry, node);
            const auto is_it = [&](const auto& upstream) { return upstream.second == entry->relid; };
            if (entry != nullptr && entry->rtekind == RTE_RELATION && entry->inFromCl &&
                std::ranges::any_of(rollup.upstream, is_it))
                entries.push_back(entry);
            return true;
        });
        for (RangeTblEntry* entry : entries) pg::become_subquery(entry, live_rows(entry->relid));
    };
}

}  // namespace rollup::live
