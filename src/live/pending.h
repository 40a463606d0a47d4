// What is pending for a rollup, as this backend remembers it from one read to the next.
//
// By invariant 1, the control row and the pending batches say what the sources hold. So while those two are the same,
// so is the patch to NAME. And an equal snapshot sees the same of both, without looking.
#pragma once

#include "engine/backlog.h"
#include "engine/open_table.h"
#include "engine/sieve.h"
#include "live/replaced_rows.h"

namespace rollup::live {

class Pending {
public:
    // Null unless the stored rows and a small backlog are all there is to know.
    static std::shared_ptr<Pending> of(const std::shared_ptr<const catalog::Rollup>& rollup, Snapshot snapshot);

    explicit Pending(engine::Backlog backlog) : backlog_(std::move(backlog)) {}

    [[nodiscard]] bool is_empty() const { return !backlog_.pending(); }
    [[nodiscard]] bool may_reach(const catalog::Rollup& rollup, std::span<const engine::KeyTest> tests) const;

    // Counts a read that has had to merge. It is true once, when so many have that the whole patch is worth keeping.
    bool has_lasted();
    void keep(const pg::Rows& patch);

    [[nodiscard]] bool has_patch() const { return memory_ != nullptr; }
    [[nodiscard]] const ReplacedRows& replaced() const { return replaced_; }
    [[nodiscard]] const std::vector<engine::RowView>& added() const { return added_; }

private:
    [[nodiscard]] bool is_same_as(const engine::Backlog& other) const;

    engine::Backlog backlog_;
    int merges_ = 0;
    std::unique_ptr<MemoryContextData, void (*)(MemoryContext)> memory_{nullptr, MemoryContextDelete};
    ReplacedRows replaced_;
    std::vector<engine::RowView> added_;
};

}  // namespace rollup::live
