// Refreshing the rollup has taken longer than its reads have saved.
#include "advise/worth.h"
#include "catalog/pipeline.h"

namespace rollup::advise {
namespace {

// A new rollup gets some time to find its readers.
constexpr int64 least_refreshes = 5;

constexpr std::chrono::hours slow_period{1};

}  // namespace

Findings unread(const Subject& subject) {
    const catalog::Definition& definition = subject.rollup;
    if (catalog::usage_of(definition).refreshes.count < least_refreshes) return {};
    // A rollup that feeds others is read by their refreshes, so only the last one of a chain can be unread.
    if (!catalog::downstream_of(definition.table).empty()) return {};
    const auto rollup = catalog::open_rollup(definition.table);
    const Worth worth = worth_of(*rollup);
    const catalog::Timed& upkeep = worth.usage.refreshes;
    const auto saved = worth.saved();
    if (!saved || *saved >= upkeep.time) return {};

    const auto finding = [&](const std::string& why, const std::string& fix) {
        return Findings{{definition.table, "unread",
                         fmt::format("{} took {}, and {} saved at most {}; {}", counted(upkeep.count, "refresh"),
                                     in_words(upkeep.time), counted(worth.reads(), "read"),
                                     in_words(std::max(*saved, core::Duration::zero())), why),
                         fix}};
    };
    const std::string name = name_literal(definition.table);
    const std::string drop = fmt::format("SELECT rollup.drop({})", name);
    const Ties ties = ties_of(*rollup, worth.usage);
    if (ties.first().empty()) return finding("nothing needs it by name, so the fix drops it", drop);

    if (const auto period = period_of(definition.options)) {
        if (*period >= slow_period) return {};
    } else if (definition.options.policy.kind == core::Policy::manual) {
        if (!ties.irreplaceable.empty() || !ties.dependent.empty()) return {};
        return finding(ties.readers + ", and the fix drops it: those readers must query its sources instead", drop);
    }
    return finding(
        ties.first() + ", so the fix keeps it: the table will be up to an hour behind, and the live view stays exact",
        fmt::format("SELECT rollup.alter({}, refresh => '1 hour')", name));
}

}  // namespace rollup::advise
