#include "lifecycle/lifecycle.h"

#include "analyze/facts/table_kinds.h"
#include "board/announce.h"
#include "catalog/control.h"
#include "catalog/nodes.h"
#include "catalog/pipeline.h"
#include "catalog/rights.h"
#include "catalog/seals.h"
#include "catalog/triggers.h"
#include "lifecycle/cron.h"
#include "lifecycle/restore.h"
#include "log/pending.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"

namespace rollup::lifecycle {
namespace {

// A restored rollup keeps its prefix but gets a new OID, so a prefix may be taken.
std::string unused_prefix(Oid table) {
    for (uint64 number = table;; number++) {
        std::string prefix = fmt::format("r{}_", number);
        if (pg::find_relation(pg::find_schema(catalog::data_schema), prefix + "query") == InvalidOid) return prefix;
    }
}

void require_room() {
    const auto is_definition = [](Oid relation) { return pg::relation_name(relation).ends_with("_definition"); };
    if (std::ranges::count_if(catalog::hidden_relations(""), is_definition) < max_rollups) return;
    pg::fail(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
             {fmt::format("a database can have at most {} rollups", max_rollups), "",
              "Drop one, or raise rollup.max_rollups. One rollup with another key can often replace many."});
}

void install_stages(const catalog::Rollup& rollup) {
    const catalog::Definition& definition = rollup.definition;
    drop_unused_stages(rollup);
    // The leading values of a large group take a little over 2 kB, and would be compressed at each change.
    pg::Settings storage = updated_often();
    storage.emplace_back("toast_tuple_target", "4080");
    for (const core::NodeId stage : rollup.analysis.hidden_stages()) {
        catalog::ColumnSpecs columns;
        catalog::own_ddl([&] { columns = catalog::stage_columns(rollup.analysis.plan.value(), stage); });
        catalog::ensure_guard(
            rollup.stages.contains(stage)
                ? rollup.stages.at(stage).relation
                : catalog::make_hidden(definition, catalog::stage_suffix(stage), RELKIND_RELATION, columns, storage));
    }
}

bool needs_triggers(const std::vector<analyze::Source>& sources) {
    return std::ranges::any_of(sources, analyze::is_hypertable, &analyze::Source::relation);
}

// The definition as the query needs it today.
catalog::Definition wanted_definition(const catalog::Rollup& rollup) {
    catalog::Definition definition = rollup.definition;
    definition.captured = catalog::captured_for(rollup.analysis);
    definition.strategy = core::to_string(rollup.analysis.strategy());
    definition.moves_alone = rollup.analysis.survey.moves_alone();
    if (needs_triggers(rollup.analysis.survey.sources)) definition.options.capture = "trigger";
    return definition;
}

// The sources whose writers must be locked out, because a writer already under way would capture too little. Nor may a
// rollup join a stream while such a writer is open.
std::vector<analyze::Source> changing_sources(const catalog::Definition& before, const catalog::Definition& after) {
    const auto is_captured = [&](int source) {
        const catalog::Captured& wanted = after.captured[source];
        const auto so_far = std::ranges::find(before.captured, wanted.source, &catalog::Captured::source);
        return so_far != before.captured.end() && before.options.capture == after.options.capture &&
               std::ranges::includes(so_far->attributes, wanted.attributes) &&
               (before.strategy != "full" || after.strategy == "full") &&
               std::ranges::all_of(catalog::members(wanted.source, AccessShareLock), [&](Oid member) {
                   return catalog::has_capture(member, catalog::is_decoded(after, source));
               });
    };
    std::vector<analyze::Source> sources;
    for (int source = 0; source < std::ssize(after.captured); source++) {
        if (!is_captured(source)) sources.push_back(after.captured[source].source);
    }
    // A source that it gives up may lose its triggers.
    for (const catalog::Captured& captured : before.captured) {
        if (std::ranges::count(after.captured, captured.source, &catalog::Captured::source) == 0)
            sources.push_back(captured.source);
    }
    return sources;
}

// A restore first creates some views as stand-ins that select only NULLs. Seals name the keys by their order, and with
// a stand-in every column would look like a key.
void require_restored_views(const catalog::Rollup& rollup) {
    const Oid view = rollup.seals != InvalidOid && !is_running(rollup.definition) ? awaited_view(rollup) : InvalidOid;
    if (view == InvalidOid) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format("cannot refresh rollup \"{}\" before view {} has been restored", rollup.name(),
                          pg::relation_sql(view)),
              "The view still selects only NULLs, so sealed rows could be lost.",
              "Run the dump's CREATE OR REPLACE VIEW for it."});
}

}  // namespace

