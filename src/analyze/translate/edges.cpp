#include "analyze/translate/edges.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/lower.h"

namespace rollup::analyze {
namespace {

// Any farther, and a boundary could leave the range of its type.
constexpr int most_days = 1'000'000;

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

std::string interval_sql(int64 days, int64 microseconds) {
    return fmt::format("interval '{:+} hours {:+} microseconds'", days * HOURS_PER_DAY, microseconds);
}

// A constant distance as SQL. Intervals compare as if a month had 30 days and a day 24 hours, whatever the calendar.
std::optional<std::string> distance_sql(Node* distance) {
    const Const* constant = known_value(distance);
    if (constant == nullptr) return std::nullopt;
    if (constant->consttype == INT4OID) {
        const int64 days = DatumGetInt32(constant->constvalue);
        return std::abs(days) < most_days ? std::optional(fmt::format("({})", days)) : std::nullopt;
    }
    if (constant->consttype != INTERVALOID) return std::nullopt;
    const Interval* span = DatumGetIntervalP(constant->constvalue);
    const int64 days = int64{span->month} * DAYS_PER_MONTH + span->day + span->time / USECS_PER_DAY;
    if (std::abs(days) >= most_days) return std::nullopt;
    return interval_sql(days, span->time % USECS_PER_DAY);
}

// The edge for a difference between the clock and a value, where the answer may change between the distances `least`
// and `most`.
std::optional<Edge> edge_of_difference(Node* difference, const std::string& least, const std::string& most) {
    constexpr std::array<Oid, 3> subtractions{F_TIMESTAMPTZ_MI, F_TIMESTAMP_MI, F_DATE_MI};
    if (!IsA(difference, OpExpr) || !core::holds(subtractions, functions_of(difference).at(0))) return std::nullopt;
    const std::vector<Node*> terms = operands_of(difference);
    if (is_boundary(terms[0])) return Edge{terms[1], terms[0], " - " + most, " - " + least};
    if (is_boundary(terms[1])) return Edge{terms[0], terms[1], " + " + least, " + " + most};
    return std::nullopt;
}

bool is_whole_number(Node* value) {
    return core::holds(std::array<Oid, 3>{INT2OID, INT4OID, INT8OID}, pg::type_of(value));
}

bool is_exact_enough(Node* value) {
    return is_whole_number(value) || pg::type_of(value) == NUMERICOID || pg::type_of(value) == FLOAT8OID;
}

std::optional<double> number_in(Node* value) {
    const Const* constant = is_exact_enough(value) ? known_value(value) : nullptr;
    if (constant == nullptr) return std::nullopt;
    return std::strtod(pg::call([&] {
                           Oid output = InvalidOid;
                           bool is_long = false;
                           getTypeOutputInfo(constant->consttype, &output, &is_long);
                           return OidOutputFunctionCall(output, constant->constvalue);
                       }),
                       nullptr);
}

// The values of an expression at which something that is worked out from it may change.
struct Turns {
    std::set<double> points;

    // Replaces the points with those of the operand that is rounded to give the expression.
    void before_rounding(const std::vector<double>& offsets) {
        for (const double point : std::exchange(points, {})) {
            for (const double offset : offsets) points.insert(std::round(point) + offset);
        }
    }
    void before_cutting() { before_rounding({-1, 0, 1}); }
    void scale(double factor) {
        for (const double point : std::exchange(points, {})) points.insert(point * factor);
    }

