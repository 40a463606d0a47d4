// The part behind rollup.first, rollup.last and the ends of an ordered array_agg. It holds the value and the sort keys
// of a group's first row. A large group also has arrays of those of the next rows, which stand in when that one goes.
#pragma once

#include "core/plan.h"

namespace rollup::core {

struct Direction {
    bool descending = false;
    bool nulls_first = false;

    // Generated SQL has a letter for it: a or d, in upper case if NULLs come first.
    [[nodiscard]] char letter() const { return nulls_first ? (descending ? 'D' : 'A') : (descending ? 'd' : 'a'); }
    static Direction of(char letter) { return {letter == 'd' || letter == 'D', letter == 'A' || letter == 'D'}; }
};

// The value, whose direction breaks ties, or a sort key.
struct LeadingField {
    std::string sql;
    Type type;
    Direction direction;
    bool has_array_type;
};

// FILTER clauses for the rows that count, and for those of them that came and went.
struct RowFilters {
    std::string all;
    std::string added;
    std::string removed;
};

// The part's first fields are these, in this order. The next one counts the rows.
Part leading_part(Plan& plan, const std::vector<LeadingField>& fields, const RowFilters& filters);

}  // namespace rollup::core
