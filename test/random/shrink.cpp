#include "random/shrink.h"

#include <algorithm>

namespace rollup::test {
namespace {

using Clock = std::chrono::steady_clock;

size_t length(const Rollup& rollup) {
    return rollup.query.size() + rollup.filter.size() + join(rollup.views).size() + join(rollup.reports).size();
}

class Shrinker {
public:
    Shrinker(const Server& server, Failure failure, Clock::time_point deadline)
        : server_(server), best_(std::move(failure)), deadline_(deadline) {}

    Failure run() {
        best_.test.steps.resize(best_.outcome.steps_begun);
        do {
            progressed_ = false;
            drop_some(&Case::rollups);
            drop_some(&Case::steps);
            drop_rivals();
            drop_some(&Case::setup);
            for (size_t rollup = 0; rollup < best_.test.rollups.size(); ++rollup) simplify_query(rollup);
        } while (progressed_);
        return best_;
    }

private:
    /// Tries to leave out runs of a list, long ones first.
    template <typename T>
    void drop_some(std::vector<T> Case::*list) {
        for (size_t run = ((best_.test.*list).size() + 1) / 2; run > 0; run /= 2) {
            for (size_t end = (best_.test.*list).size(); end >= run; end = std::min(end, (best_.test.*list).size())) {
                Case candidate = best_.test;
                end -= run;
                const auto first = (candidate.*list).begin() + end;
                (candidate.*list).erase(first, first + run);
                adopt(candidate);
            }
        }
    }

    /// Tries each race without its other transaction.
    void drop_rivals() {
        for (size_t index = 0; index < best_.test.steps.size(); ++index) {
            if (best_.test.steps[index].rival_before.empty()) continue;
            Case candidate = best_.test;
            candidate.steps[index].rival_before.clear();
            candidate.steps[index].rival_after.clear();
            adopt(candidate);
        }
    }

    /// Generates the query again with some choices made zero, left out, or both.
    void simplify_query(size_t index) {
        for (size_t at = 0; at < best_.test.rollups[index].choices.size() && Clock::now() < deadline_; ++at) {
            for (const size_t dropped : {0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 30}) {
                const Rollup current = best_.test.rollups[index];
                if (at + dropped >= current.choices.size()) break;
                Choices edited = current.choices;
                edited.erase(edited.begin() + at, edited.begin() + at + dropped);
                if (try_query(index, edited)) continue;
                edited[at] = 0;
                try_query(index, edited);
            }
        }
    }

    bool try_query(size_t index, const Choices& choices) {
        const Rollup rollup = with_query(Dice(choices), best_.test.schema, best_.test.rollups[index]);
        const std::string text = rollup.query + rollup.filter + join(rollup.reports);
        if (length(rollup) >= length(best_.test.rollups[index]) || std::count(tried_.begin(), tried_.end(), text) > 0) {
            return false;
        }
        tried_.push_back(text);
        Case candidate = best_.test;
        candidate.rollups[index] = rollup;
        return adopt(candidate);
    }

    bool adopt(const Case& candidate) {
        if (Clock::now() > deadline_) return false;
        const Outcome outcome = run_case(server_, candidate);
        if (outcome.verdict != Outcome::Verdict::failed || outcome.kind != best_.outcome.kind) return false;
        best_ = {candidate, outcome};
        best_.test.steps.resize(outcome.steps_begun);
        progressed_ = true;
        return true;
    }

    const Server& server_;
    Failure best_;
    Clock::time_point deadline_;
    bool progressed_ = false;
    Strings tried_;
};

}  // namespace

Failure shrink(const Server& server, Failure failure, std::chrono::seconds time_allowed) {
    return Shrinker(server, std::move(failure), Clock::now() + time_allowed).run();
}

}  // namespace rollup::test
