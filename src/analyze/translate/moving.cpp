#include "analyze/translate/moving.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/clock.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/join.h"
#include "analyze/translate/lower.h"
#include "analyze/translate/rerun.h"
#include "analyze/translate/standalone.h"
#include "core/properties.h"
#include "pg/restore.h"
#include "pg/time_spans.h"

namespace rollup::analyze {
namespace {

// Whether the expression needs nothing of the tree around it, other than the plan's columns.
bool is_closed(Node* expression) {
    bool closed = !pg::call(expression_returns_set, expression);
    const auto check = [&](const std::function<bool(Node*, int)>& is_loose, const std::function<bool(Node*)>& binds) {
        pg::walk(expression, [&](Node* node, int depth) {
            closed = closed && !is_loose(node, depth);
            return closed && !binds(node);
        });
    };
    check(
        [](Node* node, int depth) {
            if (IsA(node, Var)) return !column_of(node) && static_cast<int>(castNode(Var, node)->varlevelsup) >= depth;
            return is_table_sublink(node) ||
                   (depth == 0 && (IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, GroupingFunc)));
        },
        [](Node*) { return false; });
    check([](Node* node, int) { return IsA(node, Param); }, [](Node* node) { return IsA(node, SubLink); });
    check([](Node* node, int) { return IsA(node, CaseTestExpr); },
          [](Node* node) {
              return IsA(node, ArrayCoerceExpr) || (IsA(node, CaseExpr) && castNode(CaseExpr, node)->arg);
          });
    return closed;
}

// The other kinds of node only hold values, or cannot be written out alone.
bool is_value(const Node* node) {
    constexpr std::array kinds{T_FuncExpr,     T_OpExpr,     T_DistinctExpr,     T_NullIfExpr,  T_ScalarArrayOpExpr,
                               T_BoolExpr,     T_NullTest,   T_BooleanTest,      T_CoerceViaIO, T_RelabelType,
                               T_CaseExpr,     T_MinMaxExpr, T_SQLValueFunction, T_SubLink,     T_ArrayCoerceExpr,
                               T_CoalesceExpr, T_XmlExpr,    T_FieldSelect,      T_ArrayExpr,   T_SubscriptingRef};
    return core::holds(kinds, nodeTag(node));
}

// Whether a column of a table can stand in for the node.
bool is_storable_value(Node* node) {
    return is_value(node) && pg::call(get_typtype, pg::type_of(node)) != TYPTYPE_PSEUDO && is_closed(node) &&
           !has(node, Purity::is_volatile);
}

bool is_time(Node* value) { return pg::is_point_in_time(pg::call(getBaseType, pg::type_of(value))); }

bool counts_seconds(Node* field) {
    const auto* name = PG_AS(Const, field);
    return name != nullptr && name->consttype == TEXTOID && !name->constisnull &&
           pg_strcasecmp(pg::to_string(name->constvalue).c_str(), "epoch") == 0;
}

// Whether the value is sure to differ at each refresh, as now() - interval '1 day' does.
bool is_restless(Node* value) {
    pg::call([] { check_stack_depth(); });
    if (!IsA(value, SQLValueFunction) && !IsA(value, FuncExpr) && !IsA(value, OpExpr)) return false;
    if (core::holds(std::array<Oid, 5>{DATEOID, BOOLOID, INT4OID, INT8OID, TEXTOID}, pg::type_of(value))) return false;
    if (purity_of(value).kind == Purity::clock) return true;
    if (IsA(value, SQLValueFunction)) return false;
    const Oid function = functions_of(value).at(0);
    if (function == F_STATEMENT_TIMESTAMP || function == F_CLOCK_TIMESTAMP) return true;
    const std::vector<Node*> operands = operands_of(value);
    constexpr std::array<std::string_view, 4> converters{"timezone", "timestamp", "timestamptz", "age"};
    const bool passes_on = IsA(value, OpExpr) || core::holds(converters, pg::call(get_func_name, function)) ||
                           (!operands.empty() && counts_seconds(operands[0]));
    return passes_on && std::ranges::any_of(operands, is_restless);
}

// What a value takes from the row: its largest parts that do not move.
std::vector<Node*> taken_from_row(Node* value) {
    std::vector<Node*> taken;
    pg::walk(value, [&](Node* node, int depth) {
        const bool is_part = column_of(node) || (depth == 0 && !is_moving(node) && is_storable_value(node) &&
                                                 !Builder::describe(pg::type_of(node), InvalidOid).equals.empty());
        const auto is_it = [&](Node* known) { return pg::call(equal, known, node); };
        if (is_part && !columns_in(node).empty() && std::ranges::none_of(taken, is_it)) taken.push_back(node);
        return !is_part;
    });
    return taken;
}

Node* with_parts_replaced(Node* value, const std::vector<Node*>& parts,
                          const std::function<Node*(size_t)>& replacement) {
    return pg::rewrite(value, [&](Node* node, int) -> Node* {
        const auto found = std::ranges::find_if(parts, [&](Node* part) { return pg::call(equal, part, node); });
        return found != parts.end() ? replacement(found - parts.begin()) : nullptr;
    });
}

// Whether the node should be stored for each distinct value of its operands. A call that cannot be watched must be. An
// expression of the clock is if its operands have few values, as a zone or an offset does. It also is with a date, if
// the result seldom changes, as in extract(year FROM age(now(), born)).
bool is_worth_its_operands(Node* node) {
    if (purity_of(node).kind == Purity::unwatched) return true;
    if (std::ranges::none_of(operands_of(node), is_restless) || (!IsA(node, FuncExpr) && !IsA(node, OpExpr)))
        return false;
    if (is_time(node) && std::ranges::none_of(taken_from_row(node), is_time)) return true;
    return !is_restless(node) &&
           !pg::contains(node, [](Node* inner, int) { return IsA(inner, Var) && pg::type_of(inner) != DATEOID; });
}

// If the value is to be stored as a whole, what it takes from the row.
std::optional<std::vector<Node*>> operands_as_a_whole(Node* value) {
    if (!is_storable_value(value)) return std::nullopt;
    std::vector<Node*> taken;
    const auto suffices = [&](Node* node, int depth) {
        if (depth > 0 || !is_worth_its_operands(node) || !is_storable_value(node)) return false;
        taken = taken_from_row(node);
        return columns_in(
                   with_parts_replaced(value, taken, [](size_t) { return pg::call(makeBoolConst, true, false); }))
            .empty();
    };
    return columns_in(value).empty() || pg::contains(value, suffices) ? std::optional(taken) : std::nullopt;
}

// age(x) is age(current_date, x), which needs only the date to be stored.
Node* with_today_spelled_out(Node* node) {
    const auto* call = PG_AS(FuncExpr, node);
    if (call == nullptr || (call->funcid != F_AGE_TIMESTAMP && call->funcid != F_AGE_TIMESTAMPTZ)) return node;
    FuncExpr* full = pg::copy(call);
    const bool is_local = call->funcid == F_AGE_TIMESTAMP;
    full->funcid = is_local ? F_AGE_TIMESTAMP_TIMESTAMP : F_AGE_TIMESTAMPTZ_TIMESTAMPTZ;
    full->args = pg::call([&] {
        SQLValueFunction* today = makeNode(SQLValueFunction);
        today->op = SVFOP_CURRENT_DATE;
        today->type = DATEOID;
        today->typmod = -1;
        return lcons(coerce_to_target_type(nullptr, pg::node(today), DATEOID, is_local ? TIMESTAMPOID : TIMESTAMPTZOID,
                                           -1, COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1),
                     full->args);
    });
    return pg::node(full);
}

class MovingValues {
public:
    MovingValues(Builder& builder, NodeId& rows) : builder_(builder), rows_(rows) {}

