// The batches of a parallel scan, each of which goes to one process. The leader copies them to temporary files first,
// since the workers cannot read its store. All functions are server calls, and zero bytes are batches not yet shared.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/parallel.h"
#include "utils/sharedtuplestore.h"
}

namespace rollup::log {

class SharedBatches {
public:
    // `place` is that many bytes of the parallel context's memory.
    static Size size_for(const ParallelContext* context);

    // In the leader. `next` gives each batch, and then null.
    void share(ParallelContext* context, void* place, TupleTableSlot* (*next)(void*), void* argument);
    void restart(void* place);

    // In a worker.
    void join(void* place);

    [[nodiscard]] bool is_open() const { return reader_ != nullptr; }
    // Null after the last. It lasts until the next call.
    MinimalTuple next() { return sts_parallel_scan_next(reader_, nullptr); }
    void close();

private:
    void open(void* place, int participant);

    SharedTuplestoreAccessor* reader_;
};

}  // namespace rollup::log
