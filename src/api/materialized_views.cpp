#include "api/materialized_views.h"

#include "api/create.h"
#include "api/entry.h"
#include "api/manage.h"
#include "api/with_clause.h"
#include "catalog/own_tables.h"
#include "catalog/rights.h"
#include "ddl/events.h"
#include "lifecycle/columns.h"
#include "pg/commands.h"
#include "pg/compat.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "pg/spi.h"
#include "refresh/refresh.h"

extern "C" {
#include "commands/createas.h"
}

namespace rollup::api {
namespace {

bool has_extension() { return pg::find_schema(catalog::data_schema) != InvalidOid; }

bool names_rollup(const RangeVar* name) {
    const Oid relation = has_extension() ? pg::find_relation(name) : InvalidOid;
    return relation != InvalidOid && catalog::find_definition(relation);
}

RangeVar* to_range_var(const void* name) {
    return pg::call(makeRangeVarFromNameList, static_cast<List*>(const_cast<void*>(name)));
}

void require_allowed(const char* command) {
    require_writable(command);
    pg::call(PreventCommandIfParallelMode, command);
}

Creation read_options(const IntoClause* into) {
    const WithClause with(into->options, {"refresh", "capture", "populate", "replace", "lineage"});
    Creation creation;
    creation.refresh = with.word("refresh").value_or(creation.refresh);
    creation.capture = with.word("capture").value_or(creation.capture);
    creation.populate = with.flag("populate").value_or(true) && !into->skipData;
    creation.replace = with.flag("replace").value_or(false);
    creation.lineage = with.flag("lineage").value_or(false);
    if (into->accessMethod != nullptr && strcmp(into->accessMethod, "heap") != 0) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                 {fmt::format("a rollup cannot use access method \"{}\"", into->accessMethod), "", "Leave out USING."});
    }
    return creation;
}

void set_storage(Oid table, const IntoClause* into) {
    const core::Strings parameters = storage_parameters(into->options);
    core::Strings actions;
    if (!parameters.empty()) actions.push_back("SET (" + core::commas(parameters) + ")");
    if (into->tableSpaceName != nullptr) actions.push_back("SET TABLESPACE " + pg::quote_name(into->tableSpaceName));
    if (actions.empty()) return;
    catalog::own_ddl_as(GetUserId(),
                        [&] { pg::execute("ALTER TABLE " + pg::relation_sql(table) + " " + core::commas(actions)); });
}

// The server has read the constants under the session's settings. A rollup that is replaced may have pinned others.
Query* analysed_again(const PlannedStmt* statement, const char* text) {
    std::string own = text + std::max(statement->stmt_location, 0);
    if (statement->stmt_len > 0) own.resize(statement->stmt_len);
    return pg::call([&] {
        RawStmt* raw = linitial_node(RawStmt, raw_parser(own.c_str(), RAW_PARSE_DEFAULT));
        if (!IsA(raw->stmt, CreateTableAsStmt)) elog(ERROR, "the text of CREATE MATERIALIZED VIEW is missing");
        raw->stmt = castNode(CreateTableAsStmt, raw->stmt)->query;
        return parse_analyze_fixedparams(raw, own.c_str(), nullptr, 0, nullptr);
    });
}

Query* with_column_list(Query* query, const IntoClause* into) {
    const core::Strings names =
        core::each(pg::items<Node>(into->colNames), [](Node* name) -> std::string { return strVal(name); });
    if (names.size() > catalog::columns_of(query).size())
        pg::fail(ERRCODE_SYNTAX_ERROR, {"too many column names were specified"});
    return lifecycle::with_names(query, names);
}

void create_view(const PlannedStmt* statement, const char* text, QueryCompletion* completion) {
    require_allowed("CREATE MATERIALIZED VIEW");
    if (!has_extension()) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT,
                 {"extension \"rollup\" is not installed in this database", "", "Run CREATE EXTENSION rollup."});
    }
    catalog::require_updated();
    auto* command = pg::copy(castNode(CreateTableAsStmt, statement->utilityStmt));
    Creation creation = read_options(command->into);
    const pg::Settings settings = catalog::current_settings();
    creation.query = [&] {
        Query* query = catalog::current_settings() == settings ? pg::copy(castNode(Query, command->query))
                                                               : analysed_again(statement, text);
        require_storable(with_column_list(query, command->into));
        return query;
    };
    creation.before_fill = [&](Oid table) { set_storage(table, command->into); };
    Created created{};
    pg::giving_way([&] {
        pg::as_command(pg::node(command), [&] {
            if ((command->if_not_exists || !creation.replace) && pg::call(CreateTableAsRelExists, command))
                return InvalidOid;
            creation.name = check_name(command->into->rel);
            created = create(creation);
            return created.table;
        });
    });
    if (completion != nullptr && created.table != InvalidOid && !command->into->skipData)
        SetQueryCompletion(completion, CMDTAG_SELECT, created.rows_written);
}

void refresh_view(RefreshMatViewStmt* command) {
    require_allowed("REFRESH MATERIALIZED VIEW");
    pg::as_command(pg::node(command), [&] {
        const Oid table = pg::call([&] { return RangeVarGetRelid(command->relation, NoLock, false); });
        if (!pg::may_maintain(table, GetUserId())) catalog::require_owner(table);
        if (command->skipData) {
            pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                     {fmt::format("cannot refresh rollup \"{}\" WITH NO DATA", pg::relation_name(table)),
                      "A rollup keeps its rows.", "To hold it still, use rollup.alter(name, paused => true)."});
        }
        refresh::refresh(table, refresh::Method::automatic, true);
        return table;
    });
}

