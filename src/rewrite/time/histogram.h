// How a source's rows are spread over time, by the server's statistics.
#pragma once

#include "rewrite/time/split.h"

namespace rollup::rewrite {

// The share of the rows that lie in the spans. Nothing if the time is no column, or has not been analysed.
std::optional<double> share_of(const Split& split, const std::vector<Span>& spans);

}  // namespace rollup::rewrite
