#include "ddl/cascade.h"

#include "board/announce.h"
#include "lifecycle/lifecycle.h"
#include "pg/commands.h"
#include "pg/replication.h"

namespace rollup::ddl {

std::vector<catalog::Definition> doomed_rollups() {
    std::vector<Oid> locked;
    pg::scan_dependents(NamespaceRelationId, pg::find_schema(catalog::data_schema), [&](const FormData_pg_depend& row) {
        if (row.classid == RelationRelationId && pg::holds_lock(row.objid, AccessExclusiveLock))
            locked.push_back(row.objid);
    });
    std::vector<catalog::Definition> doomed;
    for (const Oid view : locked) {
        auto rollup = catalog::read_definition(view);
        if (rollup && rollup->is_trusted() &&
            pg::is_being_dropped(RewriteRelationId, pg::call(get_rewrite_oid, view, ViewSelectRuleName, false)))
            doomed.push_back(std::move(*rollup));
    }
    std::ranges::sort(doomed, {}, &catalog::Definition::table);
    return doomed;
}

Loss::Loss(catalog::Definition rollup, bool is_asked_for)
    : rollup_(std::move(rollup)), name_(pg::relation_sql(rollup_.table)), is_asked_for_(is_asked_for) {}

void Loss::rescue() {
    // No rescue is needed if NAME's schema is being dropped, or if the extension is, which leaves NAME whole.
    if (is_asked_for_ || rollup_.spread == catalog::Spread::shard ||
        pg::is_being_dropped(NamespaceRelationId, pg::relation_facts(rollup_.table).value().schema) ||
        pg::is_being_dropped(NamespaceRelationId, pg::find_schema(catalog::data_schema)))
        return;
    rescue_.emplace(rollup_);
}

void Loss::follow() {
    const bool is_lost = !pg::relation_facts(rollup_.view);
    const bool has_table = pg::relation_facts(rollup_.table).has_value();
    const bool has_extension = pg::find_schema(catalog::data_schema) != InvalidOid;
    // For a shard, the coordinator gives the messages and keeps the sealed rows.
    const bool is_shard = rollup_.spread == catalog::Spread::shard;
    if (is_lost && has_table && has_extension && !is_shard) {
        pg::report(WARNING, {"drop cascades to rollup " + name_});
        if (!rescue_) rescue_.emplace(rollup_);
        rescue_->keep();
    }
    if (rescue_) rescue_->close();
    if (!is_lost) return;
    if (!has_table && !is_asked_for_ && !is_shard) pg::report(NOTICE, {"drop cascades to rollup " + name_});
    has_extension ? lifecycle::drop_rollups({rollup_}, DROP_CASCADE) : follow_without_extension();
}

// The extension is being dropped, so its code can no longer drop the table.
void Loss::follow_without_extension() const {
    if (rollup_.options.from_wal()) board::announce(board::decoder_job, true);
    if (!pg::relation_facts(rollup_.table) || rollup_.spread == catalog::Spread::shard) return;
    pg::report(WARNING, {fmt::format("{} is now an ordinary table, which nothing keeps up to date", name_), "",
                         "Drop it unless you need its rows."});
}

}  // namespace rollup::ddl
