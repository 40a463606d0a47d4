#pragma once

#include "random/checks.h"
#include "random/races.h"
#include "random/twin.h"

namespace rollup::test {

/// Takes the steps that call the extension's functions, checks what they leave, and keeps the model up to date. A call
/// that would wait for the other session is skipped. An error that the manual does not allow is thrown.
class Calls {
public:
    Calls(const Case& test, Sessions& sessions, Checks& checks, Twin& twin, Races& races, Outcome& outcome)
        : test_(test), sessions_(sessions), checks_(checks), twin_(twin), races_(races), outcome_(outcome) {}

    void refresh(const Step& step);
    void create(const Step& step);
    void switch_capture(const Step& step);
    void drop(const Step& step);

private:
    bool call(const Step& step, const std::string& sql, const Rollup& definition);
    void in_one_instant(int session, bool reads_clock, const std::function<void()>& action);
    bool decoder_would_wait(int session);
    bool has_slot();
    bool has_written_source(int session, const Rollup& definition);
    std::string last_reason(int session, const std::string& name);

    const Case& test_;
    Sessions& sessions_;
    Checks& checks_;
    Twin& twin_;
    Races& races_;
    Outcome& outcome_;
    bool may_have_dropped_slot_ = false;
};

}  // namespace rollup::test
