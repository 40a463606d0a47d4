#include "core/fences.h"

#include <gtest/gtest.h>

#include "unit/sample_plan.h"

namespace rollup::core {
namespace {

class Fences : public ::testing::Test, protected SamplePlan {
protected:
    /// Maps that each put the column before them for every {0}.
    void chain(int steps, const std::string& pattern) {
        NodeId node = usage;
        ColumnId value = units;
        for (int i = 0; i < steps; i++) {
            const Expr next{fmt::format(fmt::runtime(pattern), name(value)), {value}};
            value = column();
            node = plan.add(Map{node, {{value, next}}});
        }
        finish(node, {value});
        place_fences(plan);
    }

    /// Joins the rows to a copy of themselves, again and again.
    NodeId doubled(int steps) {
        NodeId node = usage;
        for (int i = 0; i < steps; i++) {
            const ColumnId copy = column();
            const NodeId twin = plan.add(Union{{{node, {{copy, Expr::of(id)}}}}});
            node = plan.add(Join{Join::inner, node, {twin, {name(id) + " = " + name(copy), {id, copy}}}});
        }
        return node;
    }

    [[nodiscard]] long fenced() const {
        return std::ranges::count_if(plan.nodes, [](const Node& node) { return !node.fenced.empty(); });
    }
    [[nodiscard]] long apart() const { return std::ranges::count_if(plan.nodes, &Node::apart); }
};

TEST_F(Fences, AShortChainHasNone) {
    chain(6, "CASE WHEN {0} < 1 THEN {0} + 1 ELSE {0} - 1 END");
    EXPECT_EQ(fenced() + apart(), 0);
}

TEST_F(Fences, AChainThatDoesNotMultiplyHasNone) {
    chain(100, "({0} + 1)");
    EXPECT_EQ(fenced() + apart(), 0);
}

TEST_F(Fences, AChainThatMultipliesHasOneEveryFewSteps) {
    chain(42, "CASE WHEN {0} < 1 THEN {0} + 1 ELSE {0} - 1 END");
    EXPECT_EQ(fenced(), 14);
    EXPECT_EQ(apart(), 0);
}

TEST_F(Fences, AVeryLongChainIsCutIntoPieces) {
    chain(600, "({0} + 1)");
    EXPECT_GE(apart(), 15);
    EXPECT_LE(apart(), 25);
}

TEST_F(Fences, SubqueriesThatAreUsedTwiceOverAndOverStandApart) {
    finish(doubled(8), {id});
    place_fences(plan);
    EXPECT_EQ(apart(), 7);
}

TEST_F(Fences, ANodeThatIsReachedInManyWaysIsLookedAtOnce) {
    NodeId node = usage;
    for (int i = 0; i < 100; i++) node = plan.add(Union{{{node, {}}, {node, {}}}, true});
    EXPECT_EQ(plan.provides(node), (ColumnSet{id, customer, units, note}));
}

}  // namespace
}  // namespace rollup::core
