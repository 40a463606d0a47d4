// rollup.verify: the live rows against the query, under one snapshot.
#include "core/verify.h"

#include "analyze/purity.h"
#include "api/entry.h"
#include "catalog/rights.h"
#include "catalog/rollup.h"
#include "pg/nodes.h"
#include "pg/select.h"

namespace rollup::api {
namespace {

core::Compared::Way way_for(Oid type) {
    const Oid base = pg::call(getBaseType, type);
    // A t-digest depends on the order in which it took its values.
    if (pg::type_sql(base).ends_with(".tdigest")) return core::Compared::not_at_all;
    if (base == FLOAT4OID) return core::Compared::as_real;
    if (base == FLOAT8OID) return core::Compared::as_double;
    return pg::call(lookup_type_cache, base, TYPECACHE_LT_OPR)->lt_opr != InvalidOid ? core::Compared::by_value
                                                                                     : core::Compared::as_text;
}

// A volatile function gives the query other values than it gave the rollup.
void skip_volatile(const catalog::Definition& rollup, std::vector<core::Compared>& columns) {
    Query* query = pg::view_query(rollup.query);
    for (TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
        if (target->ressortgroupref != 0 || !analyze::has(target, analyze::Purity::is_volatile)) continue;
        columns.at(target->resno - 1).way = core::Compared::not_at_all;
        target->expr = nullptr;
    }
    if (!analyze::survey(query).calls_volatile) return;
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
             {fmt::format("rollup \"{}\" cannot be verified", pg::relation_name(rollup.table)),
              "Its query calls a volatile function outside the final select list, so it has no one result."});
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(verify) {
    const auto rollup = catalog::open_rollup(Arguments(fcinfo).rollup());
    const catalog::Definition& definition = rollup->definition;
    catalog::require_whole_table(definition.table, GetUserId());
    catalog::require_read_rights(rollup->analysis.survey, GetUserId());

    auto columns = core::each(catalog::columns_of(definition.table), [](const catalog::ColumnSpec& column) {
        return core::Compared{pg::quote_name(column.name), way_for(column.type)};
    });
    if (rollup->analysis.survey.calls_volatile) skip_volatile(definition, columns);
    const ResultSet result(fcinfo);
    pg::Workspace workspace;
    catalog::as_owner(definition, [&] {
        const std::string sql =
            core::mismatches(pg::relation_sql(definition.scan), pg::relation_sql(definition.query), columns);
        pg::run({sql, pg::Planning::once}, workspace).each([&](TupleTableSlot* row) {
            result.add({row->tts_values[0], row->tts_values[1]});
        });
    });
    workspace.close();
    return 0;
}
