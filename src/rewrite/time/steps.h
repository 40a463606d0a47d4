// An expression of a time, taken down to a chain of steps that never decrease between two *breaks*.
//
//     date_trunc('day', at AT TIME ZONE 'Europe/Berlin') >= '2026-02-01'
//
// has three: a change of zone, which breaks where Berlin's clocks jump, a truncation and a comparison.
#pragma once

#include "pg/nodes.h"

namespace rollup::rewrite {

struct Step {
    // The points at which the step's result may decrease.
    enum Breaks { never, at_jumps, at_local_jumps, at_midnights };

    Node* call;  // a CaseTestExpr stands for the input
    Breaks breaks = never;
    std::string zone{};  // empty for the session's
    bool coarsens = false;
};
using Steps = std::vector<Step>;  // the innermost first

// Nothing if the expression is no such chain over the time. A comparison is a step only as ">=" or ">" a constant.
std::optional<Steps> steps_of(Node* expression, Node* time);

// Whether a time that is some days later never gives a smaller value, even across breaks. Then a bisection finds the
// right days.
bool rises_over_days(const Steps& steps);

// The time that a key is a bucket of, or null.
Node* time_of(Node* key);

// For extract or to_char, a date_trunc whose result determines the call's result. Null for any other node.
Node* truncation_behind(Node* call);

// A comparison in the form that rises with its left side: "a < b" is "NOT a >= b".
struct Rising {
    Node* at_least;  // a >= b
    Node* above;     // a > b
    int strategy;    // of the comparison itself, with "a" on the left
    bool is_negated = false;
};
std::optional<Rising> rising_forms(const OpExpr* comparison, bool is_flipped);

}  // namespace rollup::rewrite
