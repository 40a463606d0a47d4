#include "core/condensing.h"

#include <gtest/gtest.h>

#include "unit/sample_plan.h"

namespace rollup::core {
namespace {

class Condense : public ::testing::Test, protected SamplePlan {
protected:
    std::optional<Condensing> grouped(NodeId input, const Columns& keys, const Call& wanted) {
        Aggregate stage = make_aggregate(plan, input, keys);
        const Columns output = add_measure(plan, stage, find_rule(wanted), wanted).columns;
        finish(plan.add(stage), output);
        return condensing(plan, 0);
    }

    Computed bucket(int64_t span) {
        return {.column = column(), .expression = {.sql = "bucket", .columns = {note}}, .span = span};
    }
};

TEST_F(Condense, AColumnThatIsOnlySummedIsAddedUp) {
    EXPECT_EQ(grouped(usage, {customer}, call("avg", units)).value().summed, std::set{3});
}

TEST_F(Condense, AKeyCannotBeAddedUp) { EXPECT_FALSE(grouped(usage, {units}, call("sum", units))); }

TEST_F(Condense, AnExtremeNeedsEachRow) { EXPECT_FALSE(grouped(usage, {customer}, call("max", units))); }

TEST_F(Condense, TheShortestSpanServesAllBuckets) {
    const Map buckets{.input = usage, .computed = {bucket(60), bucket(3600)}};
    const auto found =
        grouped(plan.add(buckets), {buckets.computed[0].column, buckets.computed[1].column}, call("count", units));
    EXPECT_EQ(found.value().spans, (std::map<int, int64_t>{{4, 60}}));
}

TEST_F(Condense, AConditionNeedsTheVeryTime) {
    const Map buckets{.input = plan.add(Filter{.input = usage, .condition = Expr::of(note)}), .computed = {bucket(60)}};
    EXPECT_TRUE(grouped(plan.add(buckets), {buckets.computed[0].column}, call("count", units)).value().spans.empty());
}

TEST_F(Condense, AnOuterJoinCountsPartners) {
    const NodeId other = plan.add(Scan{.source = 1});
    const Join join{.kind = Join::left_outer, .left = other, .right = {.node = usage, .condition = {.sql = "true"}}};
    EXPECT_FALSE(grouped(plan.add(join), {customer}, call("count", units)));
}

TEST_F(Condense, ASelfJoinMultipliesChanges) {
    const NodeId again = plan.add(Scan{.source = 0});
    const Join join{.kind = Join::inner, .left = usage, .right = {.node = again, .condition = {.sql = "true"}}};
    EXPECT_FALSE(grouped(plan.add(join), {customer}, call("count", units)));
}

}  // namespace
}  // namespace rollup::core
