#include <sstream>

#include <gtest/gtest.h>

#include "core/measure_table.h"
#include "unit/sample_plan.h"

namespace rollup::core {
namespace {

class Measures : public ::testing::Test, protected SamplePlan {
protected:
    [[nodiscard]] const MeasureRule& rule(const std::string& function, Operand operand = small_integer) const {
        return find_rule(call(function, units, operand));
    }

    Aggregate stage = make_aggregate(plan, usage, {customer});
};

TEST_F(Measures, AnUnknownAggregateIsRecomputed) {
    for (const char* function : {"", "string_agg", "su", "other.sum", "hll_add_agg"}) {
        EXPECT_EQ(facts_of(rule(function)).strategy, Strategy::recompute) << function;
    }
    EXPECT_EQ(facts_of(rule("sum", other)).strategy, Strategy::recompute);
}

TEST_F(Measures, EverySumIsAdditiveAndNothingElseButCounts) {
    for (const Operand operand : {small_integer, big_integer, numeric, floating, money, interval}) {
        EXPECT_TRUE(facts_of(rule("sum", operand)).additive) << operand;
    }
    for (const MeasureRule& entry : measure_table()) {
        if (entry.is_by_product) continue;
        EXPECT_EQ(entry.additive, holds(Strings{" sum ", " count ", " regr_count "}, entry.names)) << entry.names;
    }
}

TEST_F(Measures, DistinctIsKeptOnlyWhereAValueCanBeTakenBack) {
    EXPECT_TRUE(follows_distinct_values(rule("avg")));
    EXPECT_FALSE(follows_distinct_values(rule("hll.hll_add_agg")));
    EXPECT_FALSE(follows_distinct_values(recompute_rule()));
    EXPECT_TRUE(ignores_copies(rule("max")));
    EXPECT_FALSE(ignores_copies(rule("bit_xor")));
}

TEST_F(Measures, OnlyByProductsAreHiddenByAnEarlierEntry) {
    for (const MeasureRule& entry : measure_table()) {
        std::istringstream names{std::string(entry.names)};
        for (std::string function; names >> function;) {
            bool reached = false;
            for (unsigned operand = none; operand <= other; operand *= 2) {
                Call known = call(function, units, static_cast<Operand>(operand));
                known.is_certain = entry.only_if_certain;
                reached = reached || &find_rule(known) == &entry;
            }
            EXPECT_EQ(reached, !entry.is_by_product) << function;
        }
    }
}

TEST_F(Measures, EveryEntryFillsAllItsPlaceholders) {
    Call both = call("f", units);
    both.arguments.push_back(Expr::of(id));
    both.leading = {{name(units), {"integer"}, {}, true}, {name(id), {"integer"}, {}, true}};
    for (const MeasureRule& entry : measure_table()) {
        Strings texts{add_measure(plan, stage, entry, both).sql};
        for (const Part& part : stage.parts) {
            texts.push_back(part.stale);
            for (const Part::Field& field : part.fields) texts = texts + Strings{field.fill, field.merge};
            for (const Part::Fold& fold : part.folds) texts.push_back(fold.sql);
        }
        const std::string text = commas(texts);
        ASSERT_EQ(text.find_first_of("{}"), std::string::npos) << entry.names << text;
        ASSERT_EQ(std::ranges::count(text, '('), std::ranges::count(text, ')')) << entry.names << text;
    }
}

TEST_F(Measures, ShareTheirParts) {
    const ColumnId sum = measure(stage, call("sum", units));
    const size_t parts = stage.parts.size();
    EXPECT_EQ(measure(stage, call("avg", units)), sum);
    measure(stage, call("count", units));
    EXPECT_EQ(stage.parts.size(), parts);

    Call filtered = call("sum", units);
    filtered.filter = {.sql = "_c0 > 0", .columns = {id}};
    EXPECT_NE(measure(stage, filtered), sum);
    EXPECT_NE(measure(stage, call("min", units)), measure(stage, call("max", units)));
}

TEST_F(Measures, AUsersBracesAreNoPlaceholders) {
    Call count = call("count", units);
    count.arguments[0].sql = "'{x}'";
    count.filter = {.sql = "'{all}' <> '{'"};
    measure(stage, count);
    EXPECT_EQ(stage.parts.back().fields[0].fill, "count('{x}') FILTER (WHERE '{all}' <> '{')");
}

}  // namespace
}  // namespace rollup::core
