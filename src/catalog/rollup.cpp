#include "catalog/rollup.h"

#include "analyze/facts/table_kinds.h"
#include "analyze/fingerprint.h"
#include "analyze/measures.h"
#include "catalog/hll.h"
#include "catalog/seals.h"
#include "catalog/triggers.h"
#include "pg/invalidation.h"
#include "pg/nodes.h"
#include "pg/restore.h"
#include "pg/select.h"
#include "catalog/nodes.h"

namespace rollup::catalog {
namespace {

constexpr const char* search_path_hint =
    "A rollup runs functions with search_path = pg_catalog, pg_temp. Qualify the name with its schema, or give the "
    "function a path with ALTER FUNCTION ... SET search_path.";

constexpr const char* missing_stages = "the query now needs different hidden tables";

IndexKey key_at(const StoredTable& table, const std::vector<int>& positions) {
    return {core::each(positions, [&](int position) { return table.attributes.at(position); })};
}

void check_guard(Rollup& rollup, Oid table) {
    if (has_guard(table)) return;
    rollup.defect = "a guard trigger was missing or disabled";
    rollup.guard_disabled = rollup.guard_disabled || has_disabled_guard(table);
}

void check_table(Rollup& rollup, StoredTable& table) {
    table.index = find_index(table.relation, table.key);
    rollup.indexed = rollup.indexed && table.index.has_value();
    check_guard(rollup, table.relation);
}

// So that groups are found by their age.
void add_retention_key(StoredTable& table, int position) {
    const IndexKey key = key_at(table, {position});
    const auto leads = [&](const IndexKey& other) {
        return !other.by_image && !other.attributes.empty() && other.attributes[0] == key.attributes[0];
    };
    if (!leads(table.key) && std::ranges::none_of(table.other_keys, leads)) table.other_keys.push_back(key);
}

// Its number among the keys.
std::optional<size_t> retention_key(const Rollup& rollup) {
    const std::string& name = rollup.definition.retention.key;
    for (size_t key = 0; !name.empty() && key < rollup.keys.size(); key++) {
        if (rollup.result.names[rollup.keys[key]] == pg::quote_name(name)) return key;
    }
    return std::nullopt;
}

void add_result(Rollup& rollup) {
    const analyze::Analysis& analysis = rollup.analysis;
    StoredTable& table = rollup.result = stored_table(rollup.definition.table);
    if (analysis.plan)
        table.key = analysis.unique_key ? key_at(table, *analysis.unique_key) : IndexKey{table.attributes, true};
    if (analysis.unique_key != analysis.group_keys) table.other_keys = {key_at(table, analysis.group_keys)};
    // rollup.trace finds a row by its id.
    const auto id = std::ranges::find(table.names, "_row_id");
    if (!rollup.definition.options.lineage.empty() && id != table.names.end()) {
        table.other_keys.push_back(key_at(table, {static_cast<int>(id - table.names.begin())}));
    }
    check_table(rollup, table);
    rollup.stages_split_by.resize(table.attributes.size());
    for (size_t i = 0; analysis.plan && i < analysis.plan->output.size(); i++)
        rollup.stages_split_by.at(i) = core::stages_split_by(*analysis.plan, analysis.plan->output[i]);
    rollup.keys = analyze::key_columns(pg::view_query(rollup.definition.query));
    if (const auto& plan = analysis.plan)
        rollup.keys_of_stages =
            core::stages_divided_by(*plan, core::each(rollup.keys, [&](int i) { return plan->output[i]; }));
    if (const auto key = retention_key(rollup)) add_retention_key(table, rollup.keys[*key]);
    rollup.seals = find_seals_table(rollup.definition);
    if (rollup.seals != InvalidOid) check_guard(rollup, rollup.seals);
}

void add_stage(Rollup& rollup, const core::Plan& plan, core::NodeId stage) {
    const Oid relation =
        pg::find_relation(pg::find_schema(data_schema), rollup.definition.hidden_name(stage_suffix(stage)));
    const auto facts = pg::relation_facts(relation);
    if (!facts || facts->kind != RELKIND_RELATION || facts->owner != rollup.definition.owner ||
        facts->persistence != RELPERSISTENCE_PERMANENT || columns_of(relation) != stage_columns(plan, stage)) {
        return;
    }
    const core::Layout layout = plan.layout(stage).value();
    const auto key_of = [&](const StoredTable& table, const core::Columns& columns) {
        return key_at(table, core::positions(layout.columns, columns));
    };
    StoredTable& table = rollup.stages[stage] = stored_table(relation);
    table.key = key_of(table, layout.key);
    for (const core::SortKey& key : layout.order) {
        table.key.order.push_back({key_of(table, {key.column}).attributes.at(0), key.descending, key.nulls_first,
                                   layout.marks_long ? table.attributes[0] : 0});
    }
    for (const core::Columns& columns : plan.nodes[stage].searched_by)
        table.other_keys.push_back(key_of(table, columns));
    if (const auto key = retention_key(rollup); key && rollup.keys_of_stages.contains(stage)) {
        if (const auto column = rollup.keys_of_stages.at(stage)[*key])
            add_retention_key(table, core::positions(layout.columns, {*column}).at(0));
    }
    check_table(rollup, table);
}

void add_sources(Rollup& rollup) {
    const std::vector<Captured> captured = captured_for(rollup.analysis);
    for (const auto& [source, attributes] : captured) {
        SourceTables names{source.sql(), members(source, AccessShareLock), {}};
        for (const int a : attributes) names.attributes[a] = pg::quote_name(pg::column_name(source.relation, a));
        if (const auto& plan = rollup.analysis.plan) {
            names.condensing = core::condensing(*plan, static_cast<int>(rollup.sources.size()));
            names.attributes_of_keys = core::attributes_of_keys(*plan, static_cast<int>(rollup.sources.size()));
        }
        std::ranges::copy(names.members, std::back_inserter(rollup.members));
        if (find_definition(source.relation))
            rollup.upstream[static_cast<int>(rollup.sources.size())] = source.relation;
        const bool decoded =
            rollup.definition.options.from_wal() && !rollup.upstream.contains(static_cast<int>(rollup.sources.size()));
        if (decoded) {
            std::ranges::copy(names.members, std::back_inserter(rollup.decoded));
            rollup.decoded.push_back(source.relation);
        }
        if (!std::ranges::all_of(names.members, [&](Oid member) { return has_capture(member, decoded); })) {
            rollup.defect = decoded ? "the replica identity or the trigger of a source was changed"
                                    : "a capture trigger was missing or disabled";
        }
        if (decoded && analyze::is_hypertable(source.relation))
            rollup.defect = "a source is a hypertable, which needs triggers";
        rollup.sources.push_back(std::move(names));
    }
    const Definition& definition = rollup.definition;
    if (captured != definition.captured || definition.strategy != core::to_string(rollup.analysis.strategy()) ||
        definition.moves_alone != rollup.analysis.survey.moves_alone()) {
        rollup.defect = "what the query reads has changed";
    }
}

int64 with_tables(uint64 hash, const Rollup& rollup) {
    for (const auto& [stage, table] : rollup.stages) hash = hash_combine64(hash, table.relation);
    return static_cast<int64>(hash);
}

// While this waits, the query may be replaced by another view.
Definition with_locked_query(Oid table) {
    for (Oid locked = InvalidOid;;) {
        Definition definition = get_definition(table);
        if (definition.query == locked) return definition;
        require_known_format(definition);
        pg::call(LockRelationOid, locked = definition.query, AccessShareLock);
    }
}

// They watch the sources and the clock, so the coordinator has nothing to look at again and again.
void leave_to_nodes(analyze::Survey& survey) {
    survey.unwatched.clear();
    survey.reads_clock = false;
}

Rollup derive(Oid table) {
    const pg::ScratchMemory scratch;
    Rollup rollup;
    const Definition& definition = rollup.definition = with_locked_query(table);
    require_same_columns(definition);
    as_owner(definition, [&] {
        rollup.analysis = analyze::analyze(
            pg::view_query(planned_query(definition)),
            definition.from_0_1 ? analyze::Vintage::version_0_1_if_volatile : analyze::Vintage::present);
        if (definition.spread == Spread::sharded) leave_to_nodes(rollup.analysis.survey);
        add_result(rollup);
        for (const core::NodeId stage : rollup.analysis.hidden_stages())
            add_stage(rollup, rollup.analysis.plan.value(), stage);
        add_sources(rollup);
        rollup.fingerprint =
            with_tables(hash_combine64(analyze::fingerprint(rollup.analysis), definition.query), rollup);
    });
    if (definition.delta_0_1 != InvalidOid) rollup.defect = "it was restored from version 0.1";
    if (rollup.defect.empty() && rollup.stages.size() < rollup.analysis.hidden_stages().size())
        rollup.defect = missing_stages;
    return rollup;
}

struct Cached {
    std::shared_ptr<const Rollup> rollup;
    std::unordered_set<Oid> relations;
    bool valid = true;

