#include "catalog/definition.h"

#include "analyze/facts/builtins.h"
#include "analyze/facts/table_kinds.h"
#include "catalog/own_tables.h"
#include "catalog/relations.h"
#include "core/sql.h"
#include "pg/nodes.h"

namespace rollup::catalog {
namespace {

constexpr std::string_view view_suffix = "definition";
constexpr std::string_view setting_prefix = "setting:";

constexpr std::array links{std::pair{"stored", &Definition::table}, std::pair{"live", &Definition::live},
                           std::pair{"scan", &Definition::scan}, std::pair{"query", &Definition::query}};
// A view cannot lose a column, so definitions made by version 0.1 keep their column "delta", just before the options.
constexpr int delta_position = links.size();

constexpr std::array<std::string_view, 5> spread_names{"", "awaited", "sharded", "merged", "shard"};

using Pairs = std::map<std::string, std::string>;

Pairs encode(const Definition& definition) {
    const Options& options = definition.options;
    Pairs pairs{{"format", std::to_string(definition_format)},
                {"refresh", options.refresh},
                {"policy", core::to_string(options.policy.kind)},
                {"period", std::to_string(options.policy.period.count())},
                {"capture", options.capture},
                {"lineage", options.lineage},
                {"hll_defaults", options.hll_defaults},
                {"paused", fmt::to_string(options.paused)},
                {"rewrite", fmt::to_string(options.rewrite)},
                {"retention_key", definition.retention.key},
                {"seal_after", definition.retention.seal_after},
                {"expire_after", definition.retention.expire_after},
                {"version", std::to_string(options.version)},
                {"strategy", definition.strategy},
                {"moves_alone", fmt::to_string(definition.moves_alone)},
                {"from_0_1", fmt::to_string(definition.from_0_1)}};
    for (const auto& [name, value] : options.settings) pairs[std::string(setting_prefix) + name] = value;
    if (definition.spread == Spread::none) return pairs;
    pairs["spread"] = spread_names.at(static_cast<size_t>(definition.spread));
    pairs["strategy_on_shards"] = definition.strategy_on_shards;
    return pairs;
}

int number(const std::string& text) { return static_cast<int>(std::strtol(text.c_str(), nullptr, 10)); }

void decode(Pairs pairs, Definition& definition) {
    Options& options = definition.options;
    definition.format = pairs.contains("format") ? number(pairs["format"]) : 1;
    options.refresh = pairs["refresh"];
    options.policy = {core::policy_kind(pairs["policy"]).value_or(core::Policy::manual),
                      core::Duration(std::strtoll(pairs["period"].c_str(), nullptr, 10))};
    options.capture = pairs["capture"];
    options.lineage = pairs["lineage"];
    options.hll_defaults = pairs["hll_defaults"];
    options.paused = pairs["paused"] == "true";
    options.rewrite = pairs["rewrite"] == "true";
    options.version = number(pairs["version"]);
    definition.retention = {pairs["retention_key"], pairs["seal_after"], pairs["expire_after"]};
    definition.strategy = pairs["strategy"];
    definition.moves_alone = pairs["moves_alone"] == "true";
    definition.from_0_1 = definition.format == 1 || pairs["from_0_1"] == "true";
    definition.spread = static_cast<Spread>(std::ranges::find(spread_names, pairs["spread"]) - spread_names.begin());
    definition.strategy_on_shards = pairs["strategy_on_shards"];
    for (const char* name : analyze::pinned_settings) {
        const auto found = pairs.find(std::string(setting_prefix) + name);
        if (found != pairs.end()) options.settings.emplace_back(name, found->second);
    }
}

const Const* constant(const Query* query, int position, Oid type) {
    if (position >= list_length(query->targetList)) return nullptr;
    const auto* value = PG_AS(Const, list_nth_node(TargetEntry, query->targetList, position)->expr);
    return value != nullptr && value->consttype == type && !value->constisnull ? value : nullptr;
}

Pairs read_pairs(Datum array) {
    Datum* texts = nullptr;
    int count = 0;
    pg::call([&] {
        deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &texts, nullptr, &count);
    });
    Pairs pairs;
    for (int i = 0; i + 1 < count; i += 2) pairs[pg::to_string(texts[i])] = pg::to_string(texts[i + 1]);
    return pairs;
}

std::optional<Captured> read_captured(const CommonTableExpr* cte) {
    const auto* query = castNode(Query, cte->ctequery);
    if (list_length(query->rtable) != 1) return std::nullopt;
    const auto* entry = linitial_node(RangeTblEntry, query->rtable);
    Captured captured{{entry->relid, entry->inh}, {}};
    for (const TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
        const auto* var = PG_AS(Var, target->expr);
        if (var == nullptr || var->varattno <= 0) return std::nullopt;
        captured.attributes.insert(var->varattno);
    }
    return captured;
}

std::string captured_sql(const Captured& captured) {
    const Oid relation = captured.source.relation;
    const auto columns =
        core::each(captured.attributes, [&](int a) { return pg::quote_name(pg::column_name(relation, a)); });
    return core::select(columns, captured.source.sql());
}

bool is_definition_view(const pg::RelationFacts& facts, Oid schema) {
    return facts.schema == schema && facts.kind == RELKIND_VIEW && facts.name.ends_with(view_suffix);
}

std::vector<Definition> definitions_naming(Oid relation, bool or_its_columns) {
    std::set<Oid> rules;
    pg::scan_dependents(RelationRelationId, relation, [&](const FormData_pg_depend& row) {
        if (row.classid == RewriteRelationId && (or_its_columns || row.refobjsubid == 0)) rules.insert(row.objid);
    });
    std::vector<Definition> found;
    for (const Oid rule : rules) {
        if (auto definition = read_definition(view_of_rule(rule))) found.push_back(std::move(*definition));
    }
    return found;
}

}  // namespace

