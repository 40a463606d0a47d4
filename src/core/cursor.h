// A rollup's place in the log: which entries its stored rows stand for.
//
// Writers commit in any order, so a place is not a single number. It is the snapshot of the last refresh, and covers
// the transactions that had ended by then. The transaction that ran the refresh may go on writing, so its entries are
// covered only up to an entry number. A command id would not do: an outer statement can append after a refresh inside
// it.
#pragma once

#include "core/standard.h"

namespace rollup::core {

// The entries of the writers from `first` to `last` whose numbers are above `after`.
struct WriterRange {
    uint64_t first;
    uint64_t last;
    int64_t after = 0;

    bool operator==(const WriterRange&) const = default;
};

struct Cursor {
    uint64_t first_unseen = 0;
    std::vector<uint64_t> running{};  // the writers below first_unseen that are not covered, in order
    uint64_t own_writer = 0;          // the transaction that ran the refresh, or 0 for none
    int64_t own_number = 0;

    bool operator==(const Cursor&) const = default;

    [[nodiscard]] bool covers(uint64_t writer, int64_t number) const;
    // Whether this cursor covers in full every transaction that `other` covers, apart from other.own_writer.
    [[nodiscard]] bool includes(const Cursor& other) const;
    // Exactly the entries that the cursor does not cover, in order of writer.
    [[nodiscard]] std::vector<WriterRange> uncovered() const;
};

// The transactions that both cover whole.
Cursor common(const Cursor& a, const Cursor& b);

// Entries are numbered from 1. As own_number, this value covers all entries of the cursor's own transaction.
inline constexpr int64_t last_number = INT64_MAX;

}  // namespace rollup::core
