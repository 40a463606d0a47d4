#include "core/graph.h"

#include <gtest/gtest.h>

namespace rollup::core {
namespace {

using Order = std::vector<TableId>;
using Depths = std::map<TableId, int>;

// Rollups 2 and 3 read rollup 4, which reads table 9. Rollup 1 joins the two, and the table again.
Reads diamond() { return {{1, {2, 3, 9}}, {2, {4}}, {3, {4}}, {4, {9}}}; }

TEST(Graph, NothingHasAnEmptyOrder) { EXPECT_EQ(refresh_order({}), Order{}); }

TEST(Graph, TheOrderFollowsReadsAndLeavesOutBaseTables) {
    EXPECT_EQ(refresh_order({{1, {3}}, {2, {9}}, {3, {2, 8}}}), (Order{2, 3, 1}));
}

TEST(Graph, ARollupWithoutSourcesIsStillRefreshed) { EXPECT_EQ(refresh_order({{1, {}}}), Order{1}); }

TEST(Graph, ADiamondRefreshesEachRollupOnce) {
    const auto order = refresh_order(diamond());
    EXPECT_TRUE(order == (Order{4, 2, 3, 1}) || order == (Order{4, 3, 2, 1}));
}

TEST(Graph, ASelfJoinIsNoCycle) { EXPECT_EQ(refresh_order({{1, {2, 2}}, {2, {9}}}), (Order{2, 1})); }

TEST(Graph, ACycleOfAnyLengthHasNoOrder) {
    EXPECT_EQ(refresh_order({{1, {1}}}), std::nullopt);
    EXPECT_EQ(refresh_order({{1, {2}}, {2, {1}}}), std::nullopt);
    EXPECT_EQ(refresh_order({{1, {9}}, {2, {1, 4}}, {3, {2}}, {4, {3}}}), std::nullopt);
}

TEST(Graph, DepthIsTheShortestWay) { EXPECT_EQ(depths_below(diamond(), 1), (Depths{{2, 1}, {3, 1}, {4, 2}, {9, 1}})); }

TEST(Graph, DepthsLeaveOutReadersAndSiblings) { EXPECT_EQ(depths_below(diamond(), 2), (Depths{{4, 1}, {9, 2}})); }

TEST(Graph, NothingIsBelowABaseTableOrAStranger) {
    EXPECT_EQ(depths_below(diamond(), 9), Depths{});
    EXPECT_EQ(depths_below(diamond(), 77), Depths{});
}

TEST(Graph, AChainMayBeVeryLong) {
    constexpr TableId length = 10000;
    Reads chain;
    Order last_to_first;
    for (TableId rollup = length; rollup > 0; --rollup) {
        chain[rollup] = {rollup + 1};
        last_to_first.push_back(rollup);
    }
    EXPECT_EQ(refresh_order(chain), last_to_first);
    EXPECT_EQ(depths_below(chain, 1).at(length + 1), static_cast<int>(length));
}

}  // namespace
}  // namespace rollup::core
