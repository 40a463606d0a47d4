#include "log/stream.h"

#include "catalog/own_tables.h"
#include "catalog/triggers.h"

namespace rollup::log {

Stream stream_of(const catalog::Definition& rollup, int source) {
    const analyze::Source& read = rollup.captured.at(source).source;
    return {read.relation, catalog::is_decoded(rollup, source) ? Stream::decoded : Stream::triggered,
            read.with_children};
}

std::vector<int64> streams_of(const catalog::Definition& rollup) {
    std::vector<int64> keys;
    while (keys.size() < rollup.captured.size()) keys.push_back(stream_of(rollup, static_cast<int>(keys.size())).key());
    keys.push_back(own_stream(rollup).key());
    return keys;
}

bool any_decoded(const std::vector<int64>& streams) {
    return std::ranges::any_of(streams, [](int64 key) { return Stream::of_key(key).kind == Stream::decoded; });
}

Stream destination(const catalog::Definition& rollup, const Stream& stream) {
    // Decoding reads old catalogs, but runs only after the update.
    if (rollup.delta_0_1 == InvalidOid || HistoricSnapshotActive() || catalog::is_updated()) return stream;
    return {rollup.delta_0_1, Stream::delta_0_1};
}

}  // namespace rollup::log
