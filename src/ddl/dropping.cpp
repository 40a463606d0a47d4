#include "ddl/dropping.h"

#include "catalog/definition.h"
#include "catalog/relations.h"
#include "core/sql.h"
#include "lifecycle/restore.h"
#include "pg/catalog.h"
#include "pg/compat.h"
#include "pg/nodes.h"

namespace rollup::ddl {
namespace {

std::vector<Oid> dropped_relations(const DropStmt* command) {
    constexpr std::array kinds{OBJECT_TABLE, OBJECT_VIEW, OBJECT_MATVIEW, OBJECT_FOREIGN_TABLE};
    if (!core::holds(kinds, command->removeType)) return {};
    return core::each(pg::items<List>(command->objects),
                      [](List* name) { return pg::find_relation(pg::call(makeRangeVarFromNameList, name)); });
}

bool is_hidden(Oid relation) {
    const auto facts = pg::relation_facts(relation);
    return facts && facts->schema == pg::find_schema(catalog::data_schema);
}

// The rollups that have a hidden view which reads the relation, by the OID of their table.
std::map<Oid, catalog::Definition> rollups_needing(Oid relation) {
    std::set<Oid> rules;
    pg::scan_dependents(RelationRelationId, relation, [&](const FormData_pg_depend& row) {
        if (row.classid == RewriteRelationId) rules.insert(row.objid);
    });
    std::map<Oid, catalog::Definition> rollups;
    for (const Oid rule : rules) {
        const Oid view = catalog::view_of_rule(rule);
        if (!is_hidden(view)) continue;
        if (auto rollup = catalog::definition_of_hidden(view)) rollups.emplace(rollup->table, *rollup);
    }
    return rollups;
}

}  // namespace

void refuse_lone_drop(const DropStmt* command) {
    const std::vector<Oid> relations = dropped_relations(command);
    if (command->behavior == DROP_CASCADE || std::ranges::any_of(relations, is_hidden)) return;
    for (const Oid relation : relations) {
        if (relation == InvalidOid || !pg::call(pg::owns_relation, relation, GetUserId())) continue;
        if (command->removeType == OBJECT_MATVIEW && pg::call(get_rel_relkind, relation) != RELKIND_MATVIEW &&
            !catalog::find_definition(relation))
            return;
        core::Strings readers;
        for (const auto& [table, rollup] : rollups_needing(relation)) {
            if (command->removeType == OBJECT_MATVIEW && core::holds(relations, table)) continue;
            readers.push_back(pg::relation_sql(table));
            if (relation != table && relation != rollup.live) continue;
            pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                     {fmt::format("cannot drop \"{}\" by itself, because it is {}a rollup", pg::relation_name(relation),
                                  relation == table ? "" : "the live view of "),
                      "", fmt::format("Use SELECT rollup.drop({}).", pg::quote_text(readers.back()))});
        }
        if (readers.empty()) continue;
        pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                 {fmt::format("cannot drop \"{}\", because rollups read it: {}", pg::relation_name(relation),
                              core::commas(readers)),
                  "", "Drop them with rollup.drop(), or use DROP ... CASCADE to drop all that depends on it."});
    }
}

std::vector<Oid> cleaned_by_restore(const DropStmt* command) {
    std::vector<Oid> tables;
    for (const Oid view : lifecycle::is_restoring_session() ? dropped_relations(command) : std::vector<Oid>{}) {
        if (const auto rollup = catalog::read_definition(view)) tables.push_back(rollup->table);
    }
    return tables;
}

bool may_cascade(const Node* command) {
    if (const auto* drop = PG_AS(DropStmt, command)) return !drop->concurrent && drop->behavior == DROP_CASCADE;
    if (const auto* alter = PG_AS(AlterTableStmt, command))
        return std::ranges::count(pg::items<AlterTableCmd>(alter->cmds), DROP_CASCADE, &AlterTableCmd::behavior) > 0;
    return IsA(command, DropOwnedStmt);
}

bool takes_extra_locks(const Node* command) {
    if (may_cascade(command)) return pg::find_schema(catalog::data_schema) != InvalidOid;
    const auto* alter = PG_AS(AlterTableStmt, command);
    if (alter == nullptr ||
        std::ranges::count(pg::items<AlterTableCmd>(alter->cmds), AT_AlterColumnType, &AlterTableCmd::subtype) == 0)
        return false;
    const Oid relation = pg::find_relation(alter->relation);
    return relation != InvalidOid && !rollups_needing(relation).empty();
}

}  // namespace rollup::ddl
