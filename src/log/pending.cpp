#include "log/pending.h"

#include "log/search.h"
#include "log/trim.h"
#include "pg/session.h"

namespace rollup::log {
namespace {

bool sees(Snapshot snapshot, uint64 writer) {
    const auto id = static_cast<TransactionId>(writer);
    return writer < full_id(snapshot->xmin) || TransactionIdIsCurrentTransactionId(id) ||
           !pg::call(XidInMVCCSnapshot, id, snapshot);
}

void read_streams(const Stretch& stretch, Snapshot later, const std::function<bool(const Entry&)>& visit) {
    const std::vector<core::WriterRange> ranges = stretch.from.uncovered();
    const uint64 own = GetTopFullTransactionIdIfAny().value;
    Search search(AccessShareLock);
    for (int source = 0; source < std::ssize(stretch.streams); source++) {
        const Stream::Kind kind = Stream::of_key(stretch.streams[source]).kind;
        const auto take = [&](Entry entry) {
            if (entry.writer == own && entry.number > stretch.own_number) return true;
            // A marker for a lost slot tells of changes that the snapshot may see, whenever it was written.
            const bool counts = kind == Stream::triggered || (kind == Stream::own && entry.marker != 0) ||
                                sees(stretch.to, entry.writer);
            if (kind != Stream::own) entry.source = source;
            return !counts || visit(entry);
        };
        if (!search.each(stretch.streams[source], ranges, kind == Stream::triggered ? stretch.to : later, take)) break;
    }
    search.close();
}

// Nothing is trimmed that the rollup's latest cursor does not cover.
bool may_be_trimmed(Oid table, const Stretch& stretch, Snapshot later) {
    const auto control = catalog::read_control(table, later);
    return (!control || control->cursor != stretch.from) && std::ranges::any_of(stretch.streams, [&](int64 stream) {
               return times_trimmed(stream, later) != times_trimmed(stream, stretch.to);
           });
}

}  // namespace

Stretch stretch_for(const catalog::Definition& rollup, const std::optional<catalog::Control>& control, Snapshot to) {
    if (control && !control->streams.empty()) return {control->cursor, control->streams, to};
    return {{}, streams_of(rollup), to};
}

bool read_pending(Oid table, const Stretch& stretch, const std::function<bool(const Entry&)>& visit) {
    if (!any_decoded(stretch.streams) || RecoveryInProgress() || IsInParallelMode()) {
        read_streams(stretch, stretch.to, visit);
        return true;
    }
    bool is_whole = true;
    pg::with_latest([&](Snapshot later) {
        later->curcid = stretch.to->curcid;
        read_streams(stretch, later, visit);
        is_whole = !may_be_trimmed(table, stretch, later);
    });
    return is_whole;
}

Entry Narrower::operator()(Entry entry) {
    if (entry.batch == 0) return entry;
    if (copy_ != 0) pfree(DatumGetPointer(copy_));
    const Datum stored = std::exchange(entry.batch, pg::detoasted(entry.batch));
    copy_ = entry.batch != stored ? entry.batch : 0;
    if (entry.source < std::ssize(rollup_.captured) &&
        narrow(entry.batch, entry.has_updates, rollup_.captured[entry.source].attributes, narrowed_)) {
        entry.batch = narrowed_.finish();
        entry.changes = narrowed_.rows();
    }
    return entry;
}

void start_here(const catalog::Definition& rollup) {
    pg::with_latest(
        [&](Snapshot now) { catalog::move_cursor(rollup.table, cursor_of(now, latest_number()), streams_of(rollup)); });
}

void carry_over(const catalog::Definition& rollup, const catalog::Control& before) {
    pg::call([] { CommandCounterIncrement(); });
    pg::with_latest([&](Snapshot now) {
        const Stretch stretch = stretch_for(rollup, before, now);
        Narrower narrowed(rollup);
        read_pending(rollup.table, stretch, [&](const Entry& shared) {
            Entry entry = narrowed(shared);
            entry.writer = entry.number = 0;
            if (entry.changes > 0 || entry.marker != 0)
                append(own_stream(rollup), entry, pg::call(GetCurrentCommandId, true));
            return true;
        });
        catalog::move_cursor(rollup.table, cursor_of(now, stretch.own_number), streams_of(rollup));
    });
}

}  // namespace rollup::log
