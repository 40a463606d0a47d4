// The way back from a rollup's rows to the rows of its sources.
#pragma once

#include "catalog/rollup.h"
#include "pg/select.h"

namespace rollup::audit {

// Values for some of a rollup's columns, by position. NULL matches NULL.
using KeyValues = std::map<int, pg::Parameter>;

// Turns a jsonb object into values of the columns that it names among `wanted`, under the rollup's settings.
KeyValues parse_key(const catalog::Rollup& rollup, Datum object, const std::vector<int>& wanted);

struct SourceRow {
    Oid source;
    std::string id;  // equal only for the same row
    Datum data;      // jsonb; it lasts for the call
};

// Finds the rows as the owner, and reads them with the caller's rights.
void rows_behind(const catalog::Rollup& rollup, const KeyValues& key,
                 const std::function<void(const SourceRow&)>& visit);

}  // namespace rollup::audit
