#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// SQL for a bound expression, with its columns named by `name`. It means the same under the safe search path.
std::string deparse(Node* expression, const std::function<std::string(ColumnId)>& name);

// Server-made trees for a bound expression.
Node* make_domain_cast(Node* value);  // to its own type
Node* make_not(Node* condition);
Node* make_is_null(Node* value);
Node* make_and(const std::vector<Node*>& conditions);  // null for none
Node* make_or(const std::vector<Node*>& conditions);
Node* make_bool(bool value, bool is_null = false);
Node* make_null_like(Node* value);
Node* make_case(const std::vector<std::pair<Node*, Node*>>& whens, Node* otherwise);

}  // namespace rollup::analyze
