#include "citus/distributing.h"

#include "analyze/facts/conversions.h"
#include "catalog/control.h"
#include "catalog/seals.h"
#include "citus/handover.h"
#include "lifecycle/columns.h"
#include "lifecycle/lifecycle.h"
#include "pg/nodes.h"
#include "pg/spi.h"

namespace rollup::citus {
namespace {

// Whether planning a statement on the table, or writing rows into it, may call a function of a user's.
bool may_run_code(Oid relation, bool has_rows) {
    const pg::OpenRelation table(relation, AccessShareLock);
    const TupleConstr* constraints = table->rd_att->constr;
    const auto has_expression = [](Oid oid) {
        const pg::OpenRelation index(oid, AccessShareLock);
        return !heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs, nullptr) ||
               !heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr);
    };
    const auto has_domain = [](const catalog::ColumnSpec& column) {
        return std::ranges::any_of(analyze::types_within(column.type),
                                   [](Oid type) { return pg::call(get_typtype, type) == TYPTYPE_DOMAIN; });
    };
    return (constraints != nullptr && constraints->num_check + constraints->num_defval > 0) ||
           table->rd_rules != nullptr || table->trigdesc != nullptr || table->rd_rel->relhassubclass ||
           pg::call(RelationGetStatExtList, table.get()) != NIL ||
           std::ranges::any_of(pg::items<Oid>(pg::call(RelationGetIndexList, table.get())), has_expression) ||
           (has_rows && std::ranges::any_of(catalog::columns_of(relation), has_domain));
}

// Over one connection to each node, Citus distributes only an empty table.
void distribute_with_rows(const catalog::Definition& rollup, int key, Oid anchor) {
    const std::string name = pg::relation_sql(rollup.table);
    const bool has_rows =
        pg::call(RelationGetNumberOfBlocksInFork, pg::OpenRelation(rollup.table, NoLock).get(), MAIN_FORKNUM) > 0;
    if (!pg::call(superuser_arg, rollup.owner) && may_run_code(rollup.table, has_rows)) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                 {fmt::format("cannot distribute rollup {}", name),
                  "That is done as a superuser, who must not run its triggers, rules, checks, defaults or index "
                  "expressions.",
                  "Drop them, refresh the rollup and add them again. Or give it to a superuser for that refresh."});
    }
    const Oid waiting =
        has_rows ? catalog::make_hidden(rollup, "waiting", RELKIND_RELATION, catalog::columns_of(rollup.table))
                 : InvalidOid;
    if (has_rows) pg::execute(fmt::format("INSERT INTO {0} TABLE {1}; TRUNCATE {1}", pg::relation_sql(waiting), name));
    const std::string column = lifecycle::column_names(rollup.table).at(key);
    colocate(name, column, anchor);
    if (!has_rows) return;
    // The distribution column may be new, and so NULL. Such rows are left out, unless they may be sealed: then Citus's
    // error for them is right.
    const bool has_seals = catalog::find_seals_table(rollup) != InvalidOid;
    pg::execute(fmt::format("INSERT INTO {} SELECT * FROM {} WHERE {} OR {} IS NOT NULL", name,
                            pg::relation_sql(waiting), has_seals, pg::quote_name(column)));
    catalog::drop_relations({waiting}, DROP_RESTRICT);
}

}  // namespace

void colocate(const std::string& table_sql, const std::string& column, Oid anchor) {
    pg::execute(fmt::format("SELECT create_distributed_table({}, {}, 'hash', {})", pg::quote_text(table_sql),
                            pg::quote_text(column), pg::quote_text(pg::relation_sql(anchor))));
}

void distribute_rollup(const catalog::Definition& rollup, int key, Oid anchor) {
    // An older snapshot would miss the last refresh's rows.
    catalog::require_current_control(rollup.table);
    lifecycle::release_table(rollup.table);
    handing_over(rollup.table, [&] { distribute_with_rows(rollup, key, anchor); });
}

}  // namespace rollup::citus
