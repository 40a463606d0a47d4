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

// Each does what the one before it does, and more.
enum class SealKind {
    sealed,
    aged,     // the stages have given up these groups
    expired,  // and so has NAME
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

// It holds all groups for which a condition is true.
struct Box {
    std::vector<Extent> extents;
    bool exact = true;  // and no others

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
    // Whether the rows of a stage with these keys can be judged by it.
    [[nodiscard]] bool divide(std::span<const int> places) const { return respects_equality && are_among(places); }
};
KeysRead keys_read(Node* condition);

// The kind and the outline with which a place begins.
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

    // Whether a place was made for the types that the keys have now. The rest is only for such places.
    [[nodiscard]] bool fits(std::string_view place) const;
    [[nodiscard]] Box box_at(const Filing& filing) const;

    // Where a row is found among the seals with this heading, as a range of one value. Nothing if it cannot be.
    [[nodiscard]] std::optional<Filing> find(const std::string& heading, const KeyedRow& row) const;

    // A key's very value, if the extent allows only one that is not NULL.
    [[nodiscard]] std::optional<Datum> only_value(size_t key, const Extent& extent) const;

    [[nodiscard]] bool is_time(size_t key) const;
    [[nodiscard]] bool is_counted(size_t key) const;  // whether its extents are numbers
    [[nodiscard]] int64 number_of(size_t key, Datum value) const;

    // SQL for a number as a value of the key. Empty unless that is a finite one.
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
