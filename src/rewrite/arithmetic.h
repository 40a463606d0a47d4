// What the server's own functions on numbers do, whichever types they take.
#pragma once

#include "pg/nodes.h"

namespace rollup::rewrite {

// A call of a built-in function, also by an operator or a cast.
struct Called {
    Oid function;
    std::vector<Node*> arguments;
    Oid result;
    Oid op = InvalidOid;
};
std::optional<Called> called_by(Node* node);

enum class Arithmetic {
    other,
    plus,
    minus,
    negated,
    times,
    divided,
    divided_whole,
    widening,  // a cast that keeps every digit
    to_float,
    rounding,  // in any direction, of its first argument
    at_least,  // ">=" or ">", also of times
};
Arithmetic arithmetic_of(const Called& call);

bool is_integer(Oid type);
bool is_float(Oid type);
bool is_number(Oid type);

// The constant that an immutable expression comes to, unless that is NULL.
Const* folded(Node* expression);

// Both return false for a null pointer.
bool is_finite(const Const* number);
bool is_positive(const Const* number);

}  // namespace rollup::rewrite
