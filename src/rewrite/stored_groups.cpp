#include "rewrite/stored_groups.h"

#include "core/evaluation.h"
#include "engine/changes.h"
#include "engine/open_table.h"
#include "engine/server_machine.h"
#include "engine/unversioned_ddl.h"
#include "pg/compat.h"
#include "pg/nodes.h"
#include "pg/planner.h"
#include "rewrite/refusal.h"

namespace rollup::rewrite {
namespace {

// For the planner, which cannot know how many there will be.
constexpr double usual_pending_groups = 10;

core::NodeId stage_of(const catalog::Rollup& rollup) { return rollup.analysis.summary.value().stage; }

core::Columns stored_columns(const catalog::Rollup& rollup) {
    return rollup.analysis.plan.value().layout(stage_of(rollup)).value().columns;
}

std::string stored_rows(const catalog::Rollup& rollup, const core::Columns& columns, const std::string& where) {
    const catalog::StoredTable table = rollup.table_of(stage_of(rollup));
    const core::Columns all = stored_columns(rollup);
    const core::Strings list = core::each(
        core::positions(all, columns), [&](int place) { return core::as(table.names[place], core::name(all[place])); });
    return core::select(list, "ONLY " + table.sql + " " + pg::quote_name(rollup.name()), where);
}

std::string replaced_name(const Use& use) { return fmt::format("_replaced_groups_{}", use.number); }
std::string pending_name(const Use& use) { return fmt::format("_pending_groups_{}", use.number); }

// The plan without the parts that are not read, so that a sum never pays for a percentile beside it.
core::Plan plan_for(const catalog::Rollup& rollup, const Use& use) {
    core::Plan plan = rollup.analysis.plan.value();
    plan.root = stage_of(rollup);
    std::get<core::Aggregate>(plan.nodes[plan.root].op).prune(core::with({}, use.columns));
    return plan;
}

void work_out(const catalog::Rollup& rollup, const Use& use, const engine::Backlog& backlog, const pg::Rows& replaced,
              const pg::Rows& pending) {
    const core::Plan plan = plan_for(rollup, use);
    const std::vector<pg::Parameter> parameters = engine::clock_parameters(backlog.control.value().clock);
    pg::Workspace workspace;
    engine::ServerMachine machine(rollup, workspace, engine::Effect::overlay, parameters);
    machine.set_changes(engine::gather_changes(rollup, backlog, workspace));
    if (const auto found = core::Evaluation(plan, machine).patch_for(plan.root)) {
        const std::vector<int> places = core::positions(plan.layout(plan.root).value().columns, use.columns);
        const pg::Rows patch = workspace.find(found->name);
        const pg::RowBuffer row(static_cast<int>(places.size()));
        for (int i = 0; i < std::ssize(places); i++) {
            const Oid type = TupleDescAttr(patch.descriptor(), engine::patch_prefix + places[i])->atttypid;
            if (pg::call(getBaseType, type) != TupleDescAttr(pending.descriptor(), i)->atttypid)
                throw engine::Damaged{"a part has changed its type"};
        }
        patch.each([&](TupleTableSlot* change) {
            if (engine::tid_in(change) != nullptr) replaced.add(change->tts_values, change->tts_isnull);
            if (!engine::is_kept(change)) return;
            const engine::RowView group = engine::RowView::of(change, engine::patch_prefix);
            for (int i = 0; i < std::ssize(places); i++) row.set(i, group.values[places[i]], group.nulls[places[i]]);
            pending.add(row.values, row.nulls);
        });
    }
    workspace.close();
}

}  // namespace

Oid groups_table(const catalog::Rollup& rollup) { return rollup.table_of(stage_of(rollup)).relation; }

Node* parse_over_groups(const catalog::Rollup& rollup, const std::string& expression) {
    const core::Columns columns = stored_columns(rollup);
    const std::string sql = core::select({expression}, core::nested(stored_rows(rollup, columns, ""), "groups"));
    Query* query = nullptr;
    catalog::as_owner(rollup.definition, [&] { query = pg::call(pg::analyse, sql.c_str(), nullptr); });
    Node* result = pg::node(linitial_node(TargetEntry, query->targetList)->expr);
    return pg::rewrite(result, [&](Node* node, int) -> Node* {
        if (!IsA(node, Var)) return nullptr;
        Var* var = pg::copy(castNode(Var, node));
        var->varattno = static_cast<AttrNumber>(columns.at(var->varattno - 1));
        var->vartypmod = -1;
        return pg::node(var);
    });
}

Query* groups_query(const catalog::Rollup& rollup, const Use& use) {
    pg::Workspace workspace;
    publish_pending(rollup, use, nullptr, workspace);
    const std::string sql =
        core::union_all({stored_rows(rollup, use.columns, "ctid NOT IN (TABLE " + replaced_name(use) + ")"),
                         core::select(core::names(use.columns), pending_name(use))});
    Query* query = nullptr;
    catalog::as_owner(rollup.definition, [&] { query = pg::call(pg::analyse, sql.c_str(), workspace.environment()); });
    query = pg::copy(query);
    workspace.close();

    pg::walk(query, [](Node* node, int) {
        if (auto* entry = PG_AS(RangeTblEntry, node); entry != nullptr && entry->rtekind == RTE_NAMEDTUPLESTORE)
            entry->enrtuples = usual_pending_groups;
        return true;
    });
    Query* branch = linitial_node(RangeTblEntry, query->rtable)->subquery;
    auto* table = linitial_node(RangeTblEntry, branch->rtable);
    pg::call(pg::require_no_rights, branch, table);
    // As a security condition it comes before any of the reader's that could fail on a group that has gone, or show it.
    table->securityQuals = pg::list_of(std::vector{std::exchange(branch->jointree->quals, nullptr)});
    return query;
}

void publish_pending(const catalog::Rollup& rollup, const Use& use, const engine::Backlog* backlog,
                     pg::Workspace& workspace) {
    const catalog::StoredTable stored = rollup.table_of(stage_of(rollup));
    const core::Columns all = stored_columns(rollup);
    const std::vector<int> places = core::positions(all, use.columns);
    const pg::OpenRelation table(stored.relation, AccessShareLock);
    const pg::Rows replaced = workspace.make(pg::describe({{core::column::tid, TIDOID}}));
    const pg::Rows pending = workspace.make(pg::describe(core::each(places, [&](int place) {
        const auto* column = table.attribute(stored.attributes[place]);
        return pg::Column{core::name(all[place]), column->atttypid, column->attcollation};
    })));
    if (backlog != nullptr && backlog->pending()) {
        try {
            catalog::as_owner(rollup.definition, [&] {
                pg::set("jit", "off");
                work_out(rollup, use, *backlog, replaced, pending);
            });
        } catch (const engine::Damaged& damaged) {
            throw Refusal{fmt::format("reading it failed: {}", damaged.what())};
        }
        if (!engine::sees_unversioned_ddl(rollup, GetActiveSnapshot()))
            throw Refusal{"a source was altered after the snapshot"};
    }
    workspace.publish(replaced_name(use), replaced);
    workspace.publish(pending_name(use), pending);
}

}  // namespace rollup::rewrite
