#include "citus/spreading.h"

#include "analyze/facts/table_kinds.h"
#include "catalog/nodes.h"
#include "catalog/rights.h"
#include "catalog/seal_table.h"
#include "citus/charter.h"
#include "citus/cluster.h"
#include "citus/distributing.h"
#include "citus/dropping.h"
#include "citus/layout.h"
#include "citus/merging.h"
#include "citus/sealing.h"
#include "citus/splitting.h"
#include "lifecycle/columns.h"
#include "lifecycle/lifecycle.h"
#include "pg/giving_way.h"

namespace rollup::citus {
namespace {

std::optional<pg::Message> obstacle_in(const catalog::Options& options) {
    if (options.policy.kind == core::Policy::on_commit)
        return {{"refresh => 'on_commit'", "Citus commits in two phases, and a node cannot refresh in between.",
                 "Use 'eager', and read the live view."}};
    if (options.from_wal())
        return {{"capture => 'wal'", "A replication slot does not follow a shard that moves.",
                 "Use capture => 'trigger'."}};
    if (!options.lineage.empty())
        return {{"lineage => true", "rollup.trace() cannot follow a row across nodes.",
                 "Do without it, and use rollup.drill()."}};
    return std::nullopt;
}

std::string column_list(const catalog::ColumnSpecs& columns, const char* before = "") {
    return core::commas(core::each(columns, [&](const catalog::ColumnSpec& column) {
        return fmt::format("{}{} {}", before, pg::quote_name(column.name), lifecycle::type_clause(column));
    }));
}

void make_shared_table(const catalog::Definition& rollup, const char* suffix, const catalog::ColumnSpecs& columns) {
    const std::string name = shared_sql(rollup.prefix, suffix);
    // Without an identity, Citus would refuse to move shards by logical replication.
    pg::execute(fmt::format("CREATE TABLE {0} ({1}) USING heap; ALTER TABLE {0} REPLICA IDENTITY FULL", name,
                            column_list(columns)));
    catalog::revoke_all(find_shared(rollup.prefix, suffix));
}

void make_stand_in(const catalog::Definition& rollup, const Layout& layout, const catalog::ColumnSpecs& parts) {
    const std::string name = shared_sql(rollup.prefix, stand_in_suffix);
    if (const Oid existing = find_shared(rollup.prefix, stand_in_suffix)) {
        const catalog::ColumnSpecs added(parts.begin() + std::ssize(catalog::columns_of(existing)) - 1, parts.end());
        if (!added.empty()) pg::execute(fmt::format("ALTER TABLE {} {}", name, column_list(added, "ADD ")));
        return;
    }
    catalog::ColumnSpecs columns{{shard_column, INT8OID}};
    if (layout.spread == catalog::Spread::merged) {
        const pg::OpenRelation anchor(layout.anchor, AccessShareLock);
        const auto* key = anchor.attribute(distribution_of({layout.anchor}).at(layout.anchor).column);
        columns.push_back({"_key", key->atttypid, key->atttypmod, key->attcollation});
    }
    columns.insert(columns.end(), parts.begin(), parts.end());
    make_shared_table(rollup, stand_in_suffix, columns);
    pg::execute(fmt::format("GRANT SELECT ON {} TO PUBLIC", name));
    colocate(name, layout.spread == catalog::Spread::merged ? "_key" : part_column(layout.key), layout.anchor);
    if (layout.spread == catalog::Spread::merged) return;
    make_shared_table(rollup, mirror_suffix, catalog::seal_columns());
    pg::execute(
        fmt::format("SELECT create_reference_table({})", pg::quote_text(shared_sql(rollup.prefix, mirror_suffix))));
}

std::string live_parts(const catalog::Definition& rollup, const core::Strings& names) {
    core::Strings list;
    for (const std::string& name : names) list.push_back(core::as(part_column(list.size()), pg::quote_name(name)));
    return core::select(list, shared_sql(rollup.prefix, stand_in_suffix),
                        gate_sql(rollup.prefix, reference_tables_of(rollup)));
}

void make_merge(const catalog::Definition& rollup, const Layout& layout, const catalog::ColumnSpecs& parts) {
    const core::Strings names = lifecycle::names_of(parts);
    const std::string copy = core::select(names, pg::relation_sql(make_copy(rollup, parts)));
    for (const auto& [suffix, sql] :
         {std::pair(catalog::merge_suffix, merge_over(layout, copy, false)),
          std::pair(catalog::exact_suffix, merge_over(layout, live_parts(rollup, names), true))}) {
        Query* query = catalog::parse_select(sql);
        catalog::store_query(catalog::make_hidden(rollup, suffix, RELKIND_VIEW, catalog::columns_of(query)), query);
    }
}

void give_view(const std::string& view, Oid owner) {
    pg::execute(
        fmt::format("ALTER VIEW {} OWNER TO {}", view, pg::quote_name(pg::call(GetUserNameFromId, owner, false))));
}

void publish(const catalog::Definition& rollup, const std::string& part) {
    const std::string owner = pg::quote_name(pg::call(GetUserNameFromId, rollup.owner, false));
    const auto before = read_charter(rollup.prefix);
    pg::execute(charter_sql(rollup, part));
    if (!before || before->rollup.owner != rollup.owner) {
        catalog::revoke_all(find_shared(rollup.prefix, charter_suffix));
        give_view(shared_sql(rollup.prefix, charter_suffix), rollup.owner);
        for (const char* suffix : {stand_in_suffix, mirror_suffix}) {
            const Oid table = find_shared(rollup.prefix, suffix);
            if (table == InvalidOid) continue;
            if (before) catalog::revoke_all(table);
            pg::execute(fmt::format("GRANT SELECT, INSERT, DELETE ON {} TO {}", pg::relation_sql(table), owner));
        }
        if (before)
            pg::execute(fmt::format("GRANT SELECT ON {} TO PUBLIC", shared_sql(rollup.prefix, stand_in_suffix)));
    }
}

void require_same_shards(const catalog::Definition& rollup, const Layout& layout) {
    Distribution tables = distribution_of({rollup.table, layout.anchor});
    if (layout.spread == catalog::Spread::sharded && tables[rollup.table].group == tables[layout.anchor].group &&
        pg::column_name(rollup.table, tables[rollup.table].column) ==
            lifecycle::column_names(rollup.table).at(layout.key))
        return;
    catalog::require_no_shards(rollup, "use a query that is not distributed by the same column");
}

void spread_by(catalog::Definition rollup, const Layout& layout) {
    const bool is_new = rollup.spread != catalog::Spread::sharded;
    if (!is_new) require_same_shards(rollup, layout);
    const analyze::Survey survey = survey_on_shards(pg::view_query(rollup.query));
    catalog::require_read_rights(survey, rollup.owner);
    catalog::require_trigger_rights(survey.sources, rollup.owner);
    rollup.spread = layout.spread;
    rollup.strategy_on_shards = core::to_string(layout.strategy);
    change_cluster([&] {
        prepare_nodes();
        lock_on_all_nodes(catalog::citus_tables_in(rollup.query), "SHARE ROW EXCLUSIVE");
        const catalog::ColumnSpecs parts = catalog::columns_of(catalog::parse_select(layout.part));
        make_stand_in(rollup, layout, parts);
        if (layout.spread == catalog::Spread::merged) make_merge(rollup, layout, parts);
        if (layout.spread == catalog::Spread::sharded) {
            if (is_new) distribute_rollup(rollup, layout.key, layout.anchor);
            pg::execute(fmt::format("CREATE OR REPLACE VIEW {} AS {}", pg::relation_sql(rollup.live),
                                    live_parts(rollup, lifecycle::column_names(rollup.table))));
            // Citus takes a view to the nodes without its owner and its grants.
            give_view(pg::relation_sql(rollup.live), rollup.owner);
            lifecycle::copy_grants(rollup.live, rollup.live);
            mirror_seals(rollup);
        }
        publish(rollup, layout.part);
    });
    catalog::write_definition(rollup);
    lifecycle::install(*catalog::open_rollup(rollup.table), "the first fill");
    send(rollup, {"follow", {}, true});
}

Layout layout_for(const catalog::Definition& rollup) {
    Layout layout;
    catalog::as_owner(rollup, [&] {
        const Query* query = lifecycle::with_names(pg::view_query(rollup.query), lifecycle::column_names(rollup.table));
        layout = layout_of(query, tables_in(query));
    });
    return layout;
}

void stay_here(catalog::Definition rollup) {
    rollup.spread = catalog::Spread::none;
    catalog::write_definition(rollup);
}

// Citus refuses in a transaction that has used several connections to a node, and a node may not be ready.
void try_to_spread(Oid table) {
    try {
        // A reader of NAME, even of rollup.status, may be waiting for the rollup's lock. It must not be the victim.
        pg::subtransaction([&] { pg::first_to_see_deadlocks([&] { spread(table); }); });
    } catch (const pg::Error& error) {
        if (ERRCODE_TO_CATEGORY(error.sqlstate()) == ERRCODE_OPERATOR_INTERVENTION) throw;
        pg::report(WARNING,
                   {fmt::format("rollup \"{}\" is not on the shards yet: {}", pg::relation_name(table), error.what()),
                    "It is refreshed in full, and the next refresh tries again.",
                    error.data()->hint != nullptr ? error.data()->hint : ""});
    }
}

void bring_home(catalog::Definition rollup) {
    const std::vector<catalog::Captured> captured = std::exchange(rollup.captured, {});
    const catalog::Definition before = rollup;
    const bool is_here = is_restored(rollup);
    rollup.spread = catalog::Spread::awaited;
    rollup.options.version++;
    catalog::write_definition(rollup);
    catalog::own_ddl([&] { catalog::store_query(rollup.live, catalog::parse_select(lifecycle::live_sql(rollup))); });
    std::vector<Oid> hidden;
    for (const char* suffix : {catalog::merge_suffix, catalog::exact_suffix, catalog::parts_suffix, tokens_suffix})
        hidden.push_back(pg::find_relation(pg::find_schema(catalog::data_schema), rollup.hidden_name(suffix)));
    for (const char* suffix : {charter_suffix, stand_in_suffix, mirror_suffix}) {
        if (is_here) hidden.push_back(find_shared(rollup.prefix, suffix));
    }
    std::erase(hidden, InvalidOid);
    catalog::drop_relations(hidden, DROP_RESTRICT);
    if (!is_here) {
        prepare_drop(before);
        drop_shared({before}, DROP_RESTRICT);
    }
    lifecycle::release_sources(captured);
    catalog::require_rebuild(rollup.table, "it has left the shards", true);
}

}  // namespace

void require_spreadable(const catalog::Options& options, const std::string& name) {
    const auto obstacle = obstacle_in(options);
    if (!obstacle) return;
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
             {fmt::format("rollup \"{}\" cannot have {} on distributed tables", name, obstacle->text), obstacle->detail,
              obstacle->hint});
}

