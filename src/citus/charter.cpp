#include "citus/charter.h"

#include "analyze/facts/table_kinds.h"
#include "catalog/relations.h"
#include "core/sql.h"
#include "pg/nodes.h"

namespace rollup::citus {
namespace {

std::string shared_name(const std::string& prefix, std::string_view suffix) {
    return fmt::format("{}d_{}", prefix.substr(0, prefix.size() - 1), suffix);
}

// The prefix of the rollup that a shared object belongs to, and the rest of its name.
std::pair<std::string, std::string> split_name(Oid relation) {
    const auto facts = pg::relation_facts(relation);
    const size_t end = facts ? facts->name.find_first_not_of("0123456789", 1) : std::string::npos;
    if (end == std::string::npos || facts->name.compare(end, 2, "d_") != 0 ||
        facts->schema != pg::find_schema(catalog::data_schema))
        return {};
    return {facts->name.substr(0, end) + "_", facts->name.substr(end + 2)};
}

}  // namespace

std::string shared_sql(const std::string& prefix, const char* suffix) {
    return fmt::format("{}.{}", catalog::data_schema, pg::quote_name(shared_name(prefix, suffix)));
}

Oid find_shared(const std::string& prefix, const char* suffix) {
    return pg::find_relation(pg::find_schema(catalog::data_schema), shared_name(prefix, suffix));
}

std::string shard_prefix(const std::string& prefix, int64 shard) {
    return fmt::format("{}s{}_", prefix.substr(0, prefix.size() - 1), shard);
}

std::string parent_prefix(const std::string& of_shard) { return of_shard.substr(0, of_shard.find('s')) + "_"; }

std::optional<StandInShard> as_stand_in_shard(Oid relation) {
    const auto [prefix, rest] = split_name(relation);
    const std::string start = std::string(stand_in_suffix) + "_";
    if (!rest.starts_with(start)) return std::nullopt;
    const StandInShard shard{prefix, std::strtoll(rest.c_str() + start.size(), nullptr, 10)};
    return find_stand_in_shard(shard) == relation ? std::optional(shard) : std::nullopt;
}

Oid find_stand_in_shard(const StandInShard& shard) {
    return find_shared(shard.prefix, fmt::format("{}_{}", stand_in_suffix, shard.id).c_str());
}

std::vector<StandInShard> stand_in_shards_here() {
    std::vector<StandInShard> shards;
    for (const Oid relation : catalog::hidden_relations("")) {
        if (auto shard = as_stand_in_shard(relation)) shards.push_back(std::move(*shard));
    }
    return shards;
}

std::optional<Charter> read_charter(const std::string& prefix) {
    const Oid view = find_shared(prefix, charter_suffix);
    const Query* query = pg::view_query(view);
    if (query == nullptr || list_length(query->cteList) != 1) return std::nullopt;
    std::vector<Datum> values;
    for (const Oid type : {REGCLASSOID, REGCLASSOID, TEXTARRAYOID}) {
        const auto number = static_cast<AttrNumber>(values.size() + 1);
        const TargetEntry* target = pg::call(get_tle_by_resno, query->targetList, number);
        const auto* value = target != nullptr ? PG_AS(Const, target->expr) : nullptr;
        if (value == nullptr || value->consttype != type || (value->constisnull && type == TEXTARRAYOID))
            return std::nullopt;
        values.push_back(value->constisnull ? 0 : value->constvalue);
    }
    Charter charter{{}, castNode(Query, linitial_node(CommonTableExpr, query->cteList)->ctequery)};
    catalog::Definition& rollup = charter.rollup;
    catalog::read_options(values[2], rollup);
    rollup.prefix = prefix;
    rollup.owner = pg::relation_facts(view).value().owner;
    rollup.table = DatumGetObjectId(values[0]);
    rollup.live = DatumGetObjectId(values[1]);
    return charter;
}

bool is_restored(const catalog::Definition& rollup) {
    return rollup.has_shards() && !analyze::is_citus_table(find_shared(rollup.prefix, stand_in_suffix));
}

std::vector<std::string> prefixes_with(const char* suffix) {
    std::vector<std::string> prefixes;
    for (const Oid relation : catalog::hidden_relations("")) {
        if (const auto [prefix, rest] = split_name(relation); rest == suffix) prefixes.push_back(prefix);
    }
    return prefixes;
}

std::vector<Charter> all_charters() {
    std::vector<Charter> charters;
    for (const std::string& prefix : prefixes_with(charter_suffix)) {
        if (auto charter = read_charter(prefix)) charters.push_back(std::move(*charter));
    }
    return charters;
}

std::string charter_sql(const catalog::Definition& rollup, const std::string& part) {
    const auto link = [&](Oid relation) {
        return (rollup.spread == catalog::Spread::sharded ? pg::quote_text(pg::relation_sql(relation)) : "NULL") +
               "::regclass";
    };
    return fmt::format("CREATE OR REPLACE VIEW {} AS WITH part AS {} SELECT {} AS stored, {} AS live, {} AS options",
                       shared_sql(rollup.prefix, charter_suffix), core::nested(part), link(rollup.table),
                       link(rollup.live), catalog::options_sql(rollup));
}

// The stand-in is empty, so the condition is never evaluated for a row of it. But the planner calls
// rollup.is_answered() as it estimates the comparison.
std::string gate_sql(const std::string& prefix, const std::vector<Oid>& references) {
    const std::string call = fmt::format("rollup.is_answered({})", pg::quote_text(shared_sql(prefix, stand_in_suffix)));
    core::Strings terms{"(num_nulls(_p1) > 1) <> " + call};
    for (const Oid table : references)
        terms.push_back(fmt::format("EXISTS (SELECT FROM {} WHERE {})", pg::relation_sql(table), call));
    return core::any_of(terms);
}

}  // namespace rollup::citus
