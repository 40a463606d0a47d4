#include "citus/sealing.h"

#include "catalog/seal_table.h"
#include "citus/charter.h"
#include "citus/cluster.h"
#include "citus/orders.h"
#include "lifecycle/moving.h"

namespace rollup::citus {
namespace {

std::string mirror_row(const std::string& predicate, const std::string& condition, catalog::SealKind kind) {
    return fmt::format("({}, {}, now(), '{}')", pg::quote_text(predicate), pg::quote_text(condition),
                       catalog::to_string(kind));
}

void write_mirror(const catalog::Definition& rollup, const core::Strings& rows, bool replaces) {
    constexpr size_t at_once = 1000;
    const std::string mirror = shared_sql(rollup.prefix, mirror_suffix);
    pg::as_role(sending_role(), {}, [&] {
        if (replaces) pg::execute("DELETE FROM " + mirror);
        for (size_t first = 0; first < rows.size(); first += at_once)
            pg::execute(
                fmt::format("INSERT INTO {} VALUES {}", mirror,
                            fmt::join(std::span(rows).subspan(first, std::min(at_once, rows.size() - first)), ", ")));
    });
}

}  // namespace

void mirror_seals(const catalog::Definition& rollup) {
    const Oid table = catalog::find_seals_table(rollup);
    if (table == InvalidOid) return;
    core::Strings rows;
    pg::call([] { CommandCounterIncrement(); });
    pg::with_latest([&](Snapshot latest) {
        pg::with_snapshot(latest, [&] {
            catalog::SealTable(table).each([&](const catalog::SealRow& row) {
                rows.push_back(mirror_row(row.predicate(), row.condition(), row.kind()));
                return true;
            });
        });
    });
    write_mirror(rollup, rows, true);
}

void close_groups(const catalog::Definition& rollup, const catalog::Seal& seal) {
    send(rollup, {"close", {std::to_string(static_cast<int>(seal.kind)), seal.predicate, seal.condition}, true});
    catalog::add_seal(*catalog::open_rollup(rollup.table), seal);
    // An aged or expired seal may have replaced earlier ones, so the whole mirror is rewritten.
    if (seal.kind != catalog::SealKind::sealed) return mirror_seals(rollup);
    write_mirror(rollup, {mirror_row(seal.predicate, seal.condition, seal.kind)}, false);
}

void open_groups(Oid table, const std::string& predicate, const std::string& condition, bool force) {
    catalog::lock_rollup(table);
    catalog::require_current_control(table);
    const auto rollup = catalog::open_rollup(table);
    send(rollup->definition, {"open", {predicate, condition, fmt::to_string(force)}, true});
    catalog::remove_seals(*rollup, predicate, condition);
    mirror_seals(rollup->definition);
}

// The shards do not know which groups of a reader on the coordinator are sealed, so all of them count as open.
Oid reader_in_the_way(const catalog::Definition& rollup, const std::string& condition) {
    for (const auto& [shard, word] : send(rollup, {"obstacle", {condition}})) {
        if (const auto reader = word.empty() ? std::nullopt : catalog::find_definition(word[0].value()))
            return reader->table;
    }
    for (const Oid relation : {rollup.table, rollup.live}) {
        for (const auto& [table, reader] : lifecycle::rollups_reading(relation)) {
            if (!reader.has_shards()) return table;
        }
    }
    return InvalidOid;
}

}  // namespace rollup::citus
