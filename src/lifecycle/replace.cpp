#include "lifecycle/replace.h"

#include "analyze/lineage/editing.h"
#include "analyze/measures.h"
#include "board/announce.h"
#include "catalog/nodes.h"
#include "catalog/pipeline.h"
#include "catalog/seals.h"
#include "lifecycle/columns.h"
#include "lifecycle/lifecycle.h"
#include "pg/nodes.h"
#include "pg/spi.h"

namespace rollup::lifecycle {
namespace {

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

// The stored query, with the names that NAME's columns have today.
Query* present_query(const catalog::Definition& rollup, const catalog::ColumnSpecs& stored) {
    return with_names(pg::view_query(rollup.query), names_of(stored));
}

// Both queries are deparsed and parsed again, which removes the differences between a view's query and a statement's.
bool is_same(Query* a, Query* b) {
    return analyze::is_same_query(catalog::parse_select(analyze::query_sql(a)),
                                  catalog::parse_select(analyze::query_sql(b)));
}

void set_aside(Oid relation) {
    catalog::own_ddl([&] {
        pg::execute(fmt::format("ALTER TABLE {} RENAME TO rollup_old_{}", pg::relation_sql(relation), relation));
    });
}

// `keyed_like` is a query that has its keys at the positions where NAME has them now. With `same_sources`, capture is
// kept as far as possible, so that writers of the sources that the command does not alter are not blocked.
void change_query(const catalog::Definition& old, Query* query, const Query* keyed_like,
                  const catalog::Options& options, bool same_sources) {
    const Oid table = old.table;
    const catalog::ColumnSpecs stored = catalog::columns_of(table);
    // The sources and the live view are locked in the order in which writers and readers lock them.
    if (!same_sources) lock_sources(old, false);
    pg::call(LockRelationOid, old.live, AccessExclusiveLock);
    const catalog::ColumnSpecs wanted = catalog::columns_of(query);
    change_columns(old, wanted, catalog::sealed_rows(old, analyze::key_columns(keyed_like)));

    // A new view for the query makes every earlier snapshot's control row stale.
    catalog::Definition rollup = old;
    std::vector<Oid> leftovers = catalog::hidden_relations(old.hidden_name("stage_"));
    for (const Oid object : {old.query, old.scan}) set_aside(leftovers.emplace_back(object));
    if (!same_sources) rollup.captured.clear();
    make_hidden_objects(rollup, query);
    const bool is_sharded = rollup.spread == catalog::Spread::sharded;
    if (const Oid replaced = is_sharded ? InvalidOid : change_live_view(rollup, stored, wanted); replaced != InvalidOid)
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
    if (stored != wanted) catalog::require_readable_seals(*catalog::open_rollup(table));
    release_sources(old.captured);
    if (old.options.from_wal() && !options.from_wal()) board::announce(board::decoder_job, true);
    if (is_sharded) catalog::nodes->settle(table);
}

catalog::Definition recalled(const catalog::Definition& rollup) {
    if (rollup.has_shards()) catalog::nodes->recall(rollup);
    return catalog::get_definition(rollup.table);
}

}  // namespace

void require_no_cycle(const catalog::Definition& rollup, const Query* query) {
    catalog::Definition changed = rollup;
    changed.captured = core::each(analyze::survey(query).sources, [](const analyze::Source& source) {
        return catalog::Captured{source, {}};
    });
    static_cast<void>(catalog::pipeline_of(changed).order());
}

List* key_signature(const catalog::Definition& rollup) {
    return analyze::key_signature(present_query(rollup, catalog::columns_of(rollup.table)));
}

void require_same_keys(const catalog::Definition& rollup, const List* signature) {
    if (pg::call(equal, key_signature(rollup), signature) ||
        catalog::sealed_rows(rollup, analyze::key_columns(pg::view_query(rollup.query))).empty())
        return;
    pg::fail(
        ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        {fmt::format("cannot change the keys of rollup \"{}\", which has seals", pg::relation_name(rollup.table)),
         "Its sealed rows could not be grouped by other keys.", "Create a second rollup, or unseal this one first."});
}

bool has_query(const catalog::Definition& rollup, Query* query) {
    catalog::require_same_columns(rollup);
    const catalog::ColumnSpecs stored = catalog::columns_of(rollup.table);
    return is_same(present_query(rollup, stored), in_order_of(query, stored));
}

bool replace_query(Oid table, Query* query, const catalog::Options& options) {
    const catalog::Definition old = catalog::get_definition(table);
    if (has_query(old, query) && options.lineage == old.options.lineage) return false;
    const catalog::ColumnSpecs stored = catalog::columns_of(table);
    query = in_order_of(query, stored);
    require_no_cycle(old, query);
    require_same_keys(old, analyze::key_signature(query));
    const catalog::ColumnSpecs wanted = catalog::columns_of(query);
    if (old.spread == catalog::Spread::sharded && std::ranges::mismatch(stored, wanted).in1 != stored.end())
        catalog::require_no_shards(old, "drop or retype a column");
    change_query(recalled(old), query, present_query(old, stored), options, false);
    return true;
}

SuspendedQuery suspend_query(Oid table) {
    catalog::Definition rollup = catalog::get_definition(table);
    catalog::require_same_columns(rollup);
    if (rollup.spread == catalog::Spread::sharded) catalog::require_no_shards(rollup, "change the column's type");
    rollup = recalled(rollup);
    const catalog::ColumnSpecs stored = catalog::columns_of(table);
    std::string sql;
    catalog::own_ddl([&] {
        sql = sql_for_any_types(present_query(rollup, stored));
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
    // The same command may have dropped a column that was captured only because the query reads the whole row.
    for (catalog::Captured& captured : old.captured) {
        const std::vector<int> present = pg::OpenRelation(captured.source.relation, AccessShareLock).attributes();
        std::erase_if(captured.attributes, [&](int attribute) { return !core::holds(present, attribute); });
    }
    change_query(old, query, query, old.options, true);
}

}  // namespace rollup::lifecycle
