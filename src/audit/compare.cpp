#include "audit/compare.h"

#include "analyze/measures.h"
#include "catalog/nodes.h"
#include "catalog/seals.h"
#include "core/verify.h"
#include "engine/sealed.h"
#include "live/overlay.h"

namespace rollup::audit {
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

std::vector<core::Compared> compared_columns(const catalog::Rollup& rollup) {
    auto columns = core::each(catalog::columns_of(rollup.definition.table), [](const catalog::ColumnSpec& column) {
        return core::Compared{pg::quote_name(column.name), way_for(column.type)};
    });
    // A volatile function gives the query other values than it gave the rollup.
    if (rollup.analysis.survey.calls_volatile) {
        for (const int position : analyze::volatile_columns(pg::view_query(rollup.definition.query)))
            columns[position].way = core::Compared::not_at_all;
    }
    for (const int position : analyze::estimated_columns(pg::view_query(rollup.definition.query)))
        columns[position].way = core::Compared::not_at_all;
    return columns;
}

pg::Rows run_as_owner(const catalog::Rollup& rollup, const std::string& sql, pg::Workspace& workspace) {
    pg::Rows rows;
    catalog::as_owner(rollup.definition, [&] {
        pg::without_forced_row_security([&] {
            rows = pg::run({sql, pg::Planning::once, {}, live::looking_through(rollup)}, workspace);
        });
    });
    return rows;
}

// Compares the rows that meet a condition and, if there is a test, pass it. `stored` is a FROM item.
std::string mismatches(const catalog::Rollup& rollup, const std::string& stored, const std::string& condition,
                       const std::function<bool(engine::RowView)>& test, pg::Workspace& workspace) {
    const auto side = [&](const std::string& relation, const std::string& name) {
        std::string wanted = catalog::rows_where(rollup, relation, condition);
        // Citus plans few joins of its tables with others.
        if (!test && catalog::citus_tables_in(rollup.definition.query).empty()) return wanted;
        workspace.publish(name, run_as_owner(rollup, core::select({"*"}, wanted + " wanted"), workspace));
        if (!test) return name;
        pg::Rows passed;
        catalog::as_owner(rollup.definition, [&] {
            passed = engine::filtered(workspace.find(name), workspace,
                                      [&](TupleTableSlot* row) { return test(engine::RowView::of(row)); });
        });
        workspace.discard(name);
        workspace.publish(name, passed);
        return name;
    };
    catalog::nodes->require_pinned_settings(rollup.definition);
    return core::mismatches(side(stored, "_stored_"),
                            side(pg::relation_sql(catalog::exact_query(rollup.definition)), "_actual_"),
                            compared_columns(rollup));
}

struct Seals {
    explicit Seals(const catalog::Rollup& rollup)
        : sealed(rollup, catalog::read_control(rollup.definition.table, GetActiveSnapshot())) {
        catalog::as_owner(rollup.definition, [&] { cover = sealed.cover(); });
    }

    engine::Sealed sealed;
    catalog::SealCover cover;
};

}  // namespace

pg::Rows open_mismatches(const catalog::Rollup& rollup, pg::Workspace& workspace) {
    Seals seals(rollup);
    const std::string live = pg::relation_sql(rollup.definition.scan);
    const auto is_open = [&](engine::RowView row) { return !seals.sealed.holds(row); };
    return run_as_owner(rollup,
                        seals.cover.exact ? mismatches(rollup, live, "NOT " + seals.cover.sql(), nullptr, workspace)
                                          : mismatches(rollup, live, "true", is_open, workspace),
                        workspace);
}

pg::Rows late_groups(const catalog::Rollup& rollup, const std::string& condition, bool with_rows,
                     pg::Workspace& workspace) {
    const catalog::ColumnSpecs columns = catalog::columns_of(rollup.definition.table);
    core::Strings measures;
    if (!rollup.definition.options.lineage.empty()) measures = {"'_row_id'", "'_source_id'"};
    for (int position = 0; position < static_cast<int>(columns.size()); position++) {
        if (!core::holds(rollup.keys, position)) measures.push_back(pg::quote_text(columns[position].name));
    }
    Seals seals(rollup);
    const auto is_kept = [&](engine::RowView row) { return seals.sealed.holds(row) && !seals.sealed.is_expired(row); };
    const std::string differing =
        mismatches(rollup, "ONLY " + rollup.result.sql, core::all_of({condition, core::any_of(seals.cover.conditions)}),
                   is_kept, workspace);
    // Where a key that is not selected makes several groups look alike, they are paired in order.
    const std::string keyed = fmt::format("SELECT *, data - ARRAY[{}]::text[] AS key FROM {} (problem, data)",
                                          core::commas(measures), core::nested(differing, "differing"));
    const std::string numbered =
        "SELECT *, row_number() OVER (PARTITION BY key, problem ORDER BY data) AS number FROM " +
        core::nested(keyed, "keyed");
    return run_as_owner(rollup,
                        core::select({"key", "rollup.first(data) FILTER (WHERE problem = 'extra')",
                                      "rollup.first(data) FILTER (WHERE problem = 'missing')"},
                                     core::nested(numbered, "numbered")) +
                            core::group_by({"key", "number"}) +
                            (with_rows ? "\nHAVING bool_or(problem = 'missing')" : ""),
                        workspace);
}

}  // namespace rollup::audit
