// What each output column of a query is, and whether it may be aggregated again.
#pragma once

#include "core/plan.h"
#include "pg/error.h"

namespace rollup::analyze {

struct OutputFacts {
    bool is_measure = false;
    bool additive = false;
    core::Strategy maintenance = core::Strategy::delta;
    std::string reroll{};  // over the given names; empty if there is none
};

// `names` are the output's columns, quoted.
std::vector<OutputFacts> describe_outputs(const Query* query, const core::Strings& names);

// The output columns, counted from 0, that are not measures.
std::vector<int> key_columns(const Query* query);

// The query of a subquery, a view or a CTE that is not recursive, or null. `levels` end with the entry's own.
Query* query_behind(const RangeTblEntry* entry, const std::vector<Query*>& levels);

// The levels around that query. A CTE counts them from the query that defines it.
std::vector<Query*> levels_around(const RangeTblEntry* entry, const std::vector<Query*>& levels);

// The output columns that a volatile function feeds, and whether one also decides which rows there are.
std::set<int> volatile_columns(const Query* query);
bool has_volatile_rows(const Query* query);

// The output columns that an estimate from a digest feeds.
std::set<int> estimated_columns(const Query* query);

// The keys' names and expressions in a form that is equal() for two queries just when their keys are the same.
List* key_signature(const Query* query);

// The columns of tables that the query sums or averages as they are.
struct Summed {
    std::string function;
    Oid table;
    int attribute;
};
std::vector<Summed> summed_columns(const Query* query);

}  // namespace rollup::analyze
