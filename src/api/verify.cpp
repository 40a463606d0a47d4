// rollup.verify and rollup.late.
#include "analyze/measures.h"
#include "api/entry.h"
#include "audit/compare.h"
#include "catalog/nodes.h"
#include "catalog/pipeline.h"
#include "catalog/rights.h"
#include "catalog/seals.h"
#include "citus/calls.h"
#include "pg/restore.h"

namespace rollup::api {
namespace {

// Both show rows of the rollup, and what its sources add up to today.
std::shared_ptr<const catalog::Rollup> open_to_compare(const Arguments& arguments) {
    auto rollup = catalog::open_rollup(arguments.rollup());
    catalog::require_whole_table(rollup->definition.table, GetUserId());
    catalog::require_read_rights(rollup->analysis.survey, GetUserId());
    catalog::require_rights_on_unwatched(rollup->analysis.survey, GetUserId());
    catalog::require_read_rights(rollup->analysis.survey, rollup->definition.owner);
    if (analyze::has_volatile_rows(pg::view_query(rollup->definition.query))) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                 {fmt::format("rollup \"{}\" cannot be compared with its query", rollup->name()),
                  "A volatile function decides which rows the query has, so it has no one result."});
    }
    return rollup;
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(verify) {
    const auto rollup = open_to_compare(Arguments(fcinfo));
    const ResultSet result(fcinfo);
    const catalog::Spread spread = rollup->definition.spread;
    if (spread == catalog::Spread::sharded) {
        citus::call_on_shards(rollup->definition, {"verify"}, result.rows());
        return 0;
    }
    // No snapshot spans the nodes, so each step from the sources to NAME is checked by itself.
    if (spread == catalog::Spread::merged) citus::verify_parts(rollup->definition, result.rows());
    const pg::Restore leave(catalog::trusts_copy, spread == catalog::Spread::merged);
    pg::Workspace workspace;
    result.add_all(audit::open_mismatches(*rollup, workspace));
    workspace.close();
    return 0;
}

// With three arguments, the predicate is the last.
ROLLUP_FUNCTION(late) {
    const Arguments arguments(fcinfo);
    const auto rollup = open_to_compare(arguments);
    const std::string condition = catalog::to_condition(*rollup, arguments.predicate(PG_NARGS() - 1));
    const bool with_rows = PG_NARGS() > 2 && arguments.flag(1, "with_rows");
    if (rollup->definition.spread == catalog::Spread::sharded) {
        citus::call_on_shards(rollup->definition,
                              {"late", fmt::to_string(with_rows), arguments.predicate(PG_NARGS() - 1)},
                              ResultSet(fcinfo).rows());
        return 0;
    }
    pg::Workspace workspace;
    ResultSet(fcinfo).add_all(audit::late_groups(*rollup, condition, with_rows, workspace));
    workspace.close();
    return 0;
}
