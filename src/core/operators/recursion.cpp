// With T[k] for the rows of round k, and S and S' for the step over the old and the new tables,
//
//   dT[k + 1] = S'(dT[k]) + (S' - S)(T[k])
//
// The last term is the step's own changes, for all rounds at once. The rounds must be finished in order. Otherwise a
// row that has gone could be chased for ever round a cycle that the query no longer reaches.
#include "core/rounds.h"

namespace rollup::core {
namespace {

// Merges the rows that have the same values and level, and sums their copies.
std::string summed(const Recursion& recursion, const std::string& rows) {
    const Strings identity = names(recursion.columns) + Strings{name(recursion.level)};
    const std::string copies = name(recursion.copies);
    const Strings samples = samples_of(identity);
    return select(samples + Strings{as("sum(" + copies + ")::bigint", copies)}, nested(rows, "derived")) +
           group_by({image(identity)}) + "\nHAVING sum(" + copies + ") <> 0";
}

std::string with_hash(const Recursion& recursion, const std::string& rows) {
    const std::string hash = "rollup.hash(" + image(names(recursion.columns) + Strings{name(recursion.level)}) + ")";
    return select({"*", as(hash, name(recursion.hash))}, nested(rows, "summed"));
}

// The rows of an input, each one level above the row that it comes from.
std::string raised(const Recursion& recursion, const std::string& rows, const std::string& factor) {
    return select(names(recursion.columns) + Strings{as(name(recursion.level) + " + 1", name(recursion.level)),
                                                     as(name(recursion.copies) + factor, name(recursion.copies))},
                  nested(rows, "step"));
}

// Several stored rows may have a changed row's hash.
std::string merged_copies(const Recursion& recursion, const NamedRows& matched) {
    const Columns all = recursion.layout().columns;
    const Columns identity(all.begin(), all.end() - 2);
    const std::string own =
        fmt::format(" FILTER (WHERE {} = {})", image(names(identity)), image(names(identity, column::old)));
    const std::string copies = name(recursion.copies);
    const Strings list = each(all, [&](ColumnId c) {
        const std::string sample = "rollup.first(" + name(c) + ")";
        if (c != recursion.copies) return as(sample, name(c));
        return as(fmt::format("{} + coalesce(max({}{}){}, 0)", sample, column::old, copies, own), copies);
    });
    const std::string rows = select(Strings{as("rollup.first(_stored_tid)" + own, column::tid)} + list, matched.name) +
                             group_by({image(names(identity))});
    return select(
        Strings{column::tid, as(fmt::format("CASE WHEN {0} >= 0 THEN {0} > 0 END", copies), column::keep)} + names(all),
        nested(rows, "merged"));
}

}  // namespace

ColumnSet Recursion::prune(const ColumnSet&) const { return with({level, copies}, columns); }

Layout Recursion::layout() const {
    Columns stored = columns;
    stored.insert(stored.end(), {level, copies, hash});
    return {stored, {hash}, false};
}

std::string Recursion::fill(Evaluation& run) const {
    const std::string rows = Evaluation::step_name("recursion", level);
    const std::string item =
        recursive_item(run, *this, rows, "UNION ALL", {as(name(level) + " + 1", name(level)), name(copies)}, {"*"});
    return with_hash(*this, summed(*this, "WITH RECURSIVE " + item + "\nTABLE " + rows));
}

std::optional<NamedRows> Recursion::patch(Evaluation& run, NodeId self) const {
    Strings seeds;
    for (const NodeId input : inputs()) {
        if (const Changes& changes = run.changes(input)) seeds.push_back(raised(*this, changes.query, " * _sign"));
    }
    Rounds rounds(run, self);
    NamedRows open = rounds.run("open", summed(*this, union_all(seeds)));
    if (open.rows == 0) return std::nullopt;
    Strings done;
    while (open.rows > 0) {
        if (rounds.are_too_many()) return patch_to_hold(run, self, fill(run));
        const std::string lowest = fmt::format("(SELECT min({}) FROM {})", name(level), open.name);
        const NamedRows round = rounds.run("round", select({"*"}, open.name, name(level) + " = " + lowest));
        done = {"TABLE " + rounds.run("done", union_all(done + Strings{"TABLE " + round.name})).name};
        open = rounds.run("open", summed(*this, union_all({select({"*"}, open.name, name(level) + " > " + lowest),
                                                           raised(*this, run.step(*this, round.name), "")})));
    }
    const NamedRows matched = rounds.match(run.run("changed", self, with_hash(*this, done[0])));
    return run.run("patch", self, merged_copies(*this, matched));
}

}  // namespace rollup::core
