// What the Vars of one query level refer to.
#pragma once

#include "analyze/builder.h"

namespace rollup::analyze {

// The result of a query or of a FROM item.
struct Table {
    NodeId node;
    Columns columns;
};

class Scope {
public:
    Scope(Builder& builder, Query* query, Scope* outer) : builder_(builder), query_(query), outer_(outer) {}

    [[nodiscard]] Builder& builder() const { return builder_; }
    [[nodiscard]] Query* query() const { return query_; }
    [[nodiscard]] RangeTblEntry* entry(int index) const { return rt_fetch(index, query_->rtable); }
    [[nodiscard]] Scope* outer() const { return outer_; }

    // Adds a scan of the table at this index of the range table.
    NodeId scan(int index);
    void define(int index, Columns columns) { defined_[index] = std::move(columns); }

    // A copy of a tree in which this level's Vars are references to columns.
    Node* bind(void* tree);

private:
    Node* resolve(int index, int attribute);
    Node* source_column(int index, int attribute);

    Builder& builder_;
    Query* query_;
    Scope* outer_;
    std::map<int, NodeId> scans_;
    std::map<int, Columns> defined_;
    std::map<std::pair<int, int>, ColumnId> computed_;
};

}  // namespace rollup::analyze
