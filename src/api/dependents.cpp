// rollup.dependents. It follows pg_depend as DROP ... CASCADE does, and from a rollup's definition on to its table, as
// ddl/cascade.h does.
#include "api/entry.h"
#include "catalog/rights.h"
#include "core/sql.h"
#include "lifecycle/rescue.h"
#include "pg/compat.h"

namespace rollup::api {
namespace {

struct Object {
    Oid catalog;
    Oid id;
    int column = 0;

    auto operator<=>(const Object&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// A view cannot lose its query and stay.
Object whole_of(const FormData_pg_depend& row) {
    if (row.classid != RewriteRelationId) return {row.classid, row.objid, row.objsubid};
    const Oid view = catalog::view_of_rule(row.objid);
    const bool is_query = pg::call(get_rewrite_oid, view, ViewSelectRuleName, true) == row.objid;
    return is_query ? Object{RelationRelationId, view} : Object{row.classid, row.objid};
}

bool is_users_relation(Oid relation) {
    constexpr std::array kinds{RELKIND_RELATION, RELKIND_PARTITIONED_TABLE, RELKIND_VIEW, RELKIND_MATVIEW,
                               RELKIND_FOREIGN_TABLE};
    const auto facts = pg::relation_facts(relation);
    return facts && core::holds(kinds, facts->kind) && facts->schema != pg::find_schema(catalog::data_schema);
}

// Live views are left out, as parts of their rollups.
std::set<Oid> dropped_with(Oid relation) {
    std::set<Oid> relations;
    std::set<Oid> live_views;
    std::set<Object> seen;
    for (std::vector<Object> next{{RelationRelationId, relation}}; !next.empty();) {
        pg::check_interrupts();
        const Object object = next.back();
        next.pop_back();
        if (!seen.insert(object).second) continue;
        pg::scan_dependents(object.catalog, object.id, [&](const FormData_pg_depend& row) {
            if (object.column == 0 || object.column == row.refobjsubid) next.push_back(whole_of(row));
        });
        if (object.catalog != RelationRelationId || object.column != 0) continue;
        if (is_users_relation(object.id)) relations.insert(object.id);
        if (const auto rollup = catalog::read_definition(object.id); rollup && rollup->is_trusted()) {
            next.insert(next.end(), {{RelationRelationId, rollup->table}, {RelationRelationId, rollup->live}});
            live_views.insert(rollup->live);
        }
    }
    for (const Oid view : live_views) relations.erase(view);
    return relations;
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(dependents) {
    const ResultSet result(fcinfo);
    const Oid relation = PG_GETARG_OID(0);
    if (!pg::relation_facts(relation)) return 0;
    const bool is_owner = pg::call(pg::owns_relation, relation, GetUserId());
    for (const Oid dependent : dropped_with(relation)) {
        const auto rollup = catalog::find_definition(dependent);
        const bool may_know = !rollup || is_owner || catalog::sight_of(*rollup) != catalog::Sight::nothing;
        result.add({ObjectIdGetDatum(dependent), BoolGetDatum(rollup.has_value()),
                    may_know ? Value(BoolGetDatum(rollup && lifecycle::is_sealing(*rollup))) : std::nullopt});
    }
    return 0;
}
