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

// The columns that an operator can give: its own, and all that some of its inputs can.
struct Provided {
    Columns own{};
    Nodes passed_on{};
};

struct Computed {
    ColumnId column;
    Expr expression;
    std::string quick{};  // if not empty, the same for rows that no index is to find
    int64_t span = 0;     // for a time bucket of a column: the microseconds of the local spans that it is made of
};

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
};

// One row with no columns, which never changes.
struct Unit {
    [[nodiscard]] static Nodes inputs() { return {}; }
    [[nodiscard]] static Provided provides() { return {}; }
    static ColumnSet prune(const ColumnSet&) { return {}; }
    static Strings current(Evaluation& run, const Columns& out);
    static Changes changes(Evaluation& run, const Columns& out);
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
};

struct Join {
    // A semi or anti join gives the left rows that have a partner, or have none. A mark join says which do.
    enum Kind { inner, left_outer, semi, anti, mark };
    struct Side {
        NodeId node;
        Expr condition;  // between the left rows and this node's
    };
    Kind kind;
    NodeId left;
    Side right;
    bool at_most_one = false;  // right row for each left row

    // A node that has one row for a left row just when that has any partner.
    std::optional<Side> partners{};
    ColumnId marked = 0;
    Columns searched{};  // the columns, of either side, that the condition says are equal to something

    [[nodiscard]] Nodes inputs() const;
    [[nodiscard]] Provided provides() const;
    [[nodiscard]] ColumnSet prune(const ColumnSet& needed) const;
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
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
};

// A key that is a time bucket: its rows have `column` between two bounds, which are expressions of the key.
struct Bucket {
    ColumnId key;
    ColumnId column;
    std::string low;
    std::string high;
    bool indexed = false;  // otherwise the range is of no use
};

// Whether a part's folds can take a row that stands for many: by its sign alone, or with a total for its argument.
enum class Weighing { never, by_sign, totals };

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
    Weighing weighing = Weighing::never;
    std::optional<ColumnId> argument{};  // if it is a plain column that the FILTER does not read
    std::string identity{};              // its kind and its arguments, whatever SQL computes it
};

// GROUP BY. Its columns are the keys and the fields of the parts. The first part counts the group's rows.
struct Aggregate {
    NodeId input;
    Columns keys;
    std::vector<Part> parts;
    std::vector<Bucket> buckets{};
    Columns spelled{};   // keys whose equal values can differ, as 1.0 and 1.00 do
    bool total = false;  // without keys: it has a row even for no input
    Expr rereads{};      // which input rows the parts that can be stale depend on; empty for all

    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed);
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
};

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
};

// Window functions that all have the keys for their partition. A touched partition is computed again.
struct Window : Extending {
    [[nodiscard]] Layout layout() const { return {columns(), keys, false}; }
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
};

// Volatile expressions, evaluated once for each row. The keys are unique in the input.
struct Memo : Extending {
    [[nodiscard]] Layout layout() const { return {columns(), keys, true}; }
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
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
};

using Operator = std::variant<Scan, Unit, Filter, Map, Lateral, Union, Join, Clock, Aggregate, Window, Memo, Top>;

template <typename Op>
concept Stage = requires(const Op& op) {
    op.layout();
};

inline bool is_stage(const Operator& any) {
    return std::visit([]<typename Op>(const Op&) { return Stage<Op>; }, any);
}

}  // namespace rollup::core
