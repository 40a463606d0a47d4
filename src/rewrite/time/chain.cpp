#include "rewrite/time/chain.h"

#include <numeric>

#include "analyze/facts/purity.h"
#include "pg/time_spans.h"
#include "rewrite/refusal.h"
#include "rewrite/time/zones.h"

extern "C" {
#include "utils/date.h"
}

namespace rollup::rewrite {
namespace {

// No clock has ever jumped by much more than a day, and a truncation before the jump adds less than three.
constexpr int64 days_out_of_order = 4;

// The search for jumps begins a day early. Of this many jumps in a row, at least one lies past that day.
constexpr size_t enough_jumps = 4;

// Enough for a bucket of a century.
constexpr size_t most_pieces = 256;

bool has_jump(pg_tz* zone, Step::Breaks breaks, Span input) {
    if (breaks == Step::at_jumps) {
        return std::ranges::any_of(
            jumps_between(zone, input.first - USECS_PER_SEC, input.last + USECS_PER_SEC, enough_jumps),
            [&](const Jump& jump) { return input.first < jump.at && jump.at <= input.last; });
    }
    const auto is_passed = [&](int64 local) { return input.first < local && local <= input.last; };
    return std::ranges::any_of(
        jumps_between(zone, input.first - USECS_PER_DAY, input.last + USECS_PER_DAY, enough_jumps),
        [&](const Jump& jump) {
            return is_passed(jump.at + jump.offset_before) || is_passed(jump.at + jump.offset_after);
        });
}

bool breaks_between(const Step& step, Datum low, Datum high) {
    if (step.breaks == Step::never || low == high) return false;
    const Span input{DatumGetTimestamp(low), DatumGetTimestamp(high)};
    if (TIMESTAMP_NOT_FINITE(input.first) || TIMESTAMP_NOT_FINITE(input.last)) return true;
    if (step.breaks == Step::at_midnights)
        return round_down(input.first, USECS_PER_DAY) != round_down(input.last, USECS_PER_DAY);
    if (!step.zone.empty() && has_jump(find_zone(step.zone), step.breaks, input)) return true;
    // What an abbreviation means may follow the session's zone.
    return !analyze::is_full_zone_name(step.zone) && has_jump(session_timezone, step.breaks, input);
}

}  // namespace

int64 first_where(const std::function<bool(int64)>& test, Span span, int64 guess) {
    constexpr int64 longest_stride = int64{1} << 61U;
    int64 fails = span.first - 1;
    int64 holds = span.last + 1;
    // Steps away from the guess in strides that double, until the answer is bracketed. Then bisects.
    int64 time = std::clamp(guess, span.first, span.last);
    for (int64 stride = 1; fails + 1 < holds; stride = std::min(2 * stride, longest_stride)) {
        (test(time) ? holds : fails) = time;
        if (fails < span.first) {
            time = holds < span.first + stride ? span.first : holds - stride;
        } else if (holds > span.last) {
            time = fails > span.last - stride ? span.last : fails + stride;
        } else {
            time = std::midpoint(fails, holds);
        }
    }
    return holds;
}

TimeLine::TimeLine(Oid type)
    : type(type),
      day(type == DATEOID ? 1 : USECS_PER_DAY),
      finite(type == DATEOID ? Span{-POSTGRES_EPOCH_JDATE, DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1}
                             : Span{MIN_TIMESTAMP, END_TIMESTAMP - 1}),
      infinite(type == DATEOID ? Span{DATEVAL_NOBEGIN, DATEVAL_NOEND} : Span{DT_NOBEGIN, DT_NOEND}) {}

Datum TimeLine::datum(int64 time) const {
    return type == DATEOID ? DateADTGetDatum(static_cast<DateADT>(time)) : TimestampGetDatum(time);
}

int64 TimeLine::time(Datum value) const { return type == DATEOID ? DatumGetDateADT(value) : DatumGetTimestamp(value); }

int64 TimeLine::now() const { return GetCurrentTransactionStartTimestamp() / (USECS_PER_DAY / day); }

int infinity_of(Oid type, Datum value) {
    if (pg::is_point_in_time(type)) {
        const TimeLine line(type);
        return line.time(value) == line.infinite.first ? -1 : line.time(value) == line.infinite.last ? 1 : 0;
    }
    if (type != NUMERICOID && type != FLOAT8OID) return 0;
    const double number = pg::call(
        [&] { return DatumGetFloat8(type == NUMERICOID ? DirectFunctionCall1(numeric_float8, value) : value); });
    return !std::isinf(number) ? 0 : number < 0 ? -1 : 1;
}

Chain::Chain(Node* expression, Node* time)
    : line(pg::type_of(time)),
      context_(pg::call([] { return CreateStandaloneExprContext(); })),
      result_(pg::call(lookup_type_cache, pg::type_of(expression), TYPECACHE_CMP_PROC_FINFO)) {
    Oid input = line.type;
    const Steps steps = steps_of(expression, time).value();
    for (const Step& step : steps) {
        steps_.push_back({step, pg::call(ExecInitExpr, reinterpret_cast<Expr*>(step.call), nullptr), input,
                          pg::call(get_typlen, input), pg::call(get_typbyval, input)});
        input = pg::type_of(step.call);
        if (step.breaks == Step::never) continue;
        reach_ += days_out_of_order * line.day;
        breaking_ = steps_.size();
    }
}

Datum Chain::apply(const Compiled& step, Datum input) const {
    context_->caseValue_datum = input;
    context_->caseValue_isNull = false;
    bool is_null = false;
    const Datum result = pg::call(ExecEvalExpr, step.state, context_, &is_null);
    if (is_null) throw Refusal{"an expression of the time is NULL"};
    return result;
}

Datum Chain::at(int64 time) const {
    Datum value = line.datum(time);
    for (const Compiled& step : steps_) value = apply(step, value);
    return value;
}

int Chain::compare(Datum a, Datum b) const {
    return DatumGetInt32(pg::call(FunctionCall2Coll, &result_->cmp_proc_finfo, InvalidOid, a, b));
}

std::optional<Datum> Chain::throughout(const std::vector<Span>& spans) const {
    const auto are_same = [&](Datum a, Datum b) {
        return pg::call(datum_image_eq, a, b, result_->typbyval, static_cast<int>(result_->typlen));
    };
    std::optional<Datum> value;
    for (const Span& span : spans) {
        Datum low = line.datum(span.first);
        Datum high = line.datum(span.last);
        for (const Compiled& step : steps_) {
            if (breaks_between(step.step, low, high)) return std::nullopt;
            const bool is_one = low == high;
            low = apply(step, low);
            high = is_one ? low : apply(step, high);
        }
        if (!are_same(low, high) || (value && !are_same(*value, low))) return std::nullopt;
        value = low;
    }
    return value;
}

bool Chain::is_unbroken(Span span) const {
    Datum low = line.datum(span.first);
    Datum high = line.datum(span.last);
    for (size_t i = 0; i < breaking_; i++) {
        if (breaks_between(steps_[i].step, low, high)) return false;
        if (i + 1 == breaking_) break;
        low = apply(steps_[i], low);
        high = apply(steps_[i], high);
    }
    return true;
}

Span Chain::around(int64 time, int64 before, int64 after) const {
    return {time < line.finite.first + before ? line.finite.first : time - before,
            time > line.finite.last - after ? line.finite.last : time + after};
}

std::vector<Span> Chain::pieces(Span span) {
    std::vector<Span> found;
    for (int64 first = span.first; first <= span.last; first = found.back().last + 1) {
        if (found.size() == most_pieces) throw Refusal{"the clocks jump too often within one of its buckets"};
        const auto known = breaks_.upper_bound(first);
        const int64 last = known != breaks_.end() ? std::min(span.last, *known - 1) : span.last;
        const int64 next = first_where([&](int64 time) { return !is_unbroken({first, time}); }, {first, last}, last);
        if (next <= last) breaks_.insert(next);
        found.push_back({first, next - 1});
    }
    return found;
}

Turn Chain::turn(const Test& test, int64 guess) {
    const auto holds = [&](int64 time) { return test(at(time)); };
    const int64 some = first_where(holds, line.finite, guess);
    Turn turn{some, some - 1};
    if (reach_ == 0 || some == line.finite.first || some > line.finite.last) return turn;
    const std::vector<Span> near = pieces(around(some, reach_, reach_));
    for (const Span& piece : near.size() > 1 ? near : std::vector<Span>{}) {
        const int64 first = first_where(holds, piece, some);
        if (first <= piece.last) turn.first_true = std::min(turn.first_true, first);
        if (first > piece.first) turn.last_false = std::max(turn.last_false, first - 1);
    }
    return turn;
}

Turn Chain::turn_at(const Const* bound) {
    const Test is_true = [](Datum truth) { return DatumGetBool(truth); };
    if (infinity_of(bound->consttype, bound->constvalue) == 0)
        return turn(is_true, bound->consttype == line.type ? line.time(bound->constvalue) : line.now());
    // A search would run to the end of all times, where a step may overflow.
    const int64 first = is_true(at(line.now())) ? line.finite.first : line.finite.last + 1;
    return {first, first - 1};
}

Datum Chain::lowest_from(int64 time) {
    return std::ranges::min(core::each(pieces(around(time, 0, reach_)), [&](Span piece) { return at(piece.first); }),
                            [&](Datum a, Datum b) { return compare(a, b) < 0; });
}

Datum Chain::highest_until(int64 time) {
    return std::ranges::max(core::each(pieces(around(time, reach_, 0)), [&](Span piece) { return at(piece.last); }),
                            [&](Datum a, Datum b) { return compare(a, b) < 0; });
}

std::vector<Span> Chain::times_between(Datum low, Datum high, Span guess) {
    const Test has_begun = [&](Datum value) { return compare(value, low) >= 0; };
    const Test has_ended = [&](Datum value) { return compare(value, high) > 0; };
    const Turn begin = turn(has_begun, guess.first);
    const Turn end = turn(has_ended, around(begin.first_true, 0, guess.last - guess.first + 1).last);
    std::vector<Span> spans = pieces({begin.first_true, end.last_false});
    if (begin.last_false < begin.first_true && end.last_false < end.first_true) return spans;
    for (Span& piece : spans) {
        piece = {first_where([&](int64 time) { return has_begun(at(time)); }, piece, piece.first),
                 first_where([&](int64 time) { return has_ended(at(time)); }, piece, piece.last) - 1};
    }
    std::erase_if(spans, [](const Span& span) { return span.first > span.last; });
    return spans;
}

}  // namespace rollup::rewrite
