// All that the rest of the extension knows of Citus. src/citus does the work, and has a README.
#pragma once

#include "catalog/pipeline.h"
#include "catalog/seals.h"

namespace rollup::catalog {

// The hidden objects that only a merged rollup has.
inline constexpr const char* parts_suffix = "parts";  // the copy of the shards' parts
inline constexpr const char* merge_suffix = "merge";  // the rollup's rows, from that copy
inline constexpr const char* exact_suffix = "exact";  // the same from the shards, with their pending changes

// While this is set, the copy counts as current, and a merged rollup is read as any other.
inline bool trusts_copy = false;

// The view that the plan is made from, and the view that gives the rollup's rows as of now. Both are the query's view
// unless the rollup is merged.
Oid planned_query(const Definition& rollup);
Oid exact_query(const Definition& rollup);

// The Citus tables that a view reads, also through other views. It locks nothing, and is quick without Citus.
std::vector<Oid> citus_tables_in(Oid view);

// Raises an error if the rollup has shards. `action` completes "cannot".
void require_no_shards(const Definition& rollup, const std::string& action);

// The caller has checked the user's rights, and holds the rollup's lock.
class Nodes {
public:
    // Makes the nodes keep a rollup whose query is new, if they can. A restored rollup is first taken off the nodes.
    virtual void settle(Oid table) const = 0;

    // Makes the nodes stop keeping the rollup, before its query changes. A sharded rollup must be settled again in this
    // transaction.
    virtual void recall(const Definition& rollup) const = 0;

    // Tells the nodes of new options or a new owner.
    virtual void follow(const Definition& rollup) const = 0;

    // Call prepare_drop() before the coordinator's hidden objects are dropped, and drop() afterwards.
    virtual void prepare_drop(const Definition& rollup) const = 0;
    virtual void drop(const std::vector<Definition>& rollups, DropBehavior behavior) const = 0;

    // Refreshes each shard, with those of the pipeline. For a merged rollup it also brings the copy up to date.
    [[nodiscard]] virtual HistoryEntry refresh(const Definition& rollup, const Pipeline& pipeline,
                                               const std::string& method) const = 0;

    // For any rollup, before its query is run. Raises an error if nodes would run it under other than the pinned
    // settings.
    virtual void require_pinned_settings(const Definition& rollup) const = 0;

    // On any node, before a stored table is written. Raises an error if that would keep Citus from moving it.
    virtual void require_replicable(Relation table) const = 0;

    // For a sharded rollup, as in src/ageing.
    virtual void close_groups(const Definition& rollup, const Seal& seal) const = 0;
    [[nodiscard]] virtual Oid reader_in_the_way(const Definition& rollup, const std::string& condition) const = 0;

    // Call it in a worker, outside a transaction. Its main job is to start keeping the shards that have moved to this
    // node. Returns false if it should be tried again soon.
    [[nodiscard]] virtual bool sweep() const = 0;

protected:
    ~Nodes() = default;
};

inline const Nodes* nodes = nullptr;  // set when the library is loaded

}  // namespace rollup::catalog
