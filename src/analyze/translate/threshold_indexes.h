// How the rows that a bound has crossed are found.
#pragma once

#include "analyze/translate/inequality.h"

namespace rollup::analyze {

// Writes the line for rollup.explain, with the index that a source lacks. If `rows` are stored groups and the value is
// one of their measures, their stage stores that too, so that it can have an index.
void serve_threshold(Builder& builder, NodeId join, NodeId rows, const Inequality& comparison);

}  // namespace rollup::analyze
