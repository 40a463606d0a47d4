#include "lifecycle/columns.h"

#include "analyze/analysis.h"
#include "analyze/facts/table_kinds.h"
#include "catalog/indexes.h"
#include "catalog/triggers.h"
#include "lifecycle/lifecycle.h"
#include "pg/nodes.h"
#include "pg/spi.h"

namespace rollup::lifecycle {
namespace {

std::vector<ObjectAddress> dependents(Oid relation, int attribute) {
    std::vector<ObjectAddress> found;
    pg::scan_dependents(RelationRelationId, relation, [&](const FormData_pg_depend& row) {
        if (attribute == 0 || row.refobjsubid == attribute) found.push_back({row.classid, row.objid, row.objsubid});
    });
    return found;
}

[[noreturn]] void refuse_change(const catalog::Definition& rollup, const std::string& column,
                                const std::string& object) {
    pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
             {fmt::format(R"(cannot drop or retype column "{}" of rollup "{}", because {} needs it)", column,
                          pg::relation_name(rollup.table), object),
              "", "Keep the column as it is, or change that object first."});
}

// Raises an error if another object uses the column. A retyped column may have indexes and constraints, which ALTER
// TYPE rebuilds.
void require_unused(const catalog::Definition& rollup, const std::string& column, bool retyped) {
    const int attribute = pg::call(get_attnum, rollup.table, column.c_str());
    for (const auto& [reader, source] : catalog::readers_of(rollup.table)) {
        if (reader.captured[source].attributes.contains(attribute))
            refuse_change(rollup, column, "rollup " + pg::relation_sql(reader.table));
    }
    for (const Oid relation : {rollup.table, rollup.live}) {
        for (const ObjectAddress& object : dependents(relation, pg::call(get_attnum, relation, column.c_str()))) {
            if (retyped && (object.classId == RelationRelationId || object.classId == ConstraintRelationId)) continue;
            if (object.classId == RelationRelationId && catalog::is_own_index(object.objectId)) continue;
            const ObjectAddress named =
                object.classId == RewriteRelationId
                    ? ObjectAddress{RelationRelationId, catalog::view_of_rule(object.objectId), 0}
                    : object;
            refuse_change(rollup, column, pg::call(getObjectDescription, &named, false));
        }
    }
}

void require_lossless(const catalog::Definition& rollup, const catalog::ColumnSpecs& stored, size_t position,
                      const catalog::ColumnSpec& after, const std::string& sealed_rows) {
    const core::Strings aliases = core::each(
        stored, [&](const catalog::ColumnSpec& column) { return fmt::format("_c{}", &column - stored.data()); });
    const std::string query =
        fmt::format("SELECT 1 FROM {0} sealed ({1}) WHERE {2}::{3}::{4} IS DISTINCT FROM {2} LIMIT 1", sealed_rows,
                    core::commas(aliases), aliases[position], pg::type_sql(after.type, after.typmod),
                    pg::type_sql(stored[position].type));
    bool changes = false;
    catalog::as_owner(rollup, [&] { pg::without_forced_row_security([&] { changes = !pg::execute(query).empty(); }); });
    if (!changes) return;
    pg::fail(ERRCODE_DATATYPE_MISMATCH,
             {fmt::format("cannot retype column \"{}\" without changing a sealed value", after.name), "",
              fmt::format("Cast it to {} in the query, or give the new column another name.",
                          pg::type_sql(stored[position].type))});
}

// The views that read this one, with their queries as text.
std::map<Oid, std::string> views_over(Oid view, Oid definition) {
    std::map<Oid, std::string> views;
    for (const ObjectAddress& object : dependents(view, 0)) {
        const Oid over = object.classId == RewriteRelationId ? catalog::view_of_rule(object.objectId) : view;
        if (over != view && over != definition && pg::relation_facts(over).value().kind == RELKIND_VIEW)
            views[over] = analyze::query_sql(pg::view_query(over));
    }
    return views;
}

// The parser adds casts for the types that it finds. Written out, they would bind the new types to the old ones.
Node* without_implicit_cast(Node* node, int depth) {
    Node* inner = pg::call(strip_implicit_coercions, node);
    if (inner == node) return nullptr;
    return pg::rewrite_children(inner, without_implicit_cast, depth);
}

}  // namespace

core::Strings names_of(const catalog::ColumnSpecs& columns) {
    return core::each(columns, [](const catalog::ColumnSpec& column) { return column.name; });
}

Query* with_names(Query* query, const core::Strings& names) {
    for (TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
        if (!target->resjunk && target->resno <= std::ssize(names))
            target->resname = pg::call(pstrdup, names[target->resno - 1].c_str());
    }
    // In SQL, a set operation has the names of its first branch.
    Node* first = query->setOperations;
    while (const auto* operation = PG_AS(SetOperationStmt, first)) first = operation->larg;
    if (first != nullptr) with_names(rt_fetch(castNode(RangeTblRef, first)->rtindex, query->rtable)->subquery, names);
    return query;
}

std::string sql_for_any_types(Query* query) {
    return analyze::query_sql(castNode(Query, pg::rewrite(query, without_implicit_cast)));
}

