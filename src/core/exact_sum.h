// A sum of products of doubles with no rounding at all, so that a value that came and went leaves no trace.
#pragma once

#include <boost/multiprecision/cpp_int.hpp>

#include "core/standard.h"

namespace rollup::core {

class ExactSum {
public:
    // Adds x * y, or subtracts it for a negative sign. Both must be finite.
    void add(double x, double y, int sign);
    void add(const ExactSum& other);

    // The sum in decimal, to its last digit.
    [[nodiscard]] std::string decimal() const;

private:
    // Products span 2 * 2098 bits, and 2^64 of them 64 more. A fixed size needs no destructor.
    static constexpr unsigned bits = 4352;
    using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<
        bits, bits, boost::multiprecision::signed_magnitude, boost::multiprecision::unchecked, void>>;

    void add(Integer& mantissa, int exponent);

    Integer mantissa_;
    int exponent_ = 0;  // of two
};

static_assert(std::is_trivially_destructible_v<ExactSum>);

}  // namespace rollup::core
