#pragma once

#include <functional>

#include "random/sessions.h"

namespace rollup::test {

/// Runs a command while a transaction of the other session is under way. The command may wait for that transaction,
/// but must not make it wait in turn, or fail.
class Races {
public:
    /// `take` takes one step of that transaction.
    Races(Sessions& sessions, Outcome& outcome, std::function<void(const Step&)> take)
        : sessions_(sessions), outcome_(outcome), take_(std::move(take)) {}

    /// Runs a step's command in the database under test, in a race if the step has one.
    Failed submit(const Step& step, const std::string& text);
    bool is_on() const { return is_on_; }

private:
    Failed race(const Step& step, Line line, const std::string& sql);
    void wait_until_blocked(int session);

    Sessions& sessions_;
    Outcome& outcome_;
    std::function<void(const Step&)> take_;
    bool is_on_ = false;
};

}  // namespace rollup::test
