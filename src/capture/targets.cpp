#include "capture/targets.h"

#include "board/announce.h"
#include "catalog/pipeline.h"
#include "pg/catalog.h"
#include "pg/invalidation.h"
#include "pg/nodes.h"

namespace rollup::capture {
namespace {

struct TargetCache {
    std::unordered_map<Oid, Targets> tables;
    std::unordered_set<Oid> watched;  // those tables, their ancestors and their rollups
    bool valid = true;
    const std::pair<const Oid, Targets>* last = nullptr;
};

TargetCache& target_cache() {
    static TargetCache* instance = nullptr;
    if (instance == nullptr) {
        instance = new TargetCache;
        const auto forget = [](Datum, Oid relation) noexcept {
            if (relation == InvalidOid || instance->watched.contains(relation)) instance->valid = false;
        };
        pg::on_relation_change(forget);
    }
    return *instance;
}

Targets find_targets(Relation table) {
    const pg::ScratchMemory scratch;
    Targets targets{targets_for(table, catalog::readers_of(table->rd_id)), 0, catalog::working_row_trigger(table)};
    for (const Target& target : targets.list) {
        for (const auto* rollups : {&target.audience->scheduled, &target.audience->on_commit})
            target_cache().watched.insert(rollups->begin(), rollups->end());
        for (const log::BatchColumn& column : target.columns) {
            targets.last_attribute = std::max<int>(targets.last_attribute, column.attribute);
            if (column.length < 0 && column.is_kept && !target.from_wal) targets.varlenas.push_back(column.attribute);
        }
    }
    return targets;
}

// What the readers of one stream need together.
struct Needs {
    Oid source = InvalidOid;
    bool from_wal = false;
    bool has_incremental_reader = false;
    std::map<int, bool> attributes{};  // and whether any reader needs the values
    board::Audience audience{};

    void add(const catalog::Definition& reader, int index) {
        source = reader.captured[index].source.relation;
        from_wal = catalog::is_decoded(reader, index);
        const bool is_incremental = reader.strategy != "full";
        has_incremental_reader |= is_incremental;
        for (const int number : reader.captured[index].attributes) attributes[number] |= is_incremental;
        std::vector<catalog::Definition> rollups = catalog::downstream_of(reader.table);
        rollups.push_back(reader);
        for (const catalog::Definition& rollup : rollups) {
            // Decoded changes commit with the decoder, which must wait for no rollup's lock.
            const bool on_commit = !from_wal && rollup.options.policy.kind == core::Policy::on_commit;
            (on_commit ? audience.on_commit : audience.scheduled).insert(rollup.table);
        }
    }

    [[nodiscard]] log::BatchColumns columns_in(Relation table) const {
        log::BatchColumns columns;
        for (const auto& [number, is_kept] : attributes) {
            // A partition may have its columns in another order.
            const int attribute = pg::call(get_attnum, table->rd_id, pg::column_name(source, number).c_str());
            if (attribute <= 0) continue;
            columns.push_back(log::batch_column(number, TupleDescAttr(table->rd_att, attribute - 1)));
            columns.back().is_kept = is_kept;
        }
        return columns;
    }
};

}  // namespace

std::vector<Target> targets_for(Relation table, const std::vector<catalog::Reader>& readers) {
    std::map<std::pair<log::Stream, int>, Needs> streams;
    for (const auto& [rollup, source] : readers) {
        const log::Stream stream = log::destination(rollup, log::stream_of(rollup, source));
        streams[{stream, stream.kind == log::Stream::delta_0_1 ? source : 0}].add(rollup, source);
    }
    std::vector<Target> targets;
    for (const auto& [where, needs] : streams) {
        targets.push_back({where.first, where.second, needs.from_wal, needs.has_incremental_reader,
                           needs.columns_in(table), std::make_shared<const board::Audience>(needs.audience)});
    }
    return targets;
}

const Targets& targets_of(Relation table) {
    TargetCache& cache = target_cache();
    if (!cache.valid) cache = {};
    if (cache.last != nullptr && cache.last->first == table->rd_id) return cache.last->second;
    if (!cache.tables.contains(table->rd_id)) {
        cache.watched.insert(table->rd_id);
        for (const Oid ancestor : pg::ancestors(table->rd_id)) cache.watched.insert(ancestor);
        cache.tables.emplace(table->rd_id, find_targets(table));
    }
    cache.last = &*cache.tables.find(table->rd_id);
    return cache.last->second;
}

}  // namespace rollup::capture
