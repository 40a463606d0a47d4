#pragma once

#include "random/types.h"

namespace rollup::test {

/// An expression that never raises an error, whatever its inputs hold. Its SQL needs no parentheses around it.
struct Expr {
    std::string sql;
    Type type = Type::int4;
    /// Its values are known to be in normal form.
    bool normal = false;
    /// It is a column of a table.
    bool stored = false;
};

/// What an expression may be built from: columns, or above a GROUP BY the keys and the aggregates.
using Scope = std::vector<Expr>;

Scope operator+(Scope first, const Scope& second);
Scope of_type(const Scope& scope, Type type);
Strings sql_of(const Scope& scope);

/// Of equal values that print differently, PostgreSQL keeps whichever it meets first: as a group's key, an extreme
/// or the first row of a sort. Whatever feeds such a choice goes through here, so that the query has one answer.
Expr normalized(const Expr& expr);

Expr expression_of(Dice& dice, const Scope& scope, Type type, int depth = 2);
/// An expression of any type, which reads at least one member of the scope.
Expr any_expression(Dice& dice, const Scope& scope);
/// As above, of a type that can be grouped and sorted.
Expr sortable_expression(Dice& dice, const Scope& scope);
std::string predicate(Dice& dice, const Scope& scope, int depth = 2);
/// A condition between two scopes, for a join or a correlated subquery.
std::string link(Dice& dice, const Scope& left, const Scope& right, bool equality_only = false);

}  // namespace rollup::test