void copy_grants(Oid from, Oid to, const pg::Text& only) {
    const pg::TextRows statements = pg::execute_prepared(
        "SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, $2::oid::regclass,"
        "              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN is_grantable THEN "
        "'WITH GRANT OPTION' END)"
        " FROM (SELECT relacl, '' FROM pg_class WHERE oid = $1::oid UNION ALL"
        "       SELECT attacl, format('(%I)', attname) FROM pg_attribute WHERE attrelid = $1::oid"
        "       AND attname IN (SELECT attname FROM pg_attribute WHERE attrelid = $2::oid)) grants (acl, columns), "
        "aclexplode(acl) WHERE privilege_type = coalesce($3, privilege_type)",
        {std::to_string(from), std::to_string(to), only});
    catalog::revoke_all(to);
    for (const auto& row : statements) pg::execute(row[0].value());
}

std::string type_clause(const catalog::ColumnSpec& column) {
    const std::string collation = pg::collation_sql(column.collation);
    return pg::type_sql(column.type, column.typmod) + (collation.empty() ? "" : " COLLATE " + collation);
}

bool depends_on(Oid view, Oid relation, int attribute) {
    return attribute > 0 && std::ranges::any_of(dependents(relation, attribute), [&](const ObjectAddress& object) {
               return object.classId == RewriteRelationId && catalog::view_of_rule(object.objectId) == view;
           });
}

bool keeps_values(const catalog::ColumnSpec& before, const catalog::ColumnSpec& after) {
    return pg::call(can_coerce_type, 1, &before.type, &after.type, COERCION_IMPLICIT);
}

void change_columns(const catalog::Definition& rollup, const catalog::ColumnSpecs& wanted,
                    const std::string& sealed_rows) {
    const catalog::ColumnSpecs stored = catalog::columns_of(rollup.table);
    core::Strings actions;
    for (const catalog::ColumnSpec& column : stored) {
        const auto after = std::ranges::find(wanted, column.name, &catalog::ColumnSpec::name);
        if (after != wanted.end() && *after == column) continue;
        require_unused(rollup, column.name, after != wanted.end());
        const std::string name = pg::quote_name(column.name);
        if (after == wanted.end()) {
            if (!sealed_rows.empty()) {
                pg::report(WARNING,
                           {fmt::format("column \"{}\" is dropped with its sealed values", column.name), "",
                            "To rename a column and keep them, roll back and use ALTER TABLE ... RENAME COLUMN."});
            }
            actions.push_back("DROP " + name);
            continue;
        }
        if (!sealed_rows.empty()) require_lossless(rollup, stored, &column - stored.data(), *after, sealed_rows);
        // Open rows are about to be computed again, but a user's constraint may not take NULL meanwhile.
        const bool keeps = !sealed_rows.empty() || keeps_values(column, *after);
        actions.push_back(fmt::format("ALTER {} TYPE {} USING {}::{}", name, type_clause(*after), keeps ? name : "NULL",
                                      pg::type_sql(after->type, after->typmod)));
    }
    for (const catalog::ColumnSpec& column : wanted) {
        if (std::ranges::count(stored, column.name, &catalog::ColumnSpec::name) == 0)
            actions.push_back(fmt::format("ADD {} {}", pg::quote_name(column.name), type_clause(column)));
    }
    if (actions.empty()) return;
    catalog::own_ddl_as(rollup.owner, [&] {
        pg::with_settings(rollup.options.settings, [&] {
            pg::execute("ALTER TABLE " + pg::relation_sql(rollup.table) + " " + core::commas(actions));
        });
    });
}

Oid change_live_view(catalog::Definition& rollup, const catalog::ColumnSpecs& before,
                     const catalog::ColumnSpecs& wanted) {
    const Oid old = rollup.live;
    if (before.size() <= wanted.size() && std::equal(before.begin(), before.end(), wanted.begin())) {
        catalog::own_ddl([&] {
            // Citus would warn that it cannot take the view to its nodes.
            if (analyze::has_citus()) pg::set("citus.enable_ddl_propagation", "off");
            pg::execute("CREATE OR REPLACE VIEW " + pg::relation_sql(old) + " AS " + live_sql(rollup));
        });
        return InvalidOid;
    }
    const pg::RelationFacts facts = pg::relation_facts(old).value();
    std::map<Oid, std::string> readers;
    catalog::own_ddl([&] {
        readers = views_over(old, rollup.view);
        pg::execute(fmt::format("ALTER VIEW {} RENAME TO rollup_old_{}", pg::relation_sql(old), old));
        make_live_view(rollup, facts.schema, facts.name);
        copy_grants(old, rollup.live);
        pg::call([&] { CreateComments(rollup.live, RelationRelationId, 0, GetComment(old, RelationRelationId, 0)); });
    });
    for (const auto& reader : readers) {
        pg::call(LockRelationOid, reader.first, AccessExclusiveLock);
        catalog::own_ddl_as(pg::relation_facts(reader.first).value().owner,
                            [&] { catalog::store_query(reader.first, catalog::parse_select(reader.second)); });
    }
    return old;
}

}  // namespace rollup::lifecycle
