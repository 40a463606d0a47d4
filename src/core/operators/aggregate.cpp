// A group's new parts are its stored parts merged with a fold of its changes. The group's rows are read again only if
// the merge leaves a part stale, and then only the parts that can be stale are computed. An annex may have their
// answer, which spares the read.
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
    // An update of another column leaves a mere count as it is, and then the group need not be looked up.
    const bool only_counts = aggregate.parts.size() == 1 && !aggregate.keys.empty() && aggregate.spelled.empty();
    return select(list, nested(changes, "changes"), only_groups) + unless_empty(aggregate.keys) +
           (only_counts ? "\nHAVING sum(_sign) <> 0" : "");
}

std::string is_annexed(const Part& part) { return fmt::format("_annexed{}", part.answer.value().annex); }
std::string answer_to(const Part& part) { return "_answer" + name(part.fields[0].column); }

std::string merge_of(const Part& part, const Part::Field& field) {
    if (!part.answer) return field.merge;
    return fmt::format("CASE WHEN {} THEN {} ELSE {} END", is_annexed(part), answer_to(part), field.merge);
}

// A LEFT JOIN clause that joins `rows` to the FROM item "groups" by the keys.
std::string joined_by_keys(const Plan& plan, const Aggregate& aggregate, const NamedRows& rows) {
    return fmt::format("\nLEFT JOIN {} ON {}", rows.name,
                       null_safe_equal(plan, aggregate.keys, "groups.", aggregate.keys, rows.name + "."));
}

// A FROM item "groups" for the matched groups, with what the annexes answer.
std::string with_answers(Evaluation& run, NodeId self, const Aggregate& aggregate, const NamedRows& matched) {
    Strings list{"groups.*"};
    std::string from = matched.name + " groups";
    for (const NodeId node : aggregate.annexes()) {
        std::vector<Part> parts = aggregate.parts;
        std::erase_if(parts, [&](const Part& part) { return !part.answer || part.answer->annex != node; });
        const Strings answers = Strings{as("true", is_annexed(parts[0]))} + each(parts, [](const Part& part) {
                                    return as(part.answer.value().sql, answer_to(part));
                                });
        const auto answered =
            std::get<Annex>(run.plan().nodes[node].op)
                .consult(
                    run, node,
                    {matched.name, aggregate.parts[0].fields[0].merge, any_of(each(parts, std::mem_fn(&Part::stale))),
                     wanted_changes(run, self, run.changes(aggregate.input)), aggregate.buckets, answers});
        list.push_back(as(answered ? is_annexed(parts[0]) : "false", is_annexed(parts[0])));
        for (const Part& part : parts)
            list.push_back(as(answered ? answer_to(part) : run.plan().null(part.fields[0].column), answer_to(part)));
        if (answered) from += joined_by_keys(run.plan(), aggregate, *answered);
    }
    return list.size() == 1 ? from : nested(select(list, from), "groups");
}

// New pools for some groups, by the name of the pool.
using Refills = std::map<std::string, NamedRows>;

std::string with_pools(const Plan& plan, const Aggregate& aggregate, std::string groups, const Refills& refills) {
    Strings list{"groups.*"};
    for (const Part& part : aggregate.parts) {
        if (!part.pool) continue;
        const auto& [pool, sql] = *part.pool;
        const auto refill = refills.find(pool);
        if (refill != refills.end()) groups += joined_by_keys(plan, aggregate, refill->second);
        list.push_back(as(refill != refills.end() ? fmt::format("coalesce(_new{}, {})", pool, sql) : sql, pool));
    }
    return list.size() == 1 ? groups : nested(select(list, groups) + "\nOFFSET 0", "pooled");
}

Refills refilled(Evaluation& run, NodeId self, const Aggregate& aggregate, const std::string& pooled) {
    Refills refills;
    const Columns& keys = aggregate.keys;
    for (const Part& part : aggregate.parts) {
        if (!part.refill || part.refill->first.empty()) continue;
        const auto& [is_dry, sql, wanted, first] = *part.refill;
        auto rows = reread(run, self, {aggregate.input, keys, aggregate.buckets, first, wanted},
                           select(names(keys), pooled, is_dry));
        if (!rows) continue;
        if (keys.empty()) rows->query = select({"*"}, nested(rows->query, "input"), wanted) + first;
        const std::string pool = part.pool.value().name;
        const std::string found = select(names(keys) + Strings{as(sql, "_new" + pool)}, nested(rows->query, "input"));
        refills[pool] = run.run("new" + pool, self, found + group_by(names(keys)), rows->reusable);
    }
    return refills;
}

std::string merged(const Aggregate& aggregate, const std::string& matched, const Strings& stale) {
    const std::string count = name(aggregate.parts[0].fields[0].column);
    // Equal keys can be spelled differently, as 1.0 and 1.00. The stored spelling is kept unless as many rows were
    // deleted as the group had.
    Strings list = Strings{column::tid} + each(aggregate.keys, [&](ColumnId key) {
                       if (!holds(aggregate.spelled, key)) return name(key);
                       return as(fmt::format("CASE WHEN {0}{2} > _gone THEN {0}{1} ELSE coalesce(_came{1}, {1}) END",
                                             column::old, name(key), count),
                                 name(key));
                   });
    for (const Part& part : aggregate.parts) {
        for (const Part::Field& field : part.fields) list.push_back(as(merge_of(part, field), name(field.column)));
    }
    const std::string keep =
        fmt::format("CASE WHEN {} >= 0 THEN {} END", count, aggregate.total ? "true" : count + " > 0");
    Strings out = Strings{column::tid, as(keep, column::keep)} + names(aggregate.layout().columns);
    if (stale.empty()) return select(out, nested(select(list, matched), "merged"));

    for (const Part& part : aggregate.parts) {
        if (part.stale.empty()) continue;
        for (const Part::Fold& fold : part.folds) list.push_back(fold.name);
        if (part.pool) list.push_back(part.pool->name);
        if (part.answer && !holds(list, is_annexed(part))) list.push_back(is_annexed(part));
    }
    out.push_back(as(fmt::format("({} AND ({})) IS TRUE", keep, any_of(stale)), "_stale"));
    return select(out, nested(select(list, matched) + "\nOFFSET 0", "merged"));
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

Nodes Aggregate::annexes() const {
    Nodes found;
    for (const Part& part : parts) {
        if (part.answer && !holds(found, part.answer->annex)) found.push_back(part.answer->annex);
    }
    return found;
}

Nodes Aggregate::inputs() const {
    Nodes all = annexes();
    all.insert(all.begin(), input);
    return all;
}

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
    const NamedRows touched = run.run("groups", self, folded(*this, run.changes(input).query, run.only_groups(self)));
    const NamedRows groups = run.machine().still_kept(Evaluation::step_name("kept", self), self, touched);
    if (groups.rows == 0) return std::nullopt;
    const NamedRows matched = run.machine().match(Evaluation::step_name("matched", self), self, groups);

    Strings stale;
    for (const Part& part : parts) {
        if (part.stale.empty()) continue;
        stale.push_back(part.answer ? all_of({part.stale, is_annexed(part) + " IS NOT TRUE"}) : part.stale);
    }
    const std::string answered = with_answers(run, self, *this, matched);
    const std::string pooled = with_pools(run.plan(), *this, answered, {});
    NamedRows result = run.run("merged", self, merged(*this, pooled, stale));
    if (stale.empty() || !run.machine().any(result, "_stale")) return result;
    if (const Refills refills = refilled(run, self, *this, pooled); !refills.empty())
        result = run.run("refilled", self, merged(*this, with_pools(run.plan(), *this, answered, refills), stale));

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
