#include "core/sql.h"

#include <gtest/gtest.h>

namespace rollup::core {
namespace {

TEST(Sql, NoConditionsGiveTheNeutralValue) {
    EXPECT_EQ(all_of({}), "true");
    EXPECT_EQ(any_of({}), "false");
}

TEST(Sql, ConditionsKeepTheirPrecedence) {
    EXPECT_EQ(all_of({"a OR b"}), "a OR b");
    EXPECT_EQ(all_of({"a OR b", "c"}), "(a OR b) AND (c)");
    EXPECT_EQ(any_of({all_of({"a", "b"}), "c"}), "((a) AND (b)) OR (c)");
}

TEST(Sql, SelectLeavesOutEmptyClauses) {
    EXPECT_EQ(select({"1"}, ""), "SELECT 1");
    EXPECT_EQ(select({"a", "b"}, "t", "a > b") + group_by({}), "SELECT a, b\nFROM t\nWHERE a > b");
    EXPECT_EQ(select({"a"}, "t") + group_by({"a", "b"}), "SELECT a\nFROM t\nGROUP BY a, b");
}

TEST(Sql, ALongSelectListHasOneItemOnEachLine) {
    const std::string item(60, 'x');
    EXPECT_EQ(select({item, item}, ""), "SELECT " + item + ",\n       " + item);
}

TEST(Sql, AnAliasIsGivenOnlyWhereItDiffers) {
    EXPECT_EQ(as("a", "a"), "a");
    EXPECT_EQ(as("t.a", "a"), "t.a AS a");
}

TEST(Sql, NestingIndents) { EXPECT_EQ(nested("SELECT a\nFROM t", "q"), "(\n  SELECT a\n  FROM t\n) q"); }

TEST(Sql, NestingKeepsLineBreaksInValuesAndNames) {
    EXPECT_EQ(nested("SELECT 'it''s\n\"', \"a'\nb\"\nFROM t"), "(\n  SELECT 'it''s\n\"', \"a'\nb\"\n  FROM t\n)");
}

TEST(Sql, LiteralsDoubleTheirQuotes) {
    EXPECT_EQ(literal(""), "''");
    EXPECT_EQ(literal("'it's'"), "'''it''s'''");
}

TEST(Sql, AnImageStaysWithinTheLimitOnArguments) {
    EXPECT_EQ(image({}), "''::bytea");
    const Strings hundred(100, "a");
    EXPECT_EQ(image(hundred), "rollup.image(" + commas(hundred) + ")");
    EXPECT_EQ(image(hundred + Strings{"b"}), "rollup.image(" + image(hundred) + ", rollup.image(b))");
}

}  // namespace
}  // namespace rollup::core
