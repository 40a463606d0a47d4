// A plan under construction, and the link between its columns and the server's expressions.
//
// An expression is *bound* once its Vars have been replaced by references to the plan's columns. Bound expressions
// stay trees, so that they can be compared and taken apart, until the server deparses them for the plan.
#pragma once

#include "analyze/analysis.h"
#include "core/measures.h"
#include "pg/catalog.h"
#include "pg/nodes.h"

namespace rollup::analyze {

using core::ColumnId;
using core::Columns;
using core::NodeId;

// Thrown for a query that has no incremental plan. The reason completes "it is refreshed in full because".
struct Unsupported {
    std::string reason;
};

// The column that a node refers to, if it is such a reference.
std::optional<ColumnId> column_of(const Node* node);
core::ColumnSet columns_in(void* tree);

// The result of a query or of a FROM item.
struct Table {
    NodeId node;
    Columns columns;
    core::Expr order{};  // its ORDER BY list, or "true" for an order that no column holds
};

class Builder {
public:
    explicit Builder(const Survey& survey) : survey_(survey) {}

    core::Plan plan;
    std::map<Oid, std::optional<Table>> views;
    std::map<ColumnId, const core::MeasureRule*> rules;  // of each measure's column
    std::map<NodeId, Node*> counted_filters;  // the FILTER, or null, of each stage that counts values for a measure
    std::map<NodeId, Node*> conditions;       // bound, of joins and of the filters that filter() adds

    // Why a part is run again, or why a join changes all of its left rows at each refresh.
    std::map<NodeId, std::string> reasons;
    std::map<NodeId, std::pair<Node*, ColumnId>> moving_values;  // the expression that such a join adds, and its column
    std::map<ColumnId, std::string> withheld;                    // why no plan can give the column

    // What the query calls the columns of its FROM items, for spell().
    std::map<ColumnId, std::string> names;

    // Whether sums and counts may rely on NOT NULL and on a column's scale. A change of those then means a rebuild.
    bool trusts_constraints = false;

    // Whether the plan must have the very nodes and columns that version 0.1 gave it.
    bool as_0_1 = false;

    [[nodiscard]] const Survey& survey() const { return survey_; }

    struct Origin {
        Node* definition = nullptr;  // for a computed column
        Oid relation = InvalidOid;   // for a source's
        int attribute = 0;
    };
    ColumnId add_column(Oid type, Oid collation, Origin origin);
    ColumnId add_column(Oid type, Oid collation = InvalidOid) { return add_column(type, collation, {}); }
    ColumnId add_column_for(Node* expression);
    [[nodiscard]] Node* reference(ColumnId column) const;
    [[nodiscard]] Oid type(ColumnId column) const { return facts_.at(column).type; }
    [[nodiscard]] const Origin& origin(ColumnId column) const { return facts_.at(column).origin; }

    // What a column is computed from, through any number of copies.
    [[nodiscard]] Node* definition(Node* expression) const;

    [[nodiscard]] static core::Type describe(Oid type, Oid collation);

    // SQL for a bound expression that gives the same value each time.
    [[nodiscard]] static core::Expr render(Node* expression);
    [[nodiscard]] static core::Expr render_volatile(Node* expression);

    // Adds columns for the expressions above `node`. One that only refers to a column gives that column, unless
    // `fresh`.
    Columns compute(NodeId& node, const std::vector<Node*>& expressions, bool fresh = false);
    ColumnId compute(NodeId& node, Oid type, const core::Expr& expression);
    void filter(NodeId& node, Node* condition);

    // A line for rollup.explain, which holds if the plan keeps the node and, where given, the column.
    void note(NodeId node, Note note, std::optional<ColumnId> column = std::nullopt);
    void renote(NodeId node, Note note);  // in place of the node's line
    [[nodiscard]] std::vector<Note> notes() const;

    // An expression as the user would write it.
    [[nodiscard]] std::string spell(Node* expression) const;
    [[nodiscard]] std::string spell(const Columns& columns) const;

    // Whether a source's column reaches the node without passing through a stage.
    [[nodiscard]] bool is_read_directly(NodeId node, ColumnId column) const;

    // Every column of a stage must have a type that a table can hold.
    void require_storable() const;

private:
    struct Facts {
        Oid type = InvalidOid;
        Oid collation = InvalidOid;
        Origin origin{};
    };
    struct PlacedNote {
        NodeId node;
        std::optional<ColumnId> column;
        Note note;
    };

    const Survey& survey_;
    std::map<ColumnId, Facts> facts_;
    std::vector<PlacedNote> notes_;
};

// The same rows with new numbers for their columns, so that they can stand beside themselves.
Table renumbered(Builder& builder, const Table& table);

// A copy of a bound tree that refers to other columns.
Node* substituted(const Builder& builder, void* tree, const Columns& from, const Columns& to);

}  // namespace rollup::analyze
