// The stages that run something over and over: a part with no rule at each refresh, or a recursion's step.
#pragma once

#include "core/operators/common.h"

namespace rollup::core {

// A part of the query that has no rule for changes. It is run again, beside each input row, and compared.
struct Rerun {
    // A subquery of the part that does have rules. The item reads its rows by a name.
    struct Fed {
        NodeId node;
        std::string name;
        Columns columns;
        Expr order;
    };
    NodeId input;  // one row, or the distinct values that the item refers to
    Columns keys;  // those values
    Expr item;     // a FROM item without an alias, which names its tables itself
    Columns columns;
    Nodes watched{};  // scans of the sources that the item names
    Columns watched_columns{};
    bool always = true;    // it also depends on something that cannot be watched
    bool one_row = false;  // for each input row
    Expr condition{};      // on the item's rows; empty for none
    std::string views{};   // the definitions of those that it names
    std::vector<Fed> fed{};
    Columns kept{};  // of `columns`; set by prune()

    [[nodiscard]] Nodes inputs() const;
    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed);
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const;
    [[nodiscard]] static bool recomputes() { return true; }
};

// The node at which a recursion's step reads the recursion's own rows. It gives the stored rows and reports no changes,
// unless Evaluation::step() has put other rows in their place.
struct Recurring {
    ColumnId level;                       // the recursion's, which tells it from others
    std::map<ColumnId, ColumnId> stored;  // the recursion's column for each of this node's

    [[nodiscard]] static Nodes inputs() { return {}; }
    [[nodiscard]] Provided provides() const;
    static ColumnSet prune(const ColumnSet&) { return {}; }
    Strings current(Evaluation& run, const Columns& out) const;
    static Changes changes(Evaluation& run, const Columns& out);
    [[nodiscard]] Strings structure() const;

    [[nodiscard]] NodeId stage(const Plan& plan) const;
};

// WITH RECURSIVE. Both inputs give the columns and the level. The step is linear: each of its rows comes from one row
// of the recursion, regardless of the others. So the step can be applied to any subset of the recursion's rows. The
// step node's changes are what the other tables' changes do to one step from the stored rows.
struct Recursive {
    NodeId base;
    NodeId step;
    Columns columns;
    ColumnId level;  // in the step's rows, the level of the row that each came from; in the base's rows, 0

    [[nodiscard]] Nodes inputs() const { return {base, step}; }
    [[nodiscard]] static bool recomputes() { return false; }
};

// With UNION ALL. It stores each row of each round once, with the round's number as its level, and counts its copies.
struct Recursion : Recursive {
    ColumnId copies;  // the inputs give it too
    ColumnId hash;

    [[nodiscard]] Provided provides() const { return {layout().columns}; }
    [[nodiscard]] ColumnSet prune(const ColumnSet& needed) const;
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const { return {"recursion", listed(layout().columns)}; }
};

// With UNION. It stores each row once, and counts the ways in which one step leads to it.
struct Closure : Recursive {
    ColumnId ways;
    ColumnId ways_from_below;  // from the base, or from rows of lower levels; never 0
    ColumnId ceiling;          // no row that leads to it has a higher level
    ColumnId mixed;            // whether its ways spell it differently, as 1.0 and 1.00

    [[nodiscard]] Provided provides() const { return {layout().columns}; }
    [[nodiscard]] ColumnSet prune(const ColumnSet& needed) const;
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const { return {"closure", listed(layout().columns)}; }
};

using RepeatingOperators = std::variant<Rerun, Recurring, Recursion, Closure>;

}  // namespace rollup::core
