// Evaluates the steps of an expression of a time, and finds the times at which its value changes.
//
// A time is a count of microseconds, or of days for a date. Between two breaks the value never decreases, so the values
// at the ends of such a *piece* bound all values within it. A step that names no zone uses the session's zone at the
// time of each call.
#pragma once

#include "rewrite/time/steps.h"

namespace rollup::rewrite {

struct Span {
    int64 first;
    int64 last;
};

// Where a test that rises with the value turns true. Near a break it may turn several times.
struct Turn {
    int64 first_true;
    int64 last_false;
};

// The times of one type.
struct TimeLine {
    explicit TimeLine(Oid type);

    [[nodiscard]] Datum datum(int64 time) const;
    [[nodiscard]] int64 time(Datum value) const;
    [[nodiscard]] int64 now() const;

    Oid type;
    int64 day;
    Span finite;
    Span infinite;
};

// -1 or 1 for an infinity, and else 0.
int infinity_of(Oid type, Datum value);

class Chain {
public:
    using Test = std::function<bool(Datum)>;

    Chain(Node* expression, Node* time);

    [[nodiscard]] Datum at(int64 time) const;
    [[nodiscard]] int compare(Datum a, Datum b) const;

    // The value, if it is sure to be the very same at all of these times.
    [[nodiscard]] std::optional<Datum> throughout(const std::vector<Span>& spans) const;

    // The functions below are only for chains that pass rises_over_days().

    // For a chain that ends in a comparison with `bound`. If the comparison holds for no finite time or for all, one of
    // the turn's two times lies outside the finite range.
    Turn turn_at(const Const* bound);

    // The least value from a time on, and the greatest up to one.
    Datum lowest_from(int64 time);
    Datum highest_until(int64 time);

    // Just the finite times whose value is between the two. The guesses only make it quicker.
    std::vector<Span> times_between(Datum low, Datum high, Span guess);

    const TimeLine line;

private:
    struct Compiled {
        Step step;
        ExprState* state;
        Oid input;
        int16 length;
        bool by_value;
    };

    [[nodiscard]] Datum apply(const Compiled& step, Datum input) const;
    [[nodiscard]] bool is_unbroken(Span span) const;
    [[nodiscard]] Span around(int64 time, int64 before, int64 after) const;
    std::vector<Span> pieces(Span span);
    Turn turn(const Test& test, int64 guess);

    std::vector<Compiled> steps_;
    ExprContext* context_;
    TypeCacheEntry* result_;
    int64 reach_ = 0;         // two times further apart than this are never put out of order by a break
    size_t breaking_ = 0;     // how many steps there are up to the last that can break
    std::set<int64> breaks_;  // those found so far
};

// The first time of a span at which the test holds, or the time after the span. Once true, the test must stay true.
int64 first_where(const std::function<bool(int64)>& test, Span span, int64 guess);

}  // namespace rollup::rewrite
