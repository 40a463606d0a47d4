#include "lifecycle/adopt.h"

#include "catalog/rollup.h"
#include "lifecycle/columns.h"
#include "pg/spi.h"

namespace rollup::lifecycle {

// Through text, since before 16 a stored query names its own view.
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

// No command does this. The catalogs hold a materialized view as a table of another kind with a rule, and
// AcquireRewriteLocks() corrects the kind that the stored queries of its readers name.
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
