// What the stages that store their input's rows have in common.
#include "core/evaluation.h"

namespace rollup::core {

Expr sorted_by(const std::vector<SortKey>& order) {
    const auto term = [](const SortKey& key) {
        return fmt::format("{}{} NULLS {}", name(key.column), key.descending ? " DESC" : "",
                           key.nulls_first ? "FIRST" : "LAST");
    };
    return {commas(each(order, term)), each(order, [](const SortKey& key) { return key.column; })};
}

Provided Extending::provides() const {
    return {each(computed, [](const Computed& c) { return c.column; }), {input}};
}

ColumnSet Extending::prune(const ColumnSet& needed) {
    std::erase_if(computed, [&](const Computed& c) { return !needed.contains(c.column); });
    ColumnSet stored = with(needed, keys);
    for (const Computed& c : computed) stored.erase(c.column);
    passed.assign(stored.begin(), stored.end());
    for (const Computed& c : computed) stored = with(std::move(stored), c.expression.columns);
    for (const Bucket& bucket : buckets) stored.insert(bucket.column);
    return stored;
}

Columns Extending::columns() const {
    Columns all = passed;
    for (const Computed& c : computed) all.push_back(c.column);
    return all;
}

std::string Extending::extended(const std::string& rows) const {
    return select(
        names(passed) + each(computed, [](const Computed& c) { return as(c.expression.sql, name(c.column)); }),
        nested(rows, "input"));
}

Strings Extending::structure_as(const char* kind) const {
    return {kind, listed(keys), listed(passed), listed(computed)};
}

}  // namespace rollup::core
