// What the rewrite must know of a time zone: where its clocks jump.
#pragma once

#include "pg/error.h"

namespace rollup::rewrite {

// All in microseconds.
struct Jump {
    TimestampTz at;
    int64 offset_before;
    int64 offset_after;

    bool operator==(const Jump&) const = default;
};

inline int64 round_down(int64 time, int64 length) { return time - (time % length + length) % length; }

// Null if the name is no zone's.
pg_tz* find_zone(const std::string& name);

// For a zone whose clocks never jump.
std::optional<int64> fixed_offset(pg_tz* zone);

std::vector<Jump> jumps_between(pg_tz* zone, TimestampTz from, TimestampTz to, size_t most = SIZE_MAX);

// Whether their clocks show the same at all times.
bool have_same_offsets(pg_tz* a, pg_tz* b);

// date_trunc keeps a time's offset when it cuts off less than a day. After a jump in the middle of a bucket, the
// bucket's key is thus a time from before the jump, and may read as another hour or day.
struct OddBuckets {
    std::vector<std::pair<TimestampTz, TimestampTz>> members;  // such a key, and a time that is in its bucket
    bool mix_times = false;                                    // a bucket has rows from both sides of a jump
    bool mix_days = false;                                     // and those are of two days
};
const OddBuckets& odd_buckets(pg_tz* zone, int64 length);

}  // namespace rollup::rewrite
