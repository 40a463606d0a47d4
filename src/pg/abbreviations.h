// From PostgreSQL 18 on, an abbreviation such as CST is looked up first among those that the session's zone has used.
#pragma once

#include "pg/server.h"

namespace rollup::pg {

inline constexpr bool abbreviations_follow_zone = PG_VERSION_NUM >= 180000;

// Whether the zone gives the abbreviation 'UTC' another offset. In the zone 'UTC+3' it is three hours behind Greenwich.
inline bool redefines_utc([[maybe_unused]] pg_tz* zone) {
#if PG_VERSION_NUM >= 180000
    bool is_fixed = false;
    long offset = 0;
    int is_summer = 0;
    return pg_timezone_abbrev_is_known("UTC", &is_fixed, &offset, &is_summer, zone) && (!is_fixed || offset != 0);
#else
    return false;
#endif
}

}  // namespace rollup::pg
