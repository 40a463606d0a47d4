// The columns of one side of a join are followed upwards through the plan. A column is *fixed*, and so cannot count as
// moving, if it is used other than in a comparison with the other side's values. It is also fixed by an operator that
// is not known here, and by a node that has two consumers.
#include "analyze/translate/thresholds.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/threshold_indexes.h"
#include "core/properties.h"

namespace rollup::analyze {
namespace {

// Whether the tree is what the text was made from. A join may add keys to its condition.
bool is_tree_of(Node* tree, const core::Expr& expression) {
    const auto is_call = [](Node* node, int) { return IsA(node, Aggref) || IsA(node, WindowFunc); };
    if (tree == nullptr || has(tree, Purity::is_volatile) || has(tree, Purity::clock) || pg::contains(tree, is_call))
        return false;
    const std::string sql = Builder::render(tree).sql;
    return expression.sql == sql || expression.sql.starts_with(sql + " AND ");
}

// Follows the columns of `side`, which are joined to the rows of `other`.
class Follower {
public:
    Follower(const Builder& builder, NodeId side, NodeId other)
        : builder_(builder), plan_(builder.plan), other_(other) {
        for (const ColumnId column : plan_.nodes[side].columns) moving_[column] = {column};
    }

    void read_condition(NodeId id, const core::Expr& condition) {
        const auto tree = builder_.conditions.find(id);
        read(tree != builder_.conditions.end() ? tree->second : nullptr, condition);
        if (const auto* join = std::get_if<core::Join>(&plan_.nodes[id].op)) fix(join->searched);
    }

    void follow_from(NodeId id, const std::vector<NodeId>& consumer) {
        while (is_moving(plan_.nodes[id].columns)) {
            const NodeId next = consumer[id];
            const core::Operator& op = plan_.nodes[next].op;
            const bool goes_on = id != plan_.root && plan_.nodes[id].consumers == 1;
            if (const auto* stage = std::get_if<core::Aggregate>(&op); goes_on && stage != nullptr) {
                if (read_measures(*stage, next, consumer[next])) return;
            }
            if (!goes_on || !pass(next, op)) return fix(plan_.nodes[id].columns);
            id = next;
        }
    }

    // The comparisons that count are added to `found`.
    [[nodiscard]] core::Moving result(std::vector<Inequality>& found) const {
        core::Moving moving;
        core::ColumnSet wanted;
        for (const Inequality& comparison : comparisons_) {
            const core::ColumnSet reads = columns_in(comparison.bound);
            if (std::ranges::includes(fixed_, sources_of(reads))) continue;
            wanted.insert(reads.begin(), reads.end());
            moving.thresholds.push_back(comparison.threshold);
            found.push_back(comparison);
        }
        for (const auto& [column, sources] : moving_) {
            if (sources.contains(column) && !fixed_.contains(column)) moving.columns.push_back(column);
        }
        for (const core::Computed& step : std::vector(steps_.rbegin(), steps_.rend())) {
            if (!wanted.contains(step.column)) continue;
            wanted = core::with(std::move(wanted), step.expression.columns);
            moving.steps.insert(moving.steps.begin(), step);
        }
        return moving;
    }

private:
    // Whether the operator is known to hand each row on by itself.
    bool pass(NodeId id, const core::Operator& op) {
        const auto* map = std::get_if<core::Map>(&op);
        const auto* copies = std::get_if<core::Union>(&op);
        if (const auto* filter = std::get_if<core::Filter>(&op)) {
            read_condition(id, filter->condition);
        } else if (const auto* join = std::get_if<core::Join>(&op)) {
            read_condition(id, join->right.condition);
            if (join->partners) fix(join->partners->condition.columns);
        } else if (map != nullptr && !map->returns_sets) {
            for (const core::Computed& computed : map->computed) compute(computed);
        } else if (copies != nullptr && copies->branches.size() == 1) {
            for (const auto& [column, value] : copies->branches[0].values) compute({column, value});
        } else {
            return false;
        }
        return true;
    }

    void compute(const core::Computed& computed) {
        const Columns& reads = computed.expression.columns;
        if (core::holds(reads, computed.column)) return fix(reads);
        if (!is_moving(reads)) {
            computed_.emplace(computed.column, computed.expression);
        } else if (is_bound(reads)) {
            moving_[computed.column] = sources_of(reads);
            steps_.push_back(computed);
        } else {
            read(builder_.origin(computed.column).definition, computed.expression);
        }
    }

    // As in count(*) FILTER (WHERE value > bound). Returns whether the stage's calls are known.
    bool read_measures(const core::Aggregate& stage, NodeId id, NodeId above) {
        const auto* finish = std::get_if<core::Map>(&plan_.nodes[above].op);
        if (finish == nullptr || plan_.nodes[id].consumers != 1) return false;
        std::vector<Node*> calls;
        for (const ColumnId column : plan_.nodes[above].columns) {
            if (core::holds(stage.keys, column)) continue;
            if (!builder_.rules.contains(column) || PG_AS(Aggref, builder_.origin(column).definition) == nullptr)
                return false;
            calls.push_back(builder_.origin(column).definition);
        }
        const core::ColumnSet named = columns_in(pg::list_of(calls));
        for (const core::Part& part : stage.parts) {
            if (!std::ranges::includes(named, core::with({}, part.reads))) fix(part.reads);
        }
        for (const core::Bucket& bucket : stage.buckets) fix({bucket.column});
        fix(stage.keys);
        fix(stage.rereads.columns);
        for (Node* call : calls) scan(call);
        return true;
    }

