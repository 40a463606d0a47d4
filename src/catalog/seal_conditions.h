// Evaluates the seals that no box (seal_keys.h) describes exactly. Most of them still bound some key, as "name = ..."
// does under any collation. They are sorted by those bounds, so only a few need be evaluated for a row.
#pragma once

#include "catalog/seal_keys.h"

namespace rollup::catalog {

// All that it allocates is in the memory context that it is given.
class SealConditions {
public:
    // `heading` is the one that the conditions are filed under, or empty. A key that it fixes has the same value in all
    // of them, and so is not used for sorting.
    SealConditions(const SealKeys& keys, const core::Strings& conditions, std::string_view heading,
                   MemoryContext memory);

    // Whether any condition holds for the row. One that reads a key which the row lacks is skipped. With `of_stage`, so
    // is one that fails KeysRead::divide().
    bool any_holds(const KeyedRow& row, bool of_stage);

private:
    using Bound = std::optional<Datum>;
    struct Entry {
        Node* condition;
        KeysRead read;
        Bound low{};
        Bound high{};
        Bound highest_so_far{};
        ExprState* compiled = nullptr;
    };

    struct Axis {
        TypeCacheEntry* type;
        Oid collation;
        std::vector<Entry> entries{};

        [[nodiscard]] int compare(Datum a, Datum b) const;
        void sort();
    };

    struct Bounds {
        int key;
        Bound low{};
        Bound high{};
    };

    void add(Entry entry, std::string_view heading);
    std::optional<Bounds> bounds_of(Node* term);
    bool test(Entry& entry);

    MemoryContext memory_;
    ExprContext* context_;
    std::map<int, Axis> axes_;
    std::vector<Entry> unbounded_;
};

}  // namespace rollup::catalog
