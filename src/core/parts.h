// The kinds of part that measures are made of, as SQL templates.
//
// In fill and folds: {x} and {y} are the part's arguments, {call} the aggregate as the user wrote it, {inputs} the
// image of all that it reads, and {all}, {added} and {removed} FILTER clauses for those rows.
// In merge and stale: {o0} and {o1} are the stored fields, NULL for a new group, and {d0} to {d2} the folds.
// In stale: {n0} and {n1} are the merged fields.
// Anywhere: {type} is the measure's type and {schema} the aggregate's schema.
#pragma once

#include "core/operators.h"

namespace rollup::core::parts {

struct Rule {
    struct Field {
        const char* type = nullptr;
        const char* fill = nullptr;
        const char* merge = nullptr;
    };
    const char* name;  // part of the fingerprint: change it when the fields come to hold something else
    std::array<Field, 2> fields;
    std::array<const char*, 3> folds;
    Weighing weighing = Weighing::never;
    const char* stale = "";
    bool holistic = false;
};

inline constexpr const char* add = "coalesce({o0}, '0') + {d0}";
inline constexpr const char* net_sum = "coalesce(sum({x}){added}, '0') - coalesce(sum({x}){removed}, '0')";
inline constexpr const char* whole_sum = "coalesce(sum({x}){all}, '0')";

// Whether the rows that came differ from those that went. An update of other columns leaves them the same.
inline constexpr const char* inputs_differ =
    "array_agg({inputs} ORDER BY {inputs}){added} IS DISTINCT FROM array_agg({inputs} ORDER BY {inputs}){removed}";

inline constexpr Rule rows{
    "rows", {{{"bigint", "count(*){all}", add}}}, {"coalesce(sum(_sign){all}, 0)"}, Weighing::by_sign};
inline constexpr Rule count{"count",
                            {{{"bigint", "count({x}){all}", add}}},
                            {"coalesce(sum(_sign * num_nonnulls({x})){all}, 0)"},
                            Weighing::by_sign};

inline constexpr Rule bigint_sum{"bigint_sum", {{{"bigint", whole_sum, add}}}, {net_sum}, Weighing::totals};
inline constexpr Rule numeric_sum{"numeric_sum", {{{"numeric", whole_sum, add}}}, {net_sum}, Weighing::totals};
inline constexpr Rule own_sum{"own_sum", {{{"{type}", whole_sum, add}}}, {net_sum}, Weighing::totals};

// The sum itself, for a group in which every row has a value. Once a NaN is added to a numeric sum, the other values'
// total is lost, so the group is read again when the NaN is deleted.
inline constexpr Rule certain_sum{"certain_sum", {{{"{type}", "sum({x}){all}", add}}}, {net_sum}, Weighing::totals};
inline constexpr Rule certain_numeric_sum{"certain_numeric_sum",
                                          {{{"numeric", "rollup.signed_sum({x}, 1){all}", add}}},
                                          {"rollup.signed_sum({x}, _sign){all}"},
                                          Weighing::totals,
                                          "{n0} IS NULL"};

// Exact sums of the finite values, and of their products. A tally counts NaNs and infinities.
inline constexpr const char* add_exactly = "trim_scale(coalesce({o0}, 0) + {d0})";
inline constexpr Rule finite_sum{"finite_sum",
                                 {{{"numeric", "rollup.finite_sum({x}, 1){all}", add_exactly}}},
                                 {"rollup.finite_sum({x}, _sign){all}"},
                                 Weighing::totals};
inline constexpr Rule float_products{"float_products",
                                     {{{"numeric", "rollup.exact_sum({x}, {y}, 1){all}", add_exactly}}},
                                     {"rollup.exact_sum({x}, {y}, _sign){all}"}};

inline constexpr const char* add_tally = "rollup.tally_merge({o0}, {d0})";
inline constexpr Rule tally{"tally",
                            {{{"bigint[]", "rollup.tally({x}, 1){all}", add_tally}}},
                            {"rollup.tally({x}, _sign){all}"},
                            Weighing::by_sign};

// The leading values of a group with their counts. {y} says whether the greatest leads.
inline constexpr Rule leaders{"leaders",
                              {{{"{type}[]",
                                 "rollup.merge_leaders(NULL, NULL, rollup.leaders({x}, 1, {y}){all}, "
                                 "rollup.leader_counts({x}, 1, {y}){all}, {y})",
                                 "rollup.merge_leaders({o0}, {o1}, {d0}, {d1}, {y})"},
                                {"bigint[]",
                                 "rollup.merge_leader_counts(NULL, NULL, rollup.leaders({x}, 1, {y}){all}, "
                                 "rollup.leader_counts({x}, 1, {y}){all}, {y})",
                                 "rollup.merge_leader_counts({o0}, {o1}, {d0}, {d1}, {y})"}}},
                              {"rollup.leaders({x}, _sign, {y}){all}", "rollup.leader_counts({x}, _sign, {y}){all}"},
                              Weighing::never,
                              "cardinality({n0}) = 0 AND {n1}[1] > 0"};

// An extreme alone, for types that have no array type.
inline constexpr const char* extreme_left = "{d1} IS NOT NULL AND {d1} IS NOT DISTINCT FROM {n0}";
inline constexpr Rule least{"least",
                            {{{"{type}", "{call}{all}", "least({o0}, {d0})"}}},
                            {"{call}{added}", "{call}{removed}"},
                            Weighing::never,
                            extreme_left};
inline constexpr Rule greatest{"greatest",
                               {{{"{type}", "{call}{all}", "greatest({o0}, {d0})"}}},
                               {"{call}{added}", "{call}{removed}"},
                               Weighing::never,
                               extreme_left};

// The number of fields depends on the call, so core/leading_rows.h makes this part.
inline constexpr Rule leading_rows{
    "leading_rows", {{{"{type}", "leading rows"}}}, {}, Weighing::never, "none are left"};

// A sketch takes in more rows, but cannot give one back. {y} is the function that merges two.
inline constexpr Rule sketch{"sketch",
                             {{{"{type}", "{call}{all}",
                                "CASE WHEN _stored_tid IS NOT NULL AND NOT {d1} THEN {o0} WHEN {o0} IS NULL THEN {d0} "
                                "WHEN {d0} IS NULL THEN {o0} ELSE {y}({o0}, {d0}) END"}}},
                             {"{call}{added}", inputs_differ, "count(*){removed} > 0"},
                             Weighing::never,
                             "{d2} AND ({d1} OR _stored_tid IS NULL)"};

inline constexpr Rule whole{"whole",         {{{"{type}", "{call}{all}", "{o0}"}}}, {inputs_differ},
                            Weighing::never, "{d0} OR _stored_tid IS NULL",         true};

}  // namespace rollup::core::parts
