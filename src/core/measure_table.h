// One entry for each aggregate. Refreshes, live reads, the rewrite and rollup.measures all go by this table.
#pragma once

#include "core/measures.h"
#include "core/parts.h"

namespace rollup::core {

// A part as one measure uses it. The templates take the call's arguments as {a} and {b}.
struct PartUse {
    const parts::Rule* rule;
    const char* x = "{a}";
    const char* y = "";
    const char* only = "";  // a further condition on the rows
};

inline constexpr std::string_view by_sums = "changes are added to the stored sums and counts";
inline constexpr std::string_view by_leaders =
    "the leading values are stored, and a group is read again only when all of them have gone";
inline constexpr std::string_view by_leading_rows =
    "the leading rows are stored, and a group is read again only when all of them have gone";
inline constexpr std::string_view by_extreme = "a group is read again only when its extreme has gone";
inline constexpr std::string_view by_merging = "new rows are merged in, and a group that loses a row is read again";
inline constexpr std::string_view by_rereading = "it needs all rows of a group, so each touched group is read again";

struct MeasureRule {
    std::string_view names;  // separated and surrounded by spaces
    unsigned operands;
    std::vector<PartUse> parts;
    std::string finish;  // over the parts' first fields, {0} and on, and {type}
    std::string_view how;
    const char* reroll = "";  // over {column}, and {schema}
    bool additive = false;
    // The entry is never used to keep a rollup. The rewrite uses it to compute the aggregate from parts that were
    // stored for another, as count(x) from the parts of sum(x).
    bool is_by_product = false;
    bool only_if_certain = false;
};

// The SQL aggregate that combines a part's values in several groups, over {0}. Null if there is none.
const char* combination(const parts::Rule* part);

// The first entry that fits a call is the one for it.
const std::vector<MeasureRule>& measure_table();

}  // namespace rollup::core
