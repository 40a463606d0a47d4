#include "analyze/translate/clock.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/buckets.h"
#include "analyze/translate/edges.h"
#include "analyze/translate/indexes.h"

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

// Adds a condition for the rows that have passed the edge, and returns the column by which an index can find them.
std::optional<ColumnId> add_crossing(Builder& builder, NodeId rows, const Edge& edge, core::Strings& conditions,
                                     Columns& reads) {
    Node* value = edge.value;
    // The boundaries must be ordered in the type in which they are compared. When clocks spring forward, local 02:59
    // converts to a later instant than 03:01.
    const bool is_local = pg::type_of(edge.boundary) == TIMESTAMPOID && pg::type_of(value) == TIMESTAMPTZOID;
    const auto boundary_at = [&](int parameter) {
        const std::string sql = Builder::render(at_time(edge.boundary, parameter)).sql;
        return is_local ? "(" + sql + ")::timestamptz" : sql;
    };
    const std::string now = boundary_at(1);
    const std::string before = boundary_at(2);
    const std::string low = fmt::format("(least({}, {}){})", now, before, edge.least_shift);
    const std::string high = fmt::format("(greatest({}, {}){})", now, before, edge.most_shift);
    const core::Expr compared = Builder::render(value);
    conditions.push_back(fmt::format("{} <> {} AND {} BETWEEN {} AND {}", now, before, compared.sql, low, high));
    std::ranges::copy(compared.columns, std::back_inserter(reads));

    if (pg::type_of(value) == pg::type_of(edge.boundary) || pg::type_of(edge.boundary) == DATEOID) {
        const std::string cast = "::" + pg::type_sql(pg::type_of(value));
        if (const auto range = find_range(builder, rows, value, low + cast, high + cast)) {
            conditions.back() +=
                fmt::format(" AND {} BETWEEN {} AND {}", core::name(range->column), range->low, range->high);
            return reads.emplace_back(range->column);
        }
    }
    return column_of(builder.definition(value));
}

}  // namespace

bool compares_with_clock(Node* node) { return IsA(node, OpExpr) && !edges_of(castNode(OpExpr, node)).empty(); }

Node* compare_with_clock(Builder& builder, NodeId& rows, OpExpr* comparison) {
    const std::vector<Edge> edges = edges_of(comparison);
    if (edges.empty()) return nullptr;
    core::Strings crossings;
    Columns reads;
    std::set<ColumnId> searched;
    for (const Edge& edge : edges) {
        if (const auto column = add_crossing(builder, rows, edge, crossings, reads)) searched.insert(*column);
    }

    const ColumnId column = builder.add_column(BOOLOID);
    Node* whole = pg::node(comparison);
    rows = builder.plan.add(core::Clock{rows,
                                        column,
                                        Builder::render(at_time(whole, 1)),
                                        Builder::render(at_time(whole, 2)).sql,
                                        {core::any_of(crossings), reads}});
    Note note{builder.spell(whole), core::Strategy::delta, "only the rows that have crossed the boundary change"};
    for (const ColumnId by : searched) {
        if (builder.origin(by).relation == InvalidOid || is_indexed(builder.origin(by), true)) continue;
        note.indexes.push_back({builder.origin(by).relation, "(" + builder.spell(builder.reference(by)) + ")"});
        note.reason += "; no index finds them, so the source is scanned: " + note.indexes.back().sql();
    }
    builder.note(rows, note, column);
    return builder.reference(column);
}

}  // namespace rollup::analyze
