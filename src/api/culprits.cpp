// rollup.culprits, and the two functions that its queries call.
#include "api/entry.h"
#include "audit/attempting.h"
#include "audit/culprits.h"
#include "citus/calls.h"

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(culprits) {
    const auto rollup = catalog::open_rollup(Arguments(fcinfo).readable_rollup());
    const ResultSet result(fcinfo);
    if (rollup->definition.has_shards()) {
        citus::call_on_shards(rollup->definition, {"culprits"}, result.rows());
        return 0;
    }
    citus::require_local_rows(rollup->definition, "culprits");
    audit::each_culprit(*rollup, [&](const audit::Culprit& culprit) {
        if (culprit.source == InvalidOid) return result.add({std::nullopt, std::nullopt, pg::to_text(culprit.error)});
        result.add({ObjectIdGetDatum(culprit.source), culprit.data, pg::to_text(culprit.error)});
    });
    return 0;
}

ROLLUP_FUNCTION(attempt) { return audit::Attempting::current().attempt(fcinfo); }

ROLLUP_FUNCTION(bundle) { return audit::Attempting::current().bundle(PG_GETARG_DATUM(0)); }
