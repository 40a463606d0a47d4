// The SQL for what an annex holds. operators/grouping.h declares it.
#include "core/plan.h"

namespace rollup::core {
namespace {

// A change reads one row for each of its group's runs, and rewrites one run. This length keeps both costs near the
// square root of the group's size.
constexpr const char* run_length = "greatest(128, 2 * sqrt(_rows))::integer";

// The columns that rollup.merge_run() returns for each run.
constexpr const char* pieces = "WITH ORDINALITY piece (low, total, most, sorted, counts, place)";

std::string within_group(const Columns& keys) { return keys.empty() ? "" : "PARTITION BY " + listed(keys) + " "; }

std::string only_where(Strings conditions) {
    std::erase(conditions, "");
    return " FILTER (WHERE " + all_of(conditions) + ")";
}

}  // namespace

std::string SortedRuns::of_rows(const Plan& plan, const Columns& keys, const std::string& rows, int64_t fewest) const {
    const std::string valued = select(names(keys) + Strings{as(value, "_value")}, nested(rows, "input"));
    const std::string ranked =
        select({"*", fmt::format("count(*) OVER ({}) AS _rows", within_group(keys)),
                fmt::format("dense_rank() OVER ({}ORDER BY _value NULLS FIRST) AS _rank", within_group(keys))},
               nested(valued, "valued"));
    const Strings of_run = names(keys) + Strings{"_rows", "_run"};
    const std::string counted = select(names(keys) + Strings{"_rows", fmt::format("_rank / {} AS _run", run_length),
                                                             "_value", "count(*) AS _copies"},
                                       nested(ranked, "ranked"), fmt::format("_rows >= {}", fewest)) +
                                group_by(of_run + Strings{"_value", image({"_value"})});
    const std::string runs = select(of_run + Strings{"array_agg(_value) AS _values", "array_agg(_copies) AS _counts"},
                                    nested(counted, "counted")) +
                             group_by(of_run);
    return select(
        names(keys) + Strings{as("CASE WHEN _run > 0 OR place > 1 THEN low END", name(low)), as("total", name(total)),
                              as("most", name(most)), as("sorted", name(sorted)), as("counts", name(counts))},
        fmt::format("{}, rollup.merge_run({}, NULL, _values, _counts, {}) {}", nested(runs, "runs"), plan.null(sorted),
                    run_length, pieces));
}

std::string SortedRuns::advanced(const Plan& plan, const Columns& keys, const std::string& held,
                                 const std::string& changes) const {
    const Columns body{total, most, sorted, counts};
    const std::string valued =
        select(names(keys) + Strings{as(value, "_value"), column::sign}, nested(changes, "changes"));
    const std::string both = union_all(
        {select(names(keys) + Strings{as(name(low), "_value"), "NULL::bigint AS _sign", column::tid, "_rows"} +
                    names(body),
                nested(held, "held")),
         select(names(keys) + Strings{"_value", column::sign, "NULL", "NULL"} +
                    each(body, [&](ColumnId c) { return plan.null(c); }),
                nested(valued + "\nOFFSET 0", "valued"), "num_nonnulls(_value) = 1")});
    // When changes and runs are sorted together, a change follows the run that it belongs to. The changes of a group
    // that the annex does not hold follow no run, and get the number 0.
    const std::string placed = select(
        {"*", fmt::format("count(_stored_tid) OVER ({}ORDER BY _value NULLS FIRST) AS _run", within_group(keys))},
        nested(both, "both_kinds"));
    const Strings stored = samples_of(Strings{column::tid, "_rows"} + names(body));
    const std::string runs = select(names(keys) + stored +
                                        Strings{"rollup.first(_value) FILTER (WHERE _sign IS NULL) AS _low",
                                                "array_agg(_value) FILTER (WHERE _sign IS NOT NULL) AS _values",
                                                "array_agg(_sign) FILTER (WHERE _sign IS NOT NULL) AS _signs"},
                                    nested(placed, "placed"), "_run > 0") +
                             group_by(names(keys) + Strings{"_run"});
    const auto newest = [](ColumnId column, const char* piece) {
        return as(fmt::format("CASE WHEN place IS NULL THEN {} ELSE {} END", name(column), piece), name(column));
    };
    return select(Strings{as("CASE WHEN coalesce(place, 1) = 1 THEN _stored_tid END", column::tid),
                          as("place IS NULL OR total > 0 OR num_nulls(_low) = 1", column::keep),
                          "place IS NOT NULL AS _changed", "false AS _lost"} +
                      names(keys) +
                      Strings{as("CASE WHEN place > 1 THEN low ELSE _low END", name(low)), newest(total, "total"),
                              newest(most, "most"), newest(sorted, "sorted"), newest(counts, "counts")},
                  fmt::format("{} LEFT JOIN rollup.merge_run({}, {}, _values, _signs, {}) {} ON true",
                              nested(runs, "runs"), name(sorted), name(counts), run_length, pieces));
}

std::string Digest::of_rows(const Plan&, const Columns& keys, const std::string& rows, int64_t fewest) const {
    return select(names(keys) + Strings{as(call + only_where({filter}), name(digest))}, nested(rows, "input")) +
           group_by(names(keys)) + fmt::format("\nHAVING count(*) >= {}", fewest);
}

std::string Digest::advanced(const Plan&, const Columns& keys, const std::string& held,
                             const std::string& changes) const {
    const std::string both =
        union_all({select(names(keys) + Strings{column::tid, name(digest), "false AS _lost"}, nested(held, "held")),
                   select(names(keys) + Strings{"NULL::tid", call + only_where({"_sign > 0", filter}),
                                                "count(*)" + only_where({"_sign < 0", filter}) + " > 0"},
                          nested(changes, "changes")) +
                       group_by(names(keys))});
    return select(Strings{as("rollup.first(_stored_tid)", column::tid), as("NOT bool_or(_lost)", column::keep),
                          "true AS _changed", "bool_or(_lost) AS _lost"} +
                      names(keys) + Strings{as(fmt::format("{}({})", merging, name(digest)), name(digest))},
                  nested(both, "both_kinds")) +
           group_by(names(keys)) + "\nHAVING count(_stored_tid) > 0";
}

}  // namespace rollup::core
