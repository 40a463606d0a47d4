// Which buckets of a time key had ended by some moment.
//
// A key never decreases as its time goes on. So a bucket has ended if its key is less than the key that a row of that
// moment would get. That key is found by evaluating the key's expression with the moment in place of the row's time.
#pragma once

#include "catalog/rollup.h"

namespace rollup::ageing {

bool is_time(Oid type);

// The key of the first bucket that had not ended, or nothing if no bucket is known to have ended. `position` counts
// NAME's columns from 0, and the result has that column's base type. Raises an error if the key's expression does not
// show when its buckets end.
std::optional<Datum> first_unfinished_bucket(const catalog::Rollup& rollup, int position, TimestampTz moment);

// The one value of a statement, which is a time or NULL. It is run as the owner.
std::optional<Datum> select_time(const catalog::Rollup& rollup, const std::string& sql);

// Reads back the same under any settings.
std::string time_sql(Oid type, Datum value);

}  // namespace rollup::ageing
