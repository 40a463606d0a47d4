#include "ageing/closing.h"

#include "analyze/reaching_across.h"
#include "capture/trigger/trigger.h"
#include "catalog/meter.h"
#include "catalog/nodes.h"
#include "engine/sealed.h"
#include "engine/writer.h"
#include "pg/select.h"
#include "refresh/refresh.h"

namespace rollup::ageing {
namespace {

// `places` are those of the rollup's keys among the table's columns.
pg::Rows removal_from(const catalog::StoredTable& table, const std::vector<int>& places, const std::string& condition,
                      pg::Workspace& workspace) {
    core::Strings list{core::as("ctid", core::column::tid)};
    core::Strings patch{core::column::tid, core::as("false", core::column::keep)};
    for (const std::string& name : table.names)
        list.push_back(core::as(name, patch.emplace_back(fmt::format("_o{}", list.size()))));
    for (size_t key = 0; key < places.size(); key++) {
        if (places[key] >= 0) list.push_back(core::as(table.names[places[key]], catalog::SealKeys::name(key + 1)));
    }
    pg::Rows rows;
    // An index scan spares reading the other groups' rows, even where the key does not lead the index.
    pg::with_settings({{"enable_seqscan", "off"}}, [&] {
        pg::without_forced_row_security([&] {
            const std::string keyed = core::nested(core::select(list, "ONLY " + table.sql), "groups");
            rows = pg::run({core::select(patch, keyed, condition), pg::Planning::once}, workspace);
        });
    });
    return rows;
}

void release_stages(const catalog::Rollup& rollup, const std::string& condition) {
    const catalog::KeysRead read =
        catalog::keys_read(catalog::SealKeys(rollup.definition.table, rollup.keys).parse(condition));
    for (const auto& [stage, table] : rollup.stages) {
        if (!rollup.keys_of_stages.contains(stage)) continue;
        const core::Columns columns = rollup.analysis.plan.value().layout(stage).value().columns;
        const std::vector<int> places =
            engine::places_of_keys(rollup.keys_of_stages.at(stage),
                                   [&](core::ColumnId column) { return core::positions(columns, {column}).at(0); });
        if (!read.divide(places)) continue;
        pg::Workspace workspace;
        engine::apply(table, removal_from(table, places, condition, workspace));
        workspace.close();
    }
}

}  // namespace

pg::Rows removal_of(const catalog::Rollup& rollup, const std::string& condition, pg::Workspace& workspace) {
    pg::Rows rows;
    catalog::as_owner(rollup.definition,
                      [&] { rows = removal_from(rollup.result, rollup.keys, condition, workspace); });
    return rows;
}

catalog::Seal prepare_seal(Oid table, catalog::SealKind kind, const std::string& predicate) {
    // A bad predicate is refused before the refresh, which may take long.
    const auto before = catalog::open_rollup(table);
    catalog::Seal seal{kind, predicate, catalog::to_condition(*before, predicate)};
    refresh::catch_up(table);
    const auto rollup = catalog::open_rollup(table);
    if (rollup != before) seal.condition = catalog::to_condition(*rollup, predicate);
    if (catalog::is_sealing_in_bulk(table)) return seal;
    std::set<int> keys;
    catalog::as_owner(rollup->definition, [&] {
        keys = catalog::keys_read(catalog::SealKeys(table, rollup->keys).parse(seal.condition)).keys;
    });
    warn_of_shared_rows(*rollup, keys);
    return seal;
}

void close_groups(Oid table, const catalog::Seal& seal) {
    const auto rollup = catalog::open_rollup(table);
    Assert(catalog::holds_rollup_lock(table));
    if (rollup->definition.spread == catalog::Spread::sharded)
        return catalog::nodes->close_groups(rollup->definition, seal);
    catalog::add_seal(*rollup, seal);
    if (seal.kind == catalog::SealKind::sealed) return;
    pg::see_own_writes();
    catalog::as_owner(rollup->definition, [&] {
        release_stages(*rollup, seal.condition);
        if (seal.kind != catalog::SealKind::expired) return;
        pg::Workspace workspace;
        engine::apply(rollup->result, removal_from(rollup->result, rollup->keys, seal.condition, workspace));
        workspace.close();
    });
    // Rollups that read this one have captured what was removed.
    capture::flush();
    catalog::end_upkeep(rollup->definition, std::nullopt);
}

void warn_of_shared_rows(const catalog::Rollup& rollup, const std::set<int>& keys) {
    for (const int key : keys) {
        const int position = rollup.keys.at(key);
        const std::string cause = analyze::what_reaches_across(pg::view_query(rollup.definition.query), position);
        if (cause.empty()) continue;
        pg::report(
            WARNING,
            {fmt::format("open rows of rollup \"{}\" depend on the source rows of sealed groups", rollup.name()),
             fmt::format(
                 "The query has {} that combines rows with different values of {}. Deleting those source rows will "
                 "change the open rows.",
                 cause, rollup.result.names[position]),
             "Seal a rollup of plain totals, and compute the rest in a second rollup that reads it."});
        return;
    }
}

void with_latest_snapshot(const std::function<void()>& body) {
    pg::call([] { CommandCounterIncrement(); });
    pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), body);
}

}  // namespace rollup::ageing
