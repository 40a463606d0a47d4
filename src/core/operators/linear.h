// The operators that take each row by itself.
#pragma once

#include "core/operators/common.h"

namespace rollup::core {

// The rows of a source.
struct Scan {
    int source;
    std::map<ColumnId, int> attributes{};
    std::vector<std::vector<int>> unique_keys{};  // of attributes that are never NULL

    [[nodiscard]] static Nodes inputs() { return {}; }
    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed);
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
    [[nodiscard]] Strings structure() const;
};

// One row with no columns, which never changes.
struct Unit {
    [[nodiscard]] static Nodes inputs() { return {}; }
    [[nodiscard]] static Provided provides() { return {}; }
    static ColumnSet prune(const ColumnSet&) { return {}; }
    static Strings current(Evaluation& run, const Columns& out);
    static Changes changes(Evaluation& run, const Columns& out);
    [[nodiscard]] static Strings structure() { return {"unit"}; }
};

struct Filter {
    NodeId input;
    Expr condition;
    std::optional<Columns> leaves_unique{};  // a key of the rows that pass, if the input does not have it

    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] Provided provides() const;
    [[nodiscard]] ColumnSet prune(const ColumnSet& needed) const;
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
    [[nodiscard]] Strings structure() const;
};

// The input's columns, and more that are computed from them.
struct Map {
    NodeId input;
    std::vector<Computed> computed;
    bool returns_sets = false;

    // The input's column that this one is a copy of, or else the column itself.
    [[nodiscard]] ColumnId original(ColumnId column) const;
    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed);
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
    [[nodiscard]] Strings structure() const;
};

// Each input row beside the rows of a FROM item that reads no table: a function, a VALUES list or a subquery.
struct Lateral {
    NodeId input;
    Expr item;  // without an alias
    Columns columns;
    std::optional<Expr> outer_condition{};  // makes it a LEFT JOIN

    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] Provided provides() const;
    [[nodiscard]] ColumnSet prune(const ColumnSet& needed) const;
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
    [[nodiscard]] Strings structure() const;
};

// UNION ALL. With one branch it gives a node's columns new numbers.
struct Union {
    struct Branch {
        NodeId input;
        std::map<ColumnId, Expr> values;
    };
    std::vector<Branch> branches;
    bool pads = false;  // it has all columns of all branches, with NULL where a branch lacks one

    [[nodiscard]] Nodes inputs() const;
    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed);
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
    [[nodiscard]] Strings structure() const;
};

// The input's columns, and a comparison with the clock. $1 is the time of the new rows, and $2 that of the old.
struct Clock {
    NodeId input;
    ColumnId column;
    Expr now;
    std::string before;
    Expr crossing;  // holds for every row in which those two differ, and an index can serve it

    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] Provided provides() const;
    [[nodiscard]] ColumnSet prune(const ColumnSet& needed) const;
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
    [[nodiscard]] Strings structure() const;
    [[nodiscard]] Searches searches() const;
};

using LinearOperators = std::variant<Scan, Unit, Filter, Map, Lateral, Union, Clock>;

}  // namespace rollup::core
