#include "catalog/rollup.h"
#include "live/conditions.h"
#include "live/wrapper.h"
#include "pg/compat.h"
#include "pg/nodes.h"

namespace rollup::live {
namespace {

// What it takes to start a scan, in the planner's units.
constexpr Cost start_cost = 10;

struct Planned {
    Oid table;
    int leading_key;  // the column that NAME's index begins with, or -1
};

void estimate_size(PlannerInfo* root, RelOptInfo* rel, Oid scan) {
    pg::boundary([&] {
        const auto rollup = catalog::open_rollup(catalog::rollup_of_scan(scan));
        const std::vector<int>& keys = rollup->analysis.group_keys.empty() && rollup->analysis.unique_key
                                           ? *rollup->analysis.unique_key
                                           : rollup->analysis.group_keys;
        const pg::OpenRelation table(rollup->definition.table, AccessShareLock);
        pg::call([&] {
            rel->fdw_private = new (palloc(sizeof(Planned))) Planned{table->rd_id, keys.empty() ? -1 : keys[0]};
            estimate_rel_size(table.get(), nullptr, &rel->pages, &rel->tuples, &rel->allvisfrac);
            set_baserel_size_estimates(root, rel);
        });
    });
}

void add_scan_path(PlannerInfo* root, RelOptInfo* rel, Relids outer) {
    const ParamPathInfo* joined = pg::call(get_baserel_parampathinfo, root, rel, outer);
    std::vector<RestrictInfo*> clauses = pg::items<RestrictInfo>(rel->baserestrictinfo);
    if (joined != nullptr) std::ranges::copy(pg::items<RestrictInfo>(joined->ppi_clauses), std::back_inserter(clauses));
    const bool by_index = std::ranges::any_of(clauses, [&](RestrictInfo* clause) {
        const auto condition = as_condition(pg::node(clause->clause), rel->relid);
        return condition && condition->column == static_cast<Planned*>(rel->fdw_private)->leading_key;
    });
    const double rows = joined != nullptr ? joined->ppi_rows : rel->rows;
    const Cost whole = rel->pages * seq_page_cost + rel->tuples * 2 * cpu_tuple_cost;
    const Cost run = by_index ? std::min(whole, rows * (seq_page_cost / 4 + 2 * cpu_tuple_cost)) : whole;
    pg::call([&] { add_path(rel, pg::foreign_path(root, rel, rows, start_cost, start_cost + run, outer)); });
}

bool is_leading_key(PlannerInfo*, RelOptInfo* rel, EquivalenceClass*, EquivalenceMember* member, void*) {
    const auto* var = PG_AS(Var, pg::without_relabel(pg::node(member->em_expr)));
    return var != nullptr && var->varattno - 1 == static_cast<Planned*>(rel->fdw_private)->leading_key;
}

void make_paths(PlannerInfo* root, RelOptInfo* rel, Oid) {
    pg::boundary([&] {
        add_scan_path(root, rel, rel->lateral_relids);
        List* joins = pg::call([&] {
            List* implied =
                generate_implied_equalities_for_column(root, rel, is_leading_key, nullptr, rel->lateral_referencers);
            return list_concat_copy(implied, rel->joininfo);
        });
        for (RestrictInfo* join : pg::items<RestrictInfo>(joins)) {
            if (!pg::call(join_clause_is_movable_to, join, rel) || !as_condition(pg::node(join->clause), rel->relid))
                continue;
            Relids outer = pg::call([&] {
                return bms_del_member(bms_union(join->clause_relids, rel->lateral_relids),
                                      static_cast<int>(rel->relid));
            });
            if (!bms_is_empty(outer)) add_scan_path(root, rel, outer);
        }
    });
}

ForeignScan* make_plan(PlannerInfo*, RelOptInfo* rel, Oid, ForeignPath*, List* targets, List* clauses, Plan* outer) {
    return pg::boundary([&] {
        std::vector<Condition> conditions;
        for (RestrictInfo* clause : pg::items<RestrictInfo>(clauses)) {
            if (const auto condition = as_condition(pg::node(clause->clause), rel->relid))
                conditions.push_back(*condition);
        }
        List* values = NIL;
        List* encoded = encode(conditions, &values);
        // The scan only uses the conditions to read less. The executor checks them all.
        return pg::call([&] {
            return make_foreignscan(targets, extract_actual_clauses(clauses, false), rel->relid, values, encoded, NIL,
                                    NIL, outer);
        });
    });
}

get_relation_stats_hook_type next_statistics_hook = nullptr;

bool find_statistics(PlannerInfo* root, RangeTblEntry* entry, AttrNumber column, VariableStatData* data) {
    if (entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_FOREIGN_TABLE && column > 0 &&
        GetFdwRoutineByRelId(entry->relid)->GetForeignRelSize == estimate_size) {
        const Oid table = pg::boundary([&] { return catalog::rollup_of_scan(entry->relid); });
        const AttrNumber stored = get_attnum(table, get_attname(entry->relid, column, false));
        if (get_atttype(table, stored) != get_atttype(entry->relid, column)) return true;
        data->statsTuple =
            SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table), Int16GetDatum(stored), BoolGetDatum(false));
        data->freefunc = ReleaseSysCache;
        data->acl_ok = false;  // so only leakproof operators see them
        return true;
    }
    return next_statistics_hook != nullptr && next_statistics_hook(root, entry, column, data);
}

}  // namespace

void set_planner_callbacks(FdwRoutine& routine) {
    routine.GetForeignRelSize = estimate_size;
    routine.GetForeignPaths = make_paths;
    routine.GetForeignPlan = make_plan;
}

void install_statistics_hook() { next_statistics_hook = std::exchange(get_relation_stats_hook, find_statistics); }

}  // namespace rollup::live
