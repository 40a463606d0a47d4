// The reader's conditions that a live scan hands on to the statements that it runs.
#pragma once

#include "pg/error.h"

namespace rollup::live {

// A comparison of a column with a value, by an operator of the column's own B-tree family. Such an operator reveals
// nothing and depends on no setting, so it may run as the rollup's owner.
struct Condition {
    enum Kind { compare, any_of, is_null, is_not_null };
    Kind kind;
    int column;  // counted from 0
    Oid op = InvalidOid;
    Node* value = nullptr;
};

std::optional<Condition> as_condition(Node* clause, Index relation);

// For a plan, which keeps the values apart so that the executor can evaluate them.
List* encode(const std::vector<Condition>& conditions, List** values);
std::vector<Condition> decode(const List* encoded);

// `parameter` is the number of the next value, and is advanced past this one's.
std::string condition_sql(const Condition& condition, const std::string& column, int& parameter);

}  // namespace rollup::live
