// rollup.culprits, and the two functions that its queries call.
#include "api/entry.h"
#include "audit/attempting.h"
#include "audit/culprits.h"

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(culprits) {
    const auto rollup = catalog::open_rollup(Arguments(fcinfo).readable_rollup());
    const ResultSet result(fcinfo);
    audit::each_culprit(*rollup, [&](const audit::Culprit& culprit) {
        if (culprit.source == InvalidOid) return result.add({std::nullopt, std::nullopt, pg::to_text(culprit.error)});
        result.add({ObjectIdGetDatum(culprit.source), culprit.data, pg::to_text(culprit.error)});
    });
    return 0;
}

ROLLUP_FUNCTION(attempt) { return audit::Attempting::current().attempt(fcinfo); }

ROLLUP_FUNCTION(bundle) { return audit::Attempting::current().bundle(PG_GETARG_DATUM(0)); }
