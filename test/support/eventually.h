#pragma once

#include <chrono>
#include <thread>

namespace rollup::test {

/// Polls until the condition holds, and says whether it did. The limit is generous, since it only bounds how long a
/// failing test takes: it says nothing about speed.
template <typename Condition>
[[nodiscard]] bool eventually(Condition holds, std::chrono::seconds limit = std::chrono::seconds(30)) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return true;
}

}  // namespace rollup::test
