#include "ddl/new_children.h"

#include "catalog/triggers.h"
#include "core/sql.h"
#include "ddl/partitions.h"
#include "log/entry.h"
#include "pg/catalog.h"
#include "pg/replication.h"

namespace rollup::ddl {
namespace {

std::vector<std::weak_ptr<NewChild>>& waiting() {
    static auto& list = *new std::vector<std::weak_ptr<NewChild>>;
    std::erase_if(list, [](const auto& child) { return child.expired(); });
    return list;
}

bool is_empty(Oid table) {
    return catalog::can_capture(table) &&
           pg::call(RelationGetNumberOfBlocksInFork, pg::OpenRelation(table, NoLock).get(), MAIN_FORKNUM) == 0;
}

bool fires_ordinary_triggers() { return SessionReplicationRole != SESSION_REPLICATION_ROLE_REPLICA; }

}  // namespace

std::shared_ptr<NewChild> NewChild::note(Oid child, Oid parent) {
    if (!pg::holds_lock(child, AccessExclusiveLock) || !is_empty(child) ||
        pg::OpenRelation(child, NoLock)->rd_createSubid == InvalidSubTransactionId)
        return nullptr;
    auto noted = std::make_shared<NewChild>();
    noted->child_ = child;
    noted->parent_ = parent;
    waiting().push_back(noted);
    return noted;
}

void NewChild::note_trigger(Oid trigger) {
    if (waiting().empty() || !fires_ordinary_triggers()) return;
    // Its triggers are made before the next child is.
    const auto latest = waiting().back().lock();
    if (is_empty(latest->child_)) latest->early_triggers_.push_back(trigger);
}

void NewChild::note_statement() noexcept {
    if (fires_ordinary_triggers()) return;
    for (const auto& child : waiting()) child.lock()->early_triggers_.clear();
}

bool NewChild::has_always_been_captured() const {
    const Oid trigger = catalog::working_row_trigger(pg::OpenRelation(child_, NoLock).get(), true);
    return fires_ordinary_triggers() && core::holds(early_triggers_, trigger);
}

void NewChild::adopt() const {
    if (!catalog::can_capture(child_) || !core::holds(pg::ancestors(child_), parent_))
        return follow_unread_child(parent_);
    const bool is_whole = is_empty(child_) || has_always_been_captured();
    for (const auto& [rollup, source] : readers_of_children(parent_)) {
        const bool is_decoded = catalog::is_decoded(rollup, source);
        // The WAL has every change to a logged table, and the decoder appends a marker for an update that lacks its old
        // row. So only an unlogged child is a problem.
        if (is_decoded && !RelationIsPermanent(pg::OpenRelation(child_, NoLock).get()))
            return follow_unread_child(parent_);
        catalog::ensure_capture(child_, is_decoded);
        if (!is_whole && !is_decoded)
            log::append_marker(rollup, pg::relation_sql(child_) + " was written before its capture began");
    }
}

}  // namespace rollup::ddl
