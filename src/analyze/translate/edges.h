// Where a condition on the clock and a row can change its answer.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// The answer may change where `value`, of the row, passes `boundary`, of the clock, moved by some distance.
struct Edge {
    Node* value;
    Node* boundary;
    std::string least_shift{};  // such as " - 7"
    std::string most_shift{};
};

// All such places, or none if they are not known. It knows these forms, either way round:
//
//     at > now() - distance                   at <@ tstzrange(now() - distance, now())
//     now() - at < distance                   tstzrange(since, until) @> now(), period @> now()
//     extract(day FROM now() - at) < 7        floor(extract(epoch FROM now() - at) / 3600) < 24
std::vector<Edge> edges_of(const OpExpr* condition);

}  // namespace rollup::analyze
