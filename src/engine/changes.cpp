#include "engine/changes.h"

#include "engine/open_table.h"
#include "log/batch_scan.h"
#include "log/entry.h"

namespace rollup::engine {
namespace {

log::BatchColumns columns_of(const catalog::Captured& captured) {
    const pg::OpenRelation table(captured.source.relation, AccessShareLock);
    return core::each(captured.attributes,
                      [&](int number) { return log::batch_column(number, table.attribute(number)); });
}

pg::Rows make_packed(const catalog::Captured& captured, int64 count, pg::Workspace& workspace) {
    const pg::OpenRelation table(captured.source.relation, AccessShareLock);
    std::vector<pg::Column> columns = core::each(captured.attributes, [&](int number) {
        return pg::Column{fmt::format("a{}", number), table.attribute(number)->atttypid,
                          table.attribute(number)->attcollation};
    });
    columns.push_back({core::column::sign, INT4OID});
    return workspace.make(pg::describe(columns)).standing_for(count);
}

}  // namespace

std::map<int, pg::Rows> gather_changes(const catalog::Rollup& rollup, const Backlog& backlog,
                                       pg::Workspace& workspace) {
    const catalog::Definition& definition = rollup.definition;
    std::map<int, pg::Rows> changes;
    std::map<int, log::BatchColumns> layouts;
    for (int source = 0; source < static_cast<int>(backlog.changes.size()); source++) {
        if (backlog.changes[source] == 0) continue;
        layouts[source] = columns_of(definition.captured[source]);
        changes[source] = make_packed(definition.captured[source], backlog.changes[source], workspace);
    }
    if (changes.empty()) return changes;
    const auto add = [&](int source, Datum batch) {
        if (batch == 0 || !changes.contains(source) || !log::fits(batch, layouts[source]))
            throw Damaged{"changes were captured for another version of the query"};
        log::add_batch(changes[source], batch);
    };
    if (backlog.held) {
        for (const auto& [source, batch] : *backlog.held) add(source, PointerGetDatum(batch.data()));
        return changes;
    }
    log::Narrower narrowed(definition);
    const bool is_whole = log::read_pending(definition.table, backlog.stretch, [&](const log::Entry& shared) {
        if (const log::Entry entry = narrowed(shared); entry.changes > 0) add(entry.source, entry.batch);
        return true;
    });
    if (!is_whole) throw Damaged{log::trimmed_since};
    return changes;
}

MoreChanges::MoreChanges(const catalog::Captured& captured, const pg::Rows& so_far, pg::Workspace& workspace)
    : columns_(columns_of(captured)),
      rows_(so_far.store() != nullptr ? so_far : make_packed(captured, 0, workspace)),
      count_(rows_.size()) {
    for (size_t i = 0; i < columns_.size(); i++) columns_[i].attribute = static_cast<int16>(i + 1);
    batch_.begin(columns_);
}

void MoreChanges::store() {
    log::add_batch(rows_, batch_.finish());
    batch_.begin(columns_);
}

void MoreChanges::add(log::RowValues row, bool came) {
    if (!batch_.add(columns_, log::Change::of(row, came))) throw Damaged{log::too_large};
    count_++;
    if (batch_.is_full()) store();
}

pg::Rows MoreChanges::finish() {
    store();
    return rows_.standing_for(count_);
}

}  // namespace rollup::engine
