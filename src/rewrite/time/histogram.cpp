#include "rewrite/time/histogram.h"

namespace rollup::rewrite {
namespace {

// The bounds of the column's histogram. Each bar between two of them holds the same number of rows.
std::vector<double> bars_of(Oid table, AttrNumber attribute, const TimeLine& line) {
    std::vector<double> ends;
    for (const bool inherited : {true, false}) {
        HeapTuple statistics = pg::call(SearchSysCacheCopy, STATRELATTINH, ObjectIdGetDatum(table),
                                        Int16GetDatum(attribute), BoolGetDatum(inherited), Datum{0});
        AttStatsSlot slot{};
        if (statistics == nullptr ||
            !pg::call(get_attstatsslot, &slot, statistics, STATISTIC_KIND_HISTOGRAM, InvalidOid, ATTSTATSSLOT_VALUES))
            continue;
        for (const Datum end : std::span(slot.values, slot.nvalues))
            ends.push_back(static_cast<double>(line.time(end)));
        break;
    }
    return ends;
}

}  // namespace

// All bars are taken to be as wide as the median one, so that neither a stray time nor the rows since the last ANALYZE
// mislead much.
std::optional<double> share_of(const Split& split, const std::vector<Span>& spans) {
    if (split.table == InvalidOid) return std::nullopt;
    const std::vector<double> ends = bars_of(split.table, castNode(Var, pg::without_relabel(split.time))->varattno,
                                             TimeLine(pg::type_of(split.time)));
    if (ends.size() < 2) return std::nullopt;
    std::vector<double> widths;
    for (size_t i = 1; i < ends.size(); i++) widths.push_back(ends[i] - ends[i - 1]);
    std::ranges::sort(widths);
    const double whole = static_cast<double>(widths.size()) * std::max(widths[widths.size() / 2], 1.0);
    // By default a table is analysed again when it has grown by a tenth.
    const double latest = ends.back() + whole / 10;
    double length = 0;
    for (const Span& span : spans) {
        length += std::max(
            std::min(static_cast<double>(span.last), latest) - std::max(static_cast<double>(span.first), ends[0]) + 1,
            0.0);
    }
    return std::min(length / whole, 1.0);
}

}  // namespace rollup::rewrite
