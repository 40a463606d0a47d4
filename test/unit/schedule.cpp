#include "core/schedule.h"

#include <gtest/gtest.h>

namespace rollup::core {
namespace {

using namespace std::chrono_literals;

constexpr Time noon{12h};
constexpr Policy eager{.kind = Policy::eager};
constexpr Policy lazy{.kind = Policy::lazy};
constexpr Policy on_commit{.kind = Policy::on_commit};
constexpr Policy cron{.kind = Policy::cron};
constexpr Policy hourly{.kind = Policy::interval, .period = 1h};

TEST(Schedule, PolicyNamesReadBack) {
    for (const Policy::Kind kind :
         {Policy::eager, Policy::interval, Policy::manual, Policy::lazy, Policy::on_commit, Policy::cron}) {
        EXPECT_EQ(policy_kind(to_string(kind)), kind);
    }
    EXPECT_EQ(policy_kind("sometimes"), std::nullopt);
}

TEST(Schedule, EagerIsDueAsSoonAsSomethingIsPending) {
    EXPECT_EQ(next_refresh({.policy = eager, .last_refresh = noon}), std::nullopt);
    EXPECT_EQ(next_refresh({.policy = eager, .pending = true, .last_refresh = noon}), noon);
}

TEST(Schedule, APeriodCountsFromTheLastRefresh) {
    EXPECT_EQ(next_refresh({.policy = hourly, .pending = true, .last_refresh = noon}), noon + 1h);
}

TEST(Schedule, AFirstFillWaitsForNoPeriod) { EXPECT_EQ(next_refresh({.policy = hourly, .pending = true}), Time{}); }

TEST(Schedule, AnIdlePeriodIsShownButWakesNoWorker) {
    const Situation idle{.policy = hourly, .last_refresh = noon};
    EXPECT_EQ(next_refresh(idle), std::nullopt);
    EXPECT_EQ(planned_refresh(idle), noon + 1h);
}

TEST(Schedule, AWaitingSessionMakesAllButManualAndPausedDue) {
    for (const Policy& policy : {eager, lazy, on_commit, cron, hourly}) {
        EXPECT_EQ(
            next_refresh({.policy = policy, .pending = true, .last_refresh = noon, .errors = 3, .is_awaited = true}),
            Time{});
        EXPECT_EQ(next_refresh({.policy = policy, .last_refresh = noon, .is_awaited = true}), std::nullopt);
        EXPECT_EQ(next_refresh({.policy = policy, .paused = true, .pending = true, .is_awaited = true}), std::nullopt);
    }
    EXPECT_EQ(next_refresh({.policy = {.kind = Policy::manual}, .pending = true, .is_awaited = true}), std::nullopt);
}

TEST(Schedule, ManualAndPausedAreNeverDue) {
    EXPECT_EQ(next_refresh({.policy = {.kind = Policy::manual}, .pending = true, .errors = 1}), std::nullopt);
    EXPECT_EQ(next_refresh({.policy = eager, .paused = true, .pending = true, .errors = 1}), std::nullopt);
    EXPECT_EQ(planned_refresh({.policy = hourly, .paused = true, .last_refresh = noon}), std::nullopt);
}

TEST(Schedule, LazyIsDueOnlyAfterARead) {
    EXPECT_EQ(next_refresh({.policy = lazy, .pending = true, .last_refresh = noon}), std::nullopt);
    EXPECT_EQ(next_refresh({.policy = lazy, .moves_alone = true, .last_refresh = noon}), std::nullopt);
    EXPECT_EQ(next_refresh({.policy = lazy, .pending = true, .last_refresh = noon, .was_read = true}), Time{});
    EXPECT_EQ(next_refresh({.policy = lazy, .paused = true, .pending = true, .was_read = true}), std::nullopt);
}

TEST(Schedule, ReadsDoNotHurryALazyRollupThatFails) {
    EXPECT_GT(next_refresh({.policy = lazy, .pending = true, .errors = 1, .last_failure = noon, .was_read = true}),
              noon);
}

TEST(Schedule, TheWorkerTakesWhatOnCommitWritersLeave) {
    EXPECT_EQ(next_refresh({.policy = on_commit, .last_refresh = noon}), std::nullopt);
    EXPECT_EQ(next_refresh({.policy = on_commit, .pending = true, .last_refresh = noon}), noon);
}

TEST(Schedule, CronIsNeverTheWorkersTurn) {
    EXPECT_EQ(next_refresh({.policy = cron, .pending = true, .last_refresh = noon}), std::nullopt);
    EXPECT_EQ(next_refresh({.policy = cron, .pending = true, .errors = 1}), std::nullopt);
}

TEST(Schedule, OnCommitAndCronWorkWithoutTheWorker) {
    for (const Policy& policy : {eager, hourly, lazy}) EXPECT_TRUE(policy.needs_worker());
    for (const Policy& policy : {on_commit, cron}) EXPECT_FALSE(policy.needs_worker());
}

TEST(Schedule, WhatMovesAloneIsPolledByItsCost) {
    const auto next = [](Duration cost) {
        return next_refresh({.policy = eager, .moves_alone = true, .last_refresh = noon, .last_duration = cost});
    };
    EXPECT_EQ(next(1ms), noon + 5s);
    EXPECT_EQ(next(1min), noon + 20min);
}

std::optional<Time> retry(int errors, Duration attempt) {
    return next_refresh({.policy = hourly, .last_duration = attempt, .errors = errors, .last_failure = noon});
}

TEST(Schedule, FailuresBackOffUpToALimit) {
    EXPECT_EQ(retry(1, 1ms), noon + 500ms);
    EXPECT_EQ(retry(2, 1ms), noon + 1s);
    EXPECT_EQ(retry(5, 1ms), noon + 8s);
    EXPECT_EQ(retry(std::numeric_limits<int>::max(), 1ms), noon + 30s);
}

TEST(Schedule, ASlowFailureBacksOffFurther) {
    EXPECT_EQ(retry(1, 1min), noon + 1min);
    EXPECT_EQ(retry(100, 1min), noon + 19min);
}

TEST(Schedule, RestGrowsWithWorkButKeepsARollupFresh) {
    EXPECT_EQ(rest_after(0ms, 1), 0ms);
    EXPECT_EQ(rest_after(2ms, 1), 38ms);
    EXPECT_EQ(rest_after(500ms, 1), 1s);
    EXPECT_EQ(rest_after(1min, 1), 30s);
    EXPECT_EQ(rest_after(2ms, 10), 380ms);
    EXPECT_EQ(rest_after(2ms, 500), 1s);
}

}  // namespace
}  // namespace rollup::core
