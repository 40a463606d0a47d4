#include "core/operators/common.h"

namespace rollup::core {

Columns reread_by(Columns keys, const std::vector<Bucket>& buckets) {
    for (const Bucket& bucket : buckets) keys.push_back(bucket.column);
    return keys;
}

std::string listed(const Columns& columns) { return commas(names(columns)); }

std::string listed(const std::vector<Computed>& list) {
    return commas(each(list, [](const Computed& c) { return as(c.expression.sql, name(c.column)); }));
}

}  // namespace rollup::core
