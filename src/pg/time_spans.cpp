#include "pg/time_spans.h"

extern "C" {
#include "parser/scansup.h"
}

namespace rollup::pg {
namespace {

// Spans are kept only for times from 1970 to about 2200, where the time zone rules are plain tables.
constexpr int64 epochs_apart = int64{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * USECS_PER_DAY;
constexpr Timestamp earliest = -epochs_apart + 14 * USECS_PER_DAY;
constexpr Timestamp latest = USECS_PER_DAY * 365 * 200;

struct Offset {
    int64 from_utc = 0;
    Timestamp until = PG_INT64_MAX;
};

Offset offset_at(Timestamp time, const pg_tz* zone) {
    if (zone == nullptr) return {};
    const pg_time_t second = (time + epochs_apart) / USECS_PER_SEC;
    long before = 0;  // NOLINT(google-runtime-int): the server's type
    long after = 0;   // NOLINT(google-runtime-int)
    int is_summer = 0;
    pg_time_t boundary = 0;
    const int found = pg_next_dst_boundary(&second, &before, &is_summer, &boundary, &after, &is_summer, zone);
    if (found < 0) return {0, time};
    return {before * USECS_PER_SEC, found > 0 ? boundary * USECS_PER_SEC - epochs_apart : PG_INT64_MAX};
}

}  // namespace

int time_unit(std::string_view word) {
    int code = 0;
    char* lower = downcase_truncate_identifier(word.data(), static_cast<int>(word.size()), false);
    return DecodeUnits(0, lower, &code) == UNITS || DecodeSpecial(0, lower, &code) == UNITS ? code : -1;
}

int64 span_length(const text* unit) {
    const int code = time_unit({VARDATA_ANY(unit), VARSIZE_ANY_EXHDR(unit)});
    if (code == DTK_MINUTE) return USECS_PER_MINUTE;
    if (code == DTK_HOUR) return USECS_PER_HOUR;
    return code == DTK_DAY || code == DTK_WEEK || code == DTK_MONTH || code == DTK_QUARTER || code == DTK_YEAR
               ? USECS_PER_DAY
               : 0;
}

TimeSpans::Span* TimeSpans::find(Timestamp time) {
    if (length_ == 0 || time < earliest || time > latest) return nullptr;
    last_ = (time + epochs_apart + offset_) / length_ % places_.size();
    if (last_holds(time)) return &places_[last_];

    const Offset offset = offset_at(time, zone_);
    const Timestamp start = time - (time + epochs_apart + offset.from_utc) % length_;
    const bool same_from_start = offset_at(start, zone_).until > time;
    places_[last_] = {same_from_start ? start : time, std::min(start + length_, offset.until), std::nullopt};
    offset_ = offset.from_utc;
    return &places_[last_];
}

}  // namespace rollup::pg
