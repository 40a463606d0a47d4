// Changes to analysed queries that are then deparsed. They keep a tree only as consistent as deparsing needs.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// Adds an output column after the others.
void add_output(Query* query, Node* expression, const std::string& name);

// Leaves it only for sorting and grouping.
void hide_first_output(Query* query);

// Gives every join an ON condition and no alias, and all the columns that its inputs have by now.
void open_joins(Query* top);

// The same query, whatever its aliases and spelling?
bool is_same_query(const Query* a, const Query* b);

// The indexes in the range table of the items in FROM, from left to right.
std::vector<int> from_items(const Query* query);

Node* make_var(int item, int attribute, Oid type, Oid collation = InvalidOid);

}  // namespace rollup::analyze
