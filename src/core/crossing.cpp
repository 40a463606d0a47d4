#include "core/crossing.h"

namespace rollup::core {
namespace {

std::string of_threshold(const char* column, size_t number) { return fmt::format("{}_{}", column, number + 1); }

// The changes, each with the least and greatest bound of its set (see crossing.h) and whether the two differ.
std::string with_bounds(const Moving& moving, const SignedRows& changes) {
    std::string rows = changes.query;
    for (const Computed& step : moving.steps)
        rows = select({"*", as(step.expression.sql, name(step.column))}, nested(rows, "input")) + "\nOFFSET 0";

    Columns others = changes.columns;
    std::erase_if(others, [&](ColumnId column) { return holds(moving.columns, column); });
    const Strings own = signed_names(changes.columns);
    Strings values = own + Strings{as(image(names(others)), "_set")};
    Strings totals = own;
    Strings verdicts;
    // A condensed row has totals in its columns, so it cancels nothing by its sign alone.
    Strings balanced{"_total = 0", "_weight = 1"};
    std::string window;
    for (size_t i = 0; i < moving.thresholds.size(); i++) {
        const std::string bound = of_threshold("_bound", i);
        const std::string low = of_threshold("_low", i);
        const std::string high = of_threshold("_high", i);
        values.push_back(as(moving.thresholds[i].bound, bound));
        window =
            " OVER (PARTITION BY _set ORDER BY " + bound + " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)";
        totals.push_back(as(fmt::format("first_value({}){}", bound, window), low));
        totals.push_back(as(fmt::format("last_value({}){}", bound, window), high));
        // From or to NULL, any row may change sides.
        balanced.push_back(fmt::format("num_nulls({}, {}) <> 1", low, high));
        verdicts.push_back(as(fmt::format("(NOT _alone AND {} {} {}) IS TRUE", low, moving.thresholds[i].less, high),
                              of_threshold("_moved", i)));
    }
    totals.push_back(as("sum(_sign)" + window, "_total"));
    totals.push_back(as("max(abs(_sign))" + window, "_weight"));
    rows = select(totals, nested(select(values, nested(rows, "changes")), "bounds"));
    rows = select({"*", as("NOT (" + all_of(balanced) + ")", "_alone")}, nested(rows, "sets"));
    return select(Strings{"*"} + verdicts, nested(rows, "judged"));
}

std::string between(const Threshold& threshold, const std::string& low, const std::string& high) {
    return fmt::format("{0} {1} {2} AND {0} {3} {4}", threshold.value.sql, threshold.above, low, threshold.below, high);
}

Move move_of(const Moving& moving, size_t number, const NamedRows& sets, const Columns& columns) {
    const Threshold& threshold = moving.thresholds[number];
    const auto lowest = [&](const std::string& value) {
        return nested(select({value}, sets.name) + "\nORDER BY _low LIMIT 1");
    };
    const auto highest = [&](const std::string& value) {
        return nested(select({value}, sets.name) + "\nORDER BY _high DESC LIMIT 1");
    };
    // The range from the lowest bound of all sets to the highest is a condition on the other side alone. So the planner
    // estimates it as selective, prunes partitions by it, and tests it before any join.
    Strings terms{between(threshold, "_low", "_high"), between(threshold, lowest("_low"), highest("_high"))};
    Columns reads = threshold.value.columns;
    if (const auto& bucket = threshold.bucket) {
        const std::string column = name(bucket->column);
        terms.push_back(fmt::format("{} BETWEEN {} AND {}", column, bucket->low, bucket->high));
        terms.push_back(fmt::format("{} BETWEEN {} AND {}", column, lowest(bucket->low), highest(bucket->high)));
        reads.push_back(bucket->column);
    }
    for (size_t i = 0; i < number; i++) {
        const Threshold& earlier = moving.thresholds[i];
        terms.push_back("(" + between(earlier, of_threshold("_low", i), of_threshold("_high", i)) + ") IS NOT TRUE");
        std::ranges::copy(earlier.value.columns, std::back_inserter(reads));
    }
    return {{select({"*"}, sets.name), columns}, {all_of(terms), reads}};
}

}  // namespace

Expr Move::narrowed(Expr condition) const {
    condition.sql = all_of({condition.sql, within.sql});
    std::ranges::copy(within.columns, std::back_inserter(condition.columns));
    return condition;
}

Narrowed narrow(Evaluation& run, const std::string& step, const Moving& moving, const SignedRows& changes) {
    // Narrowing evaluates bounds and values on rows for which the query would not, which may raise an error.
    if (moving.thresholds.empty() || run.careful()) return {changes};
    const NamedRows sets = run.run(step + "_sets", run.node(), with_bounds(moving, changes));
    const Strings list = signed_names(changes.columns);
    Narrowed result{.step = step};
    // Each kind gets rows of its own, since the planner must know how many there are.
    const auto picked = [&](const std::string& flag, const Strings& columns) -> std::optional<NamedRows> {
        if (!run.machine().any(sets, flag)) return std::nullopt;
        return run.run(step + flag, run.node(), select(columns, sets.name, flag));
    };
    if (const auto alone = picked("_alone", list)) result.rest = {select(list, alone->name), changes.columns};
    Strings moved;
    for (size_t i = 0; i < moving.thresholds.size(); i++) {
        const Strings columns{"*", as(of_threshold("_low", i), "_low"), as(of_threshold("_high", i), "_high")};
        if (const auto rows = picked(of_threshold("_moved", i), columns)) {
            moved.push_back(of_threshold("_moved", i));
            result.moves.push_back(move_of(moving, i, *rows, changes.columns));
        }
    }
    result.moved = select(list, sets.name, any_of(moved));
    return result;
}

Strings crossed(Evaluation& run, const Narrowed& changes, const Expr& on, const Meet& meet) {
    Strings terms;
    for (const Move& move : changes.moves) terms = std::move(terms) + meet(move.rows, move.narrowed(on));
    if (terms.empty()) return {};
    // The planner can only guess how many rows lie between two bounds. Running the join now gives later statements the
    // true number.
    const NamedRows rows = run.run(changes.step + "_crossed", run.node(), union_all(terms));
    return rows.rows > 0 ? Strings{select({"*"}, rows.name)} : Strings{};
}

}  // namespace rollup::core
