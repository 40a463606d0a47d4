// Finds and writes the rows of NAME or of a stage, without the planner.
#pragma once

#include "catalog/rollup.h"
#include "pg/rows.h"
#include "pg/values.h"

namespace rollup::engine {

// The stored rows contradict the changes. Only a rebuild can help. Catch it, like a server error, outside a
// subtransaction: it leaves tables and scans open.
struct Damaged : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// A row in the order of the plan's columns.
struct RowView {
    const Datum* values;
    const bool* nulls;

    static RowView of(const TupleTableSlot* slot, int skip = 0) {
        return {slot->tts_values + skip, slot->tts_isnull + skip};
    }
};

// A patch has these columns, then the table's.
enum PatchField { patch_tid, patch_keep, patch_prefix };

// For a row of a patch: the stored row that it replaces, or null, and whether there is a row afterwards.
inline ItemPointer tid_in(const TupleTableSlot* change) {
    if (change->tts_isnull[patch_tid]) return nullptr;
    return reinterpret_cast<ItemPointer>(DatumGetPointer(change->tts_values[patch_tid]));
}

inline bool is_kept(const TupleTableSlot* change) {
    if (change->tts_isnull[patch_keep]) throw Damaged{"a stage lost rows that it never had"};
    return DatumGetBool(change->tts_values[patch_keep]);
}

// An open table, read under the active snapshot. After an error the rollback closes it.
class OpenTable {
public:
    OpenTable(const catalog::StoredTable& stored, LOCKMODE lock);
    void close();

    [[nodiscard]] const catalog::StoredTable& stored() const { return stored_; }
    [[nodiscard]] Relation relation() const { return relation_; }
    [[nodiscard]] int width() const { return static_cast<int>(types_.size()); }
    [[nodiscard]] std::vector<pg::Column> columns() const;
    [[nodiscard]] const std::vector<int>& key() const { return key_; }  // as positions

    [[nodiscard]] int position(int attribute) const;

    // Raises an error unless the columns from `first` on have the table's types.
    void require_types(TupleDesc rows, int first) const;
    void require_type(int position, TupleDesc rows, int column) const;

    [[nodiscard]] bool same_image(RowView a, RowView b) const;
    [[nodiscard]] bool same_image(RowView a, RowView b, const std::vector<int>& positions) const;

    // Starts a search for the rows with the same key as `probe`, which must stay as it is until the search ends.
    void seek(RowView probe);
    bool next();
    void fetch(ItemPointer tid);

    // next() in two steps, for a key that has an index. The entries of any searches may be followed in any order.
    ItemPointer next_entry();
    bool follow_entry(ItemPointer entry, RowView probe);

    // For other searches than by key: the index, and the next row of a scan of it.
    [[nodiscard]] catalog::KeyIndex index() const;
    bool next_of(IndexScanDesc scan, ScanDirection direction);

    // The row that next() or fetch() found.
    [[nodiscard]] RowView row() const { return {row_.values, row_.nulls}; }
    [[nodiscard]] ItemPointer tid() const { return &slot_->tts_tid; }
    [[nodiscard]] TupleTableSlot* slot() const { return slot_; }

private:
    void begin_search();
    void load();
    [[nodiscard]] bool has_key_of(RowView probe) const;

    const catalog::StoredTable& stored_;
    MemoryContext memory_ = CurrentMemoryContext;
    Relation relation_;
    TupleTableSlot* slot_;
    pg::RowBuffer row_;
    std::vector<pg::ValueType> types_;
    std::vector<int> key_;

    RowView probe_{};
    std::vector<int> plain_;
    std::vector<int> hashed_;
    std::vector<int> rechecked_;
    std::vector<ScanKeyData> scan_keys_;
    Relation index_ = nullptr;
    IndexScanDesc index_scan_ = nullptr;
    TableScanDesc table_scan_ = nullptr;
};

}  // namespace rollup::engine
