#include "rewrite/time/split.h"

#include "pg/queries.h"
#include "pg/session.h"
#include "rewrite/refusal.h"
#include "rewrite/sameness.h"

extern "C" {
#include "utils/date.h"
}

namespace rollup::rewrite {
namespace {

Datum array_of(Oid type, std::vector<Datum> elements) {
    return pg::call([&] {
        int16 length = 0;
        bool by_value = false;
        char alignment = 0;
        get_typlenbyvalalign(type, &length, &by_value, &alignment);
        return PointerGetDatum(
            construct_array(elements.data(), static_cast<int>(elements.size()), type, length, by_value, alignment));
    });
}

Chain compared_with(Node* comparison, const Const* value, Node* time) {
    OpExpr* known = pg::copy(castNode(OpExpr, comparison));
    lsecond(known->args) = pg::copy(value);
    return {pg::node(known), time};
}

Node* right_side(Node* comparison) { return static_cast<Node*>(lsecond(castNode(OpExpr, comparison)->args)); }

using Bucket = std::vector<Span>;

Span after(const Bucket& bucket) { return {bucket.back().last + 1, 2 * bucket.back().last - bucket[0].first + 1}; }

}  // namespace

std::vector<Node**> Split::statements() {
    std::vector<Node**> all;
    if (is_surveyed()) all.push_back(&survey);
    for (Calendar& calendar : calendars) all.push_back(&calendar.values);
    return all;
}

Oid searchable(Oid key_type) { return key_type == NUMERICOID ? FLOAT8OID : key_type; }

void in_zone_of(const catalog::Options& rollup, const std::function<void()>& body) {
    const std::string zone = time_zone_of(rollup);
    if (zone == pg_get_timezone_name(session_timezone)) return body();
    pg::with_settings({{"TimeZone", zone}}, body);
}

bool may_serve(const catalog::Options& rollup, Node* key, Node* term, Node* time) {
    // Two zones may agree for half of the year.
    constexpr std::array days_ago{0, 182};
    constexpr int in_a_row = 4;
    Chain keys(key, time);
    std::vector<Bucket> buckets;
    in_zone_of(rollup, [&] {
        for (const int days : days_ago) {
            const int64 start = keys.line.now() - days * keys.line.day;
            Span guess{start, start};
            for (int i = 0; i < in_a_row; i++) {
                const Datum value = keys.at(guess.first);
                buckets.push_back(keys.times_between(value, value, guess));
                if (buckets.back().back().last >= keys.line.finite.last / 4) break;
                guess = after(buckets.back());
            }
        }
    });
    const Chain terms(term, time);
    return std::ranges::any_of(buckets, [&](const Bucket& bucket) { return terms.throughout(bucket).has_value(); });
}

bool has_known_bounds(const Split& split) {
    return std::ranges::none_of(split.bounds, [](const Split::Bound& bound) {
        return pg::contains(bound.comparison, [](Node* node, int) { return IsA(node, Param); });
    });
}

Splitting::Splitting(const catalog::Options& rollup, const Split& split, ParamListInfo parameters)
    : rollup_(rollup),
      split_(split),
      parameters_(parameters),
      key_(split.key, split.time),
      wanted_(key_.line.infinite) {}

void Splitting::set(int parameter, Oid type, std::optional<Datum> value) {
    parameters_->params[parameter - 1] = {value.value_or(0), !value, 0, type};
}

void Splitting::find_edges() {
    for (const Split::Bound& bound : split_.bounds) find_edge(bound);
}

void Splitting::add_calendar(const Split::Calendar& calendar, const std::vector<Datum>& values) {
    for (const Datum datum : values) {
        const pg::ScratchMemory scratch;
        const auto* value = castNode(Const, pg::make_constant(pg::type_of(right_side(calendar.comparison)), datum));
        Chain holds = compared_with(calendar.comparison, value, split_.time);
        cuts_.push_back(holds.turn_at(value));
    }
}

void Splitting::find_edge(const Split::Bound& bound) {
    const Oid type = pg::type_of(split_.key);
    for (int i = 0; i < Split::Bound::parameters; i++) set(bound.first_parameter + i, type, std::nullopt);
    const Const* value = pg::evaluate(right_side(bound.comparison), parameters_);
    if (value->constisnull) return;
    Chain holds = compared_with(bound.comparison, value, split_.time);
    const TimeLine& line = key_.line;
    const Turn turn = holds.turn_at(value);
    if (turn.first_true > line.finite.last || turn.last_false < line.finite.first) {
        // An infinity is a bucket of its own.
        const int64 end = turn.first_true > line.finite.last ? line.infinite.last : line.infinite.first;
        if (DatumGetBool(holds.at(end)) != bound.is_at_least) throw Refusal{"a bound lies beyond all times"};
        return set(bound.first_parameter + Split::Bound::edge, type, key_.at(end));
    }
    if (bound.wanted == Split::Bound::only_true) wanted_.first = std::max(wanted_.first, turn.first_true);
    if (bound.wanted == Split::Bound::only_false) wanted_.last = std::min(wanted_.last, turn.last_false);

    // Below the first of these keys the comparison is false for all times, and above the second it is true.
    in_zone_of(rollup_, [&] {
        const Datum lowest_true = key_.lowest_from(turn.first_true);
        const Datum highest_false = key_.highest_until(turn.last_false);
        set(bound.first_parameter + Split::Bound::edge, type, bound.is_at_least ? lowest_true : highest_false);
        if (key_.compare(lowest_true, highest_false) > 0) return;
        set(bound.first_parameter + Split::Bound::first_failing, type, lowest_true);
        set(bound.first_parameter + Split::Bound::last_failing, type, highest_false);
        const Bucket spans = key_.times_between(lowest_true, highest_false, {turn.first_true, turn.first_true});
        std::ranges::copy(spans, std::back_inserter(failing_));
        const auto are_apart = [](const Span& a, const Span& b) { return a.last + 1 < b.first; };
        is_scattered_ = is_scattered_ || std::ranges::adjacent_find(spans, are_apart) != spans.end();
    });
}

void Splitting::test_buckets(std::vector<Datum> keys) {
    const Oid type = pg::type_of(split_.key);
    const TimeLine& line = key_.line;
    std::ranges::sort(keys, [&](Datum a, Datum b) { return key_.compare(a, b) < 0; });
    std::vector<Bucket> buckets;
    in_zone_of(rollup_, [&] {
        Span guess{line.now(), line.now()};
        for (const Datum key : keys) {
            const pg::ScratchMemory scratch;
            if (const int sign = infinity_of(type, key); sign != 0) {
                const int64 end = sign < 0 ? line.infinite.first : line.infinite.last;
                buckets.push_back({{end, end}});
                continue;
            }
            buckets.push_back(key_.times_between(key, key, guess));
            if (buckets.back().empty()) throw Refusal{"it has a stored time key that no source time would give"};
            if (buckets.back().back().last < line.finite.last / 4) guess = after(buckets.back());
        }
    });

    const std::vector<Chain> terms = core::each(split_.terms, [&](Node* term) { return Chain(term, split_.time); });
    // Makes last_false a running maximum, so that one cut can be tested in place of all before it.
    std::ranges::sort(cuts_, {}, &Turn::first_true);
    for (size_t i = 1; i < cuts_.size(); i++)
        cuts_[i].last_false = std::max(cuts_[i].last_false, cuts_[i - 1].last_false);
    const auto is_cut = [&](const Bucket& bucket) {
        const auto later = std::ranges::upper_bound(cuts_, bucket.back().last, {}, &Turn::first_true);
        return later != cuts_.begin() && std::prev(later)->last_false >= bucket[0].first;
    };
    std::vector<Datum> members;
    std::vector<Datum> serves;
    for (const Bucket& bucket : buckets) {
        pg::check_interrupts();
        const pg::ScratchMemory scratch;
        const bool is_even = (bucket.size() == 1 && bucket[0].first == bucket[0].last) ||
                             (!is_cut(bucket) && std::ranges::all_of(terms, [&](const Chain& term) {
                                 return term.throughout(bucket).has_value();
                             }));
        members.push_back(line.datum(bucket[0].first));
        serves.push_back(BoolGetDatum(is_even));
        if (is_even) continue;
        std::ranges::copy(bucket, std::back_inserter(failing_));
        failing_share_ += 1.0 / static_cast<double>(buckets.size());
    }

    if (searchable(type) != type) {
        for (Datum& key : keys) key = pg::call([&] { return DirectFunctionCall1(numeric_float8, key); });
        if (std::ranges::adjacent_find(keys) != keys.end()) throw Refusal{"its keys have too many digits"};
    }
    const auto set_array = [&](Split::Parameter which, Oid element, const std::vector<Datum>& elements) {
        set(split_.first_parameter + which, pg::call(get_array_type, element), array_of(element, elements));
    };
    set_array(Split::keys, searchable(type), keys);
    set_array(Split::members, line.type, members);
    set_array(Split::serves, BOOLOID, serves);
}

std::vector<Span> Splitting::failing() const {
    std::vector<Span> sorted = failing_;
    std::ranges::sort(sorted, {}, &Span::first);
    std::vector<Span> merged;
    for (Span span : sorted) {
        span = {std::max(span.first, wanted_.first), std::min(span.last, wanted_.last)};
        if (span.first > span.last) continue;
        if (merged.empty() || span.first > merged.back().last + 1) merged.push_back(span);
        merged.back().last = std::max(merged.back().last, span.last);
    }
    return merged;
}

}  // namespace rollup::rewrite