bool sets_rollup_option(const AlterTableCmd* step) {
    return step->subtype == AT_SetRelOptions && has_rollup_option(castNode(List, step->def));
}

void alter_view(AlterTableStmt* command) {
    require_allowed("ALTER MATERIALIZED VIEW");
    catalog::require_updated();
    const List* options = PG_AS(List, linitial_node(AlterTableCmd, command->cmds)->def);
    if (list_length(command->cmds) > 1 || !storage_parameters(options).empty()) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, {"cannot set the options of a rollup along with other changes", "",
                                                 "Set them in a statement of their own."});
    }
    const WithClause with(options, {"refresh", "capture", "paused", "rewrite"});
    pg::as_command(pg::node(command), [&] {
        const Oid table = pg::call([&] { return RangeVarGetRelid(command->relation, NoLock, false); });
        catalog::require_owner(table);
        alter(table, {with.word("refresh"), with.word("capture"), with.flag("paused"), with.flag("rewrite")});
        return table;
    });
}

// As for any relation, the owner of its schema may drop it too.
void require_right_to_drop(Oid relation) {
    const auto facts = pg::relation_facts(relation);
    if (!facts || pg::call(pg::owns_relation, relation, GetUserId())) return;
    const Oid schema_owner = pg::row_of<Form_pg_namespace>(pg::cached_row(NAMESPACEOID, facts->schema))->nspowner;
    if (!pg::call(has_privs_of_role, GetUserId(), schema_owner))
        pg::call(aclcheck_error, ACLCHECK_NOT_OWNER, OBJECT_MATVIEW, facts->name.c_str());
}

// All go in one step, since those in the list may read each other.
void drop_listed(const DropStmt* command) {
    const auto is_materialized = [](Oid relation) { return pg::call(get_rel_relkind, relation) == RELKIND_MATVIEW; };
    std::vector<catalog::Definition> rollups;
    std::vector<Oid> views;
    std::vector<List*> others;
    for (List* name : pg::items<List>(command->objects)) {
        const Oid relation = pg::find_and_lock(to_range_var(name), [&](Oid found) {
            const bool is_rollup = catalog::find_definition(found).has_value();
            if (!is_rollup && !is_materialized(found)) return;
            require_right_to_drop(found);
            is_rollup ? catalog::lock_rollup(found) : pg::call(LockRelationOid, found, AccessExclusiveLock);
        });
        if (is_materialized(relation)) {
            views.push_back(relation);
        } else if (const auto rollup = relation != InvalidOid ? catalog::find_definition(relation) : std::nullopt) {
            if (std::ranges::count(rollups, relation, &catalog::Definition::table) == 0) rollups.push_back(*rollup);
        } else {
            others.push_back(name);
        }
    }
    // RemoveRelations() gives the errors and notices for names that are missing or of another kind.
    DropStmt* rest = pg::copy(command);
    rest->objects = pg::list_of(others);
    pg::call(RemoveRelations, rest);
    ddl::drop_by_name(rollups, command->behavior, views);
}

void drop_views(DropStmt* command) {
    require_allowed("DROP MATERIALIZED VIEW");
    pg::giving_way([&] {
        pg::as_command(pg::node(command), [&] {
            drop_listed(command);
            return InvalidOid;
        });
    });
    tidy_after_drop();
}

// The field that says what kind of relation a command is for, and that relation's name.
std::pair<ObjectType*, const RangeVar*> subject_of(const Node* command) {
    const auto by_list = [](ObjectType& kind, const Node* name) {
        return std::pair(&kind, kind == OBJECT_MATVIEW ? to_range_var(name) : nullptr);
    };
    if (auto* alter = PG_AS(AlterTableStmt, command)) return {&alter->objtype, alter->relation};
    if (auto* move = PG_AS(AlterObjectSchemaStmt, command)) return {&move->objectType, move->relation};
    if (auto* rename = PG_AS(RenameStmt, command))
        return {rename->renameType == OBJECT_COLUMN ? &rename->relationType : &rename->renameType, rename->relation};
    if (auto* comment = PG_AS(CommentStmt, command)) return by_list(comment->objtype, comment->object);
    if (auto* label = PG_AS(SecLabelStmt, command)) return by_list(label->objtype, label->object);
    return {};
}

}  // namespace

bool run_on_rollup(const PlannedStmt* statement, const char* text, QueryCompletion* completion) {
    const Node* command = statement->utilityStmt;
    if (const auto* create = PG_AS(CreateTableAsStmt, command)) {
        if (create->objtype != OBJECT_MATVIEW || !has_rollup_option(create->into->options)) return false;
        create_view(statement, text, completion);
    } else if (const auto* refresh = PG_AS(RefreshMatViewStmt, command)) {
        if (!names_rollup(refresh->relation)) return false;
        refresh_view(pg::copy(refresh));
    } else if (const auto* alter = PG_AS(AlterTableStmt, command)) {
        if (std::ranges::none_of(pg::items<AlterTableCmd>(alter->cmds), sets_rollup_option) ||
            !names_rollup(alter->relation))
            return false;
        alter_view(pg::copy(alter));
    } else {
        const auto* drop = PG_AS(DropStmt, command);
        if (drop == nullptr || drop->removeType != OBJECT_MATVIEW ||
            std::ranges::none_of(pg::items<List>(drop->objects), names_rollup, to_range_var))
            return false;
        drop_views(pg::copy(drop));
    }
    return true;
}

Node* as_table_command(const Node* command) {
    const auto [kind, name] = subject_of(command);
    if (kind == nullptr || *kind != OBJECT_MATVIEW || !names_rollup(name)) return nullptr;
    Node* copy = pg::copy(command);
    *subject_of(copy).first = OBJECT_TABLE;
    return copy;
}

}  // namespace rollup::api
