// Grouping sets, as plain grouping of an input that has each row once for every set.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

class GroupingSets {
public:
    // Keys are given by their sort-group references.
    GroupingSets(Builder& builder, const Query* query);

    [[nodiscard]] bool any() const { return !sets_.empty(); }

    // Repeats the rows of `node`. Returns the column that says for which set each is.
    ColumnId expand(NodeId& node);

    // A key's value, or NULL in the sets that lack it.
    [[nodiscard]] Node* masked(Index key, Node* value) const;

    // The value of grouping(), from the column that holds a group's set.
    [[nodiscard]] Node* grouping(const GroupingFunc* call, ColumnId set) const;

    // The sets that have a row even for no input.
    [[nodiscard]] std::vector<int> empty_sets() const;

private:
    Builder& builder_;
    std::vector<std::vector<int>> sets_;
    ColumnId set_ = 0;
};

}  // namespace rollup::analyze
