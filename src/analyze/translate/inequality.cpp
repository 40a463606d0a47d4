#include "analyze/translate/inequality.h"

#include "analyze/translate/buckets.h"

namespace rollup::analyze {
namespace {

// Whether an operand means the same outside the expression that holds it.
bool stands_alone(Node* operand) {
    return !pg::call(expression_returns_set, operand) && !pg::contains(operand, [](Node* node, int) {
        return IsA(node, CaseTestExpr) || IsA(node, Param) || IsA(node, SubLink) ||
               (IsA(node, Var) && !column_of(node));
    });
}

// The threshold for "value op bound", or for the reverse, if the operator is an inequality of the bound's usual order.
std::optional<core::Threshold> threshold_of(const OpExpr* op, Node* value, Node* bound, bool reversed) {
    if (pg::collation_of(value) != op->inputcollid || pg::collation_of(bound) != op->inputcollid) return std::nullopt;
    const Oid own_type = pg::call(getBaseType, pg::type_of(bound));
    const Oid family = pg::call(lookup_type_cache, own_type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    const int strategy = pg::call(get_op_opfamily_strategy, op->opno, family);
    if (strategy == 0 || strategy == BTEqualStrategyNumber || own_type == RECORDOID || own_type == RECORDARRAYOID ||
        !pg::call(op_strict, op->opno)) {
        return std::nullopt;
    }
    Oid value_type = InvalidOid;
    Oid bound_type = InvalidOid;
    pg::call(op_input_types, op->opno, &value_type, &bound_type);
    if (reversed) std::swap(value_type, bound_type);
    // The bounds must be ordered in the type in which they are compared. When clocks spring forward, local 02:59
    // converts to a later instant than 03:01.
    const bool is_local = bound_type == TIMESTAMPOID && value_type == TIMESTAMPTZOID;
    if (is_local) bound_type = TIMESTAMPTZOID;
    const auto member = [&](Oid left, int number) {
        return pg::call(get_opfamily_member, family, left, bound_type, static_cast<int16>(number));
    };
    // For "value >= bound" and its negation, a value that equals the lower bound changes sides.
    const bool with_low = (strategy == BTGreaterEqualStrategyNumber || strategy == BTLessStrategyNumber) != reversed;
    const Oid less = member(bound_type, BTLessStrategyNumber);
    const Oid above = member(value_type, with_low ? BTGreaterEqualStrategyNumber : BTGreaterStrategyNumber);
    const Oid below = member(value_type, with_low ? BTLessStrategyNumber : BTLessEqualStrategyNumber);
    if (less == InvalidOid || above == InvalidOid || below == InvalidOid) return std::nullopt;

    // A cast that the operator implied is not written out by the server.
    const auto typed = [](Node* operand, Oid type) {
        core::Expr expression = Builder::render(operand);
        if (!column_of(operand) || type != pg::type_of(operand))
            expression.sql = fmt::format("({})::{}", expression.sql, pg::type_sql(type));
        return expression;
    };
    return core::Threshold{typed(value, pg::call(getBaseType, pg::type_of(value))),
                           typed(bound, is_local ? TIMESTAMPTZOID : own_type).sql, pg::operator_sql(less),
                           pg::operator_sql(above), pg::operator_sql(below)};
}

// No index serves a time bucket, or an integer that is cast to be compared with an average. This gives an equivalent or
// wider range on the column itself.
std::optional<core::Bucket> range_on_column(const Builder& builder, NodeId rows, Node* value, Node* bound) {
    constexpr std::array<Oid, 5> exact_casts{F_NUMERIC_INT2, F_NUMERIC_INT4, F_NUMERIC_INT8, F_FLOAT8_INT2,
                                             F_FLOAT8_INT4};
    if (const auto* cast = PG_AS(FuncExpr, value); cast != nullptr && core::holds(exact_casts, cast->funcid)) {
        const auto column = column_of(static_cast<Node*>(linitial(cast->args)));
        if (!column) return std::nullopt;
        // Cast straight to numeric, a real keeps only six digits.
        const char* widen = cast->funcresulttype == FLOAT8OID ? "::float8" : "";
        const auto clamped = [&](const char* rounding, const char* end) {
            return fmt::format("least(greatest({}({}{}::numeric), {}), {})::bigint", rounding, end, widen, PG_INT64_MIN,
                               PG_INT64_MAX);
        };
        return core::Bucket{0, *column, clamped("floor", "_low"), clamped("ceil", "_high")};
    }
    if (pg::type_of(value) != pg::type_of(bound) && pg::type_of(bound) != DATEOID) return std::nullopt;
    const std::string cast = "::" + pg::type_sql(pg::type_of(value));
    return find_range(builder, rows, value, "_low" + cast, "_high" + cast);
}

}  // namespace

std::optional<Inequality> as_inequality(const Builder& builder, NodeId rows, Inequality comparison) {
    auto& [op, value, bound, reversed, threshold] = comparison;
    if (!stands_alone(value) || !stands_alone(bound)) return std::nullopt;
    const auto found = threshold_of(op, value, bound, reversed);
    if (!found) return std::nullopt;
    threshold = *found;
    const auto range = range_on_column(builder, rows, value, bound);
    if (range && core::holds(builder.plan.nodes[rows].columns, range->column)) threshold.bucket = range;
    return comparison;
}

}  // namespace rollup::analyze
