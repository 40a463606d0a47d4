// How each measure of a query is kept, and whether it may be aggregated again.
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

// The columns of tables that the query sums or averages as they are.
struct Summed {
    std::string function;
    Oid table;
    int attribute;
};
std::vector<Summed> summed_columns(const Query* query);

}  // namespace rollup::analyze
