// The part behind rollup.first, rollup.last and the ends of an ordered array_agg. It holds the value and the sort keys
// of a group's first row. A large group also has arrays of those of the next rows, which stand in when that one goes.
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

// The condition for the rows that count, and FILTER clauses for those and for the ones of them that came and went.
struct RowFilters {
    std::string wanted;
    std::string all;
    std::string added;
    std::string removed;
};

// The part's first fields are these, in this order. The next one counts the rows.
Part leading_part(Plan& plan, const std::vector<LeadingField>& fields, const RowFilters& filters);

// Has the part search for a group's next rows when it has none left. An index must have them sorted by this first key.
void refill_by(Part& part, const SortKey& key);

}  // namespace rollup::core
