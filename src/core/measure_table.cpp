#include "core/measure_table.h"

namespace rollup::core {
namespace {

constexpr unsigned any_operand = ~0U;
constexpr unsigned integers = small_integer | big_integer;

constexpr const char* sum_again = "sum({column})";

using Rules = std::vector<MeasureRule>;
using Parts = std::vector<PartUse>;

// Sums and counts for a call with Call::is_certain. In the first three entries the result is the only part, so NAME can
// serve as the stage's table.
Rules certain_sums() {
    const std::string mean = "{0}::numeric / nullif({1}, 0)";
    Rules rules{
        {" count ", any_operand & ~none, {{&parts::rows}}, "{0}", by_sums, sum_again, true},
        {" sum ", integers | money, {{&parts::certain_sum}}, "{0}", by_sums, sum_again, true},
        {" sum ", numeric, {{&parts::certain_numeric_sum}}, "{0}", by_sums, sum_again, true},
        {" avg ", integers, {{&parts::certain_sum}, {&parts::rows}}, mean, by_sums, "", false, true},
        {" avg ", numeric, {{&parts::certain_numeric_sum}, {&parts::rows}}, mean, by_sums, "", false, true},
    };
    for (MeasureRule& rule : rules) rule.only_if_certain = true;
    return rules;
}

Rules counts_and_sums() {
    const PartUse count{&parts::count};
    const Parts numerics{{&parts::finite_sum}, {&parts::tally}};
    const Parts floats{{&parts::float_products, "({a})::float8", "1"}, {&parts::tally, "({a})::float8"}};
    const Parts intervals{{&parts::own_sum, "{a}", "", "isfinite({a})"}, {&parts::tally}};
    const std::string if_any = "CASE WHEN {1} > 0 THEN {0} END";
    const std::string mean = "{0}::numeric / nullif({1}, 0)";
    const std::string per_value = " / nullif(rollup.tally_count({1}), 0)";
    return {
        {" count ", none, {{&parts::rows}}, "{0}", by_sums, sum_again, true},
        {" count ", any_operand, {count}, "{0}", by_sums, sum_again, true},
        {" sum ", small_integer, {{&parts::bigint_sum}, count}, if_any, by_sums, sum_again, true},
        {" sum ", big_integer, {{&parts::numeric_sum}, count}, if_any, by_sums, sum_again, true},
        {" sum ", money, {{&parts::own_sum}, count}, if_any, by_sums, sum_again, true},
        {" sum ", numeric, numerics, "rollup.tally_sum({0}, {1})", by_sums, sum_again, true},
        {" sum ", floating, floats, "rollup.tally_sum({0}, {1})::{type}", by_sums, sum_again, true},
        {" sum ", interval, intervals, "rollup.interval_sum({0}, {1})", by_sums, sum_again, true},
        {" avg ", small_integer, {{&parts::bigint_sum}, count}, mean, by_sums},
        {" avg ", big_integer, {{&parts::numeric_sum}, count}, mean, by_sums},
        {" avg ", numeric, numerics, "rollup.tally_sum({0}, {1})" + per_value, by_sums},
        {" avg ", floating, floats, "rollup.tally_sum({0}, {1})::float8" + per_value, by_sums},
        {" avg ", interval, intervals, "rollup.interval_sum({0}, {1})" + per_value, by_sums},
    };
}

// All are computed from exact sums, so nothing cancels however far from zero the values lie.
Rules variances() {
    const Parts exact{{&parts::finite_sum, "({a})::numeric"},
                      {&parts::tally, "({a})::numeric"},
                      {&parts::finite_sum, "({a})::numeric * ({a})::numeric"}};
    const Parts floats{{&parts::float_products, "({a})::float8", "1"},
                       {&parts::tally, "({a})::float8"},
                       {&parts::float_products, "({a})::float8", "({a})::float8"}};
    const auto variance = [](const char* function, int lost_degrees) {
        return fmt::format("rollup.{}(rollup.tally_count({{1}}), {}, rollup.tally_sum({{0}}, {{1}}), {{2}})", function,
                           lost_degrees);
    };
    return {
        {" var_pop ", integers | numeric, exact, variance("numeric_variance", 0), by_sums},
        {" var_samp variance ", integers | numeric, exact, variance("numeric_variance", 1), by_sums},
        {" stddev_pop ", integers | numeric, exact, "rollup.root(" + variance("numeric_variance", 0) + ")", by_sums},
        {" stddev_samp stddev ", integers | numeric, exact, "rollup.root(" + variance("numeric_variance", 1) + ")",
         by_sums},
        {" var_pop ", floating, floats, variance("float_variance", 0), by_sums},
        {" var_samp variance ", floating, floats, variance("float_variance", 1), by_sums},
        {" stddev_pop ", floating, floats, "sqrt(" + variance("float_variance", 0) + ")", by_sums},
        {" stddev_samp stddev ", floating, floats, "sqrt(" + variance("float_variance", 1) + ")", by_sums},
    };
}

// The first argument is Y and the second X. A row counts only if it has both.
Rules regressions() {
    const char* both = "num_nulls({a}, {b}) = 0";
    const auto products = [&](const char* x, const char* y) { return PartUse{&parts::float_products, x, y, both}; };
    const Parts moments{products("{b}", "1"),   {&parts::tally, "{b}", "", both},
                        products("{a}", "1"),   {&parts::tally, "{a}", "", both},
                        products("{b}", "{b}"), products("{a}", "{a}"),
                        products("{a}", "{b}")};
    const std::string n = "rollup.tally_count({1})";
    const std::string sx = "rollup.tally_sum({0}, {1})";
    const std::string sy = "rollup.tally_sum({2}, {3})";
    // Each is n times the sum of products of deviations from the mean.
    const std::string xx = fmt::format("rollup.spread({0}, {1}, {1}, {{4}})", n, sx);
    const std::string yy = fmt::format("rollup.spread({0}, {1}, {1}, {{5}})", n, sy);
    const std::string xy = fmt::format("rollup.spread({0}, {1}, {2}, {{6}})", n, sx, sy);
    const auto over = [](const std::string& a, const std::string& b) {
        return fmt::format("rollup.quotient({}, nullif({}, 0))", a, b);
    };
    const std::string r2 = over(xy + " * " + xy, fmt::format("nullif({}, 0) * nullif({}, 0)", xx, yy));
    const auto rule = [&](std::string_view name, std::string finish) {
        return MeasureRule{name, any_operand, moments, std::move(finish), by_sums};
    };
    return {
        {" regr_count ", any_operand, {{&parts::rows, "", "", both}}, "{0}", by_sums, sum_again, true},
        rule(" regr_avgx ", over(sx, n)),
        rule(" regr_avgy ", over(sy, n)),
        rule(" regr_sxx ", over(xx, n)),
        rule(" regr_syy ", over(yy, n)),
        rule(" regr_sxy ", over(xy, n)),
        rule(" covar_pop ", over(xy, fmt::format("{0}::numeric * {0}", n))),
        rule(" covar_samp ", over(xy, fmt::format("{0}::numeric * ({0} - 1)", n))),
        rule(" corr ", fmt::format("sign({})::float8 * sqrt({})", xy, r2)),
        rule(" regr_r2 ", fmt::format("CASE WHEN {} = 0 THEN NULL WHEN {} = 0 THEN 1 ELSE {} END", xx, yy, r2)),
        rule(" regr_slope ", over(xy, xx)),
        rule(" regr_intercept ", over(fmt::format("{} * {} - {} * {}", sy, xx, sx, xy), n + " * " + xx)),
    };
}

Rules booleans_and_bits() {
    const Parts truths{{&parts::count}, {&parts::rows, "", "", "{a}"}};
    const Parts words{{&parts::tally, "({a})::bigint::bit(64)::varbit"}};
    const Parts strings{{&parts::tally, "({a})::varbit"}};
    const auto bits = [](char op, const char* casts) {
        return fmt::format("rollup.tally_bits({{0}}, '{}'){}", op, casts);
    };
    const char* to_integer = "::bit(64)::bigint::{type}";
    return {
        {" bool_and every ", any_operand, truths, "{1} = nullif({0}, 0)", by_sums, "bool_and({column})"},
        {" bool_or ", any_operand, truths, "CASE WHEN {0} > 0 THEN {1} > 0 END", by_sums, "bool_or({column})"},
        {" bit_and ", integers, words, bits('&', to_integer), by_sums, "bit_and({column})"},
        {" bit_or ", integers, words, bits('|', to_integer), by_sums, "bit_or({column})"},
        {" bit_xor ", integers, words, bits('#', to_integer), by_sums, "bit_xor({column})"},
        {" bit_and ", bit_string, strings, bits('&', "::{type}"), by_sums, "bit_and({column})"},
        {" bit_or ", bit_string, strings, bits('|', "::{type}"), by_sums, "bit_or({column})"},
        {" bit_xor ", bit_string, strings, bits('#', "::{type}"), by_sums, "bit_xor({column})"},
    };
}

Rules extremes() {
    return {
        {" min ", array, {{&parts::least}}, "{0}", by_extreme, "min({column})"},
        {" max ", array, {{&parts::greatest}}, "{0}", by_extreme, "max({column})"},
        {" min citext.min ",
         any_operand,
         {{&parts::leaders, "({a})::{type}", "false"}},
         "{0}[1]",
         by_leaders,
         "min({column})"},
        {" max citext.max ",
         any_operand,
         {{&parts::leaders, "({a})::{type}", "true"}},
         "{0}[1]",
         by_leaders,
         "max({column})"},
    };
}

// Re-rolling these needs the sort key of the row that was picked. analyze/measures.cpp looks for it in the output.
Rules first_rows() {
    const PartUse with_order{&parts::leading_rows, "", "", "({b}) IS DISTINCT FROM NULL"};
    return {
        {" rollup.first rollup.last ", any_operand, {with_order}, "{0}", by_leading_rows},
        {" rollup.head ", any_operand, {{&parts::leading_rows}}, "{0}", by_leading_rows},
    };
}

Rules sketches() {
    return {
        {" hll.hll_add_agg hll.hll_union_agg ",
         any_operand,
         {{&parts::sketch, "", "{schema}.hll_union"}},
         "{0}",
         by_merging,
         "{schema}.hll_union_agg({column})"},
        {" tdigest.tdigest ",
         any_operand,
         {{&parts::sketch, "", "{schema}.tdigest_union"}},
         "{0}",
         by_merging,
         "{schema}.tdigest({column})"},
    };
}

// Entries for the rewrite alone (MeasureRule::is_by_product). A rollup keeps these calls by earlier entries.
Rules by_products() {
    const PartUse tally{&parts::tally, "({a})::numeric"};
    const Parts of_variance{{&parts::finite_sum, "({a})::numeric"}, tally};
    const std::string sum = "rollup.tally_sum({0}, {1})";
    Rules rules{
        {" count ", numeric | interval, {{&parts::tally}}, "rollup.tally_count({0})", by_sums},
        {" count ", floating, {{&parts::tally, "({a})::float8"}}, "rollup.tally_count({0})", by_sums},
        {" count ", integers | numeric, {tally}, "rollup.tally_count({0})", by_sums},
        {" sum ", integers | numeric, of_variance, sum + "::{type}", by_sums},
        {" avg ", integers | numeric, of_variance, sum + " / nullif(rollup.tally_count({1}), 0)", by_sums},
    };
    for (MeasureRule& rule : rules) rule.is_by_product = true;
    return rules;
}

Rules all_rules() {
    Rules rules;
    for (const auto group : {certain_sums, counts_and_sums, variances, regressions, booleans_and_bits, extremes,
                             first_rows, sketches, by_products}) {
        std::ranges::move(group(), std::back_inserter(rules));
    }
    rules.push_back({"", any_operand, {{&parts::whole, ""}}, "{0}", by_rereading});
    return rules;
}

}  // namespace

const char* combination(const parts::Rule* part) {
    if (holds(std::array{&parts::rows, &parts::count, &parts::bigint_sum}, part))
        return "coalesce(sum({0}), 0)::bigint";
    if (holds(std::array{&parts::numeric_sum, &parts::finite_sum, &parts::float_products, &parts::own_sum}, part))
        return "coalesce(sum({0}), '0')";
    if (part == &parts::certain_sum || part == &parts::certain_numeric_sum) return "sum({0})";
    return part == &parts::tally ? "rollup.tally_total({0})" : nullptr;
}

const std::vector<MeasureRule>& measure_table() {
    static const auto& rules = *new Rules(all_rules());
    return rules;
}

}  // namespace rollup::core
