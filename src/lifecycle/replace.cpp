#include "lifecycle/replace.h"

#include "analyze/lineage/editing.h"
#include "analyze/measures.h"
#include "board/announce.h"
#include "catalog/pipeline.h"
#include "catalog/seals.h"
#include "lifecycle/columns.h"
#include "lifecycle/lifecycle.h"
#include "pg/nodes.h"
#include "pg/spi.h"

namespace rollup::lifecycle {
namespace {

core::Strings names_of(const catalog::ColumnSpecs& columns) {
    return core::each(columns, [](const catalog::ColumnSpec& column) { return column.name; });
}

// Columns match by name, and new ones go last.
Query* in_order_of(Query* query, const catalog::ColumnSpecs& stored) {
    const core::Strings given = names_of(catalog::columns_of(query));
    core::Strings order = names_of(stored);
    std::erase_if(order, [&](const std::string& name) { return !core::holds(given, name); });
    for (const std::string& name : given) {
        if (std::ranges::count(given, name) > 1)
            pg::fail(ERRCODE_DUPLICATE_COLUMN, {fmt::format("column \"{}\" specified more than once", name)});
        if (!core::holds(order, name)) order.push_back(name);
    }
    return order == given ? query
                          : catalog::parse_select(core::select(core::each(order, pg::quote_name),
                                                               core::nested(analyze::query_sql(query), "query")));
}

void require_no_cycle(const catalog::Definition& rollup, const Query* query) {
    catalog::Definition changed = rollup;
    changed.captured = core::each(analyze::survey(query).sources, [](const analyze::Source& source) {
        return catalog::Captured{source, {}};
    });
    static_cast<void>(catalog::pipeline_of(changed).order());
}

void require_same_keys(const catalog::Definition& rollup, const Query* before, const Query* after) {
    if (pg::call(equal, analyze::key_signature(before), analyze::key_signature(after))) return;
    pg::fail(
        ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        {fmt::format("cannot change the keys of rollup \"{}\", which has seals", pg::relation_name(rollup.table)),
         "Its sealed rows could not be grouped by other keys.", "Create a second rollup, or unseal this one first."});
}

// The stored query, with the names that NAME's columns have today.
Query* present_query(const catalog::Definition& rollup, const catalog::ColumnSpecs& stored) {
    Query* query = pg::view_query(rollup.query);
    for (TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
        if (!target->resjunk) target->resname = pg::call(pstrdup, stored.at(target->resno - 1).name.c_str());
    }
    return query;
}

// Both go through text, which takes out what differs between a view's query and a statement's.
bool is_same(Query* a, Query* b) {
    return analyze::is_same_query(catalog::parse_select(analyze::query_sql(a)),
                                  catalog::parse_select(analyze::query_sql(b)));
}

void set_aside(Oid relation) {
    catalog::own_ddl([&] {
        pg::execute(fmt::format("ALTER TABLE {} RENAME TO rollup_old_{}", pg::relation_sql(relation), relation));
    });
}

// A FROM item, or empty if there are no seals.
std::string sealed_rows(const catalog::Definition& definition, const Query* query) {
    const std::vector<catalog::Seal> seals = catalog::read_seals(definition, catalog::find_seals_table(definition));
    if (seals.empty()) return "";
    return catalog::rows_where(catalog::columns_of(definition.table).size(), analyze::key_columns(query),
                               "ONLY " + pg::relation_sql(definition.table), catalog::any_seal(seals));
}

// `keyed_like` is a query whose keys are where those of NAME are now. With `same_sources`, capture
// stays as far as it can, so that writers of the sources that the command does not alter go on.
void change_query(const catalog::Definition& old, Query* query, const Query* keyed_like,
                  const catalog::Options& options, bool same_sources) {
    const Oid table = old.table;
    const catalog::ColumnSpecs stored = catalog::columns_of(table);
    // In the order in which writers and readers take them.
    if (!same_sources) lock_sources(old, false);
    pg::call(LockRelationOid, old.live, AccessExclusiveLock);
    const catalog::ColumnSpecs wanted = catalog::columns_of(query);
    change_columns(old, wanted, sealed_rows(old, keyed_like));

    // A new view for the query makes every earlier snapshot's control row stale.
    catalog::Definition rollup = old;
    std::vector<Oid> leftovers = catalog::hidden_relations(old.hidden_name("stage_"));
    for (const Oid object : {old.query, old.scan}) set_aside(leftovers.emplace_back(object));
    if (!same_sources) rollup.captured.clear();
    make_hidden_objects(rollup, query);
    if (const Oid replaced = change_live_view(rollup, stored, wanted); replaced != InvalidOid)
        leftovers.push_back(replaced);
    rollup.options.lineage = options.lineage;
    if (!options.from_wal()) rollup.options.capture = options.capture;
    rollup.options.version++;
    rollup.from_0_1 = false;
    catalog::write_definition(rollup);
    catalog::drop_relations(leftovers, DROP_RESTRICT);

    const auto fresh = catalog::open_rollup(table);
    std::vector<catalog::IndexKey> keys = fresh->result.other_keys;
    keys.push_back(fresh->result.key);
    catalog::drop_other_indexes(table, keys);
    install(*fresh, fmt::format("the query was replaced by version {}", rollup.options.version));
    release_sources(old.captured);
    if (old.options.from_wal() && !options.from_wal()) board::announce(board::decoder_job, true);
}

// The parser adds casts for the types that it finds. Written out, they would bind the new types to the old ones.
Node* without_implicit_cast(Node* node, int depth) {
    Node* inner = pg::call(strip_implicit_coercions, node);
    if (inner == node) return nullptr;
    return pg::rewrite_children(inner, without_implicit_cast, depth);
}

}  // namespace

bool replace_query(Oid table, Query* query, const catalog::Options& options) {
    const catalog::Definition old = catalog::get_definition(table);
    catalog::require_same_columns(old);
    const catalog::ColumnSpecs stored = catalog::columns_of(table);
    query = in_order_of(query, stored);
    Query* present = present_query(old, stored);
    if (options.lineage == old.options.lineage && is_same(present, query)) return false;
    require_no_cycle(old, query);
    if (!catalog::read_seals(old, catalog::find_seals_table(old)).empty()) require_same_keys(old, present, query);
    change_query(old, query, present, options, false);
    return true;
}

SuspendedQuery suspend_query(Oid table) {
    catalog::Definition rollup = catalog::get_definition(table);
    catalog::require_same_columns(rollup);
    const catalog::ColumnSpecs stored = catalog::columns_of(table);
    std::string sql;
    catalog::own_ddl([&] {
        sql = analyze::query_sql(castNode(Query, pg::rewrite(present_query(rollup, stored), without_implicit_cast)));
        const core::Strings nulls =
            core::each(catalog::columns_of(rollup.query), [](const catalog::ColumnSpec& column) {
                return fmt::format("NULL::{} AS {}", type_clause(column), pg::quote_name(column.name));
            });
        catalog::store_query(rollup.query, catalog::parse_select(core::select(nulls, "")));
    });
    SuspendedQuery suspended{sql, rollup.captured};
    for (catalog::Captured& captured : rollup.captured) captured.attributes.clear();
    catalog::write_definition(rollup);
    return suspended;
}

void resume_query(Oid table, Query* query, const SuspendedQuery& suspended) {
    catalog::Definition old = catalog::get_definition(table);
    old.captured = suspended.captured;
    // The same command may have dropped a column that only a whole row stood for.
    for (catalog::Captured& captured : old.captured) {
        const std::vector<int> present = pg::OpenRelation(captured.source.relation, AccessShareLock).attributes();
        std::erase_if(captured.attributes, [&](int attribute) { return !core::holds(present, attribute); });
    }
    change_query(old, query, query, old.options, true);
    const auto rollup = catalog::open_rollup(table);
    // Every seal must still make sense for the keys' new types.
    for (const catalog::Seal& seal : catalog::read_seals(rollup->definition, rollup->seals))
        catalog::as_owner(rollup->definition, [&] { catalog::parse_condition(*rollup, seal.condition); });
}

}  // namespace rollup::lifecycle
