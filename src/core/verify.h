// The statement behind rollup.verify.
#pragma once

#include "core/sql.h"

namespace rollup::core {

struct Compared {
    // A rollup's float sums are exact, and the query's are rounded at each step, so floats may differ a little.
    enum Way { by_value, as_text, as_real, as_double, not_at_all };
    std::string name;  // quoted
    Way way;
};

// A query for the rows that only one of two relations has: 'extra' or 'missing', and the row as jsonb.
std::string mismatches(const std::string& stored, const std::string& expected, const std::vector<Compared>& columns);

}  // namespace rollup::core
