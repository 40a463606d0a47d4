#include "rewrite/sameness.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/equality.h"
#include "pg/abbreviations.h"
#include "rewrite/arithmetic.h"
#include "rewrite/time/zones.h"

namespace rollup::rewrite {
namespace {

bool gives_fixed_scale(const FuncExpr* call) {
    constexpr std::array<Oid, 16> always{F_EXTRACT_TEXT_DATE,
                                         F_EXTRACT_TEXT_TIMESTAMP,
                                         F_EXTRACT_TEXT_TIMESTAMPTZ,
                                         F_DATE_PART_TEXT_DATE,
                                         F_DATE_PART_TEXT_TIMESTAMP,
                                         F_DATE_PART_TEXT_TIMESTAMPTZ,
                                         F_FLOOR_NUMERIC,
                                         F_CEIL_NUMERIC,
                                         F_CEILING_NUMERIC,
                                         F_ROUND_NUMERIC,
                                         F_TRUNC_NUMERIC,
                                         F_TRIM_SCALE,
                                         F_NUMERIC_INT2,
                                         F_NUMERIC_INT4,
                                         F_NUMERIC_INT8,
                                         F_DIV};
    const bool takes_scale = call->funcid == F_ROUND_NUMERIC_INT4 || call->funcid == F_TRUNC_NUMERIC_INT4;
    return takes_scale ? IsA(lsecond(call->args), Const) : core::holds(always, call->funcid);
}

// The scale of a sum or a product follows from those of its operands.
bool has_fixed_scale(const Called& call) {
    const Arithmetic how = arithmetic_of(call);
    return call.result == NUMERICOID &&
           (how == Arithmetic::plus || how == Arithmetic::minus || how == Arithmetic::negated ||
            how == Arithmetic::times) &&
           std::ranges::all_of(call.arguments, [](Node* operand) {
               const auto* function = PG_AS(FuncExpr, operand);
               const bool varies = function != nullptr && function->funcid == F_TRIM_SCALE;
               return !varies && has_one_spelling(operand);
           });
}

// The only floats that are equal and yet differ are 0 and -0. A field of a time is never -0, and these steps produce
// none.
bool lacks_negative_zero(Node* value) {
    const std::optional<Called> call = called_by(value);
    if (!call || call->arguments.empty()) return false;
    if (const auto* function = PG_AS(FuncExpr, value); function != nullptr && gives_fixed_scale(function)) return true;
    const Arithmetic how = arithmetic_of(*call);
    if (how == Arithmetic::to_float && !is_float(pg::type_of(call->arguments[0]))) return true;
    const bool keeps_sign =
        call->function == F_FLOOR_FLOAT8 || how == Arithmetic::plus || how == Arithmetic::minus ||
        ((how == Arithmetic::times || how == Arithmetic::divided) && is_positive(folded(call->arguments[1])));
    return keeps_sign && lacks_negative_zero(call->arguments[0]);
}

bool is_session_zone(const std::string& name) {
    pg_tz* zone = find_zone(name);
    return zone != nullptr && have_same_offsets(zone, session_timezone);
}

}  // namespace

bool has_one_spelling(Node* expression) {
    if (analyze::equality_is_identity(expression)) return true;
    if (const auto* call = PG_AS(FuncExpr, expression); call != nullptr && gives_fixed_scale(call)) return true;
    if (IsA(expression, Const)) return true;
    if (is_float(pg::type_of(expression))) return lacks_negative_zero(expression);
    if (const std::optional<Called> call = called_by(expression); call && has_fixed_scale(*call)) return true;
    return pg::call([&] {
        const Node* value = pg::without_relabel(expression);
        int32 typmod = exprTypmod(value);
        const Oid type = getBaseTypeAndTypmod(exprType(value), &typmod);
        return typmod >= 0 &&
               (type == NUMERICOID || (type == BPCHAROID && get_collation_isdeterministic(exprCollation(expression))));
    });
}

Dependence dependence_of(Node* expression) {
    Dependence dependence = Dependence::none;
    pg::walk(expression, [&](Node* node, int) {
        dependence = std::max(dependence, analyze::settings_of(node));
        return true;
    });
    return dependence;
}

std::optional<std::string> differing_setting(const catalog::Options& rollup, Dependence dependence) {
    if (pg::abbreviations_follow_zone && dependence != Dependence::none) {
        pg_tz* own = find_zone(time_zone_of(rollup));
        if (own == nullptr || pg::redefines_utc(own) || pg::redefines_utc(session_timezone))
            dependence = Dependence::all_settings;
    }
    // These are not stored, since every refresh runs with their defaults.
    if (dependence == Dependence::all_settings && quote_all_identifiers) return "quote_all_identifiers";
    if (dependence == Dependence::all_settings && !Array_nulls) return "array_nulls";
    for (const auto& [name, value] : rollup.settings) {
        if (dependence < (name == "timezone_abbreviations" ? Dependence::abbreviations
                          : name == "TimeZone"             ? Dependence::time_zone
                                                           : Dependence::all_settings))
            continue;
        if (value == pg::call(GetConfigOption, name.c_str(), false, false)) continue;
        // A zone has many names.
        if (dependence == Dependence::all_settings || name != "TimeZone" || !is_session_zone(value)) return name;
    }
    return std::nullopt;
}

std::string time_zone_of(const catalog::Options& rollup) {
    const auto found = std::ranges::find(rollup.settings, "TimeZone", &pg::Settings::value_type::first);
    return found != rollup.settings.end() ? found->second : "";
}

}  // namespace rollup::rewrite
