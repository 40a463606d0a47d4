// The stored rows of a partition are always the beginning of its rows in order. A change after the last stored row
// cannot matter, so the input is read only when a partition has run short.
#include "core/evaluation.h"
#include "core/reread.h"

namespace rollup::core {
namespace {

// Ties are broken by the rows' bytes, so that "before the last stored row" is never in doubt.
std::string ordering(const Top& top) {
    return "ORDER BY " + (top.order.sql.empty() ? "" : top.order.sql + ", ") + image(names(top.passed));
}

std::string partition(const Top& top) {
    return top.keys.empty() ? "" : "PARTITION BY " + commas(names(top.keys)) + " ";
}

// `cut` says whether rows after these are missing already.
std::string numbered(const Top& top, const std::string& rows, const std::string& cut) {
    const std::string place = fmt::format("row_number() OVER ({}{})", partition(top), ordering(top));
    const std::string more = fmt::format("{} OR count(*) OVER ({}) > {}", cut, partition(top), top.capacity);
    const std::string all = select(names(top.passed) + Strings{as(place, name(top.place)), as(more, name(top.more))},
                                   nested(rows, "candidates"));
    return select({"*"}, nested(all, "numbered"), fmt::format("{} <= {}", name(top.place), top.capacity));
}

std::string first_rows(const Top& top, const std::string& input) {
    std::string rows = select(names(top.passed), nested(input, "input"));
    if (top.keys.empty()) rows += fmt::format("\n{}\nLIMIT {}", ordering(top), top.capacity + 1);
    return numbered(top, rows, "false");
}

// Each distinct row among the stored and the changed ones, with how many copies of it are known to lead.
std::string pooled(const Top& top, const NamedRows& before, const std::string& changes) {
    const Strings columns = names(top.passed);
    const std::string both =
        union_all({select(columns + Strings{as("1", column::sign), as("true", "_stored"), as(name(top.more), "_more")},
                          nested(matched_rows(before, top.layout().columns), "stored")),
                   select(columns + Strings{column::sign, "false", "false"}, nested(changes, "changes"))});
    const Strings samples = each(columns, [](const std::string& c) { return as("rollup.first(" + c + ")", c); });
    const std::string totals = select(samples + Strings{as("sum(_sign)", "_total"), as("bool_or(_stored)", "_stored"),
                                                        as("bool_or(_more)", "_more")},
                                      nested(both, "both_kinds")) +
                               group_by({image(columns)});
    const std::string cut = fmt::format("bool_or(_more) OVER ({})", partition(top));
    const std::string known = fmt::format(
        "bool_or(_stored) OVER ({}{} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)", partition(top), ordering(top));
    const std::string counted = select(
        columns + Strings{as(cut, "_cut"),
                          as(fmt::format("CASE WHEN {} OR NOT {} THEN greatest(_total, 0) ELSE 0 END", known, cut),
                             "_copies")},
        nested(totals, "totals"));
    return select({"*", as(fmt::format("_cut AND sum(_copies) OVER ({}) < {}", partition(top), top.needed), "_short")},
                  nested(counted, "counted"));
}

}  // namespace

Provided Top::provides() const { return {{place}, {input}}; }

ColumnSet Top::prune(const ColumnSet& needed_columns) {
    ColumnSet wanted = with(needed_columns, order.columns);
    wanted.erase(place);
    return Extending::prune(wanted);
}

Layout Top::layout() const {
    Columns all = passed;
    all.insert(all.end(), {place, more});
    return {all, keys, false};
}

std::string Top::fill(Evaluation& run) const { return first_rows(*this, run.current(input)); }

std::optional<NamedRows> Top::patch(Evaluation& run, NodeId self) const {
    const Changes& changes = run.stored_changes(input);
    if (!changes) return std::nullopt;
    const NamedRows touched = run.run("partitions", self, distinct_keys(keys, changes.query));
    const NamedRows before = run.machine().match(Evaluation::step_name("matched", self), self, touched);
    const NamedRows pool = run.run("pool", self, pooled(*this, before, changes.query));

    Strings after{numbered(
        *this,
        select({"*"}, fmt::format("{}, rollup.series(1, least(_copies, {}))", pool.name, capacity + 1), "NOT _short"),
        "_cut")};
    const auto again =
        reread(run, self, {input, keys, buckets}, distinct_keys(keys, select({"*"}, pool.name, "_short")));
    if (again) after.push_back(first_rows(*this, again->query));
    const Columns all = layout().columns;
    return run.run("patch", self, difference(matched_rows(before, all), union_all(after), names(all), std::nullopt),
                   !again || again->reusable);
}

Strings Top::structure() const { return structure_as("top") + Strings{order.sql, std::to_string(capacity)}; }

}  // namespace rollup::core
