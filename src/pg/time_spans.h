// Spans of time over which date_trunc and the cast to date cannot change: one local minute, hour or day, with one
// offset from UTC. All in here are server calls.
#pragma once

#include "pg/server.h"

namespace rollup::pg {

inline bool is_point_in_time(Oid type) { return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID; }

// The DTK_ constant for a unit of date_trunc or a field of extract, however it is spelled, or -1.
int time_unit(std::string_view word);

// The length of the spans for a unit of date_trunc, or 0 if the unit has none.
int64 span_length(const text* unit);

class TimeSpans {
public:
    struct Span {
        Timestamp low;
        Timestamp high;             // past its end
        std::optional<Datum> note;  // the caller's, kept for as long as the span is remembered
    };

    // `zone` is null for timestamps without a time zone.
    TimeSpans(pg_tz* zone, int64 length) : zone_(zone), length_(length) {}

    [[nodiscard]] pg_tz* zone() const { return zone_; }

    // A span that holds the time, or null if none is known.
    Span* around(Timestamp time) { return last_holds(time) ? &places_[last_] : find(time); }

private:
    [[nodiscard]] bool last_holds(Timestamp time) const {
        return time >= places_[last_].low && time < places_[last_].high;
    }
    Span* find(Timestamp time);

    pg_tz* zone_;
    int64 length_;
    int64 offset_ = 0;  // the last offset from UTC seen, used to guess the next time's entry in places_
    size_t last_ = 0;
    std::array<Span, 128> places_{};
};

}  // namespace rollup::pg