    // Goes from a call to its operand, and returns that. Null if the call is not known.
    Node* step_into(Node* call) {
        const std::string name = pg::call(get_func_name, functions_of(call).at(0));
        const std::vector<Node*> operands = operands_of(call);
        if (const auto* op = PG_AS(OpExpr, call)) {
            const std::string symbol = pg::operator_sql(op->opno);
            const std::optional<double> factor = operands.size() == 2 ? number_in(operands[1]) : std::nullopt;
            if (!factor || !std::isnormal(*factor) || (symbol != "/" && symbol != "*")) return nullptr;
            if (symbol == "/" && is_whole_number(call)) before_cutting();
            scale(symbol == "/" ? *factor : 1 / *factor);
        } else if (operands.size() != 1) {
            return nullptr;
        } else if (core::holds(std::array{"floor", "ceil", "ceiling", "trunc"}, name)) {
            before_cutting();
        } else if (core::holds(std::array{"round", "int2", "int4", "int8"}, name)) {
            before_rounding({-0.5, 0.5});
        } else if (name != "numeric" && name != "float8") {
            return nullptr;
        }
        return operands[0];
    }
};

// For a number that is worked out from the days or seconds between the clock and a value.
std::vector<Edge> edges_of_measured(Node* measured, double limit) {
    constexpr size_t most_points = 9;
    Turns turns{{limit}};
    const auto is_call = [&] {
        return measured != nullptr && (IsA(measured, FuncExpr) || IsA(measured, OpExpr)) && is_exact_enough(measured) &&
               pg::is_builtin(functions_of(measured).at(0));
    };
    const auto extracts = [&] {
        return core::holds(std::array<Oid, 2>{F_EXTRACT_TEXT_INTERVAL, F_DATE_PART_TEXT_INTERVAL},
                           functions_of(measured).at(0));
    };
    while (is_call() && !extracts()) measured = turns.step_into(measured);
    const Const* field = is_call() ? known_value(operands_of(measured)[0]) : nullptr;
    if (field == nullptr) return {};
    const std::string unit = pg::to_string(field->constvalue);
    if (pg_strcasecmp(unit.c_str(), "day") == 0 || pg_strcasecmp(unit.c_str(), "days") == 0) {
        turns.before_cutting();
        turns.scale(SECS_PER_DAY);
    } else if (pg_strcasecmp(unit.c_str(), "epoch") != 0) {
        return {};
    }
    std::vector<Edge> edges;
    for (const double seconds : turns.points) {
        if (turns.points.size() > most_points || !(std::abs(seconds) < double{most_days} * SECS_PER_DAY)) return {};
        // A millisecond either way covers the rounding of floats.
        const auto distance = [&](int64 slack) {
            const int64 microseconds = std::llround(seconds * USECS_PER_SEC) + slack;
            return interval_sql(microseconds / USECS_PER_DAY, microseconds % USECS_PER_DAY);
        };
        const auto edge = edge_of_difference(operands_of(measured)[1], distance(-1000), distance(1000));
        if (!edge) return {};
        edges.push_back(*edge);
    }
    return edges;
}

std::vector<Edge> edges_of_comparison(Node* moving, Node* other) {
    if (is_boundary(moving)) return {{other, moving}};
    if (const auto distance = distance_sql(other)) {
        if (const auto edge = edge_of_difference(moving, *distance, *distance)) return {*edge};
    }
    const std::optional<double> limit = number_in(other);
    return limit && std::isfinite(*limit) ? edges_of_measured(moving, *limit) : std::vector<Edge>{};
}

// The ends of a range that is written out, but for those that are NULL. Nothing for any other range.
std::optional<std::vector<Node*>> written_ends(Node* range) {
    const auto* call = PG_AS(FuncExpr, range);
    if (call == nullptr || !pg::is_builtin(call->funcid) ||
        !core::holds(std::array{"tstzrange", "tsrange", "daterange"},
                     std::string(pg::call(get_func_name, call->funcid))))
        return std::nullopt;
    std::vector<Node*> ends = operands_of(range);
    if (ends.size() == 3 && !IsA(ends[2], Const)) return std::nullopt;
    ends.resize(2);
    std::erase_if(ends, [](Node* end) { return IsA(end, Const) && castNode(Const, end)->constisnull; });
    return ends;
}

std::vector<Edge> edges_of_containment(Node* range, Node* element) {
    if (!core::holds(std::array<Oid, 3>{TSTZRANGEOID, TSRANGEOID, DATERANGEOID}, pg::type_of(range))) return {};
    std::optional<std::vector<Node*>> ends = written_ends(range);
    if (!is_boundary(element)) {
        if (!ends || !std::ranges::all_of(*ends, is_boundary)) return {};
        return core::each(*ends, [&](Node* end) { return Edge{element, end}; });
    }
    const auto end_by = [&](Oid function) {
        return pg::node(pg::call(makeFuncExpr, function, pg::type_of(element), pg::list_of(std::vector{range}),
                                 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
    };
    if (!ends) ends = {end_by(F_LOWER_ANYRANGE), end_by(F_UPPER_ANYRANGE)};
    return core::each(*ends, [&](Node* end) { return Edge{end, element}; });
}

}  // namespace

std::vector<Edge> edges_of(const OpExpr* condition) {
    const std::vector<Node*> sides = pg::items<Node>(condition->args);
    if (sides.size() != 2 || !pg::is_builtin(condition->opno)) return {};
    // The two boundaries are put in order by the default collation.
    if (condition->inputcollid != InvalidOid && condition->inputcollid != DEFAULT_COLLATION_OID) return {};
    const Oid function = pg::call(get_opcode, condition->opno);
    std::vector<Edge> edges;
    if (core::holds(std::array{"<", "<=", "=", "<>", ">=", ">"}, pg::operator_sql(condition->opno))) {
        edges = has(sides[0], Purity::clock) ? edges_of_comparison(sides[0], sides[1])
                                             : edges_of_comparison(sides[1], sides[0]);
    } else if (function == F_RANGE_CONTAINS_ELEM || function == F_ELEM_CONTAINED_BY_RANGE) {
        edges = function == F_RANGE_CONTAINS_ELEM ? edges_of_containment(sides[0], sides[1])
                                                  : edges_of_containment(sides[1], sides[0]);
    }
    const auto is_sound = [](const Edge& edge) {
        return !needs_lowering(edge.value) &&
               pg::call(lookup_type_cache, pg::type_of(edge.boundary), TYPECACHE_LT_OPR)->lt_opr != InvalidOid;
    };
    return !columns_in(condition->args).empty() && std::ranges::all_of(edges, is_sound) ? edges : std::vector<Edge>{};
}

}  // namespace rollup::analyze
