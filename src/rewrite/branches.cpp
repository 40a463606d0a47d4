#include "rewrite/branches.h"

#include "analyze/translate/deparse.h"
#include "analyze/translate/scope.h"
#include "pg/planner.h"
#include "rewrite/pending_groups.h"
#include "rewrite/source_groups.h"
#include "rewrite/times.h"

namespace rollup::rewrite {
namespace {

// For the planner, which cannot know how many there will be.
constexpr double usual_pending_groups = 10;

// What a branch of one stage shows for a column that it does not compute, or null.
Node* filler(const Output& output, int stage) {
    if (output.stored == nullptr) return pg::make_constant(INT4OID, Int32GetDatum(stage));
    if (output.stage == every_stage || output.stage == stage) return nullptr;
    return conformed(analyze::make_null_like(output.stored), output.stored);
}

// The two branches that read one stage. Both values and conditions are in the stored form.
class StoredBranches {
public:
    StoredBranches(const Groups& groups, int stage) : groups_(groups), node_(groups.node_of(stage)) {
        for (const Output& output : groups.outputs) {
            Node* other = filler(output, stage);
            values.push_back(other != nullptr ? other : output.stored);
        }
        // A rollup without keys has its row even when there is nothing to count.
        const auto& aggregate = std::get<core::Aggregate>(groups.rollup->analysis.plan.value().nodes[node_].op);
        if (aggregate.total) {
            const core::ColumnId rows = aggregate.parts[0].fields[0].column;
            conditions.push_back(groups.build("n > 0", {{"n", groups.stored_column(rows, stage)}}));
        }
        if (groups.sealed)
            conditions.push_back(groups.build("sealed IS NOT TRUE", {{"sealed", groups.sealed->stored}}));
        for (size_t i = 0; i < groups.use.splits.size(); i++)
            std::ranges::copy(beside_bounds(groups, i), std::back_inserter(conditions));
    }

    std::vector<Node*> values;
    std::vector<Node*> conditions;

    // Adds the columns that are read.
    void note_columns(core::ColumnSet& columns) const {
        for (const std::vector<Node*>* trees : {&values, &conditions, &groups_.policies}) {
            pg::walk(pg::list_of(*trees), [&](Node* node, int depth) {
                if (analyze::is_own_var(node, depth)) columns.insert(castNode(Var, node)->varattno);
                return true;
            });
        }
    }

    void add_to(std::vector<Query*>& branches, const Use::Stage& read) const {
        const catalog::Rollup& rollup = *groups_.rollup;
        const catalog::StoredTable stored = rollup.table_of(node_);
        const core::Columns all = rollup.analysis.plan.value().layout(node_).value().columns;
        Query* kept = pg::select_from(pg::OpenRelation(stored.relation, AccessShareLock).get(), rollup.name());
        Query* replaced = pg::select_from(
            {pg::named_entry(replaced_name(groups_.use, read), replaced_columns(), usual_pending_groups)});
        pg::add_target(replaced, pg::make_column(replaced, 1, 1));
        Node* is_kept = pg::make_not_in(pg::make_column(kept, 1, SelfItemPointerAttributeNumber), replaced);
        branches.push_back(complete(kept, is_kept, [&](core::ColumnId column) {
            return stored.attributes[core::positions(all, {column}).at(0)];
        }));

        Query* pending = pg::select_from(
            {pg::named_entry(pending_name(groups_.use, read), pending_columns(rollup, read), usual_pending_groups)});
        branches.push_back(complete(pending, nullptr, [&](core::ColumnId column) {
            return core::positions(read.columns, {column}).at(0) + 1;
        }));
    }

private:
    // A stage stores a domain as its base type, and without type modifiers. Both are restored by casts inside the
    // subquery. Outside it, the planner would merge such a cast with the next, and a grouping set would no longer
    // recognise its key.
    Query* complete(Query* branch, Node* is_kept, const std::function<int(core::ColumnId)>& attribute_of) const {
        const auto bound = [&](Node* tree) {
            return pg::rewrite(tree, [&](Node* node, int depth) -> Node* {
                if (!analyze::is_own_var(node, depth)) return nullptr;
                Node* column = pg::make_column(branch, 1, attribute_of(castNode(Var, node)->varattno));
                castNode(Var, column)->varlevelsup = depth;
                return conformed(column, node);
            });
        };
        for (Node* value : values) pg::add_target(branch, bound(value));

        // As security quals, these conditions run before the reader's own, which could fail on a deleted group or
        // reveal one that a policy hides.
        std::vector<Node*> own = core::each(conditions, bound);
        if (is_kept != nullptr) own.insert(own.begin(), is_kept);
        std::vector<Node*> levels = core::each(groups_.policies, bound);
        if (!own.empty()) levels.insert(levels.begin(), analyze::make_and(own));
        List* security = pg::list_of(levels);
        linitial_node(RangeTblEntry, branch->rtable)->securityQuals = security;
        branch->hasSubLinks = pg::call(checkExprHasSubLink, pg::node(security));
        return branch;
    }

