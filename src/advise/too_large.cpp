// The rollup does too little to shrink its sources.
#include "advise/worth.h"

namespace rollup::advise {
namespace {

constexpr double most_size_share = 0.3;
constexpr double most_read_share = 0.5;

// Below these, sizes are mostly the first pages of tables and indexes.
constexpr double least_stored_rows = 1000;
constexpr double least_stored_bytes = 256 * 1024;

struct Size {
    double bytes;
    std::string words;
};

Size size_of(const std::vector<Oid>& tables) {
    const auto row =
        look_up(fmt::format("SELECT n, pg_size_pretty(n) FROM (SELECT coalesce(sum(pg_total_relation_size(t)), 0) FROM "
                            "unnest('{{{}}}'::oid[]) t) total (n)",
                            fmt::join(tables, ",")))[0];
    return {std::stod(row[0]), row[1]};
}

}  // namespace

Findings too_large(const Subject& subject) {
    const auto rollup = catalog::open_rollup(subject.rollup.table);
    const catalog::Definition& definition = rollup->definition;
    // The log is left out: its size tells of lag, not of the query.
    std::vector<Oid> stored{definition.table};
    for (const auto& [stage, table] : rollup->stages) stored.push_back(table.relation);
    // The size of an unwatched source, such as a foreign table, is not known.
    const bool sizes_known = !rollup->members.empty() && rollup->analysis.survey.unwatched.empty();
    if (estimated_rows(stored) < least_stored_rows || !sizes_known) return {};

    const Size own = size_of(stored);
    if (own.bytes < least_stored_bytes) return {};
    const Size sources = size_of(rollup->members);
    const Worth worth = worth_of(*rollup);
    const double size_share = own.bytes / std::max(sources.bytes, 1.0);
    if (size_share <= most_size_share && worth.read_share <= most_read_share) return {};

    const Ties ties = ties_of(*rollup, worth.usage);
    // Such a rollup is there to keep its rows and not to speed up queries, so its size is no fault.
    if (!ties.irreplaceable.empty() || (!ties.first().empty() && !definition.options.rewrite)) return {};
    const auto finding = [&](const std::string& why, const std::string& fix) {
        return Findings{{definition.table, "too_large",
                         fmt::format("it takes {}, {:.0f}% of its sources' {}, and reading it costs {:.0f}% as much as "
                                     "its query; {}",
                                     own.words, size_share * 100, sources.words, worth.read_share * 100, why),
                         fix}};
    };
    const std::string name = name_literal(definition.table);
    const bool is_quick = worth.read_share <= most_read_share;
    if (ties.first().empty() && !(is_quick && worth.usage.rewritten.count > 0))
        return finding("nothing needs it by name, so the fix drops it", fmt::format("SELECT rollup.drop({})", name));

    const auto keeping = [&](const char* action) {
        return fmt::format("{}, so the fix only {}; fewer or coarser keys would shrink it",
                           ties.first().empty() ? "it answers queries" : ties.first(), action);
    };
    if (!is_quick) {
        return finding(keeping("stops the planner from considering it"),
                       fmt::format("SELECT rollup.alter({}, rewrite => false)", name));
    }
    const auto packing = core::each(stored, [](Oid table) { return "REINDEX TABLE " + pg::relation_sql(table); });
    return finding(keeping("packs its indexes"), fmt::to_string(fmt::join(packing, "; ")));
}

}  // namespace rollup::advise
