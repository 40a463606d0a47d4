#include "advise/worth.h"

#include "catalog/pipeline.h"
#include "catalog/seals.h"
#include "engine/backlog.h"

namespace rollup::advise {
namespace {

std::optional<core::Duration> full_refresh_time(const catalog::Rollup& rollup) {
    const auto control = catalog::read_control(rollup.definition.table, GetActiveSnapshot());
    const core::Timings timings = control ? core::Timings::decode(control->timings) : core::Timings{};
    if (timings.full.empty()) return std::nullopt;
    double rows = 0;
    for (const core::SourceSize& source : engine::workload_of(rollup, {})) rows += source.rows;
    const double per_row = std::ranges::min(timings.full, {}, &core::Timings::Sample::cost).cost;
    return core::Duration(std::llround(per_row * std::max(rows, 1.0) * USECS_PER_SEC));
}

double cost_of_reading(Oid relation) { return plan_of("TABLE " + pg::relation_sql(relation)).total_cost; }

// Indexes, policies and the like go with their table, and are no reason to keep it.
std::string first_dependent(const catalog::Definition& rollup) {
    std::vector<Oid> objects = catalog::hidden_relations(rollup.prefix);
    objects.insert(objects.end(), {rollup.table, rollup.live});
    const auto rows = look_up(fmt::format(R"(
        SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend d
        WHERE deptype = 'n'
          AND (refclassid, refobjid) IN (
              SELECT 'pg_class'::regclass, oid FROM pg_class WHERE oid IN ({0}, {1}) UNION ALL
              SELECT 'pg_type'::regclass, unnest(ARRAY[oid, typarray]) FROM pg_type WHERE typrelid IN ({0}, {1}))
          AND NOT EXISTS (SELECT FROM pg_depend own
                          WHERE (own.classid, own.objid) = (d.classid, d.objid) AND own.deptype IN ('a', 'i')
                            AND own.refclassid = 'pg_class'::regclass AND own.refobjid IN ({2}))
        UNION ALL
        SELECT 'publication ' || pubname FROM pg_publication p, pg_get_publication_tables(pubname::text) t
        WHERE t.relid = {0}
        ORDER BY 1 LIMIT 1)",
                                          rollup.table, rollup.live, fmt::join(objects, ", ")));
    return rows.empty() ? "" : rows[0][0];
}

// No less than the longest gap between two runs.
core::Duration cron_period(const std::string& line) {
    using std::chrono::days, std::chrono::hours, std::chrono::minutes;
    const std::map<std::string, core::Duration> named{{"@hourly", hours(1)},
                                                      {"@daily", days(1)},
                                                      {"@midnight", days(1)},
                                                      {"@weekly", days(7)},
                                                      {"@monthly", days(31)}};
    if (named.contains(line)) return named.at(line);
    std::istringstream text(line);
    const core::Strings fields{std::istream_iterator<std::string>(text), {}};
    if (fields.size() != 5 || fields[3] != "*") return days(366);
    if (fields[2] != "*") return days(62);
    if (fields[4] != "*") return days(7);
    const auto steps = [](const std::string& field, int64 round) {
        if (field == "*") return int64{1};
        return field.starts_with("*/") ? std::clamp<int64>(std::strtoll(&field[2], nullptr, 10), 1, round) : round;
    };
    if (fields[1] != "*") return hours(steps(fields[1], 24));
    return minutes(steps(fields[0], 60));
}

}  // namespace

std::optional<core::Duration> Worth::saved() const {
    if (!query_time) return std::nullopt;
    const auto gross = static_cast<double>(reads()) * *query_time * std::max(1 - read_share, 0.0);
    return std::chrono::duration_cast<core::Duration>(gross) - usage.live.time - usage.rewritten.time;
}

Worth worth_of(const catalog::Rollup& rollup) {
    Worth worth{catalog::usage_of(rollup.definition), full_refresh_time(rollup)};
    catalog::as_owner(rollup.definition, [&] {
        double read = 0;
        pg::without_forced_row_security([&] { read = cost_of_reading(rollup.definition.table); });
        worth.read_share = read / std::max(cost_of_reading(rollup.definition.query), cpu_tuple_cost);
    });
    return worth;
}

Ties ties_of(const catalog::Rollup& rollup, const catalog::Usage& usage) {
    const catalog::Definition& definition = rollup.definition;
    Ties ties;
    if (catalog::has_seals(definition)) {
        ties.irreplaceable = "it has sealed groups";
    } else if (rollup.analysis.survey.calls_volatile) {
        ties.irreplaceable = "it holds the results of volatile calls";
    }
    if (const auto below = catalog::downstream_of(definition.table); !below.empty()) {
        ties.dependent = "it feeds " + counted(std::ssize(below), "other rollup");
    } else if (const std::string object = first_dependent(definition); !object.empty()) {
        ties.dependent = "it is needed by " + object;
    }
    if (const int64 reads = usage.table_reads + usage.live.count + usage.unaided; reads > 0) {
        ties.readers = "it was read by name " + counted(reads, "time");
    } else if (!pgstat_track_counts || RecoveryInProgress() || !look_up("SELECT FROM pg_stat_replication").empty()) {
        ties.readers = "it may have readers that this server does not count";
    }
    return ties;
}

std::optional<core::Duration> period_of(const catalog::Options& options) {
    switch (options.policy.kind) {
        case core::Policy::eager:
        case core::Policy::on_commit:
            return core::Duration::zero();
        case core::Policy::interval:
            return options.policy.period;
        case core::Policy::cron:
            return cron_period(options.refresh);
        default:
            return std::nullopt;
    }
}

}  // namespace rollup::advise
