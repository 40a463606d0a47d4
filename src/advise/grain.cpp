// A demand as a rollup: its query and its size.
#include "advise/demand.h"
#include "advise/finding.h"
#include "pg/catalog.h"

namespace rollup::advise {
namespace {

constexpr std::array<std::pair<const char*, double>, 4> grain_seconds{
    {{"minute", SECS_PER_MINUTE}, {"hour", SECS_PER_HOUR}, {"day", SECS_PER_DAY}, {"month", SECS_PER_YEAR / 12.0}}};

// The planner counts every distinct time as a bucket, so this goes by the first and last that ANALYZE saw.
double seconds_spanned(const analyze::Source& source, int attribute) {
    std::string span;
    pg::with_settings({{"DateStyle", "ISO, YMD"}}, [&] {
        span = look_up(fmt::format(R"(
            SELECT extract(epoch FROM max(at) - min(at))
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            JOIN pg_stats s ON (s.schemaname, s.tablename) = (n.nspname, c.relname),
            unnest(histogram_bounds::text::text[] || most_common_vals::text::text[]) seen, CAST(seen AS timestamptz) at
            WHERE c.oid IN ({}) AND s.attname = {} AND isfinite(at))",
                                   fmt::join(source.tables(), ", "),
                                   pg::quote_text(pg::column_name(source.relation, attribute))))[0][0];
    });
    return span.empty() ? SECS_PER_YEAR : std::stod(span);
}

double distinct_rows(const core::Strings& keys, const std::string& from) {
    return keys.empty() ? 1 : plan_of(fmt::format("SELECT DISTINCT {} FROM {}", core::commas(keys), from)).plan_rows;
}

}  // namespace

const char* to_string(Grain grain) { return grain_seconds.at(static_cast<size_t>(grain)).first; }

void Demand::add_bucket(int attribute, Bucket bucket) {
    Bucket& own = buckets.emplace(attribute, bucket).first->second;
    own = {std::min(own.grain, bucket.grain), own.is_guessed || bucket.is_guessed, own.is_ragged || bucket.is_ragged};
}

void Demand::add(const Demand& other) {
    keys.insert(other.keys.begin(), other.keys.end());
    measures.insert(other.measures.begin(), other.measures.end());
    for (const auto& [attribute, bucket] : other.buckets) add_bucket(attribute, bucket);
}

std::string Demand::query() const {
    core::Strings list;
    std::set<std::string> taken;
    const auto add_column = [&](const std::string& sql, const std::string& wish) {
        std::string name = wish;
        for (int copy = 2; name.size() >= NAMEDATALEN || !taken.insert(name).second; copy++)
            name = fmt::format("{}_{}", clipped(wish, NAMEDATALEN - 8), copy);
        list.push_back(sql == pg::quote_name(name) ? sql : sql + " AS " + pg::quote_name(name));
    };
    for (const auto& [sql, key] : keys) add_column(sql, key.name);
    for (const auto& [attribute, bucket] : buckets) {
        const std::string time = pg::column_name(source.relation, attribute);
        add_column(fmt::format("date_trunc('{}', {})", to_string(bucket.grain), pg::quote_name(time)),
                   time + "_" + to_string(bucket.grain));
    }
    core::Strings ordinals;
    while (ordinals.size() < list.size()) ordinals.push_back(std::to_string(ordinals.size() + 1));
    for (const auto& [sql, name] : measures) add_column(sql, name);
    return fmt::format("SELECT {} FROM {}{}", core::commas(list), source.sql(),
                       ordinals.empty() ? "" : " GROUP BY " + core::commas(ordinals));
}

double estimated_groups(const Demand& demand, bool grouped_only) {
    Demand times;
    times.buckets = demand.buckets;
    core::Strings others;
    for (const auto& [sql, key] : demand.keys) {
        if (grouped_only && !key.is_grouped_by) continue;
        if (key.day_of != 0) {
            times.add_bucket(key.day_of, {Grain::day});
        } else {
            others.push_back(sql);
        }
    }
    double groups = distinct_rows(others, demand.source.sql());
    for (const auto& [attribute, bucket] : times.buckets) {
        const double length = grain_seconds.at(static_cast<size_t>(bucket.grain)).second;
        groups *= std::floor(seconds_spanned(demand.source, attribute) / length) + 1;
    }
    return groups;
}

}  // namespace rollup::advise
