// Which buckets of a time key had ended by some moment.
//
// A key never decreases as its time goes on. So those are the buckets whose key is less than the one that a row of that
// moment would get, and to find it the key's expression is evaluated with the moment in the place of its time.
#pragma once

#include "catalog/rollup.h"

namespace rollup::ageing {

bool is_time(Oid type);

// A value of the base type of NAME's column, counted from 0, or nothing if no bucket is known to have ended. Raises an
// error if the key is made in a way that does not tell.
std::optional<Datum> first_unfinished_bucket(const catalog::Rollup& rollup, int position, TimestampTz moment);

// The one value of a statement, which is a time or NULL. It is run as the owner.
std::optional<Datum> select_time(const catalog::Rollup& rollup, const std::string& sql);

// Reads back the same under any settings.
std::string time_sql(Oid type, Datum value);

}  // namespace rollup::ageing
