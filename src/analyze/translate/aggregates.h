// Calls of aggregates, in the terms of the table of measures.
#pragma once

#include "analyze/translate/builder.h"
#include "core/measures.h"

namespace rollup::analyze {

core::Operand operand_of(Oid type);

// Enough of a call to find its entry in the table of measures. An aggregate is recognised by its OID, so a user's own
// is never taken for a built-in of the same name.
core::Call identify(const Aggref* call);

struct Treatment {
    const core::MeasureRule& rule;
    bool by_distinct_values;  // it aggregates a stage that counts each value of each group
};
Treatment treatment_of(const Aggref* call);

// The full description of a bound call.
core::Call describe_call(Aggref* call);

// Whether a bound call takes a value from every row, and of one scale if it is a numeric.
bool has_certain_values(const Builder& builder, const Aggref* call);

// SQL for what a bound call gives for no rows, or empty if that is NULL.
std::string value_for_no_rows(Aggref* call);

std::vector<Node*> arguments_of(const Aggref* call);

// For a key of an aggregate's ORDER BY. Nothing if it is sorted by an operator other than its type's own two.
std::optional<bool> is_descending(Node* key, const SortGroupClause* clause);

}  // namespace rollup::analyze
