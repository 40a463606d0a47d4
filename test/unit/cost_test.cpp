#include "core/cost.h"

#include <gtest/gtest.h>

namespace rollup::core {
namespace {

class CostModel : public ::testing::Test {
protected:
    static constexpr double million = 1e6;

    static Workload changed(double share, double rows = million) { return {{rows, share * rows, false}}; }
    [[nodiscard]] bool full_at(double share) const { return choose_method(changed(share), timings).full; }

    // Full refreshes of a second each, until the model tries the other way.
    int refreshes_until_retry(double share) {
        int count = 0;
        for (; count < 1000 && full_at(share); count++) timings.learn_full(changed(share), 1);
        return count;
    }

    void SetUp() override { timings.learn_full(changed(0), 1); }

    Timings timings;
};

TEST_F(CostModel, GoesByTheShareUntilItHasTimings) {
    for (const Timings& known : {Timings{}, timings}) {
        EXPECT_FALSE(choose_method(changed(0.2), known).full);
        EXPECT_TRUE(choose_method(changed(1), known).full);
    }
}

TEST_F(CostModel, GivesItsFiguresAsTheReason) {
    EXPECT_EQ(choose_method(changed(1), timings).reason,
              "1000000 changes touch 100% of the data; applying them was estimated at 2 times a full refresh");
}

TEST_F(CostModel, NeverRefreshesSmallSourcesInFull) { EXPECT_FALSE(choose_method(changed(2, 1000), {}).full); }

TEST_F(CostModel, TakesAnEmptiedSourceForWhollyChanged) { EXPECT_TRUE(choose_method({{0, million, false}}, {}).full); }

TEST_F(CostModel, WeighsAChangeByWhatItJoins) {
    EXPECT_TRUE(choose_method({{million, 0, true}, {100, 200, true}}, {}).full);
    EXPECT_FALSE(choose_method({{million, 0, false}, {100, 200, false}}, {}).full);
}

TEST_F(CostModel, LearnsThatFewChangesAreDear) {
    timings.learn_incremental(changed(0.05), 2);
    EXPECT_TRUE(full_at(0.05));
    EXPECT_TRUE(full_at(0.2));
    EXPECT_FALSE(full_at(0.005));
}

TEST_F(CostModel, LearnsThatManyChangesAreCheap) {
    timings.learn_incremental(changed(0.1), 0.02);
    timings.learn_incremental(changed(0.4), 0.08);
    EXPECT_FALSE(full_at(2));
}

TEST_F(CostModel, DoesNotMultiplyFixedCosts) {
    timings.learn_incremental(changed(1e-6), 0.01);
    EXPECT_FALSE(full_at(0.1));
}

TEST_F(CostModel, DoesNotJudgeFewChangesByAFullRefreshThatWroteEverything) {
    timings.learn_incremental(changed(0.3), 2);
    timings.learn_full(changed(2), 3);
    EXPECT_TRUE(full_at(0.3));
}

TEST_F(CostModel, ShrugsOffOneSlowRefresh) {
    timings.learn_incremental(changed(0.001), 0.01);
    timings.learn_incremental(changed(0.001), 100);
    EXPECT_FALSE(full_at(0.001));
}

TEST_F(CostModel, BelievesSlowRefreshesThatRecur) {
    timings.learn_incremental(changed(0.001), 0.1);
    for (int i = 0; i < 3; i++) timings.learn_incremental(changed(0.001), 5);
    EXPECT_TRUE(full_at(0.001));
}

TEST_F(CostModel, SoonTriesASmallRefreshAgain) {
    timings.learn_incremental(changed(0.001), 100);
    const int count = refreshes_until_retry(0.001);
    EXPECT_GT(count, 5);
    EXPECT_LT(count, 20);
}

TEST_F(CostModel, SeldomTriesALargeRefreshAgain) {
    timings.learn_incremental(changed(0.3), 2);
    const int count = refreshes_until_retry(0.3);
    EXPECT_GT(count, 20);
    EXPECT_LT(count, 100);
}

TEST_F(CostModel, TriesAFullRefreshAgainAfterASlowOne) {
    timings.learn_full(changed(1), 10);
    timings.learn_incremental(changed(1), 2);
    EXPECT_FALSE(full_at(1));
    for (int i = 0; i < 5; i++) timings.learn_incremental(changed(1), 2);
    EXPECT_TRUE(full_at(1));
}

TEST_F(CostModel, IgnoresTimingsOfMuchSmallerSources) {
    timings.learn_incremental(changed(0.05), 2);
    EXPECT_FALSE(choose_method(changed(0.05, 100 * million), timings).full);
}

TEST_F(CostModel, StaysSmallAndSurvivesStorage) {
    for (int changes = 1; changes <= 1000; changes++) {
        timings.learn_incremental(changed(changes / 1000.0), changes / 100.0);
        timings.learn_full(changed(changes / 1000.0), 1 + changes / 1000.0);
    }
    const std::vector<double> stored = timings.encode();
    EXPECT_LT(stored.size(), 100U);
    const Timings read = Timings::decode(stored);
    EXPECT_EQ(read.full.size(), timings.full.size());
    EXPECT_EQ(read.encode(), stored);
}

TEST(LiveRead, WeighsWhatTheConditionsLeaveOfEachWay) {
    const Workload all_new{{1e6, 1e6, false}};
    EXPECT_TRUE(prefers_query(all_new, {}, {}));
    EXPECT_FALSE(prefers_query(all_new, {}, {.groups = 0.001, .query = 0.7}));
    EXPECT_TRUE(prefers_query(all_new, {}, {.groups = 0.001, .query = 0.001}));
    EXPECT_FALSE(prefers_query({{1e8, 2e4, false}}, {}, {.groups = 0.001, .query = 0.001}));
}

}  // namespace
}  // namespace rollup::core
