// Changes to analysed queries that are then deparsed. They keep a tree only as consistent as deparsing needs.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// Puts each view's query in its place.
void expand_views(Query* query);

// Each copy of a row has other rows behind it. So DISTINCT becomes GROUP BY where it can, and else goes.
void keep_copies(Query* query);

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

// Texts of ids: a constant, several as one, those of a group's rows with spaces between, and "16384/(0,1)" for the row
// of a table in FROM.
Node* text_constant(const char* text);
Node* joined_by(const char* separator, std::vector<Node*> values);
Node* gathered(Node* ids);
Node* id_of_row(int item);

}  // namespace rollup::analyze