void spread(Oid table) {
    const catalog::Definition rollup = catalog::get_definition(table);
    if (rollup.spread != catalog::Spread::awaited) return;
    const Layout layout = layout_for(rollup);
    if (layout.spread != catalog::Spread::none) {
        require_spreadable(rollup.options, pg::relation_name(table));
        return spread_by(rollup, layout);
    }
    stay_here(rollup);
    pg::report(NOTICE,
               {fmt::format("rollup \"{}\" will be refreshed in full: {}", pg::relation_name(table), layout.reason),
                "Citus runs the whole query at each refresh, and the coordinator keeps the rows.",
                "rollup.explain_shards() says how other queries would be kept."});
}

void settle(Oid table) {
    auto rollup = catalog::find_definition(table);
    if (rollup && is_restored(*rollup)) {
        if (analyze::is_citus_table(table)) catalog::require_no_shards(*rollup, "do without its table of shards");
        bring_home(*rollup);
        rollup = catalog::get_definition(table);
    }
    if (!rollup) return;
    if (rollup->spread == catalog::Spread::awaited)
        return obstacle_in(rollup->options) || catalog::citus_tables_in(rollup->query).empty() ? stay_here(*rollup)
                                                                                               : try_to_spread(table);
    if (rollup->spread != catalog::Spread::sharded) return;
    const auto charter = read_charter(rollup->prefix);
    if (charter && charter->rollup.options.version == rollup->options.version) return;
    require_spreadable(rollup->options, pg::relation_name(table));
    spread_by(*rollup, layout_for(*rollup));
}

void recall(const catalog::Definition& rollup) {
    if (rollup.spread == catalog::Spread::merged || is_restored(rollup)) return bring_home(rollup);
    prepare_drop(rollup);
    send(rollup, {"release", {}, true});
}

void follow(const catalog::Definition& rollup) {
    require_spreadable(rollup.options, pg::relation_name(rollup.table));
    const auto charter = read_charter(rollup.prefix);
    if (!charter || is_restored(rollup)) return;
    change_cluster([&] { publish(rollup, analyze::query_sql(charter->part)); });
    // Citus runs no query during ALTER TABLE. The shards find out about a new owner by themselves.
    if (charter->rollup.owner == rollup.owner) send(rollup, {"follow", {}, true});
}

}  // namespace rollup::citus
