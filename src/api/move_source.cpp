// rollup.move_source.
#include "api/create.h"
#include "api/entry.h"
#include "capture/wal/decoder.h"
#include "catalog/nodes.h"
#include "catalog/own_tables.h"
#include "catalog/rights.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/moving.h"
#include "lifecycle/replace.h"
#include "pg/compat.h"
#include "pg/giving_way.h"
#include "refresh/fill.h"
#include "refresh/refresh.h"

namespace rollup::api {
namespace {

void require_source_kind(Oid relation) {
    constexpr std::array kinds{RELKIND_RELATION, RELKIND_PARTITIONED_TABLE, RELKIND_VIEW, RELKIND_MATVIEW,
                               RELKIND_FOREIGN_TABLE};
    const std::string name = pg::relation_name(relation);
    const pg::RelationFacts facts = pg::relation_facts(relation).value();
    if (core::holds(kinds, facts.kind) && facts.persistence != RELPERSISTENCE_TEMP &&
        facts.schema != pg::find_schema(catalog::data_schema))
        return;
    pg::fail(ERRCODE_WRONG_OBJECT_TYPE, {fmt::format("\"{}\" cannot be the source of a rollup", name), "",
                                         "Name a table or a view of yours that is not temporary."});
}

void require_right_to_move(const lifecycle::Move& move) {
    for (const auto& [table, rollup] : move.rollups) catalog::require_owner(table);
    for (const Oid view : move.views) {
        if (pg::call(pg::owns_relation, view, GetUserId())) continue;
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 {fmt::format("must be owner of view {}", pg::relation_name(view)),
                  fmt::format("A rollup reads \"{}\" through it.", pg::relation_name(move.from))});
    }
}

// Waiting for one lock may let another rollup or view come, so this goes on until it finds none that is new.
lifecycle::Move lock_for_move(Oid from, Oid to) {
    for (std::set<Oid> locked;;) {
        lifecycle::Move move = lifecycle::plan_move(from, to);
        require_right_to_move(move);
        const size_t before = locked.size();
        for (const auto& [table, rollup] : move.rollups) {
            if (!locked.insert(table).second) continue;
            // Before this transaction writes, and before it locks out the writers that a new slot waits for.
            if (rollup.options.from_wal()) capture::ensure_slot();
            catalog::lock_rollup(table);
            // A DROP ... CASCADE that is under way ends first, and the next round goes without this rollup.
            for (const Oid relation : {table, rollup.query}) pg::call(LockRelationOid, relation, AccessShareLock);
        }
        for (const Oid view : move.views) {
            if (locked.insert(view).second) pg::lock_out_writers(view, AccessExclusiveLock);
        }
        if (locked.size() == before) return move;
        for (const Oid relation : {from, to}) pg::call(LockRelationOid, relation, AccessShareLock);
        for (const Oid relation : {from, to}) require_source_kind(relation);
    }
}

void moving(const char* kind, Oid relation, Oid to, const std::function<void()>& body) {
    const std::string what =
        fmt::format("cannot move {} {} to {}", kind, pg::relation_sql(relation), pg::relation_sql(to));
    try {
        body();
    } catch (const pg::Error& error) {
        const ErrorData* data = error.data();
        if (ERRCODE_TO_CATEGORY(error.sqlstate()) == ERRCODE_OPERATOR_INTERVENTION) throw;
        pg::fail(error.sqlstate(), {what + ": " + error.what(), data->detail != nullptr ? data->detail : "",
                                    data->hint != nullptr ? data->hint : ""});
    }
}

void move_rollup(const lifecycle::Move& move, const catalog::Definition& rollup, const List* keys) {
    // The views that it reads have moved already.
    lifecycle::require_same_keys(rollup, keys);
    const bool names_it = move.naming.contains(rollup.table);
    Query* query = names_it ? lifecycle::moved_query(move, rollup) : pg::view_query(rollup.query);
    require_storable(query);
    const analyze::Analysis analysis = check_query(query, rollup.owner);
    catalog::Options options = rollup.options;
    lifecycle::choose_capture(options, analysis.survey.sources);
    if (names_it) {
        lifecycle::replace_query(rollup.table, query, options);
    } else {
        catalog::require_no_shards(rollup, "change a view that it reads");
        lifecycle::require_no_cycle(rollup, query);
        lifecycle::install(*catalog::open_rollup(rollup.table), "a view that it reads was moved to another source");
    }
    if (!analysis.plan && rollup.strategy != "full") tell_about(analysis, query, pg::relation_name(rollup.table));
}

void move_source(Oid from, Oid to, bool populate) {
    for (const Oid relation : {from, to}) require_source_kind(relation);
    if (from == to) return;
    const lifecycle::Move move = lock_for_move(from, to);
    std::set<Oid> populated;
    std::map<Oid, List*> keys;
    pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [&] {
        for (const auto& [table, rollup] : move.rollups) {
            catalog::require_current_control(table);
            if (is_populated(table)) populated.insert(table);
            keys[table] = lifecycle::key_signature(rollup);
        }
        for (const Oid view : move.views) moving("view", view, to, [&] { lifecycle::move_view(move, view); });
        for (const auto& entry : move.rollups)
            moving("rollup", entry.first, to,
                   [&] { move_rollup(move, catalog::get_definition(entry.first), keys[entry.first]); });
    });
    for (const Oid view : move.views) {
        pg::report(NOTICE, {fmt::format("view {} now reads {}", pg::relation_sql(view), pg::relation_sql(to)),
                            "A rollup reads that source through it."});
    }
    catalog::Pipeline pipeline;
    for (const auto& [table, rollup] : move.rollups) pipeline.add(catalog::get_definition(table));
    for (const Oid table : pipeline.order()) {
        if (move.rollups.contains(table)) refresh::fill(table, populate && populated.contains(table));
    }
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(move_source) {
    require_writable("rollup.move_source()");
    catalog::require_updated();
    const Arguments arguments(fcinfo);
    const Oid from = DatumGetObjectId(arguments.value(0, "old"));
    const Oid to = DatumGetObjectId(arguments.value(1, "new"));
    pg::giving_way([&] { move_source(from, to, arguments.flag(2, "populate")); });
    PG_RETURN_VOID();
}
