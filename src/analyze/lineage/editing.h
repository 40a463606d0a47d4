// Changes to analysed queries that are then deparsed. They keep a tree only as consistent as deparsing needs.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// Puts each view's query in its place.
void expand_views(Query* query);

// Copies of a row come from different source rows, which DISTINCT would lose. So it becomes GROUP BY where it can, and
// is otherwise removed.
void keep_copies(Query* query);

// Adds an output column after the others.
void add_output(Query* query, Node* expression, const std::string& name);

// Makes the first output column junk, so that it serves only for sorting and grouping.
void hide_first_output(Query* query);

// Gives every join an ON condition and no alias, and all the columns that its inputs have by now.
void open_joins(Query* top);

// The same query, whatever its aliases and spelling?
bool is_same_query(const Query* a, const Query* b);

// The indexes in the range table of the items in FROM, from left to right.
std::vector<int> from_items(const Query* query);

Node* make_var(int item, int attribute, Oid type, Oid collation = InvalidOid);

// Expressions for texts of row ids. In order: a constant, several texts joined, the ids of a group's rows with spaces
// between, and the id of the current row of a table in FROM, such as "16384/(0,1)".
Node* text_constant(const char* text);
Node* joined_by(const char* separator, std::vector<Node*> values);
Node* gathered(Node* ids);
Node* id_of_row(int item);

}  // namespace rollup::analyze
