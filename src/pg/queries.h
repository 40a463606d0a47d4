// Analysed expressions and queries that are put together from pieces of others.
#pragma once

#include "pg/nodes.h"
#include "pg/rows.h"

namespace rollup::pg {

// Analyses an expression in which each name stands for a copy of its tree. Functions and operators are looked up by the
// search path.
using NamedTrees = std::vector<std::pair<std::string, Node*>>;
Node* parse_expression(const std::string& sql, const NamedTrees& trees);

Node* make_constant(Oid type, Datum value, bool is_null = false);

// A parameter with the type, modifier and collation of an expression. A server call.
Param* placeholder(ParamKind kind, int number, const Node* like);

// The value of an expression without columns, as a constant.
Const* evaluate(Node* expression, ParamListInfo parameters);

RangeTblEntry* subquery_entry(Query* query, const char* name);
RangeTblEntry* named_entry(const std::string& name, const std::vector<Column>& columns, double expected_rows);

// Queries without targets. The second requires no rights on the table, and reads none of its children.
Query* select_from(const std::vector<RangeTblEntry*>& entries);
Query* select_from(Relation table, const std::string& alias);

// A column of the entry at `index` of a query's range table.
Node* make_column(const Query* query, int index, int attribute);
std::vector<Node*> make_columns(const Query* query, int index);

void add_target(Query* query, Node* expression);
void add_group_key(Query* query, Node* expression, bool is_shown);

// The branches' targets must agree in type, modifier and collation.
Query* union_all(const std::vector<Query*>& branches);

// "(query)", as an expression.
Node* make_subquery(Node* query);

// "value NOT IN (query)"
Node* make_not_in(Node* value, Query* query);

}  // namespace rollup::pg
