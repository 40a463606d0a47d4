#pragma once

namespace rollup::test {

/// The groups of queries that the extension keeps incrementally. Add a group here once it does.
inline constexpr const char* default_features = "basic,measures,nested";

/// What a query may use. The group `basic` is always there: one table, WHERE, GROUP BY, HAVING, FILTER, and count,
/// sum and avg of exact types.
struct Features {
    /// Every other aggregate, DISTINCT, grouping sets and projections.
    bool measures = false;
    /// Joins, views, CTEs, subqueries, set operations, windows, top-N, recursion and comparisons with the clock.
    bool nested = false;
    /// Parts that are run again. They may be all of the work, and so make a rollup full.
    bool reruns = false;
    /// The server has the hll and tdigest extensions.
    bool sketches = false;
    /// A user's own aggregate. Over a sorted subquery it is refreshed in full, so a query that sorts turns this off.
    bool opaque_aggregates = true;
};

}  // namespace rollup::test