    Node* replace(Node* node, int depth) {
        // An aggregate whose arguments had only the plan's columns would be parsed as one of the outer query.
        if (IsA(node, Aggref) && !pg::contains(node, is_own_var)) return node;
        if (auto* item = PG_AS(RangeTblFunction, node)) {
            // Only a call may stand in FROM.
            item = pg::copy(item);
            item->funcexpr = pg::rewrite_children(item->funcexpr, replacer(), depth);
            return pg::node(item);
        }
        if (!is_value(node)) return nullptr;
        if (!is_moving(node) || is_table_sublink(node)) return node;
        // A comparison with the clock becomes a Clock operator later, once the rows have its columns.
        if (depth == 0 && compares_with_clock(node) && !is_at_hand(node)) return node;
        node = with_today_spelled_out(node);
        if (const auto operands = operands_as_a_whole(node)) return is_at_hand(node) ? store(node, *operands) : node;
        const auto* op = PG_AS(OpExpr, node);
        if (op != nullptr && op->opresulttype == BOOLOID)
            std::ranges::copy(operands_of(node), std::back_inserter(compared_));
        Node* rest = depth == 0 && IsA(node, CaseExpr)       ? in_branches(pg::copy(castNode(CaseExpr, node)))
                     : depth == 0 && IsA(node, CoalesceExpr) ? in_branches(pg::copy(castNode(CoalesceExpr, node)))
                                                             : pg::rewrite_children(node, replacer(), depth);
        return is_moving(rest) && is_storable_value(rest) && is_at_hand(rest) ? store(rest, taken_from_row(rest))
                                                                              : rest;
    }

