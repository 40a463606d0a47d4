// The stored rows of a partition are always the beginning of its rows in order. A change after the last stored row
// cannot matter, so the input is read only when a partition has run short.
#include "core/evaluation.h"
#include "core/reread.h"

namespace rollup::core {
namespace {

// Ties are broken by the rows' bytes, or else kept together, so that "before the last stored row" is never in doubt.
std::string ordering(const Top& top) {
    if (top.ranking != Ranking::row_number) return "ORDER BY " + top.order.sql;
    return "ORDER BY " + (top.order.sql.empty() ? "" : top.order.sql + ", ") + image(names(top.passed));
}

std::string partition(const Top& top) {
    return top.keys.empty() ? "" : "PARTITION BY " + commas(names(top.keys)) + " ";
}

// For rank and dense_rank. Spare rows are counted as rows and not as ranks, so a large group of peers is stored only if
// it is needed.
std::string ranked(const Top& top, const std::string& rows, const std::string& cut) {
    const std::string window = partition(top) + ordering(top);
    const std::string place =
        fmt::format("{}() OVER ({})", top.ranking == Ranking::rank ? "rank" : "dense_rank", window);
    const std::string fits = fmt::format("count(*) FILTER (WHERE {} > {}) OVER ({}) <= {}", name(top.place), top.needed,
                                         window, top.capacity - top.needed);
    // Past the capacity, limit() may have left rows out.
    const std::string more = fmt::format(
        "_cut OR bool_or(NOT _fits) OVER ({0}){1}", partition(top),
        top.ranking == Ranking::rank ? fmt::format(" OR count(*) OVER ({}) > {}", partition(top), top.capacity) : "");
    const Strings columns = names(top.passed) + Strings{name(top.place)};
    std::string all =
        select(names(top.passed) + Strings{as(place, name(top.place)), as(cut, "_cut")}, nested(rows, "candidates"));
    all = select({"*", as(fits, "_fits")}, nested(all, "ranked"));
    all = select(columns + Strings{as(more, name(top.more)), "_fits"}, nested(all, "counted"));
    return select(columns + Strings{name(top.more)}, nested(all, "marked"), "_fits");
}

// `cut` says whether rows after these are missing already.
std::string numbered(const Top& top, const std::string& rows, const std::string& cut) {
    if (top.ranking != Ranking::row_number) return ranked(top, rows, cut);
    const std::string place = fmt::format("row_number() OVER ({}{})", partition(top), ordering(top));
    const std::string more = fmt::format("{} OR count(*) OVER ({}) > {}", cut, partition(top), top.capacity);
    const std::string all = select(names(top.passed) + Strings{as(place, name(top.place)), as(more, name(top.more))},
                                   nested(rows, "candidates"));
    return select({"*"}, nested(all, "numbered"), fmt::format("{} <= {}", name(top.place), top.capacity));
}

// An ORDER BY with a limit that leaves one row more than a partition stores. Empty for dense_rank, which no limit can
// express.
std::string limit(const Top& top) {
    if (top.ranking == Ranking::dense_rank) return "";
    if (top.ranking == Ranking::rank)
        return fmt::format("\n{}\nFETCH FIRST {} ROWS WITH TIES", ordering(top), top.capacity + 1);
    return fmt::format("\n{}\nLIMIT {}", ordering(top), top.capacity + 1);
}

std::string first_rows(const Top& top, const std::string& input) {
    std::string rows = select(names(top.passed), nested(input, "input"));
    if (top.keys.empty()) rows += limit(top);
    return numbered(top, rows, "false");
}

// Each distinct row among the stored and the changed ones, with how many copies of it are known to be among the first
// rows of its partition.
std::string pooled(const Top& top, const NamedRows& before, const std::string& changes) {
    const Strings columns = names(top.passed);
    const std::string both =
        union_all({select(columns + Strings{as("1", column::sign), as("true", "_stored"), as(name(top.more), "_more")},
                          nested(matched_rows(before, top.layout().columns), "stored")),
                   select(columns + Strings{column::sign, "false", "false"}, nested(changes, "changes"))});
    const Strings samples = samples_of(columns);
    const std::string totals = select(samples + Strings{as("sum(_sign)", "_total"), as("bool_or(_stored)", "_stored"),
                                                        as("bool_or(_more)", "_more")},
                                      nested(both, "both_kinds")) +
                               group_by({image(columns)});
    const std::string cut = fmt::format("bool_or(_more) OVER ({})", partition(top));
    // A frame that shrinks would be added up anew for each row, so ranks are compared instead.
    const std::string placed = select(
        {"*", as(fmt::format("rank() OVER ({}{})", partition(top), ordering(top)), "_rank")}, nested(totals, "totals"));
    const std::string known = fmt::format("_rank <= max(_rank) FILTER (WHERE _stored) OVER ({})", partition(top));
    const std::string counted = select(
        columns + Strings{"_rank", as(cut, "_cut"),
                          as(fmt::format("CASE WHEN {} OR NOT {} THEN greatest(_total, 0) ELSE 0 END", known, cut),
                             "_copies")},
        nested(placed, "placed"));
    const auto with_shortage = [&](const std::string& rows, const char* places) {
        return select(
            {"*", as(fmt::format("_cut AND {} OVER ({}) < {}", places, partition(top), top.needed), "_short")},
            nested(rows, "counted"));
    };
    if (top.ranking != Ranking::dense_rank) return with_shortage(counted, "sum(_copies)");
    const std::string leads =
        fmt::format("_copies > 0 AND row_number() OVER (PARTITION BY {} ORDER BY _copies DESC) = 1",
                    commas(names(top.keys) + Strings{"_rank"}));
    return with_shortage(select({"*", as(leads, "_leads")}, nested(counted, "copied")),
                         "count(*) FILTER (WHERE _leads)");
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
    const std::string wanted = wanted_changes(run, self, changes);
    const NamedRows touched = run.run("partitions", self, distinct_keys(keys, wanted));
    if (touched.rows == 0) return std::nullopt;
    const NamedRows before = run.machine().match(Evaluation::step_name("matched", self), self, touched);
    const NamedRows pool = run.run("pool", self, pooled(*this, before, wanted));

    const std::string copies =
        ranking == Ranking::row_number ? fmt::format("least(_copies, {})", capacity + 1) : "_copies::bigint";
    Strings after{numbered(
        *this, select({"*"}, fmt::format("{}, rollup.series(1, {})", pool.name, copies), "NOT _short"), "_cut")};
    const auto again = reread(run, self, {input, keys, buckets, indexed ? limit(*this) : ""},
                              distinct_keys(keys, select({"*"}, pool.name, "_short")));
    if (again) after.push_back(first_rows(*this, again->query));
    const Columns all = layout().columns;
    return run.run("patch", self, difference(matched_rows(before, all), union_all(after), names(all), std::nullopt),
                   !again || again->reusable);
}

Strings Top::structure() const {
    constexpr std::array kinds{"top", "top ranks", "top dense ranks"};
    return structure_as(kinds.at(static_cast<size_t>(ranking))) + Strings{order.sql, std::to_string(capacity)};
}

}  // namespace rollup::core
