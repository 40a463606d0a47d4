// The input's changes are compared with the old time. Then each present row whose comparison differs between the old
// and the new time is deleted with the old result and inserted with the new.
#include "core/evaluation.h"

namespace rollup::core {
namespace {

Strings judged(const Clock& clock, const Columns& out, const std::string& comparison) {
    return each(out, [&](ColumnId c) { return c == clock.column ? as(comparison, name(c)) : name(c); });
}

}  // namespace

Provided Clock::provides() const { return {{column}, {input}}; }

ColumnSet Clock::prune(const ColumnSet& needed) const {
    return needed.contains(column) ? with(with(needed, now.columns), crossing.columns) : needed;
}

Strings Clock::current(Evaluation& run, const Columns& out) const {
    return each(run.branches(input),
                [&](const std::string& rows) { return select(judged(*this, out, now.sql), nested(rows, "input")); });
}

Changes Clock::changes(Evaluation& run, const Columns& out) const {
    Strings terms;
    if (const Changes& below = run.changes(input)) {
        terms.push_back(select(judged(*this, out, before) + Strings{column::sign}, nested(below.query, "input")));
    }
    if (!holds(out, column)) return {union_all(terms)};
    const std::string differs = all_of({crossing.sql, fmt::format("({}) IS DISTINCT FROM ({})", now.sql, before)});
    const NamedRows crossed =
        run.run("crossed", run.node(), union_all(each(run.branches(input), [&](const std::string& rows) {
                    return select({"*"}, nested(rows, "input"), differs);
                })));
    if (crossed.rows > 0) {
        terms.push_back(select(judged(*this, out, before) + Strings{as("-1", column::sign)}, crossed.name));
        terms.push_back(select(judged(*this, out, now.sql) + Strings{as("1", column::sign)}, crossed.name));
    }
    return {union_all(terms)};
}

Strings Clock::structure() const { return {"clock", as(now.sql, name(column))}; }

Searches Clock::searches() const { return {{input, crossing.columns}}; }

}  // namespace rollup::core
