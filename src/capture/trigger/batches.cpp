#include "capture/trigger/batches.h"

#include "capture/trigger/shortcut.h"
#include "log/entry.h"

namespace rollup::capture {
namespace {

struct OpenBatch {
    // Identifies the Target that the batch was begun for, even after the cache is reset. Null while this entry is
    // unused.
    std::shared_ptr<const board::Audience> target;
    log::Stream stream;
    int source = 0;
    bool has_updates = false;
    SubTransactionId level = InvalidSubTransactionId;
    CommandId command = InvalidCommandId;
    log::BatchWriter rows;
};

// Entries are used again, with their buffers, so that a row costs no allocation.
std::vector<OpenBatch>& batches() {
    static auto& list = *new std::vector<OpenBatch>;
    return list;
}

int open_batches = 0;

void close(OpenBatch& batch) {
    batch.target = nullptr;
    batch.rows.shrink();
    open_batches--;
}

void store(OpenBatch& batch) {
    if (batch.rows.rows() > 0) {
        log::append(batch.stream,
                    {GetCurrentStatementStartTimestamp(), batch.source, batch.rows.rows(), batch.has_updates,
                     batch.rows.finish()},
                    batch.command);
    }
    close(batch);
}

bool is_for(const OpenBatch& batch, const Target& target, bool is_update, SubTransactionId level) {
    return batch.target != nullptr && batch.stream == target.stream && batch.source == target.source &&
           batch.has_updates == is_update && batch.level == level;
}

OpenBatch& find_or_begin(const Target& target, bool is_update, SubTransactionId level, CommandId command) {
    OpenBatch* unused = nullptr;
    for (OpenBatch& batch : batches()) {
        if (is_for(batch, target, is_update, level)) {
            if (batch.command == command && batch.rows.has_columns(target.columns)) {
                if (std::exchange(batch.target, target.audience) != target.audience) board::announce(target.audience);
                return batch;
            }
            store(batch);
        }
        if (batch.target == nullptr && unused == nullptr) unused = &batch;
    }
    OpenBatch& batch = unused != nullptr ? *unused : batches().emplace_back();
    batch.rows.begin(target.columns);
    board::announce(target.audience);
    batch.target = target.audience;
    batch.stream = target.stream;
    batch.source = target.source;
    batch.has_updates = is_update;
    batch.level = level;
    batch.command = command;
    open_batches++;
    return batch;
}

OpenBatch& batch_for(const Target& target, bool is_update, CommandId command) {
    const SubTransactionId level = GetCurrentSubTransactionId();
    if (target.last_batch < batches().size()) {
        OpenBatch& last = batches()[target.last_batch];
        if (last.target == target.audience && last.has_updates == is_update && last.level == level &&
            last.command == command)
            return last;
    }
    OpenBatch& batch = find_or_begin(target, is_update, level, command);
    target.last_batch = &batch - batches().data();
    return batch;
}

}  // namespace

void mark(const Target& target, const std::string& reason, CommandId command) {
    log::Entry entry = log::marker(reason);
    entry.source = target.source;
    log::append(target.stream, entry, command);
    board::announce(target.audience);
}

void add_change(const Target& target, const TupleTableSlot* went, const TupleTableSlot* came, CommandId command) {
    const log::Change change{log::RowValues::of(went), log::RowValues::of(came)};
    if (change.is_update() && !log::differ(target.columns, change.went, change.came)) return;
    OpenBatch& batch = batch_for(target, change.is_update(), command);
    if (!batch.rows.add(target.columns, change)) {
        mark(target, log::too_large, command);
    } else if (batch.rows.is_full()) {
        store(batch);
    }
}

void flush(Flush which) {
    if (open_batches == 0 || IsInParallelMode()) return;
    const SubTransactionId level = GetCurrentSubTransactionId();
    for (OpenBatch& batch : batches()) {
        if (batch.target != nullptr && batch.level == level && (which == Flush::all || !is_writing(batch.command)))
            store(batch);
    }
}

bool has_open_batches() { return open_batches > 0; }

bool has_open_batch_of(Oid source) {
    return std::ranges::any_of(
        batches(), [&](const OpenBatch& batch) { return batch.target != nullptr && batch.stream.relation == source; });
}

void discard_batches(SubTransactionId since) {
    if (open_batches == 0) return;
    for (OpenBatch& batch : batches()) {
        if (batch.target != nullptr && batch.level >= since) close(batch);
    }
}

}  // namespace rollup::capture
