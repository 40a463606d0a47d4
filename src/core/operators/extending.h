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

enum class Ranking { row_number, rank, dense_rank };

// An ORDER BY list.
Expr sorted_by(const std::vector<SortKey>& order);

// Window functions that all have the keys for their partition. A touched partition is computed again.
struct Window : Extending {
    [[nodiscard]] Layout layout() const { return {columns(), keys, false}; }
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const { return structure_as("window"); }
    [[nodiscard]] Searches searches() const { return {{input, reread_by(keys, buckets)}}; }
    [[nodiscard]] static bool recomputes() { return true; }
};

// Window functions of one partitioning and order, whose frames end somewhere or can be resumed. The rows are stored in
// that order, and only those around a change are computed again. `computed` is empty.
struct OrderedWindow : Extending {
    // What a function's SQL may name: the window, the same with its ties broken, and whether the row is the seed.
    static constexpr const char* peers = "_peers";
    static constexpr const char* rows = "_rows";
    static constexpr const char* seed = "_seed";

    struct Function {
        ColumnId column;
        Expr expression;
        Reach back{};  // how far its frame reaches, not counting an unbounded start
        Reach ahead{};

        // For a frame from the start of the partition: the call as it is run on a stretch of rows. The stretch begins
        // with the seed, a row that stands for all rows up to its last peer. The call reads the seed's stored `states`,
        // which are the columns of other Functions.
        std::string resumed{};
        Columns states{};
        std::optional<Ranking> ranking{};
    };

    // Functions, and the values that are first worked out for them from the input and the layers below.
    struct Layer {
        std::vector<std::vector<Computed>> maps{};
        std::vector<Function> functions{};
    };

    std::vector<SortKey> order;
    bool has_ties;
    std::vector<Layer> layers;
    std::optional<ColumnId> is_long{};  // of the partition; the index needs no room for the order of a short one
    Columns kept{};                     // set by prune(): the functions whose values are stored

    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed);
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const;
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
    int64_t needed;  // a partition that is left with fewer rows is read again if its input has more
    int64_t capacity;
    ColumnId place;
    ColumnId more;  // whether the input has rows after the stored ones

    // What `place` and `needed` count. With ranks, peers are stored all or none, and may exceed the capacity.
    Ranking ranking = Ranking::row_number;
    bool indexed = false;  // whether an index of the source has each partition's rows in this order

    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed_columns);
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const;
    [[nodiscard]] Searches searches() const { return {{input, reread_by(keys, buckets)}}; }
    [[nodiscard]] static bool recomputes() { return true; }
};

using ExtendingOperators = std::variant<Window, OrderedWindow, Memo, Top>;

}  // namespace rollup::core
