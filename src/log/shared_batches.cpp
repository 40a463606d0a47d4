#include "log/shared_batches.h"

namespace rollup::log {
namespace {

constexpr int leader = 0;

// The store follows it.
struct SharedHeader {
    dsm_handle segment;
    SharedFileSet files;
};

SharedHeader* header_at(void* place) { return static_cast<SharedHeader*>(place); }

SharedTuplestore* store_at(void* place) {
    return reinterpret_cast<SharedTuplestore*>(static_cast<char*>(place) + MAXALIGN(sizeof(SharedHeader)));
}

}  // namespace

Size SharedBatches::size_for(const ParallelContext* context) {
    return MAXALIGN(sizeof(SharedHeader)) + sts_estimate(context->nworkers + 1);
}

void SharedBatches::share(ParallelContext* context, void* place, TupleTableSlot* (*next)(void*), void* argument) {
    // Without a segment there are no workers, and the leader reads its own store.
    if (context->seg == nullptr) return;
    SharedHeader* header = header_at(place);
    header->segment = dsm_segment_handle(context->seg);
    SharedFileSetInit(&header->files, context->seg);
    SharedTuplestoreAccessor* writer =
        sts_initialize(store_at(place), context->nworkers + 1, leader, 0, 0, &header->files, "batches");
    while (TupleTableSlot* batch = next(argument)) {
        CHECK_FOR_INTERRUPTS();
        bool is_copy = false;
        sts_puttuple(writer, nullptr, ExecFetchSlotMinimalTuple(batch, &is_copy));
    }
    sts_end_write(writer);
    open(place, leader);
}

// With a new reader, since the old one may have stopped in the middle of a chunk.
void SharedBatches::restart(void* place) {
    if (!is_open()) return;
    sts_reinitialize(reader_);
    close();
    open(place, leader);
}

void SharedBatches::join(void* place) {
    SharedFileSetAttach(&header_at(place)->files, dsm_find_mapping(header_at(place)->segment));
    open(place, ParallelWorkerNumber + 1);
}

void SharedBatches::open(void* place, int participant) {
    reader_ = sts_attach(store_at(place), participant, &header_at(place)->files);
    sts_begin_parallel_scan(reader_);
}

void SharedBatches::close() {
    if (is_open()) sts_end_parallel_scan(std::exchange(reader_, nullptr));
}

}  // namespace rollup::log
