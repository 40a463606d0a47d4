#include "refresh/catching_up.h"

#include "board/board.h"
#include "capture/wal/decoder.h"
#include "engine/backlog.h"

extern "C" {
#include "access/xlogrecovery.h"
}

namespace rollup::refresh {

bool serves_waiters(const catalog::Definition& rollup) {
    return board::has_board() && !RecoveryInProgress() && catalog::follows_along(rollup);
}

CatchingUp::CatchingUp() {
    pg::with_latest([&](Snapshot now) { committed_ = log::cursor_of(now); });
    moment_ = RecoveryInProgress() ? GetLatestXTime() : GetCurrentTimestamp();
}

// Whether only a refresh that begins after the moment will do. Nothing tells whether an input that cannot be watched
// has changed. And if the query reads the clock, a refresh that began just before a row was written may leave that row
// out as lying in the future.
bool CatchingUp::needs_new_refresh(const catalog::Rollup& rollup) const {
    const analyze::Survey& survey = rollup.analysis.survey;
    return !survey.unwatched.empty() || (survey.reads_clock && serves_waiters(rollup.definition));
}

bool CatchingUp::has_older_entry(const catalog::Rollup& rollup, const catalog::Control& control, Snapshot now) const {
    log::Narrower narrowed(rollup.definition);
    const uint64 own_writer = GetTopFullTransactionIdIfAny().value;
    bool found = false;
    for (int source = 0; source < std::ssize(control.streams) && !found; source++) {
        const bool is_own = log::Stream::of_key(control.streams[source]).kind == log::Stream::own;
        const auto upstream = rollup.upstream.find(source);
        const bool is_upstream = upstream != rollup.upstream.end();
        const core::Cursor& older = is_upstream ? caught_up_.at(upstream->second) : committed_;
        const auto look_at = [&](log::Entry entry) {
            // An entry in the rollup's own stream may stand for changes of any age. So may one that this transaction
            // wrote by refreshing an upstream rollup.
            const bool counts =
                is_own || older.covers(entry.writer, entry.number) || (is_upstream && entry.writer == own_writer);
            if (!is_own) entry.source = source;
            found = counts && (entry.marker != 0 || !entry.has_updates || narrowed(entry).changes > 0);
            return !found;
        };
        if (!log::read_pending(rollup.definition.table, {control.cursor, {control.streams[source]}, now}, look_at))
            return true;
    }
    return found;
}

std::optional<CatchingUp::Lack> CatchingUp::lack_of(const catalog::Rollup& rollup, bool is_decoded,
                                                    Snapshot now) const {
    const Oid table = rollup.definition.table;
    const auto control = catalog::read_control(table, now);
    const auto has_caught_up = [&](const auto& upstream) { return caught_up_.contains(upstream.second); };
    if (!control || !engine::why_outdated(rollup, *control, now).empty() ||
        !std::ranges::all_of(rollup.upstream, has_caught_up) || has_older_entry(rollup, *control, now))
        return Lack{table, false};
    // The clock is the start of the refresh's transaction, which comes before its snapshot.
    const bool has_passed = control->cursor.includes(committed_);
    if (needs_new_refresh(rollup) && (control->clock < moment_ || !has_passed)) return Lack{table, false};
    // A cursor never passes what has not been decoded.
    if (log::any_decoded(control->streams) && !is_decoded && !has_passed) return Lack{table, true};
    return std::nullopt;
}

std::optional<CatchingUp::Lack> CatchingUp::look(const catalog::Pipeline& pipeline) {
    for (const Oid table : pipeline.order()) {
        if (caught_up_.contains(table)) continue;
        const auto rollup = catalog::open_rollup(table);
        // Before the snapshot, which must see the decoded entries.
        const bool is_decoded = !rollup->decoded.empty() && capture::has_decoded(committed_);
        std::optional<Lack> lack;
        pg::with_latest([&](Snapshot now) {
            lack = lack_of(*rollup, is_decoded, now);
            if (!lack) caught_up_[table] = log::cursor_of(now);
        });
        if (lack) return lack;
    }
    return std::nullopt;
}

}  // namespace rollup::refresh
