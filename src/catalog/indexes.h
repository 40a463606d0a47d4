// The index by which a refresh finds the rows of a table that it writes.
#pragma once

#include "pg/error.h"

namespace rollup::catalog {

// What rows are looked up by.
struct IndexKey {
    std::vector<int> attributes;
    bool by_image = false;  // the values' bytes, rather than their types' equality

    // How the rows of a key are sorted, unless their values are too long for that.
    struct Sorted {
        int attribute;
        bool descending;
        bool nulls_first;
        // A boolean attribute, or 0. In rows where it is false the index holds NULL, and the B-tree deduplicates those
        // entries.
        int only_if = 0;

        bool operator==(const Sorted&) const = default;
    };
    std::vector<Sorted> order{};
};

// A B-tree on some attributes, followed by one hash of others or by an order. What it leaves out is checked row by row.
struct IndexColumns {
    std::vector<int> plain;
    std::vector<int> hashed;
    bool by_image = false;
    std::vector<IndexKey::Sorted> order{};

    bool operator==(const IndexColumns&) const = default;
};

struct KeyIndex {
    Oid index = InvalidOid;  // none for an empty key
    IndexColumns columns{};
};

// Any index that has the right columns will do, whoever made it.
std::optional<KeyIndex> find_index(Oid table, const IndexKey& key);

// Keys stand in the index as they are, so that users' queries can search it. Where a value is too long for a B-tree,
// the values of varying length are hashed instead, and the order is given up.
void ensure_index(Oid table, const IndexKey& key);

// Drops the indexes that this extension made on the table, except those for these keys.
void drop_other_indexes(Oid table, const std::vector<IndexKey>& keys);
bool is_own_index(Oid index);

// Changes the index to the hashed form. Returns false if that makes no difference.
bool widen_index(Oid table, const IndexKey& key);

}  // namespace rollup::catalog
