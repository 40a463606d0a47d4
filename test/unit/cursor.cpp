#include "core/cursor.h"

#include <random>

#include <gtest/gtest.h>

namespace rollup::core {
namespace {

constexpr uint64_t writers = 12;
constexpr int64_t numbers = 4;

class Cursors : public ::testing::Test {
protected:
    Cursors() { std::cout << "--gtest_random_seed=" << seed << "\n"; }

    Cursor draw() {
        Cursor cursor{1 + dice() % (writers - 1)};
        for (uint64_t writer = 1; writer < cursor.first_unseen; writer++) {
            if (dice() % 3 == 0) cursor.running.push_back(writer);
        }
        cursor.own_writer = dice() % writers;
        cursor.own_number = dice() % 5 == 0 ? last_number : static_cast<int64_t>(dice() % numbers);
        return cursor;
    }

    static bool covers_whole(const Cursor& cursor, uint64_t writer) {
        return writer != cursor.own_writer && cursor.covers(writer, 1);
    }

    const int seed = ::testing::UnitTest::GetInstance()->random_seed();
    std::mt19937 dice{static_cast<unsigned>(seed)};
};

TEST(Cursor, CoversWhatHadEndedAndItsOwnEntriesSoFar) {
    const Cursor cursor{10, {7}, 12, 3};
    EXPECT_TRUE(cursor.covers(9, last_number));
    EXPECT_FALSE(cursor.covers(7, 1));
    EXPECT_FALSE(cursor.covers(11, 1));
    EXPECT_TRUE(cursor.covers(12, 3));
    EXPECT_FALSE(cursor.covers(12, 4));
    EXPECT_EQ(cursor.uncovered(), (std::vector<WriterRange>{{7, 7}, {10, 11}, {12, 12, 3}, {13, UINT64_MAX}}));
}

TEST_F(Cursors, TheRangesHoldEachUncoveredEntryOnce) {
    for (int round = 0; round < 2000; round++) {
        const Cursor cursor = draw();
        for (uint64_t writer = 1; writer <= writers; writer++) {
            for (int64_t number = 1; number <= numbers; number++) {
                const auto holds = [&](const WriterRange& range) {
                    return writer >= range.first && writer <= range.last && number > range.after;
                };
                ASSERT_EQ(std::ranges::count_if(cursor.uncovered(), holds), cursor.covers(writer, number) ? 0 : 1);
            }
        }
    }
}

TEST_F(Cursors, CommonAndIncludesGoByWholeTransactions) {
    for (int round = 0; round < 2000; round++) {
        const Cursor a = draw();
        const Cursor b = draw();
        bool is_included = true;
        for (uint64_t writer = 1; writer <= writers; writer++) {
            ASSERT_EQ(common(a, b).covers(writer, 1), covers_whole(a, writer) && covers_whole(b, writer));
            is_included = is_included && (!covers_whole(b, writer) || a.covers(writer, last_number));
        }
        ASSERT_EQ(a.includes(b), is_included);
    }
}

}  // namespace
}  // namespace rollup::core
