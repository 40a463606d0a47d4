// A seal's condition as data. Most conditions fix some keys and bound one more:
//
//     customer = 'acme' AND day >= '2025-01-15' AND day < '2025-02-15'
//
// That is a *box*. It is filed under a *place*, such as "ssD:acme,", and the two ends of its range. The first letter is
// the seal's kind. The *outline* follows, with a letter for the type of each key: small if the key is fixed, capital if
// it is bounded, and a dash if it is free. Then come the fixed values. So the seals of one outline that may hold a
// group are all in one place, which follows from the group's keys. Nothing in this is particular to one server.
#pragma once

#include "catalog/relations.h"
#include "core/sql.h"

namespace rollup::catalog {

// Each kind does what the one before it does, and more.
enum class SealKind {
    sealed,
    aged,     // the groups have also been deleted from the stages
    expired,  // they have been deleted from NAME too
};
const char* to_string(SealKind kind);

// The values that a key may have. Integers and times are numbers, and others are text.
struct Extent {
    enum Kind { any, null, values };
    Kind kind = any;
    std::string text{};
    int64 low = PG_INT64_MIN;
    int64 high = PG_INT64_MAX;
};

// A range for each key, which together hold all groups for which a condition is true.
struct Box {
    std::vector<Extent> extents;
    bool exact = true;  // whether it holds no other groups

    [[nodiscard]] bool misses(const Box& other) const;
    [[nodiscard]] bool contains(const Box& other) const;
};

struct Filing {
    std::string place;
    int64 low = PG_INT64_MIN;
    int64 high = PG_INT64_MAX;
    bool exact = false;
};

// A row, and where it has each key. A key that it lacks is at -1.
struct KeyedRow {
    const Datum* values;
    const bool* nulls;
    std::span<const int> places;
};

// The keys that a condition reads, and whether it treats equal values alike, such as 1.0 and 1.00.
struct KeysRead {
    std::set<int> keys;
    bool respects_equality = true;

    [[nodiscard]] bool are_among(std::span<const int> places) const;
    // Whether the condition can be applied to the rows of a stage that has the keys at `places`.
    [[nodiscard]] bool divide(std::span<const int> places) const { return respects_equality && are_among(places); }
};
KeysRead keys_read(Node* condition);

// The *heading* of a place: the kind and the outline with which it begins.
std::string_view heading_of(std::string_view place);
SealKind kind_at(std::string_view place);

// A rollup's keys, which conditions call _k1, _k2 and so on. Use it as the owner.
class SealKeys {
public:
    // `positions` are the keys' among the table's columns.
    SealKeys(Oid table, const std::vector<int>& positions);

    static std::string name(size_t number) { return fmt::format("_k{}", number); }
    [[nodiscard]] const ColumnSpecs& columns() const { return columns_; }

    // As a tree whose Vars count the keys from 1.
    [[nodiscard]] Node* parse(const std::string& condition) const;

    [[nodiscard]] Box box_of(Node* condition) const;
    [[nodiscard]] Filing file(const Box& box, SealKind kind) const;

    // Whether a place was made for the types that the keys have now. box_at() and find() take only such places.
    [[nodiscard]] bool fits(std::string_view place) const;
    [[nodiscard]] Box box_at(const Filing& filing) const;

    // The place to look for a row among the seals with this heading, with the row's value of the bounded key as both
    // ends of the range. Nothing if no such seal can hold the row.
    [[nodiscard]] std::optional<Filing> find(const std::string& heading, const KeyedRow& row) const;

    // The key's value, if the extent allows exactly one and that is not NULL.
    [[nodiscard]] std::optional<Datum> only_value(size_t key, const Extent& extent) const;

    [[nodiscard]] bool is_time(size_t key) const;
    [[nodiscard]] bool is_counted(size_t key) const;  // whether its extents are numbers
    [[nodiscard]] int64 number_of(size_t key, Datum value) const;

    // SQL for a number as a value of the key. Empty if the number stands for no finite value.
    [[nodiscard]] std::string literal(size_t key, int64 number) const;

private:
    bool narrow(Box& box, Node* term) const;
    [[nodiscard]] std::optional<Extent> compared(size_t key, const OpExpr* op, bool is_flipped) const;

    ColumnSpecs columns_;
    std::vector<Oid> types_;  // the base types
    std::string letters_;
};

// An expression as WHERE of a query whose FROM is one row with these columns.
Node* analyse_condition(const std::string& text, const ColumnSpecs& columns);

}  // namespace rollup::catalog
