// Changes to analysed queries that are then deparsed. They keep a tree only as consistent as deparsing needs.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// Adds an output column after the others.
void add_output(Query* query, Node* expression, const std::string& name);

// The same query, whatever its aliases and spelling?
bool is_same_query(const Query* a, const Query* b);

// The indexes in the range table of the items in FROM, from left to right.
std::vector<int> from_items(const Query* query);

Node* make_var(int item, int attribute, Oid type, Oid collation = InvalidOid);

}  // namespace rollup::analyze
