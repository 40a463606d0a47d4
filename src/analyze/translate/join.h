// A join of two nodes, with the stage that counts partners where that spares reading them.
#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

// What a left and a right row must meet.
struct Match {
    std::vector<Node*> conditions{};
    std::vector<std::pair<ColumnId, ColumnId>> same{};  // left and right, equal or both NULL

    [[nodiscard]] Match with(Node* condition) const;
};

NodeId join(Scope& scope, core::Join::Kind kind, NodeId left, NodeId right, const Match& match);

// Adds a column to `left` that says whether a row has a partner.
Node* mark(Scope& scope, NodeId& left, NodeId right, const Match& match);

NodeId full_join(Scope& scope, NodeId left, NodeId right, const Match& match);

// If the condition is an equality that compares as GROUP BY would, with one side that passes `is_key` and another that
// passes `is_other`, returns the first of these sides. Otherwise null.
Node* equated_key(Node* condition, const std::function<bool(Node*)>& is_key,
                  const std::function<bool(Node*)>& is_other);

// The condition with another operand in place of `key`.
Node* with_operand(Node* condition, const Node* key, Node* replacement);

}  // namespace rollup::analyze
