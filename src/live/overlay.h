// What a refresh would do to a rollup and to those that it reads, worked out under the active snapshot without writing.
#pragma once

#include "engine/advance.h"

namespace rollup::live {

class Overlay {
public:
    explicit Overlay(MemoryContext memory) : memory_(memory) {}

    // The patch to NAME, or nothing if only the query itself can tell, or would be quicker. `narrowing` is asked only
    // when many changes are pending.
    std::optional<pg::Rows> patch(const catalog::Rollup& rollup, const engine::OnlyGroups& only_groups = {},
                                  const std::function<core::Narrowing()>& narrowing = nullptr);

    // Takes this patch for all that is pending in a rollup upstream.
    void assume(Oid table, const pg::Rows& patch);

    // Makes patch() give this rollup's patch to a hidden stage instead.
    void stop_at(Oid table, core::NodeId stage) { last_stages_[table] = stage; }

    void close();

private:
    struct Upstream {
        std::shared_ptr<const catalog::Rollup> rollup;
        std::optional<pg::Rows> patch;
    };
    const Upstream& upstream(Oid table);
    pg::Workspace& new_workspace();

    MemoryContext memory_;
    std::list<pg::Workspace> workspaces_;  // one for each rollup, since their plans use the same names
    std::map<Oid, Upstream> upstream_;
    std::map<Oid, std::optional<core::NodeId>> last_stages_;
};

// Whether the log shows the snapshot every change to the sources that the snapshot can tell.
bool is_all_captured(const catalog::Rollup& rollup, Snapshot snapshot);

// Whether the log holds what the snapshot sees of the WAL. It waits for the worker as long as the query would take.
bool has_decoded(const catalog::Rollup& rollup, Snapshot snapshot, const std::function<core::Narrowing()>& narrowing);

// Makes a query read the live rows of the rollups that this one reads, in place of their stored ones.
std::function<void(Query*)> looking_through(const catalog::Rollup& rollup);

}  // namespace rollup::live
