// Reads the hidden table of a rollup's seals under the active snapshot, without the planner.
//
//     predicate, sealed_at      what the user wrote, and when
//     condition                 the same over _k1, _k2 and so on, which no rename changes
//     kind                      'aged' or 'expired'; anything else for a plain seal
//     place, low, high, exact   what follows from those two (seal_keys.h), or NULL if that is yet to be worked out
//
// A table that version 0.1 made has only the first three.
#pragma once

#include "catalog/indexes.h"
#include "catalog/seal_keys.h"

namespace rollup::catalog {

ColumnSpecs seal_columns();
inline constexpr size_t seal_columns_0_1 = 3;
IndexKey seal_index_key();

// Valid while it is being visited.
class SealRow {
public:
    explicit SealRow(const TupleTableSlot* slot, bool is_wide) : slot_(slot), is_wide_(is_wide) {}

    [[nodiscard]] std::string predicate() const;
    [[nodiscard]] std::string condition() const;
    [[nodiscard]] TimestampTz sealed_at() const;
    [[nodiscard]] SealKind kind() const;
    [[nodiscard]] std::optional<Filing> filing() const;
    [[nodiscard]] std::string tid() const;

private:
    const TupleTableSlot* slot_;
    bool is_wide_;
};

class SealTable {
public:
    // It returns whether to go on. What it allocates is freed after each row.
    using Visit = std::function<bool(const SealRow&)>;

    explicit SealTable(Oid relation);

    [[nodiscard]] bool is_wide() const { return is_wide_; }  // it has all columns
    [[nodiscard]] bool is_indexed() const { return index_ != InvalidOid; }
    [[nodiscard]] BlockNumber pages() const;

    void each(const Visit& visit) const;

    // Visits the seals that are not filed, or were filed for other types of keys. Without the index, it visits all.
    void each_unfiled(const SealKeys& keys, const Visit& visit);

    // The headings of the seals that are filed for the keys' present types.
    core::Strings headings(const SealKeys& keys);

    void each_under(const std::string& heading, const Visit& visit);

    // Visits the seals in a place whose range ends at `high` or later, in the order of those ends.
    void each_at(const std::string& place, int64 high, const Visit& visit);

private:
    void search(std::span<ScanKeyData> keys, const Visit& visit);
    void read(Relation table, const std::function<bool(TupleTableSlot*)>& next, const Visit& visit) const;
    core::Strings all_headings();

    Oid relation_;
    bool is_wide_;
    Oid index_ = InvalidOid;
};

// Tids as SQL for an array.
std::string tid_array(const core::Strings& tids);
std::string tid_text(const ItemPointerData& tid);

}  // namespace rollup::catalog