bool Definition::is_trusted() const {
    const Oid schema = pg::find_schema(data_schema);
    const auto is = [&](Oid relation, char kind, std::string_view hidden) {
        const auto facts = pg::relation_facts(relation);
        return facts && facts->owner == owner && facts->kind == kind &&
               (hidden.empty() ? facts->schema != schema
                               : facts->schema == schema && facts->name == hidden_name(hidden));
    };
    return (is(table, RELKIND_RELATION, "") || (spread == Spread::shard && is(table, RELKIND_RELATION, "part"))) &&
           is(view, RELKIND_VIEW, view_suffix) && is(query, RELKIND_VIEW, "query") &&
           is(scan, RELKIND_FOREIGN_TABLE, "scan") &&
           (delta_0_1 == InvalidOid || is(delta_0_1, RELKIND_RELATION, "delta"));
}

std::string Definition::whole_strategy() const {
    if (!has_shards()) return strategy;
    return spread == Spread::sharded || strategy == "delta" || strategy_on_shards == "full" ? strategy_on_shards
                                                                                            : strategy;
}

std::optional<Definition> read_definition(Oid view) {
    const auto facts = pg::relation_facts(view);
    if (!facts || !is_definition_view(*facts, pg::find_schema(data_schema))) return std::nullopt;
    const Query* query = pg::view_query(view);
    if (query == nullptr) return std::nullopt;

    Definition definition;
    definition.prefix = facts->name.substr(0, facts->name.size() - view_suffix.size());
    definition.owner = facts->owner;
    definition.view = view;
    int position = 0;
    for (const auto& [name, member] : links) {
        const Const* link = constant(query, position++, REGCLASSOID);
        if (link == nullptr) return std::nullopt;
        definition.*member = DatumGetObjectId(link->constvalue);
    }
    if (const Const* delta = constant(query, delta_position, REGCLASSOID))
        definition.delta_0_1 = DatumGetObjectId(delta->constvalue);
    const Const* options = constant(query, list_length(query->targetList) - 1, TEXTARRAYOID);
    if (options == nullptr) return std::nullopt;
    read_options(options->constvalue, definition);
    for (const CommonTableExpr* cte : pg::items<CommonTableExpr>(query->cteList)) {
        const auto captured = read_captured(cte);
        if (!captured) return std::nullopt;
        definition.captured.push_back(*captured);
    }
    return definition;
}

std::vector<Definition> definitions_using(Oid relation) { return definitions_naming(relation, true); }

std::optional<Definition> find_definition(Oid table) {
    // A definition names no column of its own table, so this spares reading those of most rollups on a source.
    for (Definition& definition : definitions_naming(table, false)) {
        if (definition.table == table && definition.is_trusted()) return std::move(definition);
    }
    return std::nullopt;
}

