// The source rows on which a rollup's query raises an error.
//
// The query is run as it is, and if that fails, once more with a guard around each expression. So the cost is linear in
// the sources, however many rows are bad. Neither run sees a row that row security hides from the caller.
#pragma once

#include "catalog/rollup.h"

namespace rollup::audit {

struct Culprit {
    Oid source;  // InvalidOid, with no data, for an error that no row is to blame for
    Datum data;  // jsonb; it lasts for the call
    const std::string& error;
};

void each_culprit(const catalog::Rollup& rollup, const std::function<void(const Culprit&)>& visit);

}  // namespace rollup::audit
