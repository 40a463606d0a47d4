// What the Vars of one query level refer to.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Whether the node is an unbound Var of the level at which a walk began.
bool is_own_var(Node* node, int depth);

class Scope {
public:
    Scope(Builder& builder, Query* query, Scope* outer) : builder_(builder), query_(query), outer_(outer) {}

    [[nodiscard]] Builder& builder() const { return builder_; }
    [[nodiscard]] Query* query() const { return query_; }
    [[nodiscard]] RangeTblEntry* entry(int index) const { return rt_fetch(index, query_->rtable); }

    // Adds a scan of the table at this index of the range table.
    NodeId scan(int index);
    void define(int index, Columns columns) { defined_[index] = std::move(columns); }
    void define(int index, int attribute, ColumnId column) { computed_[{index, attribute}] = column; }

    // Adds a column for the whole row of a defined item, if the query uses that. `node` must not be padded yet.
    void compute_whole_row(int index, NodeId& node);

    // A copy of a tree in which this level's Vars are references to columns.
    Node* bind(void* tree);

    // The same while FROM is being read: the Vars of items that are still to come stay as they are.
    Node* bind_known(void* tree);
    bool can_bind(void* tree);

    // Notes that an outer join may pad the scans below this node with NULLs.
    void pad(NodeId node);

    struct Cte {
        Scope* owner = nullptr;
        CommonTableExpr* definition = nullptr;
    };
    Cte cte(const RangeTblEntry* reference) { return cte(reference->ctename, reference->ctelevelsup); }
    Cte cte(const char* name, Index levels_up);

    std::map<std::string, std::optional<Table>> ctes;
    std::map<std::string, Table> recurring;  // what a recursive CTE stands for in its own step
    bool reads_sorted_rows = false;

    // Applied in order at the end of each binding. There is one for each domain that the current FROM item is read
    // over.
    std::vector<std::function<Node*(Node*)>> redirections;

private:
    Node* resolve(int index, int attribute);
    Node* source_column(int index, int attribute);

    Builder& builder_;
    Query* query_;
    Scope* outer_;
    std::map<int, NodeId> scans_;
    std::set<NodeId> padded_;
    std::map<int, Columns> defined_;
    std::map<std::pair<int, int>, ColumnId> computed_;
};

}  // namespace rollup::analyze
