// A *way* to a row is one derivation of it, from the base or by one step from another row. A count of the ways cannot
// tell when a row must go, since the rows of a cycle keep each other's counts up. So each row has a level, and at least
// one way *from below*: from the base or from a lower level. Such ways cannot form a cycle.
//
// 1. The changes of both inputs add ways and take them away.
// 2. A row with no way from below is dropped, and so are the ways that start from it. That is repeated.
// 3. A row that is new or was dropped, and has ways left, is added above all rows that lead to it, and so are the ways
//    that start from it. That is repeated.
//
// Only a row that loses its last way from below costs more than a count, and the step is never searched backwards.
#include "core/rounds.h"

namespace rollup::core {
namespace {

// A *line* is a working row: either what is known of a row so far, or some ways to it. It has the stage's tid and
// columns, with a NULL level while the row is absent. Three columns follow: whether the line is the known row, the
// level that the ways start from, and the number of ways.
const Strings extras_of_a_line{"_known", "_from", "_number"};

std::string line(const Closure& closure, const Strings& row, const Strings& extras, const std::string& from) {
    const Strings aliases = Strings{column::tid} + names(closure.layout().columns) + extras_of_a_line;
    Strings list = row + extras;
    for (size_t i = 0; i < list.size(); i++) list[i] = as(list[i], aliases.at(i));
    return select(list, from);
}

Strings without_ways(const Closure& closure, const std::string& level) {
    return Strings{"NULL::tid"} + names(closure.columns) +
           Strings{level, "0::bigint", "0::bigint", "0::bigint", "false"};
}

// Merges the lines into one row for each value, with their ways added to its counts.
std::string counted_in(const Closure& closure, const Strings& lines) {
    const Strings keys = names(closure.columns);
    const std::string level = name(closure.level);
    const auto leading = [](const std::string& value) { return "first_value(" + value + ") OVER w"; };
    const auto plus = [&](ColumnId count, const std::string& filter) {
        return as(fmt::format("({} + coalesce(sum(_number){} OVER w, 0))::bigint", name(count), filter), name(count));
    };
    const std::string window = "\nWINDOW w AS (PARTITION BY " + commas(keys) +
                               " ORDER BY _known DESC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)";
    const std::string led = select({"*", as(leading(level), "_level"), as(leading(image(keys)), "_spelling")},
                                   nested(union_all(lines), "lines")) +
                            window;
    const Strings list =
        Strings{column::tid} + keys +
        Strings{level,
                plus(closure.ways, ""),
                plus(closure.ways_from_below, " FILTER (WHERE _from < _level)"),
                as(fmt::format("greatest({}, max(_from) OVER w)", name(closure.ceiling)), name(closure.ceiling)),
                as(fmt::format("bool_or({} OR {} <> _spelling) OVER w", name(closure.mixed), image(keys)),
                   name(closure.mixed)),
                as("row_number() OVER w", "_place")};
    return select(Strings{column::tid} + names(closure.layout().columns),
                  nested(select(list, nested(led, "led")) + window, "counted"), "_place = 1");
}

// The rows that the changes have reached so far. They take precedence over the same rows in the stage's table.
class Reached {
public:
    Reached(const Closure& closure, Evaluation& run, NodeId self)
        : closure_(closure), run_(run), rounds_(run, self), level_(name(closure.level)) {}

    // Each of these returns false if it gives up.
    bool seed(const std::string& ways) { return count_in(ways, {}); }

    bool drop() {
        const std::string is_unfounded =
            fmt::format("{} IS NOT NULL AND {} = 0", level_, name(closure_.ways_from_below));
        return repeat(is_unfounded, level_, "-1", {{closure_.level, "NULL"}});
    }

    bool add() {
        const std::string above = name(closure_.ceiling) + " + 1";
        return repeat(fmt::format("{} IS NULL AND {} > 0", level_, name(closure_.ways)), above, "1",
                      {{closure_.level, above}, {closure_.ways_from_below, name(closure_.ways)}});
    }

