#include "rewrite/pending_groups.h"

#include "core/evaluation.h"
#include "engine/changes.h"
#include "engine/open_table.h"
#include "engine/sealed.h"
#include "engine/server_machine.h"
#include "pg/nodes.h"
#include "rewrite/refusal.h"
#include "rewrite/sealed_groups.h"

namespace rollup::rewrite {
namespace {

// The plan without the parts that are not read, so that a sum never pays for a percentile beside it.
core::Plan plan_for(const catalog::Rollup& rollup, const Use::Stage& stage) {
    core::Plan plan = rollup.analysis.plan.value();
    plan.root = stage.node;
    std::get<core::Aggregate>(plan.nodes[plan.root].op).prune(core::with({}, stage.columns));
    return plan;
}

// Finds the sealed groups in a patch to NAME. A sealed row no longer counts the rows of its group, so changes cannot be
// merged into it.
class SealTest {
public:
    SealTest(const catalog::Rollup& rollup, engine::Sealed& sealed, core::NodeId stage, const core::Columns& patched)
        : sealed_(sealed), row_(static_cast<int>(rollup.result.names.size())) {
        if (!is_held_by_name(rollup, stage)) return;
        for (const int key : rollup.keys)
            places_[key] = core::positions(patched, {rollup.analysis.result_stage.value().columns[key]}).at(0);
        applies_ = true;
    }

    bool holds(engine::RowView group) {
        for (const auto& [key, place] : places_) row_.set(key, group.values[place], group.nulls[place]);
        return applies_ && sealed_.holds({row_.values, row_.nulls});
    }

private:
    engine::Sealed& sealed_;
    pg::RowBuffer row_;
    std::map<int, int> places_;
    bool applies_ = false;
};

void work_out(const catalog::Rollup& rollup, const Use::Stage& stage, const engine::Backlog& backlog,
              const pg::Rows& replaced, const pg::Rows& pending) {
    const core::Plan plan = plan_for(rollup, stage);
    const std::vector<pg::Parameter> parameters = engine::clock_parameters(backlog.control.value().clock);
    pg::Workspace workspace;
    engine::ServerMachine machine(rollup, workspace, engine::Effect::overlay, parameters);
    engine::Sealed seals(rollup, backlog.control);
    machine.follow(seals);
    machine.set_changes(engine::gather_changes(rollup, backlog, workspace));
    if (const auto found = core::Evaluation(plan, machine).patch_for(plan.root)) {
        const core::Columns patched = plan.layout(plan.root).value().columns;
        const std::vector<int> places = core::positions(patched, stage.columns);
        const pg::Rows patch = workspace.find(found->name);
        const pg::RowBuffer row(static_cast<int>(places.size()));
        for (int i = 0; i < std::ssize(places); i++) {
            const Oid type = TupleDescAttr(patch.descriptor(), engine::patch_prefix + places[i])->atttypid;
            if (pg::call(getBaseType, type) != pg::call(getBaseType, TupleDescAttr(pending.descriptor(), i)->atttypid))
                throw engine::Damaged{"a part has changed its type"};
        }
        SealTest sealed(rollup, seals, stage.node, patched);
        patch.each([&](TupleTableSlot* change) {
            const engine::RowView group = engine::RowView::of(change, engine::patch_prefix);
            if (sealed.holds(group)) return;
            if (engine::tid_in(change) != nullptr) replaced.add(change->tts_values, change->tts_isnull);
            if (!engine::is_kept(change)) return;
            for (int i = 0; i < std::ssize(places); i++) row.set(i, group.values[places[i]], group.nulls[places[i]]);
            pending.add(row.values, row.nulls);
        });
    }
    workspace.close();
}

}  // namespace

std::string replaced_name(const Use& use, const Use::Stage& stage) {
    return fmt::format("_replaced_groups_{}_{}", use.number, stage.node);
}

std::string pending_name(const Use& use, const Use::Stage& stage) {
    return fmt::format("_pending_groups_{}_{}", use.number, stage.node);
}

std::vector<pg::Column> replaced_columns() { return {{core::column::tid, TIDOID}}; }

std::vector<pg::Column> pending_columns(const catalog::Rollup& rollup, const Use::Stage& stage) {
    const catalog::StoredTable stored = rollup.table_of(stage.node);
    const core::Columns all = rollup.analysis.plan.value().layout(stage.node).value().columns;
    const pg::OpenRelation table(stored.relation, AccessShareLock);
    return core::each(core::positions(all, stage.columns), [&](int place) {
        const auto* column = table.attribute(stored.attributes[place]);
        return pg::Column{core::name(all[place]), column->atttypid, column->attcollation};
    });
}

void publish_pending(const catalog::Rollup& rollup, const Use& use, const engine::Backlog* backlog,
                     pg::Workspace& workspace) {
    for (const Use::Stage& stage : use.stages) {
        const pg::Rows replaced = workspace.make(pg::describe(replaced_columns()));
        const pg::Rows pending = workspace.make(pg::describe(pending_columns(rollup, stage)));
        if (backlog != nullptr && backlog->pending()) {
            try {
                catalog::as_owner(rollup.definition, [&] { work_out(rollup, stage, *backlog, replaced, pending); });
            } catch (const engine::Damaged& damaged) {
                throw Refusal{fmt::format("reading it failed: {}", damaged.what())};
            }
        }
        workspace.publish(replaced_name(use, stage), replaced);
        workspace.publish(pending_name(use, stage), pending);
    }
}

}  // namespace rollup::rewrite
