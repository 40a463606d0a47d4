// Finds entries through the log's index, at the cost of those alone, however many dead rows an old snapshot keeps.
#pragma once

#include "log/entry.h"

namespace rollup::log {

// After an error the rollback closes it.
class Search {
public:
    explicit Search(LOCKMODE lock);

    // Visits the entries in those ranges that the snapshot sees, for as long as `visit` returns true. Returns false if
    // it did not.
    bool each(int64 stream, const std::vector<core::WriterRange>& ranges, Snapshot snapshot,
              const std::function<bool(const Entry&)>& visit);
    // Deletes the entry that is being visited.
    void remove() const;
    void close();

private:
    void begin(int64 stream, const core::WriterRange& range);
    size_t find_more();
    bool fetch(ItemPointerData& place, Snapshot snapshot);

    Relation table_;
    Relation index_ = nullptr;
    TupleTableSlot* row_;
    IndexScanDesc scan_ = nullptr;
    std::vector<ItemPointerData> places_;
};

}  // namespace rollup::log
