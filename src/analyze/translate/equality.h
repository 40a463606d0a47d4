// What equality means for the types of keys.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Whether equal values are the same in every way, unlike 1.0 and 1.00.
bool equality_is_identity(Node* expression);

// rollup.image(expression): a key that tells such values apart.
Node* make_image(Node* expression);

// json has no equality, but its text stands for it exactly. These turn a value into such a key and back, and leave
// values of other types as they are.
Node* as_key(Node* value);
Node* from_key(Node* key, Node* value);

void require_equality(const Builder& builder, const Columns& keys);

// ORDER BY ... USING can give GROUP BY or DISTINCT an equality other than the type's own.
void require_usual_equality(Node* expression, const SortGroupClause* clause);

// A function of this extension's.
Oid own_function(const char* name, std::initializer_list<Oid> argument_types);

}  // namespace rollup::analyze
