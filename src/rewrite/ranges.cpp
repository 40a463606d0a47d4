#include "rewrite/ranges.h"

#include "core/sql.h"
#include "rewrite/grains.h"
#include "rewrite/zones.h"

extern "C" {
#include "utils/date.h"
}

namespace rollup::rewrite {
namespace {

enum EdgeField { edge_bound, edge_bucket, edge_is_first, edge_zones };

// No clock has ever been put back by more than a day.
constexpr int64 reach_of_a_jump = 2 * USECS_PER_DAY;

// The argument that a call rises with, but for the jumps of a zone, or null. It notes a zone that the call names.
Node* rising_argument(Node* node, core::Strings& zones) {
    const auto* call = PG_AS(FuncExpr, node);
    if (call == nullptr) return IsA(node, RelabelType) ? pg::without_relabel(node) : nullptr;
    const std::vector<Node*> arguments = pg::items<Node>(call->args);
    const auto is_known = [&](const std::string& zone) {
        zones.push_back(zone);
        return find_zone(zone) != nullptr;
    };
    switch (call->funcid) {
        case F_DATE_TIMESTAMP:
        case F_DATE_TIMESTAMPTZ:
        case F_TIMESTAMP_DATE:
        case F_TIMESTAMPTZ_DATE:
        case F_TIMESTAMP_TIMESTAMPTZ:
            return arguments[0];
        case F_TIMEZONE_TEXT_TIMESTAMPTZ:
            return is_known(constant_text(arguments[0]).value_or("?")) ? arguments[1] : nullptr;
        case F_TIMEZONE_TEXT_TIMESTAMP: {
            // Local times in a gap are out of order, which the starts of days are not.
            const auto days = grain_kept_by(arguments[1]);
            return constant_text(arguments[0]) && days && days->unit >= Grain::day ? arguments[1] : nullptr;
        }
        default:
            const auto grain = grain_kept_by(node);
            return grain && (grain->zone.empty() || is_known(grain->zone)) ? grain->time : nullptr;
    }
}

// The zones on the way from the key down to the time, or nothing if there is no way.
std::optional<core::Strings> zones_down_to(Node* key, Node* time) {
    core::Strings zones;
    while (key != nullptr && !pg::call(equal, key, time)) key = rising_argument(key, zones);
    return key != nullptr ? std::optional(zones) : std::nullopt;
}

bool is_known_at_start(Node* bound) {
    return !pg::contains(bound, [](Node* node, int) {
        const auto* parameter = PG_AS(Param, node);
        return IsA(node, Var) || IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
               IsA(node, CaseTestExpr) || (parameter != nullptr && parameter->paramkind != PARAM_EXTERN);
    });
}

Oid family_of(Oid type) { return pg::call(lookup_type_cache, type, TYPECACHE_BTREE_OPFAMILY)->btree_opf; }

// Dates count days, and the others microseconds.
std::optional<int64> evaluate_time(Node* expression, ParamListInfo parameters) {
    bool is_null = false;
    const Datum value = pg::call([&] {
        EState* state = CreateExecutorState();
        state->es_param_list_info = parameters;
        ExprState* prepared = ExecPrepareExpr(reinterpret_cast<Expr*>(expression), state);
        const Datum result = ExecEvalExprSwitchContext(prepared, GetPerTupleExprContext(state), &is_null);
        FreeExecutorState(state);
        return result;
    });
    if (is_null) return std::nullopt;
    return pg::type_of(expression) == DATEOID ? DatumGetDateADT(value) : DatumGetTimestamp(value);
}

// The bucket has one Var, which stands for the time.
Node* applied(Node* bucket, Node* time) {
    return pg::rewrite(bucket, [&](Node* node, int) { return IsA(node, Var) ? pg::copy(time) : nullptr; });
}

std::optional<int64> bucket_at(Node* bucket, Oid type, int64 time) {
    const Datum value = type == DATEOID ? DateADTGetDatum(static_cast<DateADT>(time)) : TimestampGetDatum(time);
    const int length = type == DATEOID ? sizeof(DateADT) : sizeof(Timestamp);
    return evaluate_time(
        applied(bucket, pg::node(pg::call(makeConst, type, -1, InvalidOid, length, value, false, true))), nullptr);
}

}  // namespace

bool is_bucket_of(Node* key, Node* time) { return zones_down_to(key, time).has_value(); }

std::optional<Range> range_on_key(Node* time, Oid op, Node* bound, Node* key, Node* column) {
    const Oid type = pg::call(getBaseType, pg::type_of(time));
    if (!core::holds(std::array<Oid, 3>{DATEOID, TIMESTAMPOID, TIMESTAMPTZOID}, type) || !is_known_at_start(bound))
        return std::nullopt;
    const auto zones = zones_down_to(key, time);
    const auto strategy = static_cast<int16>(pg::call(get_op_opfamily_strategy, op, family_of(type)));
    if (!zones || strategy == InvalidStrategy || strategy == BTEqualStrategyNumber) return std::nullopt;
    // A bound of a coarser type is compared as if it had been cast.
    bound = pg::call([&] {
        return coerce_to_target_type(nullptr, bound, exprType(bound), type, -1, COERCION_IMPLICIT, COERCE_IMPLICIT_CAST,
                                     -1);
    });
    if (bound == nullptr) return std::nullopt;

    Node* hole = pg::node(pg::call(makeVar, 1, AttrNumber{1}, type, -1, InvalidOid, 0));
    Node* bucket = pg::rewrite(key, [&](Node* node, int) { return pg::call(equal, node, time) ? hole : nullptr; });
    List* names = pg::list_of(core::each(
        *zones, [](const std::string& zone) { return pg::call([&] { return makeString(pstrdup(zone.c_str())); }); }));
    const bool is_first = strategy == BTGreaterEqualStrategyNumber || strategy == BTLessStrategyNumber;
    const Oid key_type = pg::type_of(key);
    Expr* condition = pg::call(
        make_opclause, pg::call(get_opfamily_member, family_of(key_type), key_type, key_type, strategy), BOOLOID, false,
        reinterpret_cast<Expr*>(column), reinterpret_cast<Expr*>(applied(bucket, bound)), InvalidOid, InvalidOid);
    return Range{
        pg::node(condition),
        pg::list_of(std::vector{pg::copy(bound), bucket, pg::node(pg::call(makeBoolean, is_first)), pg::node(names)})};
}

bool is_on_edge(const List* edge, ParamListInfo parameters) {
    const std::vector<Node*> fields = pg::items<Node>(edge);
    const Oid type = pg::type_of(fields[edge_bound]);
    const std::optional<int64> bound = evaluate_time(fields[edge_bound], parameters);
    if (!bound) return true;
    // An infinity is a bucket of its own.
    if (type == DATEOID ? DATE_NOT_FINITE(*bound) : TIMESTAMP_NOT_FINITE(*bound)) return true;

    // Between two jumps the key only rises, so the times at their sides speak for all.
    const bool is_first = boolVal(fields[edge_is_first]);
    std::vector<int64> probes{is_first ? *bound - 1 : *bound + 1};
    std::vector<pg_tz*> zones{session_timezone};
    for (Node* name : pg::items<Node>(reinterpret_cast<List*>(fields[edge_zones])))
        zones.push_back(find_zone(strVal(name)));
    for (pg_tz* zone : type == TIMESTAMPTZOID ? zones : std::vector<pg_tz*>{}) {
        for (const Jump& jump : jumps_between(zone, *bound - reach_of_a_jump, *bound + reach_of_a_jump))
            probes.insert(probes.end(), {jump.at - 1, jump.at});
    }
    const std::optional<int64> own = bucket_at(fields[edge_bucket], type, *bound);
    return own && std::ranges::all_of(probes, [&](int64 time) {
               const std::optional<int64> other = bucket_at(fields[edge_bucket], type, time);
               return other && (is_first ? (time >= *bound) == (*other >= *own) : (time > *bound) == (*other > *own));
           });
}

}  // namespace rollup::rewrite
