// Where rows are compared with a value that moves, only those between its old and its new value change sides.
//
// Say that a join's condition, or a filter above it, is "amount > average", and that nothing else reads the average.
// When the average goes from 10 to 12, the join's changes hold each row of the other side twice: deleted with 10 and
// inserted with 12. Unless the row's amount is between 10 and 12, no operator above can tell the two changes apart, so
// both are left out.
//
// In general, the changes that agree in all but the moving columns form a set. If as many of them came as went, the set
// needs to meet only the rows between its least and its greatest bound. All other changes meet every row, as usual.
#pragma once

#include "core/probing.h"

namespace rollup::core {

// The changes in which one threshold's bound has moved.
struct Move {
    SignedRows rows;
    // True for the other side's rows that lie between the old and the new bound, unless an earlier move covers them.
    Expr within;

    [[nodiscard]] Expr narrowed(Expr condition) const;
};

struct Narrowed {
    std::optional<SignedRows> rest{};  // the changes that must meet every row
    std::vector<Move> moves{};
    std::string moved{};  // a query for the rows of all moves, each once
    std::string step{};
};

// Divides the changes to one input of the current join into moves and the rest. `step` names the intermediate rows, and
// must differ between the calls for one join.
Narrowed narrow(Evaluation& run, const std::string& step, const Moving& moving, const SignedRows& changes);

// Runs the join of the moves with the rows that they have crossed, and gives a query for the result unless it is empty.
using Meet = std::function<Strings(const SignedRows& rows, const Expr& on)>;
Strings crossed(Evaluation& run, const Narrowed& changes, const Expr& on, const Meet& meet);

}  // namespace rollup::core
