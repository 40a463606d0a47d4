// The stages that store their input's rows.
#pragma once

#include "core/operators/common.h"

namespace rollup::core {

// A stage that stores some of its input's rows, with columns of its own beside those that are read above it.
struct Extending {
    NodeId input;
    Columns keys;
    std::vector<Computed> computed;
    std::vector<Bucket> buckets{};
    Columns passed{};  // set by prune(); it holds the keys

    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed);
    [[nodiscard]] Columns columns() const;
    [[nodiscard]] std::string extended(const std::string& rows) const;
    [[nodiscard]] Strings structure_as(const char* kind) const;
};

// Window functions that all have the keys for their partition. A touched partition is computed again.
struct Window : Extending {
    [[nodiscard]] Layout layout() const { return {columns(), keys, false}; }
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const { return structure_as("window"); }
    [[nodiscard]] Searches searches() const { return {{input, reread_by(keys, buckets)}}; }
    [[nodiscard]] static bool recomputes() { return true; }
};

// Volatile expressions, evaluated once for each row. The keys are unique in the input.
struct Memo : Extending {
    [[nodiscard]] Layout layout() const { return {columns(), keys, true}; }
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const { return structure_as("memo"); }
    [[nodiscard]] static bool recomputes() { return false; }
};

// The first rows of each partition, numbered, with some to spare.
struct Top : Extending {
    Expr order;      // an ORDER BY list, or empty
    int64_t needed;  // a partition that has fewer, of a longer input, is read again
    int64_t capacity;
    ColumnId place;
    ColumnId more;  // whether the input has rows after the stored ones

    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed_columns);
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const;
    [[nodiscard]] Searches searches() const { return {{input, reread_by(keys, buckets)}}; }
    [[nodiscard]] static bool recomputes() { return true; }
};

using ExtendingOperators = std::variant<Window, Memo, Top>;

}  // namespace rollup::core
