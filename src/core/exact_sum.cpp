#include "core/exact_sum.h"

#include <bit>

namespace rollup::core {
namespace {

// An odd integer and a power of two. Without the trailing zeros, sums of round numbers stay short.
std::pair<int64_t, int> split(double value) {
    constexpr int digits = std::numeric_limits<double>::digits;
    int exponent = 0;
    const auto mantissa = static_cast<int64_t>(std::ldexp(std::frexp(value, &exponent), digits));
    const int zeros = std::countr_zero(static_cast<uint64_t>(mantissa));
    return {mantissa >> zeros, exponent - digits + zeros};
}

}  // namespace

void ExactSum::add(Integer& mantissa, int exponent) {
    if (mantissa_.is_zero()) exponent_ = exponent;
    if (exponent < exponent_) mantissa_ <<= std::exchange(exponent_, exponent) - exponent;
    mantissa <<= exponent - exponent_;
    mantissa_ += mantissa;
}

void ExactSum::add(double x, double y, int sign) {
    if (x == 0 || y == 0) return;
    const auto [a, a_exponent] = split(x);
    const auto [b, b_exponent] = split(y);
    Integer product = a;
    product *= sign < 0 ? -b : b;
    add(product, a_exponent + b_exponent);
}

void ExactSum::add(const ExactSum& other) {
    Integer mantissa = other.mantissa_;
    if (!mantissa.is_zero()) add(mantissa, other.exponent_);
}

std::string ExactSum::decimal() const {
    using boost::multiprecision::cpp_int;
    if (mantissa_.is_zero()) return "0";
    cpp_int digits(mantissa_);
    if (exponent_ >= 0) return (digits <<= exponent_).str();
    // m / 2^n = m * 5^n / 10^n
    digits *= pow(cpp_int(5), -exponent_);
    return fmt::format("{}e{}", digits.str(), exponent_);
}

}  // namespace rollup::core
