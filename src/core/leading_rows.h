// The part behind rollup.first, rollup.last and the ends of an ordered array_agg. It holds the value and the sort keys
// of a group's first row. A large group also stores those fields of the next rows, in arrays, so that the second row
// can take over when the first is deleted.
#pragma once

#include "core/plan.h"

namespace rollup::core {

inline constexpr int most_leading_rows = 256;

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

// The condition for the rows that the aggregate takes, and FILTER clauses for all such rows, for the inserted ones and
// for the deleted ones.
struct RowFilters {
    std::string wanted;
    std::string all;
    std::string added;
    std::string removed;
};

// The part's fields begin with `fields`, in that order. The next one counts the group's rows.
Part leading_part(Plan& plan, const std::vector<LeadingField>& fields, const RowFilters& filters);

// Lets the part fetch a group's next rows by ORDER BY with a limit when its stored ones have all gone. `key` is the
// first sort key, and an index must have the rows in that order.
void refill_by(Part& part, const SortKey& key);

}  // namespace rollup::core
