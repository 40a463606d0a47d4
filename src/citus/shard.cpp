#include "citus/shard.h"

#include "analyze/facts/table_kinds.h"
#include "catalog/nodes.h"
#include "catalog/own_tables.h"
#include "ddl/events.h"
#include "lifecycle/lifecycle.h"
#include "pg/commands.h"
#include "pg/compat.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "pg/spi.h"
#include "worker/process.h"

namespace rollup::citus {
namespace {

Charter charter_of(const StandInShard& shard) {
    auto charter = read_charter(shard.prefix);
    if (charter && find_stand_in_shard(shard) != InvalidOid) return std::move(*charter);
    pg::fail(ERRCODE_UNDEFINED_OBJECT,
             {fmt::format("this node does not have shard {} of the rollup", shard.id),
              "The shard has moved, or Citus has not taken the rollup's view to this node.", "Try again."});
}

}  // namespace

Shard::Shard(StandInShard name) : name_(std::move(name)), charter_(charter_of(name_)) {}

std::optional<catalog::Definition> Shard::kept() const {
    auto rollup = catalog::find_definition(shard_prefix(name_.prefix, id()));
    const bool fits = rollup && rollup->owner == whole().owner && rollup->options.version == whole().options.version;
    return fits ? rollup : std::nullopt;
}

std::pair<int64, Oid> Shard::find_local(Oid table) const {
    pg::TextRows rows;
    pg::as_superuser([&] {
        rows = pg::execute_prepared(
            "SELECT shardid, shard_name(logicalrelid, shardid) FROM pg_dist_shard WHERE logicalrelid = $1::oid"
            " AND (shardminvalue IS NULL OR shardminvalue = (SELECT shardminvalue FROM pg_dist_shard WHERE shardid = "
            "$2::bigint))",
            {std::to_string(table), std::to_string(id())});
    });
    if (rows.size() == 1) {
        const List* name = pg::call(pg::parse_qualified_name, rows[0][1].value().c_str());
        if (const Oid found = pg::find_relation(pg::relation_facts(table).value().schema, strVal(llast(name))))
            return {std::stoll(rows[0][0].value()), found};
    }
    pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             {fmt::format("this node has no shard of {} beside shard {}", pg::relation_sql(table), id()),
              "The shards are being moved or split, or the tables are no longer co-located.", "Try again."});
}

Oid Shard::local(Oid table) const { return find_local(table).second; }

std::vector<Oid> Shard::sources() const { return catalog::citus_tables_in(find_shared(name_.prefix, charter_suffix)); }

Oid Shard::shell_of(Oid shard) const {
    for (const Oid table : sources()) {
        if (local(table) == shard) return table;
    }
    return InvalidOid;
}

// The query goes through text, since a shard may number its columns differently.
Query* Shard::query() const {
    const std::string sql = analyze::query_sql(charter_.part);
    auto* raw = linitial_node(RawStmt, pg::call(raw_parser, sql.c_str(), RAW_PARSE_DEFAULT));
    pg::walk_raw(raw->stmt, [&](Node* node) {
        auto* name = PG_AS(RangeVar, node);
        if (name == nullptr || name->schemaname == nullptr) return;
        if (name->alias == nullptr) name->alias = pg::call(makeAlias, name->relname, NIL);
        name->relname = pg::call(get_rel_name, local(pg::find_relation(name)));
    });
    return pg::call(parse_analyze_fixedparams, raw, sql.c_str(), nullptr, 0, nullptr);
}

std::vector<Shard> Shard::upstream() const {
    std::vector<Shard> shards;
    const std::vector<Oid> tables = sources();
    for (const Charter& other : all_charters()) {
        if (!core::holds(tables, other.rollup.table)) continue;
        const std::string& prefix = other.rollup.prefix;
        shards.emplace_back(StandInShard{prefix, find_local(find_shared(prefix, stand_in_suffix)).first});
    }
    return shards;
}

// A part is manual. It changes only when the coordinator asks, so that the coordinator learns of each changed row.
catalog::Options Shard::options() const {
    catalog::Options options = whole().options;
    if (is_part())
        std::tie(options.refresh, options.policy, options.paused) = std::tuple("manual", core::Policy{}, false);
    return options;
}

