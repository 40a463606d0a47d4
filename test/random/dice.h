#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace rollup::test {

using std::size_t;
using Choices = std::vector<size_t>;

/// The generators' only source of chance. It records its choices and can replay an edited record, which is how a
/// query is shrunk. So generators make zero their simplest choice: `chance` says no, and `pick` takes the first.
class Dice {
public:
    explicit Dice(uint64_t seed) : state_(seed) {}
    /// Chooses zero once the record runs out.
    explicit Dice(Choices record) : replaying_(true), choices_(std::move(record)) {}

    size_t below(size_t limit) {
        if (next_ == choices_.size()) choices_.push_back(replaying_ ? 0 : split_mix());
        return choices_[next_++] %= limit;
    }
    int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }
    bool chance(size_t percent) { return below(100) >= 100 - percent; }

    template <typename T>
    T pick(const std::vector<T>& options) {
        return options[below(options.size())];
    }
    template <typename T>
    T pick(std::initializer_list<T> options) {
        return options.begin()[below(options.size())];
    }

    Choices choices() const { return {choices_.begin(), choices_.begin() + static_cast<long>(next_)}; }

private:
    uint64_t split_mix() {
        uint64_t z = state_ += 0x9e3779b97f4a7c15;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }

    uint64_t state_ = 0;
    bool replaying_ = false;
    Choices choices_;
    size_t next_ = 0;
};

}  // namespace rollup::test
