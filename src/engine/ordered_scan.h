// Reads the rows of one key of a stage in the order of its index, from any place and in either direction.
#pragma once

#include "engine/open_table.h"

namespace rollup::engine {

// A child of the current context, for a value or two.
MemoryContext small_memory();

// Compares rows as the index does. Only their key and the columns of the order are read.
class RowOrder {
public:
    struct Column {
        int position;
        const FormData_pg_attribute* attribute;
        FmgrInfo* compare;
        bool descending;
        bool nulls_first;
    };

    explicit RowOrder(const OpenTable& table);

    [[nodiscard]] bool same_key(RowView a, RowView b) const { return compare(a, b, 0, keys_) == 0; }
    [[nodiscard]] int compare(RowView a, RowView b) const { return compare(a, b, keys_, columns_.size()); }

    // Whether `row` is no farther from `base` than the distance, going that way, as a RANGE frame tells.
    bool is_within(RowView row, RowView base, ScanDirection direction, FmgrInfo* in_range, Datum distance) const;

    [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }  // the key's, then the order's
    [[nodiscard]] size_t keys() const { return keys_; }
    [[nodiscard]] int width() const { return width_; }

private:
    [[nodiscard]] int compare(RowView a, RowView b, size_t first, size_t end) const;

    std::vector<Column> columns_;
    size_t keys_;
    int width_;
    MemoryContext scratch_;
};

// A copy of what RowOrder reads of a row.
class Place {
public:
    explicit Place(const RowOrder& order);

    void set(RowView row);
    [[nodiscard]] RowView row() const { return {row_.values, row_.nulls}; }

private:
    const RowOrder& order_;
    pg::RowBuffer row_;
    MemoryContext memory_;
};

// It goes forward from a place, with its peers, or backward from it, without them.
class OrderedScan {
public:
    OrderedScan(OpenTable& table, const RowOrder& order, ScanDirection direction);

    void start(RowView place);
    bool next();  // the row is the table's
    void close();

private:
    // The rows that equal the place up to one column, and pass a test in that one.
    struct Search {
        size_t column;
        StrategyNumber strategy;
        int flags;
    };
    [[nodiscard]] Search equal_in(size_t column) const;
    void begin(const Search& search);

    OpenTable& table_;
    const RowOrder& order_;
    ScanDirection direction_;
    MemoryContext memory_ = CurrentMemoryContext;
    Relation index_;
    Place place_;
    std::vector<Search> searches_;      // those still to come, the next one last
    std::vector<IndexScanDesc> scans_;  // by their last column, since a scan has a fixed number of keys
    IndexScanDesc scan_ = nullptr;
    std::map<std::pair<size_t, StrategyNumber>, FmgrInfo> operators_;
};

}  // namespace rollup::engine