    [[nodiscard]] std::string patch() const {
        const std::string keep = fmt::format("CASE WHEN {1} BETWEEN 0 AND {2} THEN {0} IS NOT NULL END", level_,
                                             name(closure_.ways_from_below), name(closure_.ways));
        return select(Strings{column::tid, as(keep, column::keep)} + names(closure_.layout().columns), rows_.name,
                      fmt::format("_stored_tid IS NOT NULL OR {} <> 0", name(closure_.ways)));
    }

private:
    // While any rows meet the condition: gives them new values, and counts the ways from them, at a level, with a sign.
    bool repeat(const std::string& condition, const std::string& level, const char* sign,
                const std::map<ColumnId, std::string>& values) {
        const Strings row = each(closure_.layout().columns, [&](ColumnId c) {
            if (!values.contains(c)) return name(c);
            return fmt::format("CASE WHEN {} THEN {} ELSE {} END", condition, values.at(c), name(c));
        });
        for (;;) {
            const NamedRows round = rounds_.run(
                "round", select(names(closure_.columns) + Strings{as(level, level_)}, rows_.name, condition));
            if (round.rows == 0) return true;
            const std::string ways =
                select({"*", as(sign, column::sign)}, nested(run_.step(closure_, round.name), "step"));
            if (rounds_.are_too_many() || !count_in(ways, {line(closure_, Strings{column::tid} + row,
                                                                {"true", "NULL::bigint", "0"}, rows_.name)}))
                return false;
        }
    }

    bool count_in(const std::string& signed_ways, const Strings& known) {
        const Strings keys = names(closure_.columns);
        const Strings samples = samples_of(keys);
        const NamedRows matched = rounds_.match(rounds_.run(
            "ways",
            select(samples + Strings{as(level_, "_from"), as("sum(_sign)", "_number")}, nested(signed_ways, "ways")) +
                group_by({image(keys), level_}) + "\nHAVING sum(_sign) <> 0"));
        const auto old = [](ColumnId c) { return "coalesce(" + column::old + name(c) + ", 0)"; };
        const std::string mixed =
            fmt::format("_stored_tid IS NOT NULL AND ({}{} OR {} <> {})", column::old, name(closure_.mixed),
                        image(keys), image(names(closure_.columns, column::old)));
        const Strings stored = Strings{column::tid} + keys +
                               Strings{column::old + level_, old(closure_.ways), old(closure_.ways_from_below),
                                       old(closure_.ceiling), mixed};
        rows_ = rounds_.run(
            "reached",
            counted_in(closure_, known + Strings{line(closure_, stored, {"false", "_from", "_number"}, matched.name)}));
        // Gives up if a row is derived in two spellings, such as 1.0 and 1.00. Which one the query keeps, and so what
        // follows from the row, depends on the order in which it finds them.
        return !run_.machine().any(rows_, name(closure_.mixed));
    }

    const Closure& closure_;
    Evaluation& run_;
    Rounds rounds_;
    std::string level_;
    NamedRows rows_;
};

}  // namespace

ColumnSet Closure::prune(const ColumnSet&) const { return with({level}, columns); }

Layout Closure::layout() const {
    Columns stored = columns;
    stored.insert(stored.end(), {level, ways, ways_from_below, ceiling, mixed});
    return {stored, columns, true};
}

std::string Closure::fill(Evaluation& run) const {
    const std::string found = Evaluation::step_name("closure", level);
    const std::string numbered = Evaluation::step_name("numbered", level);
    const auto ways_of = [&](const std::string& rows) {
        return line(*this, without_ways(*this, "NULL::bigint"), {"false", name(level), "1"}, nested(rows, "ways"));
    };
    // The server returns each row after one that leads to it, so its row number can be its level.
    const std::string items = commas(
        {recursive_item(run, *this, found, "UNION", {}, {"*", as("0::bigint", name(level))}),
         numbered + " AS MATERIALIZED " + nested(select({"*", as("row_number() OVER ()", name(level))}, found))});
    const std::string rows =
        counted_in(*this, {line(*this, without_ways(*this, name(level)), {"true", "NULL::bigint", "0"}, numbered),
                           ways_of(run.current(base)), ways_of(run.step(*this, numbered))});
    return select(names(layout().columns), nested("WITH RECURSIVE " + items + "\n" + rows, "closure"));
}

std::optional<NamedRows> Closure::patch(Evaluation& run, NodeId self) const {
    Strings seeds;
    for (const NodeId input : inputs()) {
        if (const Changes& changes = run.changes(input))
            seeds.push_back(
                select(names(columns) + Strings{name(level), column::sign}, nested(changes.query, "changes")));
    }
    Reached reached(*this, run, self);
    if (!reached.seed(union_all(seeds)) || !reached.drop() || !reached.add())
        return patch_to_hold(run, self, fill(run));
    return run.run("patch", self, reached.patch());
}

}  // namespace rollup::core
