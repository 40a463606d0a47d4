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
    Targets targets{.trigger = catalog::working_row_trigger(table)};
    for (const catalog::Reader& reader : catalog::readers_of(table->rd_id)) {
        const Target& target = targets.list.emplace_back(target_for(table, reader));
        for (const Announced& rollup : target.rollups) target_cache().watched.insert(rollup.table);
        for (const log::BatchColumn& column : target.columns)
            targets.last_attribute = std::max<int>(targets.last_attribute, column.attribute);
    }
    return targets;
}

}  // namespace

Target target_for(Relation table, const catalog::Reader& reader) {
    const auto& [definition, source] = reader;
    Target target{{}, definition.delta, source, definition.strategy != "full", catalog::is_decoded(definition, source),
                  {}};
    std::vector<catalog::Definition> rollups = catalog::downstream_of(definition.table);
    rollups.push_back(definition);
    for (const catalog::Definition& rollup : rollups)
        target.rollups.push_back({rollup.table, rollup.options.policy.kind == core::Policy::on_commit});
    const catalog::Captured& captured = definition.captured[source];
    for (const int number : captured.attributes) {
        // A partition may have its columns in another order.
        const int attribute =
            pg::call(get_attnum, table->rd_id, pg::column_name(captured.source.relation, number).c_str());
        if (attribute > 0)
            target.columns.push_back(log::batch_column(number, TupleDescAttr(table->rd_att, attribute - 1)));
    }
    return target;
}

void announce(const Target& target) {
    for (const auto& [table, on_commit] : target.rollups) board::announce(table, false, on_commit);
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
