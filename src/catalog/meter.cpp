// What each relation's pair of counters holds:
//
//   NAME_live             live reads            their microseconds
//   the foreign table     rewritten reads       their microseconds
//   the query's view      refreshes             their microseconds
//   the definition        unaided reads         the extension's own scans of NAME
//   an index of NAME      (the server's)        the extension's own scans of it
#include "catalog/meter.h"

#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/statistics.h"

namespace rollup::catalog {
namespace {

using CountsOf = pg::Counts (*)(Oid);

std::vector<Oid> with_indexes(Oid table) {
    std::vector<Oid> relations{table};
    pg::scan_catalog(IndexRelationId, IndexIndrelidIndexId, {{Anum_pg_index_indrelid, table}},
                     [&](HeapTuple row) { relations.push_back(pg::row_of<Form_pg_index>(row)->indexrelid); });
    return relations;
}

struct Scans {
    Oid table;
    Oid view;

    [[nodiscard]] int64 by_users(Oid relation, CountsOf counts_of = pg::own_counts) const {
        const pg::Counts counts = counts_of(relation);
        return counts.scans - (relation == table ? counts_of(view).spare : counts.spare);
    }

    void claim(Oid relation, int64 scans) const {
        pg::add_counts(relation == table ? view : relation, {0, std::max<int64>(scans, 0)});
    }
};

// For each rollup that this backend has locked: the counts of NAME and its indexes at that time.
std::map<Oid, std::map<Oid, int64>>& scans_before_upkeep() {
    static auto& scans = *new std::map<Oid, std::map<Oid, int64>>;
    return scans;
}

Timed timed(Oid relation) {
    const pg::Counts counts = pg::all_counts(relation);
    return {counts.scans, core::Duration(counts.spare)};
}

}  // namespace

Usage usage_of(const Definition& rollup) {
    Usage usage{0, timed(rollup.live), timed(rollup.scan), pg::all_counts(rollup.view).scans, timed(rollup.query)};
    for (const Oid relation : with_indexes(rollup.table))
        usage.table_reads += std::max<int64>(Scans{rollup.table, rollup.view}.by_users(relation, pg::all_counts), 0);
    return usage;
}

ReadMeter::ReadMeter(const Definition& rollup)
    : table_(rollup.table), view_(rollup.view), live_(rollup.live), scan_(rollup.scan) {
    const pg::OpenRelation table(table_, AccessShareLock);
    std::vector<Oid> relations = pg::items<Oid>(pg::call(RelationGetIndexList, table.get()));
    relations.push_back(table_);
    using Mark = std::pair<Oid, int64>;
    mark_ = {static_cast<Mark*>(pg::call(palloc, sizeof(Mark) * relations.size())), relations.size()};
    std::ranges::transform(relations, mark_.begin(), [&](Oid relation) {
        return Mark(relation, Scans{table_, view_}.by_users(relation));
    });
}

void ReadMeter::finish(Kind kind, bool ran_the_query) const {
    // Scans are claimed relative to the mark, so none is subtracted twice where two reads overlap.
    const Scans scans{table_, view_};
    for (const auto& [relation, marked] : mark_) scans.claim(relation, scans.by_users(relation) - marked);
    if (!ran_the_query) {
        pg::add_counts(kind == live ? live_ : scan_, {1, std::max<int64>(time_.count(), 0)});
    } else if (kind == live) {
        pg::add_counts(view_, {1, 0});
    }
}

void begin_upkeep(Oid table) {
    std::map<Oid, int64>& before = scans_before_upkeep()[table] = {};
    for (const Oid relation : with_indexes(table)) before[relation] = pg::own_counts(relation).scans;
}

void end_upkeep(const Definition& rollup, std::optional<core::Duration> counted) {
    if (counted) pg::add_counts(rollup.query, {1, std::max<int64>(counted->count(), 0)});
    const auto before = scans_before_upkeep().find(rollup.table);
    if (before == scans_before_upkeep().end()) return;
    for (const Oid relation : with_indexes(rollup.table)) {
        const int64 now = pg::own_counts(relation).scans;
        Scans{rollup.table, rollup.view}.claim(relation, now - std::exchange(before->second[relation], now));
    }
}

void disown_scans(const Definition& rollup) {
    const Scans scans{rollup.table, rollup.view};
    scans.claim(rollup.table, scans.by_users(rollup.table, pg::all_counts));
}

}  // namespace rollup::catalog
