// Whether NAME holds all that was committed before some moment, whatever has been committed since.
//
// A rollup has caught up once its log has no entry past its cursor from a transaction that had ended by that moment. An
// upstream rollup writes its result for such a change later than that. So for a source that is a rollup, the cut-off is
// the snapshot under which that rollup was first seen to have caught up.
#pragma once

#include "catalog/control.h"
#include "catalog/pipeline.h"
#include "catalog/rollup.h"
#include "core/cursor.h"

namespace rollup::refresh {

// Whether the worker may refresh it for a session that waits.
bool serves_waiters(const catalog::Definition& rollup);

class CatchingUp {
public:
    // The moment is now.
    CatchingUp();

    // What is missing: the refresh of a rollup, or else the decoding for it.
    struct Lack {
        Oid table;
        bool of_decoding;

        bool operator==(const Lack&) const = default;
    };

    // What the first rollup that has not caught up lacks, in the pipeline's order and under a new snapshot. It locks
    // the rollups and their sources as a read does.
    std::optional<Lack> look(const catalog::Pipeline& pipeline);

private:
    [[nodiscard]] std::optional<Lack> lack_of(const catalog::Rollup& rollup, bool is_decoded, Snapshot now) const;
    [[nodiscard]] bool needs_new_refresh(const catalog::Rollup& rollup) const;
    [[nodiscard]] bool has_older_entry(const catalog::Rollup& rollup, const catalog::Control& control,
                                       Snapshot now) const;

    core::Cursor committed_;
    TimestampTz moment_ = 0;  // by the primary's clock
    std::map<Oid, core::Cursor> caught_up_;
};

}  // namespace rollup::refresh
