// A group's new parts are its stored parts merged with a fold of its changes. Only a part that the merge leaves
// stale makes the group's rows be read again, and then for such parts alone.
#include "core/evaluation.h"
#include "core/reread.h"

namespace rollup::core {
namespace {

Strings fills(const std::vector<Part>& parts, bool only_stale) {
    Strings list;
    for (const Part& part : parts) {
        for (const Part::Field& field : part.fields) {
            const bool wanted = !only_stale || !part.stale.empty();
            if (wanted) list.push_back(as(field.fill, name(field.column)));
        }
    }
    return list;
}

// Groups by the keys, and gives no row for no input.
std::string unless_empty(const Columns& keys) { return keys.empty() ? "\nHAVING count(*) > 0" : group_by(names(keys)); }

std::string folded(const Aggregate& aggregate, const std::string& changes, const std::string& only_groups) {
    Strings list = names(aggregate.keys);
    for (const Part& part : aggregate.parts) {
        for (const Part::Fold& fold : part.folds) list.push_back(as(fold.sql, fold.name));
    }
    for (const std::string& key : names(aggregate.spelled))
        list.push_back(as("rollup.first(" + key + ") FILTER (WHERE _sign > 0)", "_came" + key));
    if (!aggregate.spelled.empty()) list.push_back(as("count(*) FILTER (WHERE _sign < 0)", "_gone"));
    return select(list, nested(changes, "changes"), only_groups) + unless_empty(aggregate.keys);
}

std::string merged(const Aggregate& aggregate, const NamedRows& matched, const Strings& stale) {
    const std::string count = name(aggregate.parts[0].fields[0].column);
    // A stored key keeps its spelling until as many rows have gone as the group had.
    Strings list = Strings{column::tid} + each(aggregate.keys, [&](ColumnId key) {
                       if (!holds(aggregate.spelled, key)) return name(key);
                       return as(fmt::format("CASE WHEN {0}{2} > _gone THEN {0}{1} ELSE coalesce(_came{1}, {1}) END",
                                             column::old, name(key), count),
                                 name(key));
                   });
    for (const Part& part : aggregate.parts) {
        for (const Part::Field& field : part.fields) list.push_back(as(field.merge, name(field.column)));
    }
    const std::string keep =
        fmt::format("CASE WHEN {} >= 0 THEN {} END", count, aggregate.total ? "true" : count + " > 0");
    Strings out = Strings{column::tid, as(keep, column::keep)} + names(aggregate.layout().columns);
    if (stale.empty()) return select(out, nested(select(list, matched.name), "merged"));

    for (const Part& part : aggregate.parts) {
        if (part.stale.empty()) continue;
        for (const Part::Fold& fold : part.folds) list.push_back(fold.name);
    }
    out.push_back(as(fmt::format("({} AND ({})) IS TRUE", keep, any_of(stale)), "_stale"));
    return select(out, nested(select(list, matched.name) + "\nOFFSET 0", "merged"));
}

// The merged groups, with the parts of the stale ones taken from `redone`.
std::string mended(const Plan& plan, const Aggregate& aggregate, const NamedRows& merged, const NamedRows& redone) {
    Strings padded = Strings{as("true", "_redone"), as("NULL::tid", column::tid)} + names(aggregate.keys);
    Strings picked{"rollup.first(_stored_tid)", "true"};
    const auto pick = [&](ColumnId column, bool from_redone) {
        picked.push_back(fmt::format("rollup.first({}) FILTER (WHERE _redone = {})", name(column), from_redone));
    };
    for (const ColumnId key : aggregate.keys) pick(key, false);
    for (const Part& part : aggregate.parts) {
        for (const Part::Field& field : part.fields) {
            padded.push_back(part.stale.empty() ? as(plan.null(field.column), name(field.column)) : name(field.column));
            pick(field.column, !part.stale.empty());
        }
    }
    const Strings columns = names(aggregate.layout().columns);
    const std::string both = union_all(
        {select(padded, redone.name), select(Strings{"false", column::tid} + columns, merged.name, "_stale")});
    return union_all({select(Strings{column::tid, column::keep} + columns, merged.name, "NOT _stale"),
                      select(picked, nested(both, "halves")) + group_by(names(aggregate.keys))});
}

}  // namespace

Provided Aggregate::provides() const { return {layout().columns}; }

ColumnSet Aggregate::prune(const ColumnSet& needed) {
    const auto unread = [&](const Part& part) {
        return std::ranges::none_of(part.fields, [&](const Part::Field& f) { return needed.contains(f.column); });
    };
    parts.erase(std::remove_if(parts.begin() + 1, parts.end(), unread), parts.end());
    if (std::ranges::all_of(parts, [](const Part& part) { return part.stale.empty(); })) {
        buckets.clear();
        rereads = {};
    }
    ColumnSet reads = with(with({}, keys), rereads.columns);
    for (const Part& part : parts) reads = with(std::move(reads), part.reads);
    for (const Bucket& bucket : buckets) reads.insert(bucket.column);
    return reads;
}

Layout Aggregate::layout() const {
    Columns columns = keys;
    for (const Part& part : parts) {
        for (const Part::Field& field : part.fields) columns.push_back(field.column);
    }
    return {columns, keys, true};
}

std::string Aggregate::fill(Evaluation& run) const {
    return select(names(keys) + fills(parts, false), nested(run.current(input), "input")) +
           (total ? "" : unless_empty(keys));
}

std::optional<NamedRows> Aggregate::patch(Evaluation& run, NodeId self) const {
    const NamedRows groups = run.run("groups", self, folded(*this, run.changes(input).query, run.only_groups(self)));
    if (groups.rows == 0) return std::nullopt;
    const NamedRows matched = run.machine().match(Evaluation::step_name("matched", self), self, groups);

    Strings stale;
    for (const Part& part : parts) {
        if (!part.stale.empty()) stale.push_back(part.stale);
    }
    const NamedRows result = run.run("merged", self, merged(*this, matched, stale));
    if (stale.empty() || !run.machine().any(result, "_stale")) return result;

    const auto rows = reread(run, self, {input, keys, buckets}, select(names(keys), result.name, "_stale"));
    if (!rows) return result;
    const std::string again = select(names(keys) + fills(parts, true), nested(rows->query, "input"), rereads.sql);
    const NamedRows redone = run.run("redone", self, again + group_by(names(keys)), rows->reusable);
    return run.run("mended", self, mended(run.plan(), *this, result, redone));
}

Strings Aggregate::structure() const {
    return Strings{total ? "total" : "aggregate", listed(layout().columns)} +
           each(parts, [](const Part& part) { return part.identity; });
}

Searches Aggregate::searches() const { return recomputes() ? Searches{{input, reread_by(keys, buckets)}} : Searches{}; }

bool Aggregate::recomputes() const { return std::ranges::any_of(parts, &Part::holistic); }

}  // namespace rollup::core
