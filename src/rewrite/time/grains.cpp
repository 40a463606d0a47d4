#include "rewrite/time/grains.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/deparse.h"
#include "pg/time_spans.h"
#include "rewrite/time/zones.h"

namespace rollup::rewrite {
namespace {

bool is_call_of(const FuncExpr* call, std::initializer_list<Oid> functions) {
    return call != nullptr && core::holds(functions, call->funcid);
}

bool is_truncation(const FuncExpr* call) {
    return is_call_of(call,
                      {F_DATE_TRUNC_TEXT_TIMESTAMP, F_DATE_TRUNC_TEXT_TIMESTAMPTZ, F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT});
}

bool is_date_cast(const FuncExpr* call) { return is_call_of(call, {F_DATE_TIMESTAMP, F_DATE_TIMESTAMPTZ}); }

std::optional<Grain::Unit> unit_named(Node* name) {
    static constexpr std::array<std::pair<int, Grain::Unit>, 15> units{{{DTK_SECOND, Grain::second},
                                                                        {DTK_MINUTE, Grain::minute},
                                                                        {DTK_HOUR, Grain::hour},
                                                                        {DTK_DAY, Grain::day},
                                                                        {DTK_DOW, Grain::day},
                                                                        {DTK_ISODOW, Grain::day},
                                                                        {DTK_DOY, Grain::day},
                                                                        {DTK_WEEK, Grain::week},
                                                                        {DTK_ISOYEAR, Grain::week},
                                                                        {DTK_MONTH, Grain::month},
                                                                        {DTK_QUARTER, Grain::quarter},
                                                                        {DTK_YEAR, Grain::year},
                                                                        {DTK_DECADE, Grain::decade},
                                                                        {DTK_CENTURY, Grain::century},
                                                                        {DTK_MILLENNIUM, Grain::millennium}}};
    const std::string word = constant_text(name).value_or("");
    const int code = pg::call([&] { return pg::time_unit(word); });
    const auto* found = std::ranges::find(units, code, &std::pair<int, Grain::Unit>::first);
    return found != units.end() ? std::optional(found->second) : std::nullopt;
}

// The field that a format for to_char begins with, and its length. The server takes upper and lower case, but no mix.
std::optional<std::pair<Grain::Unit, size_t>> first_field(std::string_view format) {
    static constexpr std::array<std::pair<Grain::Unit, std::string_view>, 6> fields{
        {{Grain::year, "YYYY yyyy YY yy FM fm"},
         {Grain::quarter, "Q q"},
         {Grain::month, "MM mm MONTH Month month MON Mon mon"},
         {Grain::day, "DDD ddd DD dd DAY Day day DY Dy dy D d IYYY iyyy IW iw ID id WW ww"},
         {Grain::hour, "HH24 hh24 HH12 hh12 HH hh AM am PM pm"},
         {Grain::minute, "MI mi"}}};
    for (auto [unit, names] : fields) {
        while (!names.empty()) {
            const std::string_view name = names.substr(0, names.find(' '));
            if (format.starts_with(name)) return std::pair(unit, name.size());
            names.remove_prefix(std::min(name.size() + 1, names.size()));
        }
    }
    return std::nullopt;
}

// The finest field of a format, if it has only common ones.
std::optional<Grain::Unit> unit_of_format(std::string_view format) {
    if (core::holds(format, '\\')) return std::nullopt;
    Grain::Unit unit = Grain::year;
    for (bool is_quoted = false; !format.empty();) {
        const auto field = is_quoted ? std::nullopt : first_field(format);
        if (!field && !is_quoted && !core::holds(std::string_view(" -/:.,_0\""), format[0])) return std::nullopt;
        if (field) unit = std::min(unit, field->first);
        is_quoted = is_quoted != (format[0] == '"');
        format.remove_prefix(field ? field->second : 1);
    }
    return unit;
}

std::optional<Grain> bin_grain(const std::vector<Node*>& arguments) {
    const auto* stride = PG_AS(Const, arguments[0]);
    const auto* origin = PG_AS(Const, pg::call(eval_const_expressions, nullptr, arguments[2]));
    if (stride == nullptr || origin == nullptr || stride->constisnull || origin->constisnull) return std::nullopt;
    const Interval* length = DatumGetIntervalP(stride->constvalue);
    const Timestamp start = DatumGetTimestamp(origin->constvalue);
    constexpr int most_days = 100000;
    if (length->month != 0 || length->day < 0 || length->day > most_days || length->time < 0 ||
        length->time > most_days * USECS_PER_DAY || (length->day == 0 && length->time == 0) ||
        TIMESTAMP_NOT_FINITE(start))
        return std::nullopt;
    const int64 microseconds = length->day * USECS_PER_DAY + length->time;
    return Grain{arguments[1], Grain::bin, "", microseconds, start % microseconds};
}

int64 length_of(Grain::Unit unit) {
    return unit == Grain::second   ? USECS_PER_SEC
           : unit == Grain::minute ? USECS_PER_MINUTE
           : unit == Grain::hour   ? USECS_PER_HOUR
                                   : USECS_PER_DAY;
}

bool units_nest(Grain::Unit fine, Grain::Unit coarse) {
    // Weeks straddle months, and a century begins a year later than a decade.
    return fine == coarse || (fine < coarse && fine != Grain::week && fine != Grain::decade);
}

// Where a bin takes part, both grains must be even steps from some origin. So the zone must have no jumps.
bool steps_nest(Grain fine, Grain coarse, const std::string& session_zone) {
    if (fine.unit > Grain::day) return false;
    for (Grain* grain : {&fine, &coarse}) {
        if (grain->unit == Grain::bin) continue;
        grain->stride = length_of(grain->unit);
        if (pg::type_of(grain->time) != TIMESTAMPTZOID) continue;
        // An abbreviation need not mean the zone of that name.
        if (!grain->zone.empty() && !analyze::is_full_zone_name(grain->zone)) return false;
        pg_tz* zone = find_zone(grain->zone.empty() ? session_zone : grain->zone);
        const std::optional<int64> offset = zone != nullptr ? fixed_offset(zone) : std::nullopt;
        if (!offset) return false;
        grain->origin = -*offset;
    }
    return coarse.stride % fine.stride == 0 && (coarse.origin - fine.origin) % fine.stride == 0;
}

Node* cast_to(Node* value, Oid type) {
    return pg::call([&] {
        return coerce_to_target_type(nullptr, value, exprType(value), type, -1, COERCION_EXPLICIT, COERCE_EXPLICIT_CAST,
                                     -1);
    });
}

// An expression for a time in the key's bucket. Null if some bucket spans two coarse buckets, so that no time can stand
// for it.
Node* member_of(Node* column, const Grain& fine, Grain::Unit coarse, const std::string& session_zone) {
    if (fine.unit >= Grain::day || pg::type_of(fine.time) != TIMESTAMPTZOID) return column;
    pg_tz* zone = find_zone(fine.zone.empty() ? session_zone : fine.zone);
    if (zone == nullptr) return nullptr;
    const OddBuckets& odd = odd_buckets(zone, length_of(fine.unit));
    if (odd.mix_days || (odd.mix_times && coarse < Grain::day)) return nullptr;
    if (odd.members.empty()) return column;
    const auto constant = [](TimestampTz time) {
        return pg::node(pg::call(makeConst, TIMESTAMPTZOID, -1, InvalidOid, static_cast<int>(sizeof time),
                                 TimestampTzGetDatum(time), false, FLOAT8PASSBYVAL));
    };
    const Oid equals = pg::call(lookup_type_cache, TIMESTAMPTZOID, TYPECACHE_EQ_OPR)->eq_opr;
    const auto whens = core::each(odd.members, [&](const auto& member) {
        Expr* is_it = pg::call(make_opclause, equals, BOOLOID, false, reinterpret_cast<Expr*>(pg::copy(column)),
                               reinterpret_cast<Expr*>(constant(member.first)), InvalidOid, InvalidOid);
        return std::pair(pg::node(is_it), constant(member.second));
    });
    return analyze::make_case(whens, column);
}

}  // namespace

std::optional<std::string> constant_text(Node* node) {
    const auto* constant = PG_AS(Const, pg::without_relabel(node));
    if (constant == nullptr || constant->constisnull || constant->constlen != -1) return std::nullopt;
    return pg::to_string(constant->constvalue);
}

const char* name_of(Grain::Unit unit) {
    return std::array{"",      "second",  "minute", "hour",   "day",     "week",
                      "month", "quarter", "year",   "decade", "century", "millennium"}
        .at(unit);
}

std::optional<Grain> grain_read_by(Node* call) {
    const auto* function = PG_AS(FuncExpr, call);
    if (function == nullptr) return std::nullopt;
    const std::vector<Node*> arguments = pg::items<Node>(function->args);
    if (is_date_cast(function)) return Grain{arguments[0], Grain::day};
    if (is_call_of(function, {F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ}))
        return bin_grain(arguments);
    if (is_call_of(function, {F_TO_CHAR_TIMESTAMP_TEXT, F_TO_CHAR_TIMESTAMPTZ_TEXT})) {
        const auto unit = unit_of_format(constant_text(arguments[1]).value_or("?"));
        return unit ? std::optional(Grain{arguments[0], *unit}) : std::nullopt;
    }
    const bool extracts =
        is_call_of(function, {F_EXTRACT_TEXT_TIMESTAMP, F_EXTRACT_TEXT_TIMESTAMPTZ, F_EXTRACT_TEXT_DATE,
                              F_DATE_PART_TEXT_TIMESTAMP, F_DATE_PART_TEXT_TIMESTAMPTZ, F_DATE_PART_TEXT_DATE});
    const auto unit = extracts || is_truncation(function) ? unit_named(arguments[0]) : std::nullopt;
    // The field "second" has its fraction.
    if (!unit || (extracts && *unit == Grain::second)) return std::nullopt;
    const std::optional<std::string> zone = arguments.size() > 2 ? constant_text(arguments[2]) : "";
    return zone ? std::optional(Grain{arguments[1], *unit, *zone}) : std::nullopt;
}

std::optional<Grain> grain_kept_by(Node* key) {
    const auto* function = PG_AS(FuncExpr, key);
    std::optional<Grain> grain = grain_read_by(key);
    if (!grain) return std::nullopt;
    if (is_date_cast(function) && is_truncation(PG_AS(FuncExpr, grain->time))) {
        auto inner = grain_read_by(grain->time);
        if (inner && inner->unit >= Grain::day && inner->zone.empty()) return inner;
    }
    return is_date_cast(function) || is_truncation(function) || grain->unit == Grain::bin ? grain : std::nullopt;
}

Node* coarsened(Node* call, const Grain& coarse, Node* column, const Grain& fine, const std::string& zone) {
    // date_trunc has no form for dates, so the key may be of a cast where the call takes the date itself.
    const auto* cast = PG_AS(FuncExpr, fine.time);
    const bool is_of_date = is_call_of(cast, {F_TIMESTAMPTZ_DATE, F_TIMESTAMP_DATE}) && fine.unit >= Grain::day &&
                            pg::call(equal, linitial(cast->args), coarse.time);
    if (!is_of_date && !pg::call(equal, fine.time, coarse.time)) return nullptr;
    Node* member = nullptr;
    if (fine.unit == Grain::bin || coarse.unit == Grain::bin) {
        if (!is_of_date && steps_nest(fine, coarse, zone)) member = column;
    } else if (fine.zone == coarse.zone && units_nest(fine.unit, coarse.unit)) {
        member = member_of(column, fine, coarse.unit, zone);
    }
    if (member == nullptr) return nullptr;
    member = cast_to(member, pg::type_of(coarse.time));
    return pg::rewrite_children(
        call, [&](Node* node, int) { return node == coarse.time ? member : nullptr; }, 0);
}

}  // namespace rollup::rewrite
