// How each aggregate is kept: its parts, how they finish, and how the result re-rolls.
#pragma once

#include "core/leading_rows.h"

namespace rollup::core {

// The kinds of first argument that the table of measures tells apart.
enum Operand : unsigned {
    none = 1U << 0U,
    small_integer = 1U << 1U,
    big_integer = 1U << 2U,
    numeric = 1U << 3U,
    floating = 1U << 4U,
    money = 1U << 5U,
    interval = 1U << 6U,
    bit_string = 1U << 7U,
    array = 1U << 8U,
    other = 1U << 9U,
};

// A call of an aggregate, without DISTINCT.
struct Call {
    // What the table knows it by: "sum" for a built-in, "hll.hll_add_agg" for an extension's, empty for a user's own.
    std::string known_as;
    Operand operand = none;
    std::vector<Expr> arguments{};
    Expr filter{};
    Type result{};
    std::string schema{};  // of the aggregate, quoted
    std::string whole{};   // the call as SQL, without FILTER
    Strings inputs{};      // every value that it reads from a row, sort keys included
    Columns reads{};
    std::vector<LeadingField> leading{};  // if it picks one row of its group

    // Every group has rows, and each of those has a value. If that is a numeric, all have one scale.
    bool is_certain = false;
};

struct MeasureRule;

// What users are told about a measure.
struct MeasureFacts {
    Strategy strategy;
    std::string how;
    bool additive;
    std::string reroll;  // an aggregate over {column}; empty if there is none
};

// The entry for a call. Every call has one: the last entry recomputes any aggregate.
const MeasureRule& find_rule(const Call& call);
MeasureFacts facts_of(const MeasureRule& rule);

// Every entry that fits the call, including the by-products, which give the same result from other measures' parts.
std::vector<const MeasureRule*> find_rules(const Call& call);

// Whether the rule can serve a DISTINCT call by aggregating the distinct values of a group in place of its rows.
bool follows_distinct_values(const MeasureRule& rule);

// Whether DISTINCT makes no difference to the aggregate, as for min and max.
bool ignores_copies(const MeasureRule& rule);

// Whether it gives the value of the row that comes first in some order.
bool picks_a_row(const MeasureRule& rule);

const MeasureRule& recompute_rule();

// An aggregate stage with just the part that counts each group's rows.
Aggregate make_aggregate(Plan& plan, NodeId input, Columns keys);

// Adds the parts that the stage lacks, and returns the measure as an expression over them.
Expr add_measure(Plan& plan, Aggregate& stage, const MeasureRule& rule, const Call& call);

// Names for the parts that add_measure() returns the columns of, in that order. Two calls with the same arguments and
// FILTER share a part just if its name is the same.
Strings part_names(const MeasureRule& rule);
std::string name_of_row_count();

// Whether the measure of a union of groups can be computed from the parts of those groups. The result is the query's to
// the last digit, unless the rule sums floats: our sums are exact, and the server's round at every row.
bool combines(const MeasureRule& rule);
bool sums_floats(const MeasureRule& rule);

// The measure of a union of groups, as an expression with aggregates over the columns of its parts.
std::string combined(const MeasureRule& rule, const Columns& columns, const Type& result);

// The measure of one group, over the same columns.
std::string finished(const MeasureRule& rule, const Columns& columns, const Type& result);

}  // namespace rollup::core
