#include "core/evaluation.h"

#include <gtest/gtest.h>

#include "unit/sample_plan.h"

namespace rollup::core {
namespace {

/// Runs nothing. It notes the statements, and says that each gave one row.
class Recorder : public Machine {
public:
    std::string source(int) override { return "public.usage"; }
    std::string attribute(int, int number) override {
        return Strings{"id", "customer", "units", "note"}.at(number - 1);
    }
    std::optional<NamedRows> source_changes(int) override { return pending; }
    std::string stored(NodeId) override { return "state"; }

    NamedRows run(const std::string& name, const std::string& query, bool) override {
        statements.push_back(query);
        return {.name = name, .rows = 1};
    }

    std::vector<Strings> values(const std::string& query) override {
        statements.push_back(query);
        return {};
    }

    NamedRows match(const std::string& name, NodeId, const NamedRows&) override { return {.name = name, .rows = 1}; }

    bool any(const NamedRows&, const std::string&) override { return true; }
    NamedRows apply_patch(const std::string& name, NodeId, const NamedRows&) override {
        patches++;
        return {.name = name, .rows = 1};
    }

    std::optional<NamedRows> pending = NamedRows{.name = "pending", .rows = 1};
    Strings statements;
    int patches = 0;
};

class GeneratedSql : public ::testing::Test, protected SamplePlan {
protected:
    /// SELECT customer, FUNCTION(units) FROM usage GROUP BY customer
    void group(const std::string& function) {
        Aggregate stage = make_aggregate(plan, usage, {customer});
        const ColumnId result = measure(stage, call(function, units));
        finish(plan.add(stage), {customer, result});
    }

    [[nodiscard]] bool ran(const std::string& piece) const {
        return commas(machine.statements).find(piece) != std::string::npos;
    }

    Recorder machine;
};

TEST_F(GeneratedSql, AFillIsLaidOutForAPerson) {
    group("count");
    EXPECT_EQ(Evaluation(plan, machine).fill(plan.root), R"(SELECT _c1, count(*) AS _c4, count(_c2) AS _c5
FROM (
  SELECT customer AS _c1, units AS _c2
  FROM public.usage source
) input
GROUP BY _c1)");
}

TEST_F(GeneratedSql, NoChangesMakeNoStatements) {
    group("sum");
    machine.pending.reset();
    EXPECT_EQ(Evaluation(plan, machine).advance({customer}, true), std::nullopt);
    EXPECT_EQ(machine.statements, Strings{});
    EXPECT_EQ(machine.patches, 0);
}

TEST_F(GeneratedSql, ASumReadsTheChangesAndNeverTheSource) {
    group("sum");
    Evaluation evaluation(plan, machine);
    EXPECT_NE(evaluation.advance({customer}, true), std::nullopt);
    EXPECT_TRUE(ran("FROM pending"));
    EXPECT_FALSE(ran("public.usage"));
    EXPECT_FALSE(evaluation.recomputed());
    EXPECT_EQ(machine.patches, 1);
}

TEST_F(GeneratedSql, ACarefulRunCancelsRowsBeforeAnyExpressionSeesThem) {
    finish(plan.add(Filter{.input = usage, .condition = {.sql = "1 / _c2 > 0", .columns = {units}}}), {customer});
    Evaluation(plan, machine, {.careful = true}).advance({}, false);
    ASSERT_GE(machine.statements.size(), 2U);
    EXPECT_NE(machine.statements[0].find("GROUP BY rollup.image(_c1, _c2)"), std::string::npos);
    EXPECT_EQ(machine.statements[0].find("1 / _c2"), std::string::npos);
    EXPECT_TRUE(ran("1 / _c2"));
}

TEST_F(GeneratedSql, AReadersConditionLimitsTheGroupsThatAreFolded) {
    group("sum");
    Evaluation(plan, machine, {.only_groups = {{plan.stages().back(), "_c1 = $1"}}}).advance({customer}, true);
    EXPECT_TRUE(ran("WHERE _c1 = $1\nGROUP BY _c1"));
}

TEST_F(GeneratedSql, OnlyKeysThatMayBeNullNeedMoreThanEquality) {
    plan.columns[id].not_null = true;
    EXPECT_EQ(null_safe_equal(plan, {id}, "a.", {id}, "b."), "a._c0 = b._c0");
    // A hash join needs one plain equality among the terms.
    const std::string nullable = null_safe_equal(plan, {customer}, "a.", {customer}, "b.");
    EXPECT_TRUE(nullable.starts_with("(rollup.hash(a._c1) = rollup.hash(b._c1)) AND (")) << nullable;
    EXPECT_NE(nullable.find("a._c1 = b._c1"), std::string::npos) << nullable;
}

}  // namespace
}  // namespace rollup::core
