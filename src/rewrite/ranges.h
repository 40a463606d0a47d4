// A comparison of the raw time with a bound, as a comparison of a key that is a bucket of that time.
//
// For a key f(t) that rises with t, "t >= c" is "f(t) >= f(c)" just if c is the first time of its bucket, and "t > c"
// is "f(t) > f(c)" just if it is the last. That is an *edge*. It is checked at each execution, by evaluating f beside
// c.
#pragma once

#include "pg/nodes.h"

namespace rollup::rewrite {

struct Range {
    Node* condition;
    List* edge;
};

// Whether the key rises with the time, and is NULL just if that is.
bool is_bucket_of(Node* key, Node* time);

// `time op bound` over the key's column, or nothing if the bound is not known when the query starts.
std::optional<Range> range_on_key(Node* time, Oid op, Node* bound, Node* key, Node* column);

// Under the reader's settings.
bool is_on_edge(const List* edge, ParamListInfo parameters);

}  // namespace rollup::rewrite