    [[nodiscard]] bool agrees_with(const Cached& other) const {
        return relations == other.relations && rollup->fingerprint == other.rollup->fingerprint &&
               rollup->defect == other.rollup->defect;
    }
};

struct Cache {
    std::unordered_map<Oid, Cached> rollups;
    std::unordered_map<Oid, Oid> by_scan;

    // The relations that were invalidated while a rollup was being derived. The callbacks must not allocate, so one
    // that finds no room leaves `overflowed`, and the next try has more.
    std::vector<Oid> invalidated;
    bool overflowed = false;
    bool deriving = false;

    void note(Oid relation) noexcept {
        if (!deriving) return;
        overflowed = overflowed || invalidated.size() == invalidated.capacity();
        if (!overflowed) invalidated.push_back(relation);
    }
};

Cache& cache();

void forget_relation(Datum, Oid relation) noexcept {
    for (auto& [table, cached] : cache().rollups) {
        if (relation == InvalidOid || cached.relations.contains(relation)) cached.valid = false;
    }
    if (relation == InvalidOid) cache().by_scan.clear();
    cache().by_scan.erase(relation);
    cache().note(relation);
}

void forget_object(Datum, int catalog, uint32) noexcept {
    for (auto& [table, cached] : cache().rollups) {
        // Sessions make temporary tables, and with them types, all the time.
        if (catalog != TYPEOID || !cached.rollup->analysis.survey.types.empty()) cached.valid = false;
    }
    if (catalog != TYPEOID) cache().note(InvalidOid);
}

Cache& cache() {
    static Cache* instance = nullptr;
    if (instance == nullptr) {
        instance = new Cache;
        pg::on_relation_change(forget_relation);
        for (const int catalog :
             {PROCOID, AGGFNOID, TYPEOID, ENUMOID, OPEROID, COLLOID, NAMESPACEOID, CASTSOURCETARGET}) {
            CacheRegisterSyscacheCallback(catalog, forget_object, 0);
        }
    }
    return *instance;
}

Cached derive_cached(Oid table) {
    Cache& all = cache();
    if (!all.deriving || all.overflowed) {
        all.invalidated.reserve(all.overflowed ? 2 * all.invalidated.capacity() : 256);
        // A derivation around this one has missed some.
        if (std::exchange(all.overflowed, false)) all.note(InvalidOid);
    }
    if (!all.deriving) all.invalidated.clear();
    const pg::Restore leave(all.deriving, true);
    const size_t first = all.invalidated.size();

    Cached cached{std::make_shared<const Rollup>(derive(table)), {}};
    const Rollup& rollup = *cached.rollup;
    const Definition& definition = rollup.definition;
    cached.relations = {definition.table, definition.view, definition.query, definition.scan, rollup.seals};
    cached.relations.insert(rollup.members.begin(), rollup.members.end());
    for (const auto& [stage, stored] : rollup.stages) cached.relations.insert(stored.relation);
    for (const auto& [relation, attributes] : rollup.analysis.survey.reads) cached.relations.insert(relation);
    for (const Oid relation : rollup.analysis.survey.also_depends_on) cached.relations.insert(relation);
    // Waiting for a lock on the way may have outdated what was read before it.
    cached.valid =
        !all.overflowed &&
        std::none_of(all.invalidated.begin() + static_cast<ptrdiff_t>(first), all.invalidated.end(),
                     [&](Oid relation) { return relation == InvalidOid || cached.relations.contains(relation); });
    return cached;
}

}  // namespace

StoredTable stored_table(Oid relation) {
    StoredTable table{relation, pg::relation_sql(relation), pg::OpenRelation(relation, AccessShareLock).attributes()};
    for (const int attribute : table.attributes)
        table.names.push_back(pg::quote_name(pg::column_name(relation, attribute)));
    return table;
}

bool Rollup::lacks_only_stages() const { return defect == missing_stages; }

StoredTable Rollup::table_of(core::NodeId stage) const {
    if (!analysis.result_stage || analysis.result_stage->node != stage) return stages.at(stage);
    const std::vector<int> places =
        core::positions(analysis.result_stage->columns, analysis.plan.value().layout(stage).value().columns);
    StoredTable table = result;
    table.attributes = core::each(places, [&](int place) { return result.attributes[place]; });
    table.names = core::each(places, [&](int place) { return result.names[place]; });
    return table;
}

int64 Rollup::fingerprint_0_1() const {
    uint64 hash = 0;
    as_owner(definition, [&] { hash = analyze::fingerprint_0_1(pg::view_query(definition.query)); });
    return with_tables(hash_combine64(hash, definition.delta_0_1), *this);
}

std::shared_ptr<const Rollup> open_rollup(Oid table) {
    auto& rollups = cache().rollups;
    pg::call([&] {
        LockRelationOid(table, AccessShareLock);
        // A lock that was held already brings no news, and a first seal waits for no reader.
        AcceptInvalidationMessages();
    });
    for (Cached before;;) {
        if (const auto found = rollups.find(table); found != rollups.end() && found->second.valid) {
            std::shared_ptr<const Rollup> rollup = found->second.rollup;
            // As derive() does. A replacement locks this view before it drops the hidden tables.
            pg::call(LockRelationOid, rollup->definition.query, AccessShareLock);
            for (const auto& [relation, attributes] : rollup->analysis.survey.reads) {
                pg::call(LockRelationOid, relation, AccessShareLock);
            }
            if (found->second.valid) return rollup;
        }
        pg::check_interrupts();
        std::erase_if(rollups, [](const auto& entry) { return !entry.second.valid; });
        Cached derived = derive_cached(table);
        // Invalidations may never cease. This derivation waited for no lock that the last did not take.
        if (!derived.valid && derived.agrees_with(before)) return derived.rollup;
        rollups.insert_or_assign(table, before = std::move(derived));
    }
}

std::optional<Definition> recall_definition(Oid table) {
    const auto found = cache().rollups.find(table);
    if (found == cache().rollups.end() || !found->second.valid) return find_definition(table);
    return found->second.rollup->definition;
}

void require_same_columns(const Definition& definition) {
    const auto types = [](Oid relation) {
        return core::each(columns_of(relation), [](const ColumnSpec& c) { return std::pair(c.type, c.collation); });
    };
    if (types(definition.table) == types(definition.query) && types(definition.scan) == types(definition.query)) return;
    pg::fail(ERRCODE_INVALID_TABLE_DEFINITION,
             {fmt::format("the columns of rollup \"{}\" are no longer those of its query",
                          pg::relation_name(definition.table)),
              "", "Undo the change, or drop the rollup and create it again."});
}

Oid rollup_of_scan(Oid scan) {
    if (const auto found = cache().by_scan.find(scan); found != cache().by_scan.end()) return found->second;
    for (const Definition& definition : definitions_using(scan)) {
        if (definition.scan == scan && definition.is_trusted()) return cache().by_scan[scan] = definition.table;
    }
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format("\"{}\" belongs to no complete rollup", pg::relation_name(scan)), "",
              "If a restore is running, wait for it to end."});
}