// The condition is always true and costs nothing. Naming the query makes a reader lock the sources before it takes
// its snapshot, as it would for the query itself, and the function keeps the statement out of parallel mode.
std::string live_sql(const catalog::Definition& rollup) {
    // Citus would run that subquery.
    if (!catalog::citus_tables_in(rollup.query).empty())
        return fmt::format("SELECT * FROM {} WHERE true OR rollup.serial()", pg::relation_sql(rollup.scan));
    return fmt::format("SELECT * FROM {} WHERE true OR EXISTS (SELECT FROM {} WHERE rollup.serial())",
                       pg::relation_sql(rollup.scan), pg::relation_sql(rollup.query));
}

void make_live_view(catalog::Definition& rollup, Oid schema, const std::string& name) {
    rollup.live = catalog::make_relation(schema, name, rollup.owner, RELKIND_VIEW, catalog::columns_of(rollup.scan));
    catalog::own_ddl([&] { catalog::store_query(rollup.live, catalog::parse_select(live_sql(rollup))); });
}

void make_hidden_objects(catalog::Definition& rollup, Query* query) {
    const catalog::ColumnSpecs columns = catalog::columns_of(query);
    rollup.query = catalog::make_hidden(rollup, "query", RELKIND_VIEW, columns);
    catalog::store_query(rollup.query, query);
    rollup.scan = catalog::make_hidden(rollup, "scan", RELKIND_FOREIGN_TABLE, columns);
    if (rollup.spread == catalog::Spread::sharded || rollup.spread == catalog::Spread::shard) return;
    rollup.spread = catalog::citus_tables_in(rollup.query).empty() ? catalog::Spread::none : catalog::Spread::awaited;
}

void release_sources(const std::vector<catalog::Captured>& captured) {
    for (const catalog::Captured& each : captured) {
        if (!pg::relation_facts(each.source.relation)) continue;
        // A table that can no longer be captured may still have its triggers.
        pg::call(LockRelationOid, each.source.relation, AccessShareLock);
        for (const Oid table : each.source.tables()) catalog::release_capture(table);
    }
}

void lock_sources(const catalog::Definition& rollup, bool to_release) {
    for (const catalog::Captured& each : rollup.captured) {
        if (!pg::relation_facts(each.source.relation)) continue;
        const bool shared =
            std::ranges::any_of(catalog::readers_of(each.source.relation), [&](const catalog::Reader& reader) {
                return reader.definition.table != rollup.table &&
                       reader.definition.options.capture == rollup.options.capture;
            });
        catalog::members(each.source, shared || !to_release ? ShareRowExclusiveLock : AccessExclusiveLock);
    }
}

Oid create_rollup(Oid schema, const std::string& name, Query* query, catalog::Options options) {
    const Oid table = catalog::make_relation(schema, name, GetUserId(), RELKIND_RELATION, catalog::columns_of(query),
                                             updated_often());
    make_rollup_of(table, query, std::move(options));
    return table;
}

void make_rollup_of(Oid table, Query* query, catalog::Options options) {
    catalog::Definition rollup;
    rollup.owner = pg::relation_facts(table).value().owner;
    rollup.options = std::move(options);
    rollup.table = table;
    rollup.prefix = unused_prefix(table);
    make_rollup(std::move(rollup), query);
}

void make_rollup(catalog::Definition rollup, Query* query) {
    require_room();
    const Oid table = rollup.table;
    const pg::RelationFacts facts = pg::relation_facts(table).value();
    make_hidden_objects(rollup, query);
    if (rollup.spread == catalog::Spread::shard) {
        make_live_view(rollup, pg::find_schema(catalog::data_schema), rollup.hidden_name("live"));
        catalog::own_ddl([&] { catalog::revoke_all(rollup.live); });
    } else {
        make_live_view(rollup, facts.schema, facts.name + std::string(live_suffix));
    }
    catalog::write_definition(rollup);
    catalog::forget(table);
    install(*catalog::open_rollup(table), "the first fill");
    if (rollup.options.policy.kind == core::Policy::cron) sync_cron_job(rollup);
}

bool is_running(const catalog::Definition& rollup) {
    bool found = false;
    pg::with_latest(
        [&](Snapshot latest) { found = rollup.is_trusted() && catalog::read_control(rollup.table, latest); });
    return found;
}

void announce_with_downstream(const catalog::Definition& rollup) {
    std::vector<catalog::Definition> rollups = catalog::downstream_of(rollup.table);
    rollups.push_back(rollup);
    for (const catalog::Definition& each : rollups)
        board::announce(each.table, true, each.options.policy.kind == core::Policy::on_commit);
}

