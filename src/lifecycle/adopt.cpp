#include "lifecycle/adopt.h"

#include "catalog/rollup.h"
#include "lifecycle/columns.h"
#include "pg/spi.h"

namespace rollup::lifecycle {

// The query goes through text, since before 16 a stored query names its own view in its range table.
Query* query_to_adopt(Oid view, const catalog::Options& options) {
    catalog::Definition future;
    future.owner = pg::relation_facts(view).value().owner;
    future.options = options;
    Query* query = nullptr;
    catalog::as_owner(future, [&] {
        query = catalog::parse_select(analyze::query_sql(with_names(pg::view_query(view), column_names(view))));
    });
    return query;
}

// No SQL command does this. In the catalogs, a materialized view is a table with another relkind and a rule. The stored
// queries of its readers still name the old relkind, which AcquireRewriteLocks() corrects.
void make_plain_table(Oid view) {
    {
        const pg::OpenRelation relation(view, NoLock);
        pg::call(CheckTableNotInUse, relation.get(), "adopt");
    }
    catalog::own_ddl([&] {
        pg::call([&] {
            const ObjectAddress rule{RewriteRelationId, get_rewrite_oid(view, ViewSelectRuleName, false), 0};
            deleteDependencyRecordsFor(rule.classId, rule.objectId, false);
            CommandCounterIncrement();
            performDeletion(&rule, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);

            Relation classes = table_open(RelationRelationId, RowExclusiveLock);
            HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(view));
            auto* form = pg::row_of<Form_pg_class>(row);
            form->relkind = RELKIND_RELATION;
            form->relhasrules = false;
            form->relispopulated = true;
            CatalogTupleUpdate(classes, &row->t_self, row);
            table_close(classes, RowExclusiveLock);
            CommandCounterIncrement();
        });
        pg::execute("ALTER TABLE " + pg::relation_sql(view) + " REPLICA IDENTITY FULL");
    });
}

}  // namespace rollup::lifecycle
