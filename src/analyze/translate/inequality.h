// Which rows a comparison treats differently for two bounds, as ranges that an index can serve.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

struct Inequality {
    OpExpr* op;
    Node* value;  // over the columns of the rows that are compared
    Node* bound;
    bool reversed;  // the bound is the left operand
    core::Threshold threshold{};
};

// Adds the threshold, if the operator is <, <=, >= or > of the bound's usual order. `rows` holds the values.
std::optional<Inequality> as_inequality(const Builder& builder, NodeId rows, Inequality comparison);

}  // namespace rollup::analyze