std::optional<Definition> find_definition(const std::string& prefix) {
    auto definition =
        read_definition(pg::find_relation(pg::find_schema(data_schema), prefix + std::string(view_suffix)));
    return definition && definition->is_trusted() ? definition : std::nullopt;
}

std::optional<Definition> definition_of_hidden(Oid relation) {
    const auto facts = pg::relation_facts(relation);
    auto rollup = facts ? find_definition(facts->name.substr(0, facts->name.find('_') + 1)) : std::nullopt;
    return rollup && rollup->owner == facts->owner ? rollup : std::nullopt;
}

Definition get_definition(Oid table) {
    if (auto definition = find_definition(table)) return std::move(*definition);
    pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
             {fmt::format("\"{}\" is not a rollup", pg::relation_name(table)), "",
              analyze::is_citus_table(table) ? "The view rollup.status on the coordinator lists the rollups."
                                             : "The view rollup.status lists the rollups."});
}

std::vector<Definition> all_definitions() {
    std::vector<Definition> found;
    for (const Oid relation : hidden_relations("")) {
        auto definition = read_definition(relation);
        if (definition && definition->is_trusted()) found.push_back(std::move(*definition));
    }
    std::ranges::sort(found, {}, &Definition::table);
    return found;
}

void require_known_format(const Definition& definition) {
    if (definition.format <= definition_format) return;
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
             {fmt::format("rollup \"{}\" was stored by a newer version of the extension",
                          pg::relation_name(definition.table)),
              fmt::format("Its definition has format {}, and this version reads up to {}.", definition.format,
                          definition_format),
              "Install the newer version, and restart the server."});
}

void write_definition(Definition& definition) {
    require_known_format(definition);
    require_updated();
    pg::as_superuser([&] {
        core::Strings sources;
        for (const Captured& captured : definition.captured) {
            sources.push_back(fmt::format("source_{} AS ({})", sources.size() + 1, captured_sql(captured)));
        }
        core::Strings list;
        for (const auto& [name, member] : links) {
            list.push_back(
                fmt::format("{}::regclass AS {}", pg::quote_text(pg::relation_sql(definition.*member)), name));
        }
        if (definition.view != InvalidOid && pg::column_name(definition.view, delta_position + 1) == "delta")
            list.emplace_back("NULL::regclass AS delta");
        list.push_back(core::as(options_sql(definition), "options"));
        Query* query =
            parse_select((sources.empty() ? "" : "WITH " + core::commas(sources) + " ") + core::select(list, ""));
        if (definition.view == InvalidOid) {
            definition.view = make_hidden(definition, view_suffix, RELKIND_VIEW, columns_of(query));
        }
        store_query(definition.view, query);
    });
    if (const Oid delta = std::exchange(definition.delta_0_1, InvalidOid)) drop_relations({delta}, DROP_CASCADE);
    // Writers and cached plans watch the tables.
    pg::call(CacheInvalidateRelcacheByRelid, definition.table);
    for (const Captured& captured : definition.captured)
        pg::call(CacheInvalidateRelcacheByRelid, captured.source.relation);
    pg::call([] { CommandCounterIncrement(); });
}

std::string options_sql(const Definition& definition) {
    std::vector<Datum> texts;
    for (const auto& [key, value] : encode(definition))
        texts.insert(texts.end(), {pg::to_text(key), pg::to_text(value)});
    const char* options = pg::call([&] {
        std::array sizes{static_cast<int>(texts.size() / 2), 2};
        std::array starts{1, 1};
        ArrayType* array =
            construct_md_array(texts.data(), nullptr, 2, sizes.data(), starts.data(), TEXTOID, -1, false, TYPALIGN_INT);
        return OidOutputFunctionCall(F_ARRAY_OUT, PointerGetDatum(array));
    });
    return pg::quote_text(options) + "::text[]";
}

void read_options(Datum array, Definition& definition) { decode(read_pairs(array), definition); }

pg::Settings current_settings() {
    pg::Settings settings;
    for (const char* name : analyze::pinned_settings)
        settings.emplace_back(name, pg::call(GetConfigOption, name, false, false));
    return settings;
}

}  // namespace rollup::catalog
