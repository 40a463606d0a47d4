// The log is one table, rollup.log, which no dump holds and no user can read. A stream is the log of one source: all
// rollups that read the source by the same kind of capture share it.
#pragma once

#include "catalog/definition.h"

namespace rollup::log {

struct Stream {
    enum Kind {
        triggered,
        decoded,    // DDL also appends to this one, in its own transaction
        own,        // of one rollup: its markers, and changes that it has taken over from elsewhere
        delta_0_1,  // no stream of the log, but the table that takes a rollup's changes until the extension is updated
    };

    Oid relation = InvalidOid;  // the source, NAME or that table
    Kind kind = triggered;
    bool with_children = false;

    bool operator==(const Stream&) const = default;
    auto operator<=>(const Stream& other) const { return key() <=> other.key(); }

    [[nodiscard]] int64 key() const { return int64{relation} << 8 | kind << 1 | (with_children ? 1 : 0); }
    static Stream of_key(int64 key) {
        return {static_cast<Oid>(key >> 8), static_cast<Kind>(key >> 1 & 3), (key & 1) != 0};
    }
};

Stream stream_of(const catalog::Definition& rollup, int source);
inline Stream own_stream(const catalog::Definition& rollup) { return {rollup.table, Stream::own}; }

// For the control row: the key of each source's stream, and then of the rollup's own.
std::vector<int64> streams_of(const catalog::Definition& rollup);
bool any_decoded(const std::vector<int64>& streams);

// Where writers append what is for that stream of the rollup.
Stream destination(const catalog::Definition& rollup, const Stream& stream);

}  // namespace rollup::log