    void read(Node* tree, const core::Expr& expression) {
        if (!is_moving(expression.columns)) return;
        const size_t before = comparisons_.size();
        scan(tree);
        if (comparisons_.size() == before || !is_tree_of(tree, expression)) return fix(expression.columns);
        const core::ColumnSet named = columns_in(tree);
        for (const ColumnId column : expression.columns) {
            if (!named.contains(column)) fix(Columns{column});
        }
    }

    void scan(Node* tree) {
        pg::walk(tree, [&](Node* node, int depth) {
            if (const auto column = column_of(node)) fix(Columns{*column});
            const auto* op = PG_AS(OpExpr, node);
            return depth > 0 || op == nullptr || op->opresulttype != BOOLOID || list_length(op->args) != 2 ||
                   !(compare(op, false) || compare(op, true));
        });
    }

    bool compare(const OpExpr* op, bool reversed) {
        auto* bound = static_cast<Node*>(list_nth(op->args, reversed ? 0 : 1));
        if (!is_bound(columns_in(bound))) return false;
        int budget = 8;
        Node* value = in_own_columns(static_cast<Node*>(list_nth(op->args, reversed ? 1 : 0)), budget);
        if (budget < 0 || columns_in(value).empty()) return false;
        const auto found = as_inequality(builder_, other_, {pg::copy(op), value, bound, reversed});
        if (!found) return false;
        comparisons_.push_back(*found);
        return true;
    }

    // The expression rewritten over the other side's own columns. `budget` limits the substitutions, and ends below
    // zero if the rewrite failed.
    Node* in_own_columns(Node* expression, int& budget) const {
        return pg::rewrite(expression, [&](Node* node, int) -> Node* {
            const auto column = column_of(node);
            if (!column || core::holds(plan_.nodes[other_].columns, *column)) return nullptr;
            const auto found = computed_.find(*column);
            if (found != computed_.end() && --budget >= 0) {
                Node* definition = builder_.origin(*column).definition;
                if (is_tree_of(definition, found->second)) return in_own_columns(definition, budget);
            }
            budget = -1;
            return nullptr;
        });
    }

    [[nodiscard]] bool is_moving(const Columns& columns) const {
        return std::ranges::any_of(columns, [&](ColumnId column) { return moving_.contains(column); });
    }

    [[nodiscard]] bool is_bound(const auto& columns) const {
        return !columns.empty() && std::ranges::all_of(columns, [&](ColumnId c) { return moving_.contains(c); });
    }

    [[nodiscard]] core::ColumnSet sources_of(const auto& columns) const {
        core::ColumnSet sources;
        for (const ColumnId column : columns) {
            if (const auto found = moving_.find(column); found != moving_.end())
                sources.insert(found->second.begin(), found->second.end());
        }
        return sources;
    }

    void fix(const Columns& columns) { fixed_.merge(sources_of(columns)); }

    const Builder& builder_;
    const core::Plan& plan_;
    NodeId other_;
    std::map<ColumnId, core::ColumnSet> moving_;  // the side's columns, and those that are computed from them alone
    std::vector<core::Computed> steps_;
    std::map<ColumnId, core::Expr> computed_;  // above the join, from no column of the side
    core::ColumnSet fixed_;
    std::vector<Inequality> comparisons_;
};

void find_in_join(Builder& builder, NodeId id, core::Join& join, const std::vector<NodeId>& consumer) {
    std::vector<Inequality> explained;
    const auto follow = [&](NodeId side, NodeId other, bool upwards) {
        Follower follower(builder, side, other);
        follower.read_condition(id, join.right.condition);
        if (upwards) follower.follow_from(id, consumer);
        std::vector<Inequality> found;
        core::Moving moving = follower.result(found);
        for (const Inequality& comparison : found) {
            const auto is_same = [&](const Inequality& one) { return pg::call(equal, one.op, comparison.op); };
            if (std::ranges::any_of(explained, is_same)) continue;
            serve_threshold(builder, id, other, explained.emplace_back(comparison));
        }
        return moving;
    };
    // Thresholds gain nothing where a change meets at most one row.
    const bool gives_right = join.kind == core::Join::inner || join.kind == core::Join::left_outer;
    if (!core::is_unique(builder.plan, join.left, core::with({}, join.searched))) {
        if (gives_right) join.moving_right = follow(join.right.node, join.left, true);
        if (join.kind != core::Join::inner && !join.partners)
            join.moving_partners = follow(join.right.node, join.left, false);
    }
    if (gives_right && !join.at_most_one) join.moving_left = follow(join.left, join.right.node, true);
}

}  // namespace

void find_thresholds(Builder& builder) {
    if (builder.as_0_1) return;
    core::Plan& plan = builder.plan;
    std::vector<NodeId> consumer(plan.nodes.size(), plan.root);
    for (NodeId id = 0; id <= plan.root; id++) {
        for (const NodeId input : plan.nodes[id].consumers > 0 ? plan.inputs(id) : core::Nodes{}) consumer[input] = id;
    }
    for (NodeId id = 0; id <= plan.root; id++) {
        auto* join = std::get_if<core::Join>(&plan.nodes[id].op);
        if (join != nullptr && plan.nodes[id].consumers > 0) find_in_join(builder, id, *join, consumer);
    }
}

}  // namespace rollup::analyze
