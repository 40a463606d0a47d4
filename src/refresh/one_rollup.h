// The refresh of one rollup, from reading its backlog to its line in the history. The caller holds the rollup's lock.
#pragma once

#include "engine/backlog.h"
#include "refresh/refresh.h"

namespace rollup::refresh {

class Refresh {
public:
    Refresh(Oid table, Method method);

    // Refreshes the shards. Call it before taking the snapshot, which must see the rows that the nodes send.
    void ask_nodes(const catalog::Pipeline& pipeline, bool asked_for);

    // Runs under the active snapshot. A refresh that was not asked for by name writes no history if it has nothing to
    // do.
    catalog::HistoryEntry run(bool asked_for);

    [[nodiscard]] std::vector<int64> streams_to_trim() const;

private:
    [[nodiscard]] bool is_sharded() const;
    void add_work_of_nodes();
    void require_complete_snapshot() const;
    void require_unversioned_ddl_seen(Snapshot snapshot) const;
    void require_unique_keys(Snapshot snapshot) const;
    [[nodiscard]] std::string reason_for_full() const;
    void apply_backlog();
    void in_full();
    bool incrementally();
    bool widen_indexes();
    void reopen();

    Method method_;
    std::shared_ptr<const catalog::Rollup> rollup_;
    // replaced by reopen(), but callers up the stack still refer to them
    std::vector<std::shared_ptr<const catalog::Rollup>> earlier_;
    engine::Backlog backlog_;
    catalog::Control control_;
    catalog::HistoryEntry entry_;
    std::optional<catalog::HistoryEntry> on_nodes_;
    bool trims_ = false;
};

}  // namespace rollup::refresh
