#include "core/exact_sum.h"

#include <bit>
#include <random>

#include <gtest/gtest.h>

namespace rollup::core {
namespace {

constexpr double largest = std::numeric_limits<double>::max();
constexpr double smallest = std::numeric_limits<double>::denorm_min();

// strtod rounds correctly, which makes it a judge that shares no code with the sum.
double rounded(const ExactSum& sum) { return std::strtod(sum.decimal().c_str(), nullptr); }

ExactSum sum_of(const std::vector<double>& values) {
    ExactSum sum;
    for (const double value : values) sum.add(value, 1, 1);
    return sum;
}

TEST(ExactSum, GivesEveryDigit) {
    EXPECT_EQ(sum_of({}).decimal(), "0");
    EXPECT_EQ(sum_of({-0.0}).decimal(), "0");
    EXPECT_EQ(sum_of({-1024, 24}).decimal(), "-1000");
    EXPECT_EQ(sum_of({0.1}).decimal(), "1000000000000000055511151231257827021181583404541015625e-55");
}

TEST(ExactSum, KeepsSmallValuesBesideLargeOnes) {
    EXPECT_EQ(rounded(sum_of({largest, smallest, largest, -largest, -largest})), smallest);
}

TEST(ExactSum, HasRoomForTheWholeRangeOfProducts) {
    ExactSum sum;
    sum.add(largest, largest, 1);
    // As if from 2^62 rows.
    for (int i = 0; i < 62; i++) sum.add(ExactSum(sum));
    ExactSum opposite;
    opposite.add(largest, largest, -1);
    for (int i = 0; i < 62; i++) opposite.add(ExactSum(opposite));

    sum.add(smallest, smallest, 1);
    EXPECT_EQ(sum.decimal().find("e-2148"), size_t{636 + 2148});
    sum.add(opposite);
    ExactSum tiny;
    tiny.add(smallest, smallest, 1);
    EXPECT_EQ(sum.decimal(), tiny.decimal());
}

// Prints the option that repeats a run.
class RandomSums : public ::testing::Test {
protected:
    RandomSums() { std::printf("--gtest_random_seed=%d\n", seed_); }

    double any_finite() {
        for (;;) {
            if (const auto value = std::bit_cast<double>(dice_()); std::isfinite(value)) return value;
        }
    }

    static constexpr int rounds = 300;
    const int seed_ = ::testing::UnitTest::GetInstance()->random_seed();
    std::mt19937_64 dice_{static_cast<uint64_t>(seed_)};
};

TEST_F(RandomSums, RoundAsOneFusedOperationDoes) {
    for (int round = 0; round < rounds; round++) {
        const double x = any_finite();
        const double y = any_finite();
        // Taking the rounded product away leaves just the digits that rounding loses.
        const double z = round % 2 == 0 && std::isfinite(x * y) ? -(x * y) : any_finite();
        ExactSum sum = sum_of({z});
        sum.add(x, y, 1);
        ASSERT_EQ(rounded(sum), std::fma(x, y, z)) << std::hexfloat << x << " * " << y << " + " << z;
    }
}

TEST_F(RandomSums, ForgetWhatCameAndWentInAnyOrderAndAnyParts) {
    for (int round = 0; round < rounds; round++) {
        const double kept = any_finite();
        std::vector<std::tuple<double, double, int>> changes{{kept, 1, 1}};
        for (int i = 0; i < 10; i++) {
            const double x = any_finite();
            const double y = any_finite();
            changes.insert(changes.end(), {{x, y, 1}, {y, x, -1}});
        }
        std::ranges::shuffle(changes, dice_);
        std::array<ExactSum, 3> parts;
        for (const auto& [x, y, sign] : changes) parts.at(dice_() % parts.size()).add(x, y, sign);
        ExactSum sum;
        for (const ExactSum& part : parts) sum.add(part);
        ASSERT_EQ(rounded(sum), kept);
        sum.add(kept, 1, -1);
        ASSERT_EQ(sum.decimal(), "0");
    }
}

}  // namespace
}  // namespace rollup::core