    const Groups& groups_;
    core::NodeId node_;
};

// SELECT DISTINCT key FROM groups WHERE ...
Query* survey_of(const Groups& groups, size_t split, const std::vector<Node*>& conditions) {
    StoredBranches stored(groups, main_stage);
    stored.values.push_back(Groups::stored_column(groups.split_keys[split], groups.use.splits[split].key));
    std::vector<Query*> branches;
    stored.add_to(branches, groups.use.stages[0]);
    Query* survey = pg::select_from({pg::subquery_entry(pg::union_all(branches), "groups")});
    pg::add_group_key(survey, pg::make_column(survey, 1, static_cast<int>(stored.values.size())), true);

    std::vector<Node*> narrowing;
    for (Node* condition : conditions) {
        const auto is_unknown = [&](Node* node, int) {
            const auto* var = PG_AS(Var, node);
            if (var == nullptr) return IsA(node, SubLink);
            return var->varlevelsup > 0 || var->varno != groups.place ||
                   needs_survey(groups.outputs.at(var->varattno - 1).stored);
        };
        if (pg::contains(condition, is_unknown)) continue;
        narrowing.push_back(pg::copy(condition));
        pg::call(ChangeVarNodes, narrowing.back(), groups.place, 1, 0);
    }
    survey->jointree->quals = analyze::make_and(narrowing);
    return survey;
}

}  // namespace

Query* groups_query(Groups& groups, const std::vector<Node*>& conditions) {
    std::vector<Query*> branches;
    for (const int stage : groups.stages) {
        StoredBranches stored(groups, stage);
        for (size_t i = 0; i < groups.use.splits.size(); i++) {
            if (Node* condition = serves_terms(groups, i)) stored.conditions.push_back(condition);
        }
        core::ColumnSet columns;
        stored.note_columns(columns);
        stored.add_to(branches, groups.use.stages.emplace_back(
                                    Use::Stage{groups.node_of(stage), {columns.begin(), columns.end()}}));
        if (!groups.sealed && groups.use.splits.empty()) continue;
        const SourceGroups source(
            groups, stage, core::each(groups.outputs, [&](const Output& output) { return filler(output, stage); }));
        if (groups.sealed) branches.push_back(source.sealed());
        if (!groups.use.splits.empty()) branches.push_back(source.failing());
    }
    for (size_t i = 0; i < groups.use.splits.size(); i++) {
        if (groups.use.splits[i].is_surveyed())
            groups.use.splits[i].survey = pg::node(survey_of(groups, i, conditions));
    }
    return pg::union_all(branches);
}

Query* without_failing_buckets(const Query* statement) {
    Query* result = pg::copy(statement);
    pg::walk(result, [](Node* node, int) {
        auto* branch = PG_AS(Query, node);
        if (branch == nullptr || !reads_failing_buckets(branch)) return true;
        branch->rtable = NIL;
        branch->jointree = pg::call(makeFromExpr, NIL, analyze::make_bool(false));
        for (TargetEntry* target : pg::items<TargetEntry>(branch->targetList)) {
            Node* value = pg::node(target->expr);
            target->expr = reinterpret_cast<Expr*>(conformed(analyze::make_null_like(value), value));
        }
        return false;
    });
    return result;
}

}  // namespace rollup::rewrite
