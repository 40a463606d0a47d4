// What is pending for a rollup: the entries of its streams that a snapshot sees and its cursor does not cover.
//
// A decoded entry is stored after its change has committed, and perhaps after the snapshot. So a decoded stream is read
// under a later snapshot, and an entry counts if the earlier one sees its writer. That is all of the changes only once
// the decoder has caught up with the earlier snapshot, which is for the caller to see to.
#pragma once

#include "catalog/control.h"
#include "log/batch.h"
#include "log/entry.h"

namespace rollup::log {

struct Stretch {
    core::Cursor from;
    std::vector<int64> streams;  // as in the control row
    Snapshot to = nullptr;
    int64 own_number = latest_number();  // entries that this transaction appends later are left out
};

// From the rollup's cursor, or from the start of the log if it has none.
Stretch stretch_for(const catalog::Definition& rollup, const std::optional<catalog::Control>& control, Snapshot to);

// Visits the entries, each with its source, for as long as `visit` returns true. Returns false if some may be missing,
// because they were decoded after the snapshot and have been trimmed since.
bool read_pending(Oid table, const Stretch& stretch, const std::function<bool(const Entry&)>& visit);

inline constexpr const char* trimmed_since = "the log was trimmed after the snapshot";

// Gives an entry as a rollup's own: with just its columns, and without the updates that changed none of them.
class Narrower {
public:
    explicit Narrower(const catalog::Definition& rollup) : rollup_(rollup) {}

    // The batch is not toasted, and lasts until the next call. A marker is left as it is.
    Entry operator()(Entry entry);

private:
    const catalog::Definition& rollup_;
    BatchWriter narrowed_;
    Datum copy_ = 0;
};

// Puts the rollup's cursor at this moment, in the streams of its present definition.
void start_here(const catalog::Definition& rollup);

// The same for a rollup whose streams have changed. What was pending in the old ones goes to its own stream.
void carry_over(const catalog::Definition& rollup, const catalog::Control& before);

}  // namespace rollup::log