    pg::Replacer replacer() {
        return [this](Node* node, int depth) { return replace(node, depth); };
    }

private:
    // A branch may fail for the rows that do not take it, so its values are worked out only for those that do.
    template <typename Tree>
    void replace_in_branch(Tree*& branch, const std::function<Node*()>& is_taken) {
        if (!is_moving(branch)) return;
        Node* taken = is_taken();
        const bool can_guard = is_storable_value(taken) && !is_moving(taken) && is_at_hand(taken);
        const pg::Restore leave(guard_, !can_guard          ? guard_
                                        : guard_ == nullptr ? taken
                                                            : make_case({{guard_, taken}}, make_bool(false)));
        branch = reinterpret_cast<Tree*>(pg::rewrite(branch, replacer()));
    }

    Node* in_branches(CaseExpr* choice) {
        choice->arg = reinterpret_cast<Expr*>(pg::rewrite(choice->arg, replacer()));
        // A test for whether the first `count` conditions all fail. With `last_holds`, the last of them must hold
        // instead.
        const auto reaches = [&](int count, bool last_holds) {
            auto* test = pg::copy(choice);
            test->casetype = BOOLOID;
            test->casecollid = InvalidOid;
            test->args = list_truncate(test->args, count);
            for (CaseWhen* when : pg::items<CaseWhen>(test->args))
                when->result = reinterpret_cast<Expr*>(make_bool(last_holds && when == llast(test->args)));
            test->defresult = reinterpret_cast<Expr*>(make_bool(!last_holds));
            // An index can serve the bare condition.
            if (count == 1 && last_holds && test->arg == nullptr)
                return pg::node(linitial_node(CaseWhen, test->args)->expr);
            return count == 0 ? make_bool(true) : pg::node(test);
        };
        int count = 0;
        for (CaseWhen* when : pg::items<CaseWhen>(choice->args)) {
            replace_in_branch(when->expr, [&] { return reaches(count, false); });
            count++;
            replace_in_branch(when->result, [&] { return reaches(count, true); });
        }
        replace_in_branch(choice->defresult, [&] { return reaches(count, false); });
        return pg::node(choice);
    }

