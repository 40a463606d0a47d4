#pragma once

#include "random/rewriting.h"

namespace rollup::test {

/// A statement that ran in the database with the rollups.
struct Line {
    enum class Mode {
        wait,
        /// The other session goes on meanwhile.
        start,
        /// Waits for the statement that was started.
        finish,
    };

    int session = 0;
    std::string text;
    /// As in a Step.
    std::string input;
    bool computed = false;
    Mode mode = Mode::wait;
    /// The SQLSTATE, if it failed.
    std::string error;
};

struct Outcome {
    enum class Verdict {
        passed,
        failed,
        /// PostgreSQL refuses the case, or its result is too large: it says nothing about the extension.
        unusable,
    };

    Verdict verdict = Verdict::passed;
    /// What went wrong, in words that stay the same as the case shrinks.
    std::string kind;
    std::string detail;
    /// After a failure the last line shows it.
    std::vector<Line> transcript;
    size_t steps_begun = 0;
    int failed_alike = 0;
    int refusals = 0;
    int ddl = 0;
    int races = 0;
    int incremental_refreshes = 0;
    Share definitions;
    Share reports;
};

/// Thrown to end a case.
struct Stop {
    std::string kind;
    std::string detail;
    Outcome::Verdict verdict = Outcome::Verdict::failed;
};

}  // namespace rollup::test
