#include "analyze/translate/lower.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/clock.h"
#include "analyze/translate/lateral.h"
#include "analyze/translate/moving.h"
#include "analyze/translate/recursion.h"
#include "analyze/translate/rerun.h"
#include "analyze/translate/sublinks.h"
#include "core/properties.h"

namespace rollup::analyze {
namespace {

// Returns what `join` does. If that throws Unsupported, it returns a value for `expression` that is run again whenever
// its tables change.
Node* join_or_rerun(Scope& scope, NodeId& rows, Node* expression, const std::function<Node*(NodeId&)>& join) {
    try {
        NodeId joined = rows;
        Node* value = join(joined);
        rows = joined;
        return value;
    } catch (const Unsupported& unsupported) {
        return rerun_value(scope.builder(), &scope, rows, expression, {"value of a subquery", unsupported.reason});
    }
}

// `only_truth` holds where NULL and false come to the same, as in WHERE under AND and OR alone.
Node* join_parts(Scope& scope, NodeId& rows, Node* expression, bool only_truth) {
    core::Plan& plan = scope.builder().plan;
    if (only_truth && (is_andclause(expression) || is_orclause(expression)) && !may_stop_a_recursion(expression)) {
        auto* both = pg::copy(castNode(BoolExpr, expression));
        both->args = pg::list_of(
            core::each(pg::items<Node>(both->args), [&](Node* term) { return join_parts(scope, rows, term, true); }));
        return pg::node(both);
    }
    const auto is_at_hand = [&](Node* node) { return std::ranges::includes(plan.provides(rows), columns_in(node)); };
    Node* joined = pg::rewrite(expression, [&](Node* node, int depth) -> Node* {
        if (depth == 0 && may_stop_a_recursion(node)) {
            const Excuse excuse{
                "value of a subquery",
                "a recursion with UNION ALL might never end if all its rows were stored; use UNION or CYCLE"};
            return is_at_hand(node) ? rerun_value(scope.builder(), &scope, rows, node, excuse) : node;
        }
        if (depth > 0 || !is_table_sublink(node)) return nullptr;
        if (!is_at_hand(node)) return node;
        return join_or_rerun(scope, rows, node, [&](NodeId& tried) {
            return join_sublink(scope, tried, castNode(SubLink, node), only_truth && node == expression);
        });
    });
    return pg::rewrite(joined, [&](Node* node, int depth) -> Node* {
        if (depth > 0 || !IsA(node, OpExpr) || !is_at_hand(node)) return nullptr;
        return compare_with_clock(scope.builder(), rows, castNode(OpExpr, node));
    });
}

// Whole expressions are kept, so that a CASE still guards the calls in it.
void remember(Builder& builder, NodeId& rows, std::vector<Node*>& expressions) {
    core::Memo memo{{rows, {}, {}}};
    std::string name;
    for (Node*& expression : expressions) {
        name = volatile_function(expression).value_or(name);
        if (!has(expression, Purity::is_volatile)) continue;
        if (pg::call(expression_returns_set, expression) || IsA(expression, TableFunc))
            throw Unsupported{name + "() is volatile, and is part of a set-returning call"};
        memo.computed.push_back({builder.add_column_for(expression), Builder::render_volatile(expression)});
        expression = builder.reference(memo.computed.back().column);
    }
    if (memo.computed.empty()) return;
    const core::ColumnSet provided = builder.plan.provides(rows);
    const auto key = core::unique_subset(builder.plan, rows, {provided.begin(), provided.end()});
    if (!key)
        throw Unsupported{name + "() is volatile, and its results can be kept only for rows that have a primary key"};
    memo.keys = *key;
    rows = builder.plan.add(std::move(memo));
    builder.note(rows, {"calls of " + name + "()", core::Strategy::delta,
                        "it is volatile: it is called once for each new or changed row, and the result is kept"});
}

}  // namespace

bool is_table_sublink(Node* node) {
    return IsA(node, SubLink) && reads_tables(castNode(Query, castNode(SubLink, node)->subselect));
}

bool needs_lowering(Node* expression) {
    return pg::contains(expression,
                        [](Node* node, int) { return is_table_sublink(node) || purity_of(node).kind != Purity::pure; });
}

Const* folded(Node* expression) {
    return PG_AS(Const, needs_lowering(expression) ? nullptr : pg::call(eval_const_expressions, nullptr, expression));
}

Const* known_value(Node* expression) {
    Const* value = folded(expression);
    return value != nullptr && !value->constisnull ? value : nullptr;
}

bool only_moves(Node* expression) {
    return !has(expression, Purity::is_volatile) &&
           !pg::contains(expression, [](Node* node, int) { return is_table_sublink(node); });
}

Node* lower_within(Scope& scope, NodeId& rows, Node* expression) {
    if (!needs_lowering(expression)) return expression;
    return store_moving_values(scope.builder(), rows, join_parts(scope, rows, expression, false));
}

std::vector<Node*> lower(Scope& scope, NodeId& rows, std::vector<Node*> expressions) {
    for (Node*& expression : expressions) {
        if (has(expression, Purity::is_volatile)) {
            expression = lower_within(scope, rows, expression);
        } else if (needs_lowering(expression)) {
            expression = join_parts(scope, rows, expression, false);
        }
    }
    remember(scope.builder(), rows, expressions);
    // Moving values are stored above the Memo. Below it, each new value would repeat the volatile calls.
    for (Node*& expression : expressions) expression = store_moving_values(scope.builder(), rows, expression);
    return expressions;
}

Node* lower(Scope& scope, NodeId& rows, Node* expression) { return lower(scope, rows, std::vector{expression})[0]; }

void keep_where(Scope& scope, NodeId& rows, Node* condition) {
    Node* operand = condition != nullptr && is_notclause(condition) ? pg::node(get_notclausearg(condition)) : condition;
    if (operand != nullptr && is_table_sublink(operand) && !may_stop_a_recursion(operand)) {
        condition = join_or_rerun(scope, rows, condition, [&](NodeId& tried) {
            return filter_by_sublink(scope, tried, condition) ? nullptr : condition;
        });
    }
    if (needs_lowering(condition)) condition = lower(scope, rows, join_parts(scope, rows, condition, true));
    scope.builder().filter(rows, condition);
}

}  // namespace rollup::analyze
