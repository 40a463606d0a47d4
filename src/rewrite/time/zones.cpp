#include "rewrite/time/zones.h"

namespace rollup::rewrite {
namespace {

// About the years 1750 and 2200. No zone has a jump before the first, and after the second the rules only repeat.
constexpr TimestampTz first_jump = INT64CONST(-250) * 365 * USECS_PER_DAY;
constexpr TimestampTz last_jump = INT64CONST(200) * 365 * USECS_PER_DAY;

OddBuckets find_odd_buckets(pg_tz* zone, int64 length) {
    OddBuckets odd;
    for (const auto& [at, before, after] : jumps_between(zone, first_jump, last_jump)) {
        const TimestampTz key = round_down(at + after, length) - after;
        if (key == at) continue;
        if (round_down(key + before, length) != key + before) {
            odd.members.emplace_back(key, at);
            continue;
        }
        odd.mix_times = true;
        odd.mix_days = odd.mix_days || round_down(key + before, USECS_PER_DAY) != round_down(at + after, USECS_PER_DAY);
    }
    return odd;
}

}  // namespace

pg_tz* find_zone(const std::string& name) { return pg::call(pg_tzset, name.c_str()); }

std::optional<int64> fixed_offset(pg_tz* zone) {
    long seconds = 0;
    return pg_get_timezone_offset(zone, &seconds) ? std::optional(seconds * USECS_PER_SEC) : std::nullopt;
}

std::vector<Jump> jumps_between(pg_tz* zone, TimestampTz from, TimestampTz to, size_t most) {
    std::vector<Jump> jumps;
    for (pg_time_t time = timestamptz_to_time_t(from); jumps.size() < most;) {
        long before = 0;
        long after = 0;
        int is_summer = 0;
        pg_time_t next = 0;
        if (pg_next_dst_boundary(&time, &before, &is_summer, &next, &after, &is_summer, zone) != 1 ||
            next > timestamptz_to_time_t(to))
            return jumps;
        if (before != after)
            jumps.push_back({time_t_to_timestamptz(next), before * USECS_PER_SEC, after * USECS_PER_SEC});
        time = next;
    }
    return jumps;
}

bool have_same_offsets(pg_tz* a, pg_tz* b) {
    if (fixed_offset(a) || fixed_offset(b)) return fixed_offset(a) == fixed_offset(b);
    static auto& known = *new std::map<std::pair<pg_tz*, pg_tz*>, bool>;
    const auto found = known.find({a, b});
    if (found != known.end()) return found->second;
    const std::vector<Jump> jumps = jumps_between(a, first_jump, last_jump);
    return known[{a, b}] = !jumps.empty() && jumps == jumps_between(b, first_jump, last_jump);
}

const OddBuckets& odd_buckets(pg_tz* zone, int64 length) {
    // The server keeps each zone for the life of the process.
    static auto& known = *new std::map<std::pair<pg_tz*, int64>, OddBuckets>;
    const auto found = known.find({zone, length});
    return found != known.end() ? found->second : known[{zone, length}] = find_odd_buckets(zone, length);
}

}  // namespace rollup::rewrite
