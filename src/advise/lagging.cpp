// The oldest pending change has waited longer than the policy promises.
#include "advise/worth.h"
#include "catalog/control.h"
#include "catalog/pipeline.h"

namespace rollup::advise {
namespace {

constexpr std::chrono::seconds grace{5};

std::string upstream_cause(const catalog::Definition& rollup) {
    for (const auto& [table, above] : catalog::pipeline_of(rollup).rollups) {
        if (table == rollup.table) continue;
        const auto period = period_of(above.options);
        if (above.options.paused) return "a rollup that it reads is paused";
        if (!period || period > period_of(rollup.options)) return "a rollup that it reads is refreshed less often";
    }
    return "";
}

}  // namespace

Findings lagging(const Subject& subject) {
    const catalog::Definition& rollup = subject.rollup;
    const auto period = period_of(rollup.options);
    if (!period) return {};
    const auto status =
        look_up(fmt::format("SELECT (extract(epoch FROM lag) * 1e6)::bigint, pending_changes, last_error"
                            " FROM rollup.status_of({}::oid)",
                            rollup.table));
    if (status.empty()) return {};
    const core::Duration lag(std::stoll(status[0][0]));
    if (lag <= *period + grace) return {};

    std::string reason = fmt::format("its oldest pending change has waited {}, where refresh => {} allows {}",
                                     in_words(lag), pg::quote_text(rollup.options.refresh), in_words(*period + grace));
    if (!status[0][1].empty()) reason += fmt::format(" ({} pending)", counted(std::stoll(status[0][1]), "change"));
    const auto control = catalog::read_control(rollup.table, GetActiveSnapshot()).value_or(catalog::Control{});
    const std::string& error = status[0][2];
    if (rollup.options.paused) reason += "; it is paused, and the fix resumes it";
    if (control.errors > 0) reason += fmt::format("; {} in a row failed", counted(control.errors, "refresh"));
    if (!error.empty())
        reason += (control.errors > 0 ? ", and the fix will fail too until this is mended: " : "; ") + error;
    if (control.duration > grace) reason += "; its last refresh took " + in_words(control.duration);
    if (const std::string cause = upstream_cause(rollup); !cause.empty()) reason += "; " + cause;

    const std::string name = name_literal(rollup.table);
    const std::string resume = rollup.options.paused ? fmt::format("rollup.alter({}, paused => false), ", name) : "";
    return {{rollup.table, "lagging", reason, fmt::format("SELECT {}rollup.refresh({})", resume, name)}};
}

}  // namespace rollup::advise
