// A query that goes on past the errors in its expressions, and tells which rows each came from.
//
// Each expression that may fail is taken out of the query, and a call of rollup.attempt() stands in its place:
//
//   sum(u.amount::int)   becomes   sum(rollup.attempt(NULL::int, 0, ids of u, u.amount))   with attempt 0 = $1::int
//
// Comparisons, CASE and the like stay, so that joins keep their methods and branches their guards.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

struct Attempt {
    std::vector<Oid> parameters;
    Oid type;

    // One of these. A statement is only run for its error, and yields true.
    Node* expression = nullptr;
    std::string statement{};
};

struct GuardedQuery {
    std::string sql;
    std::vector<Attempt> attempts;
};

// Set-returning functions, the aggregates that take values apart, and subqueries that must have one row can fail too.
// Guarding them takes a statement for each row, so only a `thorough` query does. See Origins for `unplaced`.
GuardedQuery guarded(const Query* query, bool thorough, const std::set<Oid>& unplaced);

}  // namespace rollup::analyze
