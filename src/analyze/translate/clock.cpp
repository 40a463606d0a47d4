#include "analyze/translate/clock.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/buckets.h"
#include "analyze/translate/indexes.h"
#include "analyze/translate/lower.h"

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
               const Purity::Kind kind = purity_of(node).kind;
               return !simple || kind == Purity::is_volatile || kind == Purity::unwatched ||
                      !std::ranges::all_of(functions_of(node), pg::is_builtin);
           });
}

// A comparison changes sides where `value` passes `boundary`, moved by `shift`.
struct Sides {
    Node* value;
    Node* boundary;
    std::string shift{};  // such as " - 7"
};

// A constant distance as SQL. Intervals compare as if a month had 30 days and a day 24 hours, whatever the calendar.
std::optional<std::string> distance_sql(Node* distance) {
    const auto* constant =
        PG_AS(Const, needs_lowering(distance) ? nullptr : pg::call(eval_const_expressions, nullptr, distance));
    if (constant == nullptr || constant->constisnull) return std::nullopt;
    // Any farther, and the boundary could leave the range of its type.
    constexpr int most_days = 1'000'000;
    if (constant->consttype == INT4OID) {
        const int64 days = DatumGetInt32(constant->constvalue);
        return std::abs(days) < most_days ? std::optional(fmt::format("({})", days)) : std::nullopt;
    }
    if (constant->consttype != INTERVALOID) return std::nullopt;
    const Interval* span = DatumGetIntervalP(constant->constvalue);
    const int64 days = int64{span->month} * DAYS_PER_MONTH + span->day + span->time / USECS_PER_DAY;
    if (std::abs(days) >= most_days) return std::nullopt;
    return fmt::format("interval '{:+} hours {:+} microseconds'", days * HOURS_PER_DAY, span->time % USECS_PER_DAY);
}

// Knows "column > now() - distance" and "now() - column < distance", either way round.
std::optional<Sides> sides_of(Node* one, Node* other) {
    if (!has(one, Purity::clock)) std::swap(one, other);
    if (is_boundary(one)) return Sides{other, one};
    const auto* minus = PG_AS(OpExpr, one);
    constexpr std::array<Oid, 3> subtractions{F_TIMESTAMPTZ_MI, F_TIMESTAMP_MI, F_DATE_MI};
    if (minus == nullptr || !core::holds(subtractions, pg::call(get_opcode, minus->opno))) return std::nullopt;
    const auto distance = distance_sql(other);
    const std::vector<Node*> terms = pg::items<Node>(minus->args);
    if (distance && is_boundary(terms[0])) return Sides{terms[1], terms[0], " - " + *distance};
    if (distance && is_boundary(terms[1])) return Sides{terms[0], terms[1], " + " + *distance};
    return std::nullopt;
}

std::optional<Sides> sides_of(const OpExpr* comparison) {
    const std::vector<Node*> operands = pg::items<Node>(comparison->args);
    if (operands.size() != 2 || !pg::is_builtin(comparison->opno)) return std::nullopt;
    std::optional<Sides> sides = sides_of(operands[0], operands[1]);
    if (!sides) return std::nullopt;
    constexpr std::array<std::string_view, 6> operators{"<", "<=", "=", "<>", ">=", ">"};
    // The two boundaries are put in order by the default collation.
    if (comparison->inputcollid != InvalidOid && comparison->inputcollid != DEFAULT_COLLATION_OID) return std::nullopt;
    if (columns_in(sides->value).empty() || needs_lowering(sides->value) ||
        !core::holds(operators, pg::operator_sql(comparison->opno)) ||
        pg::call(lookup_type_cache, pg::type_of(sides->boundary), TYPECACHE_LT_OPR)->lt_opr == InvalidOid) {
        return std::nullopt;
    }
    return sides;
}

}  // namespace

bool compares_with_clock(Node* node) { return IsA(node, OpExpr) && sides_of(castNode(OpExpr, node)); }

Node* compare_with_clock(Builder& builder, NodeId& rows, OpExpr* comparison) {
    const std::optional<Sides> sides = sides_of(comparison);
    if (!sides) return nullptr;
    const auto& [value, boundary, shift] = *sides;

    // The boundaries must be put in order as they are compared. In the spring gap, local 02:59 comes after 03:01.
    const bool is_local = pg::type_of(boundary) == TIMESTAMPOID && pg::type_of(value) == TIMESTAMPTZOID;
    const auto boundary_at = [&, boundary = boundary](int parameter) {
        const std::string sql = Builder::render(at_time(boundary, parameter)).sql;
        return is_local ? "(" + sql + ")::timestamptz" : sql;
    };
    const std::string now = boundary_at(1);
    const std::string before = boundary_at(2);
    const std::string low = fmt::format("(least({}, {}){})", now, before, shift);
    const std::string high = fmt::format("(greatest({}, {}){})", now, before, shift);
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
    Note note{builder.spell(whole), core::Strategy::delta, "only the rows that have crossed the boundary change"};
    if (searched && builder.origin(*searched).relation != InvalidOid && !is_indexed(builder.origin(*searched), true)) {
        note.indexes = {{builder.origin(*searched).relation, "(" + builder.spell(builder.reference(*searched)) + ")"}};
        note.reason += "; no index finds them, so the source is scanned: " + note.indexes[0].sql();
    }
    builder.note(rows, note, column);
    return builder.reference(column);
}

}  // namespace rollup::analyze