    Node* in_branches(CoalesceExpr* choice) {
        std::vector<Node*> values = pg::items<Node>(choice->args);
        for (auto value = values.begin(); value != values.end(); ++value) {
            replace_in_branch(*value, [&] {
                auto* earlier = pg::copy(choice);
                earlier->args = pg::list_of(std::vector(values.begin(), value));
                if (earlier->args == NIL) return make_bool(true);
                return make_is_null(list_length(earlier->args) == 1 ? values[0] : pg::node(earlier));
            });
        }
        choice->args = pg::list_of(values);
        return pg::node(choice);
    }

    [[nodiscard]] bool is_at_hand(Node* node) const {
        return std::ranges::includes(builder_.plan.provides(rows_), columns_in(node));
    }

    // A column that holds the value in every row. No join on the way has padded it.
    [[nodiscard]] Node* stored_already(Node* value) const {
        for (NodeId node = rows_;; node = builder_.plan.inputs(node)[0]) {
            const auto found = builder_.moving_values.find(node);
            if (found != builder_.moving_values.end() && pg::call(equal, found->second.first, value))
                return builder_.reference(found->second.second);
            const core::Operator& op = builder_.plan.nodes[node].op;
            if (core::is_stage(op) || std::holds_alternative<core::Union>(op) || builder_.plan.inputs(node).empty())
                return nullptr;
        }
    }

    // In coalesce(ended, now()), only the rows that have not ended follow the clock.
    Node* store_for_branch(Node* value) {
        const Table table = rerun_constant(builder_, value, {builder_.spell(value), "it reads the clock"});
        Scope none(builder_, nullptr, nullptr);
        rows_ = join(none, core::Join::left_outer, rows_, table.node, Match{}.with(guard_));
        return builder_.reference(table.columns[0]);
    }

    Node* store(Node* value, const std::vector<Node*>& operands) {
        if (operands.empty() && guard_ != nullptr && is_restless(value) && !core::holds(compared_, value))
            return store_for_branch(value);
        Node* guard = !operands.empty() || has(value, Purity::unwatched) ? guard_ : nullptr;
        const auto only_if = [](Node* condition, Node* result) {
            return condition != nullptr ? make_case({{condition, result}}, make_null_like(result)) : result;
        };
        if (Node* column = stored_already(only_if(guard, value))) return column;
        const std::string subject = builder_.spell(value);
        const std::string reason = reason_in(value, Purity::unwatched).value_or("it reads the clock");
        const Columns columns =
            builder_.compute(rows_, core::each(operands, [&](Node* o) { return only_if(guard, o); }));
        const bool is_for_each_row = !columns.empty() && core::is_unique(builder_.plan, rows_, core::with({}, columns));
        Node* own = with_parts_replaced(value, operands, [&](size_t i) { return builder_.reference(columns[i]); });
        own = only_if(guard != nullptr ? builder_.reference(builder_.compute(rows_, {guard})[0]) : nullptr, own);
        Node* column = rerun_value(builder_, nullptr, rows_, own, {subject, reason});
        builder_.moving_values[rows_] = {only_if(guard, value), column_of(column).value()};
        if (is_for_each_row) {
            builder_.reasons[rows_] = reason;
        } else if (is_restless(value) && !core::holds(compared_, value)) {
            builder_.reasons[rows_] =
                subject + " has a new value at each refresh, and is not just compared with a column";
        }
        return column;
    }

    Builder& builder_;
    NodeId& rows_;
    Node* guard_ = nullptr;        // whether a row gets to the part that is being replaced
    std::vector<Node*> compared_;  // the operands of comparisons: when one moves, only the rows that it passes change
};

}  // namespace

Node* store_moving_values(Builder& builder, NodeId& rows, Node* tree) {
    if (builder.as_0_1 || !is_moving(tree)) return tree;
    MovingValues values(builder, rows);
    return pg::rewrite(tree, values.replacer());
}

}  // namespace rollup::analyze
