#include "catalog/relations.h"

#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "pg/restore.h"
#include "pg/spi.h"

namespace rollup::catalog {
namespace {

bool is_own_ddl = false;

}  // namespace

// Default privileges are meant for the tables that users see. On a hidden table they would expose the sources' data to
// roles that may not read the sources.
void revoke_all(Oid relation) {
    const std::string name = pg::relation_sql(relation);
    const pg::TextRows grantees = pg::execute_prepared(
        "SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"
        " FROM pg_class, aclexplode(relacl) WHERE oid = $1::oid AND grantee <> relowner",
        {std::to_string(relation)});
    for (const auto& row : grantees) pg::execute(fmt::format("REVOKE ALL ON {} FROM {}", name, row[0].value()));
}

void own_ddl(const std::function<void()>& body) { own_ddl_as(BOOTSTRAP_SUPERUSERID, body); }

void own_ddl_as(Oid role, const std::function<void()>& body) {
    const pg::Restore leave(is_own_ddl, true);
    pg::as_role(role, {}, body);
}

bool in_own_ddl() { return is_own_ddl; }

ColumnSpecs columns_of(const Query* query) {
    ColumnSpecs columns;
    for (const TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
        if (target->resjunk) continue;
        const Node* value = pg::node(target->expr);
        columns.push_back({target->resname, pg::type_of(value), pg::call(exprTypmod, value), pg::collation_of(value)});
    }
    return columns;
}

ColumnSpecs columns_of(Oid relation) {
    const pg::OpenRelation table(relation, AccessShareLock);
    ColumnSpecs columns;
    for (const int number : table.attributes()) {
        const auto* column = table.attribute(number);
        columns.push_back({NameStr(column->attname), column->atttypid, column->atttypmod, column->attcollation});
    }
    return columns;
}

Query* parse_select(const std::string& sql) {
    return pg::call([&] {
        RawStmt* raw = linitial_node(RawStmt, raw_parser(sql.c_str(), RAW_PARSE_DEFAULT));
        return parse_analyze_fixedparams(raw, sql.c_str(), nullptr, 0, nullptr);
    });
}

Oid make_relation(Oid schema, const std::string& name, Oid owner, char kind, const ColumnSpecs& columns,
                  const pg::Settings& storage) {
    Oid created = InvalidOid;
    own_ddl([&] {
        created = pg::call([&] {
            CreateForeignTableStmt* foreign = makeNode(CreateForeignTableStmt);
            CreateStmt* statement = &foreign->base;
            statement->relation = makeRangeVar(get_namespace_name(schema), pstrdup(name.c_str()), -1);
            if (kind == RELKIND_RELATION) statement->accessMethod = pstrdup("heap");
            for (const ColumnSpec& column : columns) {
                statement->tableElts = lappend(statement->tableElts, makeColumnDef(column.name.c_str(), column.type,
                                                                                   column.typmod, column.collation));
            }
            for (const auto& [option, value] : storage) {
                statement->options =
                    lappend(statement->options,
                            makeDefElem(pstrdup(option.c_str()), pg::node(makeString(pstrdup(value.c_str()))), -1));
            }
            const Oid relation = DefineRelation(statement, kind, owner, nullptr, nullptr).objectId;
            CommandCounterIncrement();
            if (kind == RELKIND_RELATION) NewRelationCreateToastTable(relation, 0);
            foreign->servername = pstrdup("rollup");
            if (kind == RELKIND_FOREIGN_TABLE) CreateForeignTable(foreign, relation);
            CommandCounterIncrement();
            return relation;
        });
        // Without a replica identity, a FOR ALL TABLES publication would make every refresh fail.
        if (kind == RELKIND_RELATION)
            pg::execute("ALTER TABLE " + pg::relation_sql(created) + " REPLICA IDENTITY FULL");
    });
    return created;
}

Oid make_hidden(const Definition& rollup, std::string_view suffix, char kind, const ColumnSpecs& columns,
                const pg::Settings& storage) {
    const Oid created =
        make_relation(pg::find_schema(data_schema), rollup.hidden_name(suffix), rollup.owner, kind, columns, storage);
    own_ddl([&] { revoke_all(created); });
    return created;
}

void store_query(Oid view, Query* query) {
    own_ddl([&] {
        const bool replace = pg::view_query(view) != nullptr;
        pg::call([&] {
            StoreViewQuery(view, query, replace);
            CommandCounterIncrement();
        });
    });
}

Oid view_of_rule(Oid rule) {
    Oid view = InvalidOid;
    pg::scan_catalog(RewriteRelationId, RewriteOidIndexId, {{Anum_pg_rewrite_oid, rule}},
                     [&](HeapTuple tuple) { view = pg::row_of<Form_pg_rewrite>(tuple)->ev_class; });
    return view;
}

std::vector<Oid> hidden_relations(std::string_view prefix) {
    std::vector<Oid> members;
    // Each depends on the schema, and that index spares a scan of all of pg_class.
    pg::scan_dependents(NamespaceRelationId, pg::find_schema(data_schema), [&](const FormData_pg_depend& row) {
        if (row.classid == RelationRelationId) members.push_back(row.objid);
    });
    std::erase_if(members, [&](Oid member) {
        const auto facts = pg::relation_facts(member);
        return !facts || !facts->name.starts_with(prefix);
    });
    return members;
}

void drop_relations(const std::vector<Oid>& relations, DropBehavior behavior) {
    for (const Oid relation : relations) pg::lock_out_writers(relation, AccessExclusiveLock);
    own_ddl([&] {
        pg::call([&] {
            ObjectAddresses* objects = new_object_addresses();
            for (const Oid relation : relations) {
                const ObjectAddress address{RelationRelationId, relation, 0};
                if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relation)))
                    add_exact_object_address(&address, objects);
            }
            performMultipleDeletions(objects, behavior, 0);
            CommandCounterIncrement();
        });
    });
}

}  // namespace rollup::catalog
