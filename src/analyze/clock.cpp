#include "analyze/clock.h"

#include "analyze/buckets.h"
#include "analyze/indexes.h"
#include "analyze/lower.h"
#include "analyze/purity.h"

namespace rollup::analyze {
namespace {

// The expression with a parameter for the time.
Node* at_time(Node* expression, int parameter) {
    return pg::rewrite(expression, [&](Node* node, int) -> Node* {
        if (purity_of(node).kind != Purity::clock) return nullptr;
        return pg::call([&] {
            Param* time = makeNode(Param);
            time->paramkind = PARAM_EXTERN;
            time->paramid = parameter;
            time->paramtype = TIMESTAMPTZOID;
            time->paramtypmod = -1;
            return coerce_to_target_type(nullptr, pg::node(time), TIMESTAMPTZOID, exprType(node), exprTypmod(node),
                                         COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
        });
    });
}

// Built-in arithmetic on the clock and constants, which is NULL always or never.
bool is_boundary(Node* side) {
    return has(side, Purity::clock) && !pg::contains(side, [](Node* node, int) {
               const bool simple = IsA(node, Const) || IsA(node, List) || IsA(node, SQLValueFunction) ||
                                   IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, RelabelType) ||
                                   IsA(node, CoerceViaIO) || IsA(node, NamedArgExpr) || IsA(node, MinMaxExpr);
               return !simple || purity_of(node).kind == Purity::is_volatile ||
                      !std::ranges::all_of(functions_of(node), pg::is_builtin);
           });
}

}  // namespace

Node* compare_with_clock(Builder& builder, NodeId& rows, OpExpr* comparison) {
    std::vector<Node*> sides = pg::items<Node>(comparison->args);
    if (sides.size() != 2 || !pg::is_builtin(comparison->opno)) return nullptr;
    if (is_boundary(sides[0])) std::swap(sides[0], sides[1]);
    const auto [value, boundary] = std::pair(sides[0], sides[1]);
    constexpr std::array<std::string_view, 6> operators{"<", "<=", "=", "<>", ">=", ">"};
    if (!is_boundary(boundary) || columns_in(value).empty() || needs_lowering(value) ||
        !core::holds(operators, pg::operator_sql(comparison->opno)) ||
        pg::call(lookup_type_cache, pg::type_of(boundary), TYPECACHE_LT_OPR)->lt_opr == InvalidOid) {
        return nullptr;
    }

    const std::string now = Builder::render(at_time(boundary, 1)).sql;
    const std::string before = Builder::render(at_time(boundary, 2)).sql;
    const std::string low = fmt::format("least({}, {})", now, before);
    const std::string high = fmt::format("greatest({}, {})", now, before);
    core::Expr crossing = Builder::render(value);
    crossing.sql = fmt::format("{} <> {} AND {} BETWEEN {} AND {}", now, before, crossing.sql, low, high);

    std::optional<ColumnId> searched = column_of(builder.definition(value));
    if (pg::type_of(value) == pg::type_of(boundary) || pg::type_of(boundary) == DATEOID) {
        const std::string cast = "::" + pg::type_sql(pg::type_of(value));
        if (const auto range = find_range(builder, rows, value, low + cast, high + cast)) {
            crossing.sql +=
                fmt::format(" AND {} BETWEEN {} AND {}", core::name(range->column), range->low, range->high);
            crossing.columns.push_back(*(searched = range->column));
        }
    }

    const ColumnId column = builder.add_column(BOOLOID);
    Node* whole = pg::node(comparison);
    rows = builder.plan.add(core::Clock{rows, column, Builder::render(at_time(whole, 1)),
                                        Builder::render(at_time(whole, 2)).sql, crossing});
    std::string reason = "only the rows that have crossed the boundary change";
    if (searched && builder.origin(*searched).relation != InvalidOid && !is_indexed(builder.origin(*searched), true)) {
        reason += fmt::format("; no index finds them, so the source is scanned: CREATE INDEX ON {} ({})",
                              pg::relation_sql(builder.origin(*searched).relation),
                              builder.spell(builder.reference(*searched)));
    }
    builder.note(rows, {builder.spell(whole), core::Strategy::delta, reason}, column);
    return builder.reference(column);
}

}  // namespace rollup::analyze