void refuse_column_change(Oid table) {
    pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
             {fmt::format("cannot add, drop or retype a column of rollup \"{}\"", pg::relation_name(table)), "",
              "Give it another query with rollup.create(..., replace => true)."});
}

void choose_capture(catalog::Options& options, const std::vector<analyze::Source>& sources) {
    if (!options.from_wal() || !needs_triggers(sources)) return;
    options.capture = "trigger";
    pg::report(NOTICE, {"the rollup captures by triggers, because a source is a hypertable",
                        "The WAL shows the compression of a chunk as changes to its rows."});
}

void set_options(Oid table, const catalog::Options& options) {
    catalog::Definition rollup = catalog::get_definition(table);
    rollup.options = options;
    catalog::write_definition(rollup);
    sync_cron_job(rollup);
    if (rollup.has_shards()) catalog::nodes->follow(rollup);
    board::announce(table, true);
}

void install(const catalog::Rollup& rollup, const std::string& reason) {
    catalog::Definition definition = wanted_definition(rollup);
    const analyze::Survey& survey = rollup.analysis.survey;
    catalog::require_read_rights(survey, definition.owner);
    catalog::require_trigger_rights(survey.sources, definition.owner);
    for (const analyze::Source& source : changing_sources(rollup.definition, definition))
        catalog::members(source, ShareRowExclusiveLock);
    catalog::ensure_capture(definition);
    install_stages(rollup);
    catalog::ensure_guard(definition.table);
    if (rollup.seals != InvalidOid) catalog::ensure_guard(catalog::ensure_seals_table(rollup));

    catalog::write_definition(definition);
    if (definition.captured != rollup.definition.captured ||
        definition.options.capture != rollup.definition.options.capture)
        release_sources(rollup.definition.captured);
    catalog::require_rebuild(definition.table, reason, true);
    log::start_here(definition);
    board::announce(definition.table, true);
    if (rollup.definition.options.from_wal()) board::announce(board::decoder_job);
}

bool mending_stops_writers(const catalog::Rollup& rollup) {
    return !rollup.defect.empty() && !changing_sources(rollup.definition, wanted_definition(rollup)).empty();
}

void mend(const catalog::Rollup& rollup) {
    if (rollup.defect.empty()) return;
    require_restored_views(rollup);
    if (!rollup.lacks_only_stages()) return install(rollup, rollup.defect);
    install_stages(rollup);
    pg::call(CacheInvalidateRelcacheByRelid, rollup.definition.table);
    catalog::require_rebuild(rollup.definition.table, rollup.defect);
    pg::call([] { CommandCounterIncrement(); });
}

void drop_unused_stages(const catalog::Rollup& rollup) {
    std::vector<Oid> unwanted = catalog::hidden_relations(rollup.definition.hidden_name("stage_"));
    for (const auto& [stage, table] : rollup.stages) std::erase(unwanted, table.relation);
    if (!unwanted.empty()) catalog::drop_relations(unwanted, DROP_CASCADE);
}

void ensure_indexes(const catalog::StoredTable& table) {
    catalog::ensure_index(table.relation, table.key);
    for (const catalog::IndexKey& key : table.other_keys) catalog::ensure_index(table.relation, key);
}

void ensure_indexes(const catalog::Rollup& rollup) {
    for (const auto& [stage, table] : rollup.stages) ensure_indexes(table);
    ensure_indexes(rollup.result);
}

void release_table(Oid table) {
    pg::lock_out_writers(table, AccessExclusiveLock);
    catalog::remove_guard(table);
    catalog::drop_other_indexes(table, {});
}

void drop_rollups(const std::vector<catalog::Definition>& rollups, DropBehavior behavior, std::vector<Oid> along) {
    for (const catalog::Definition& rollup : rollups) {
        lock_sources(rollup, true);
        if (rollup.has_shards()) catalog::nodes->prepare_drop(rollup);
        // The shards of NAME are Citus's to drop.
        if (rollup.spread != catalog::Spread::sharded && rollup.spread != catalog::Spread::shard)
            along.insert(along.end(), {rollup.live, rollup.table});
        std::ranges::copy(catalog::hidden_relations(rollup.prefix), std::back_inserter(along));
    }
    catalog::drop_relations(along, behavior);
    catalog::nodes->drop(rollups, behavior);
    for (const catalog::Definition& rollup : rollups) {
        if (rollup.spread == catalog::Spread::shard && pg::relation_facts(rollup.table)) release_table(rollup.table);
        release_sources(rollup.captured);
        remove_cron_job(rollup);
        if (rollup.options.from_wal()) board::announce(board::decoder_job, true);
        catalog::forget(rollup.table);
    }
}

}  // namespace rollup::lifecycle
