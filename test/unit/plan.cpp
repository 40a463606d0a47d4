#include <gtest/gtest.h>

#include "core/fingerprint.h"
#include "core/properties.h"
#include "unit/sample_plan.h"

namespace rollup::core {
namespace {

class Pruning : public ::testing::Test, protected SamplePlan {};

TEST_F(Pruning, CapturesOnlyWhatTheOutputAndTheFiltersRead) {
    finish(plan.add(Filter{.input = usage, .condition = Expr::of(units)}), {customer});
    EXPECT_EQ(plan.attributes(0), (std::set{2, 3}));
    EXPECT_EQ(plan.nodes[plan.root].columns, Columns{customer});
}

TEST_F(Pruning, DropsAnExpressionThatNobodyReads) {
    const ColumnId used = column();
    const ColumnId unused = column();
    finish(plan.add(Map{.input = usage, .computed = {{used, Expr::of(units)}, {unused, Expr::of(note)}}}), {used});
    EXPECT_EQ(plan.attributes(0), std::set{3});
}

TEST_F(Pruning, KeepsUnselectedKeysAndTheCountOfRows) {
    Aggregate stage = make_aggregate(plan, usage, {customer});
    const ColumnId rows = stage.parts[0].fields[0].column;
    const ColumnId count = measure(stage, call("count", units));
    finish(plan.add(stage), {count});
    EXPECT_EQ(std::get<Aggregate>(plan.nodes[plan.root].op).layout().columns, (Columns{customer, rows, count}));
    EXPECT_EQ(plan.attributes(0), (std::set{2, 3}));
}

TEST_F(Pruning, OnlyAMeasureThatIsReadDecidesTheStrategy) {
    Aggregate stage = make_aggregate(plan, usage, {customer});
    const ColumnId count = measure(stage, call("count", units));
    const ColumnId list = measure(stage, call("array_agg", note));
    const NodeId groups = plan.add(stage);
    SamplePlan with_list = *this;
    with_list.finish(groups, {count, list});
    finish(groups, {count});
    EXPECT_EQ(plan.strategy(), Strategy::delta);
    EXPECT_EQ(with_list.plan.strategy(), Strategy::recompute);
    EXPECT_NE(structure_of(plan), structure_of(with_list.plan));
}

TEST_F(Pruning, AStageThatNobodyReadsIsNotStored) {
    plan.add(make_aggregate(plan, usage, {note}));
    const NodeId wanted = plan.add(make_aggregate(plan, usage, {customer}));
    finish(wanted, {customer});
    EXPECT_EQ(plan.stages(), Nodes{wanted});
    EXPECT_EQ(plan.attributes(0), std::set{2});
}

class UniqueRows : public ::testing::Test, protected SamplePlan {};

TEST_F(UniqueRows, ASourcesKeyOutlastsAFilter) {
    const NodeId filtered = plan.add(Filter{.input = usage, .condition = Expr::of(units)});
    EXPECT_EQ(unique_subset(plan, filtered, {customer, id, units, id}), Columns{id});
    EXPECT_EQ(unique_subset(plan, filtered, {customer, units}), std::nullopt);
}

TEST_F(UniqueRows, ACopyOfAKeyIsAKeyAndAFunctionOfItIsNot) {
    const ColumnId copy = column();
    const ColumnId parity = column();
    const Expr remainder{.sql = name(id) + " % 2", .columns = {id}};
    const NodeId mapped = plan.add(Map{.input = usage, .computed = {{copy, Expr::of(id)}, {parity, remainder}}});
    EXPECT_TRUE(is_unique(plan, mapped, {copy}));
    EXPECT_FALSE(is_unique(plan, mapped, {parity}));
}

TEST_F(UniqueRows, WhatRepeatsRowsHasNoKey) {
    EXPECT_FALSE(is_unique(plan, plan.add(Map{.input = usage, .computed = {}, .returns_sets = true}), {id}));
    const ColumnId out = column();
    const Union::Branch branch{.input = usage, .values = {{out, Expr::of(id)}}};
    EXPECT_TRUE(is_unique(plan, plan.add(Union{.branches = {branch}}), {out}));
    EXPECT_FALSE(is_unique(plan, plan.add(Union{.branches = {branch, branch}}), {out}));
}

TEST_F(UniqueRows, GroupsNeedAllTheirKeys) {
    const NodeId groups = plan.add(make_aggregate(plan, usage, {customer, note}));
    EXPECT_TRUE(is_unique(plan, groups, {customer, note}));
    EXPECT_FALSE(is_unique(plan, groups, {customer}));
    EXPECT_EQ(unique_subset(plan, plan.add(make_aggregate(plan, usage, {})), {}), Columns{});
}

class StageInResult : public ::testing::Test, protected SamplePlan {
protected:
    /// Groups by the customer, and gives the keys, the count if wanted, and a sum.
    std::optional<ResultStage> with_sum(bool is_certain, bool counted) {
        Aggregate stage = make_aggregate(plan, usage, {customer});
        Call sum = call("sum", units);
        sum.is_certain = is_certain;
        const Computed total{column(), add_measure(plan, stage, find_rule(sum), sum)};
        Columns output{total.column, customer};
        if (counted) output.push_back(stage.parts[0].fields[0].column);
        finish(plan.add(Map{.input = plan.add(stage), .computed = {total}}), output);
        return result_stage(plan);
    }
};

TEST_F(StageInResult, ACountAndACertainSumAreTheirOwnParts) {
    const ResultStage found = with_sum(true, true).value();
    const Columns stored = plan.layout(found.node).value().columns;
    EXPECT_EQ(found.columns, (Columns{stored[2], stored[0], stored[1]}));
}

TEST_F(StageInResult, TheCountOfRowsMustShow) { EXPECT_FALSE(with_sum(true, false)); }

TEST_F(StageInResult, ASumThatMayBeNullHidesACount) { EXPECT_FALSE(with_sum(false, true)); }

}  // namespace
}  // namespace rollup::core