void Shard::take_seals(Oid table) const {
    const Oid mirror = local(find_shared(name_.prefix, mirror_suffix));
    // Waits for a seal that the coordinator has committed, but that is still only prepared here.
    pg::call(LockRelationOid, mirror, ShareLock);
    pg::call(UnlockRelationOid, mirror, ShareLock);
    bool has_any = false;
    pg::with_latest([&](Snapshot latest) {
        pg::each_row(pg::OpenRelation(mirror, AccessShareLock).get(), latest, [&](TupleTableSlot*) { has_any = true; });
    });
    if (has_any) catalog::copy_seals(*catalog::open_rollup(table), mirror);
}

catalog::Definition Shard::adopt() const {
    if (auto rollup = kept()) return std::move(*rollup);
    pg::call(PreventCommandDuringRecovery, "adopting a shard");
    for (const Shard& above : upstream()) above.adopt();
    const Oid stand_in = find_stand_in_shard(name_);
    pg::call(LockRelationOid, stand_in, ShareUpdateExclusiveLock);
    if (auto rollup = Shard(name_).kept()) return std::move(*rollup);
    release();
    catalog::Definition rollup;
    rollup.prefix = shard_prefix(name_.prefix, id());
    rollup.owner = whole().owner;
    rollup.options = options();
    rollup.spread = catalog::Spread::shard;
    Query* own = nullptr;
    catalog::as_owner(rollup, [&] { own = query(); });
    rollup.table = is_part() ? catalog::make_hidden(rollup, "part", RELKIND_RELATION, catalog::columns_of(own),
                                                    lifecycle::updated_often())
                             : local(whole().table);
    // Whoever may make a view in rollup_data could name any table in it.
    if (pg::relation_facts(rollup.table).value().owner != rollup.owner) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 {fmt::format("{} does not belong to the owner of its rollup", pg::relation_sql(rollup.table))});
    }
    lifecycle::make_rollup(rollup, own);
    rollup = catalog::get_definition(rollup.table);
    // This dependency drops the node's rollup when Citus drops the shard, after a move or with the whole rollup.
    const ObjectAddress view{RelationRelationId, rollup.view, 0};
    const ObjectAddress anchor{RelationRelationId, stand_in, 0};
    pg::call(recordDependencyOn, &view, &anchor, DEPENDENCY_NORMAL);
    if (!is_part()) take_seals(rollup.table);
    return rollup;
}

void Shard::follow_options() const {
    const Oid table = adopt().table;
    catalog::lock_rollup(table);
    lifecycle::set_options(table, options());
}

void Shard::release() const {
    const auto rollup = catalog::find_definition(shard_prefix(name_.prefix, id()));
    if (!rollup) return;
    catalog::lock_rollup(rollup->table);
    ddl::drop_by_name({*rollup}, DROP_CASCADE);
}

std::vector<StandInShard> shards_placed_here(const std::vector<StandInShard>& candidates) {
    if (candidates.empty()) return {};
    pg::TextRows rows;
    pg::as_superuser([&] {
        rows = pg::execute_prepared(
            "SELECT shardid FROM pg_dist_placement JOIN pg_dist_local_group USING (groupid) WHERE shardid = ANY "
            "($1::bigint[])",
            {pg::array_text(core::each(candidates, [](const StandInShard& shard) { return shard.id; }))});
    });
    std::set<int64> placed;
    for (const auto& row : rows) placed.insert(std::stoll(row[0].value()));
    std::vector<StandInShard> shards = candidates;
    std::erase_if(shards, [&](const StandInShard& shard) { return !placed.contains(shard.id); });
    return shards;
}

bool adopt_new_shards() {
    std::vector<StandInShard> shards;
    worker::in_transaction([&] {
        if (!analyze::has_citus() || !catalog::is_updated()) return;
        shards = stand_in_shards_here();
        std::erase_if(shards,
                      [](const StandInShard& shard) { return !read_charter(shard.prefix) || Shard(shard).kept(); });
        shards = shards_placed_here(shards);
    });
    bool is_done = true;
    for (const StandInShard& shard : shards) {
        const auto failure = worker::in_transaction([&] { pg::giving_way([&] { Shard(shard).adopt(); }); });
        if (failure) pg::report(LOG, {fmt::format("adopting shard {} of a rollup failed: {}", shard.id, *failure)});
        is_done = is_done && !failure;
    }
    return is_done;
}

}  // namespace rollup::citus