std::vector<Captured> captured_for(const analyze::Analysis& analysis) {
    std::vector<Captured> captured;
    for (const analyze::Source& source : analysis.survey.sources) {
        captured.push_back({source, analysis.attributes(static_cast<int>(captured.size()))});
    }
    return captured;
}

std::string stage_suffix(core::NodeId stage) { return fmt::format("stage_{}", stage); }

ColumnSpecs stage_columns(const core::Plan& plan, core::NodeId stage) {
    return core::each(plan.layout(stage).value().columns, [&](core::ColumnId column) {
        const core::Type& type = plan.type(column);
        ColumnSpec spec{core::name(column), InvalidOid};
        pg::call([&] {
            spec.type = DatumGetObjectId(DirectFunctionCall1(regtypein, CStringGetDatum(type.sql.c_str())));
            spec.collation = get_typcollation(spec.type);
            if (type.collation.empty() || spec.collation == InvalidOid) return;
            spec.collation =
                DatumGetObjectId(DirectFunctionCall1(regcollationin, CStringGetDatum(type.collation.c_str())));
        });
        return spec;
    });
}

std::string failure_text(const pg::Error& error) {
    const char* hint = error.data()->hint;
    return hint != nullptr && strcmp(hint, search_path_hint) == 0 ? fmt::format("{}. {}", error.what(), hint)
                                                                  : error.what();
}

void as_owner(const Definition& rollup, const std::function<void()>& body) {
    const pg::Restore leave(pg::statement_scope, rollup.query);
    try {
        pg::as_role(rollup.owner, rollup.options.settings, [&] {
            // A policy on a source must be an error, never a filter. One on the rollup's table is for its readers.
            pg::set("row_security", "off");
            pg::set("array_nulls", "on");
            pg::set("transform_null_equals", "off");
            pg::set("quote_all_identifiers", "off");
            with_hll_defaults(rollup.options.hll_defaults, body);
        });
    } catch (const pg::Error& error) {
        constexpr std::array unknown_names{ERRCODE_UNDEFINED_TABLE, ERRCODE_UNDEFINED_FUNCTION,
                                           ERRCODE_UNDEFINED_OBJECT};
        // The extension's own statements qualify every name, so this one comes from a function's body.
        if (core::holds(unknown_names, error.sqlstate()) && error.data()->internalquery != nullptr)
            error.data()->hint = const_cast<char*>(search_path_hint);
        throw;
    }
}

}  // namespace rollup::catalog
