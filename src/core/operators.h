// The operators that a plan is made of. Each has its rules in the file of its name under operators/.
//
// Every operator says which nodes it reads (inputs), which columns it can give (provides), and which it then needs
// (prune, which also drops what nobody asked for).
//
// A linear operator stores nothing. It gives SQL for its rows (current) and for their signed changes (changes).
// A stage keeps its rows in a table. It gives SQL for all of them (fill) and works out a patch to that table.
#pragma once

#include "core/machine.h"

namespace rollup::core {

class Evaluation;
struct Plan;
struct Changes;

using Nodes = std::vector<NodeId>;

struct Computed {
    ColumnId column;
    Expr expression;
};

// The rows of a source.
struct Scan {
    int source;
    std::map<ColumnId, int> attributes{};
    std::vector<std::vector<int>> unique_keys{};  // of attributes that are never NULL

    [[nodiscard]] static Nodes inputs() { return {}; }
    [[nodiscard]] ColumnSet provides(const Plan& plan) const;
    ColumnSet prune(const ColumnSet& needed);
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
};

// One row with no columns, which never changes.
struct Unit {
    [[nodiscard]] static Nodes inputs() { return {}; }
    [[nodiscard]] static ColumnSet provides(const Plan&) { return {}; }
    static ColumnSet prune(const ColumnSet&) { return {}; }
    static Strings current(Evaluation& run, const Columns& out);
    static Changes changes(Evaluation& run, const Columns& out);
};

struct Filter {
    NodeId input;
    Expr condition;

    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] ColumnSet provides(const Plan& plan) const;
    [[nodiscard]] ColumnSet prune(const ColumnSet& needed) const;
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
};

// The input's columns, and more that are computed from them.
struct Map {
    NodeId input;
    std::vector<Computed> computed;
    bool returns_sets = false;

    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] ColumnSet provides(const Plan& plan) const;
    ColumnSet prune(const ColumnSet& needed);
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
};

// Each input row beside the rows of a FROM item that reads no table: a function, a VALUES list or a subquery.
struct Lateral {
    NodeId input;
    Expr item;  // without an alias
    Columns columns;
    std::optional<Expr> outer_condition{};  // makes it a LEFT JOIN

    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] ColumnSet provides(const Plan& plan) const;
    [[nodiscard]] ColumnSet prune(const ColumnSet& needed) const;
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
};

// UNION ALL. With one branch it gives a node's columns new numbers.
struct Union {
    struct Branch {
        NodeId input;
        std::map<ColumnId, Expr> values;
    };
    std::vector<Branch> branches;

    [[nodiscard]] Nodes inputs() const;
    [[nodiscard]] ColumnSet provides(const Plan& plan) const;
    ColumnSet prune(const ColumnSet& needed);
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
};

// A key that is a time bucket: its rows have `column` between two bounds, which are expressions of the key.
struct Bucket {
    ColumnId key;
    ColumnId column;
    std::string low;
    std::string high;
    bool indexed = false;  // otherwise the range is of no use
};

// What is stored for each group so that a measure can follow changes. measures.h makes these.
struct Part {
    struct Field {
        ColumnId column;
        std::string fill;   // aggregates the group's rows
        std::string merge;  // from the stored fields and the folds
    };
    struct Fold {
        std::string name;
        std::string sql;  // aggregates the group's signed changes
    };
    std::vector<Field> fields;
    std::vector<Fold> folds;
    std::string stale;  // true where a merge is not enough and the group must be read again; empty if never
    Columns reads;
    bool holistic = false;  // any change to its inputs makes it stale
};

// GROUP BY. Its columns are the keys and the fields of the parts. The first part counts the group's rows.
struct Aggregate {
    NodeId input;
    Columns keys;
    std::vector<Part> parts;
    std::vector<Bucket> buckets{};
    bool total = false;  // without keys: it has a row even for no input
    Expr rereads{};      // which input rows the parts that can be stale depend on; empty for all

    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] ColumnSet provides(const Plan& plan) const;
    ColumnSet prune(const ColumnSet& needed);
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    std::optional<Relation> patch(Evaluation& run, NodeId self) const;
};

using Operator = std::variant<Scan, Unit, Filter, Map, Lateral, Union, Aggregate>;

template <typename Op>
concept Stage = requires(const Op& op) {
    op.layout();
};

}  // namespace rollup::core
