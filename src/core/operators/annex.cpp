// An annex follows every change to a group that it holds, so its contents are always current. The aggregate's count of
// a group's rows only decides when the annex adds a group, by reading it once, and when it drops one.
#include "core/evaluation.h"
#include "core/reread.h"

namespace rollup::core {
namespace {

// A group is dropped only below half the size at which it is added, so one that hovers near that size is not read again
// and again.
constexpr int64_t shrunken_group = Annex::large_group / 2;

Strings annex_names(const Annex& annex) { return names(annex.layout().columns); }

std::string contents_of(const Plan& plan, const Annex& annex, const std::string& rows, int64_t fewest) {
    const std::string own = select({"*"}, nested(rows, "input"), annex.own_rows);
    return std::visit([&](const auto& kind) { return kind.of_rows(plan, annex.keys, own, fewest); }, annex.contents);
}

// The annex's rows for the groups that stay large enough, with the changes applied.
NamedRows advance_held(Evaluation& run, NodeId self, const Annex& annex, const NamedRows& matched,
                       const std::string& changes) {
    const Strings old = each(annex_names(annex), [](const std::string& c) { return as(column::old + c, c); });
    const std::string held = select(Strings{column::tid, "_rows"} + old, matched.name,
                                    fmt::format("_stored_tid IS NOT NULL AND _rows >= {}", shrunken_group));
    const auto advanced = [&](const auto& kind) { return kind.advanced(run.plan(), annex.keys, held, changes); };
    return run.run("advanced", self, std::visit(advanced, annex.contents));
}

}  // namespace

Layout Annex::layout() const {
    Columns all = keys;
    std::ranges::copy(std::visit([](const auto& kind) { return kind.columns(); }, contents), std::back_inserter(all));
    return {all, keys, false};
}

std::string Annex::fill(Evaluation& run) const {
    // Counting the groups' rows costs much less than sorting them, so the sort is skipped if no group is large.
    const std::string rows = run.current(input);
    const std::string large = select({}, nested(rows, "input"), own_rows) + group_by(names(keys)) +
                              fmt::format("\nHAVING count(*) >= {}", large_group);
    return select({"*"}, nested(contents_of(run.plan(), *this, rows, large_group) + "\nOFFSET 0", "contents"),
                  "EXISTS " + nested(large + "\nOFFSET 0"));
}

Strings Annex::structure() const {
    return {"annex", listed(layout().columns), std::visit([](const auto& kind) { return kind.identity(); }, contents)};
}

std::optional<NamedRows> Annex::consult(Evaluation& run, NodeId self, const Consultation& asked) const {
    const std::string touched = select(names(keys) + Strings{as(asked.size, "_rows")}, asked.groups,
                                       any_of({asked.is_stale, fmt::format("{} < {}", asked.size, shrunken_group)}));
    const NamedRows matched =
        run.machine().match(Evaluation::step_name("matched", self), self, run.run("groups", self, touched));
    const std::string is_due = fmt::format("_stored_tid IS NULL AND _rows >= {}", large_group);
    const Strings found = run.machine().values(
        select({"bool_or(_stored_tid IS NOT NULL)::text", "bool_or(" + is_due + ")::text"}, matched.name))[0];
    if (!holds(found, "true")) return std::nullopt;

    const Strings columns = annex_names(*this);
    Strings after;
    Strings patch;
    Strings wanted;
    if (found[1] == "true") wanted.push_back(select(names(keys), matched.name, is_due));
    if (found[0] == "true") {
        const NamedRows advanced = advance_held(run, self, *this, matched, asked.changes);
        after.push_back(select(columns, advanced.name, column::keep));
        patch.push_back(select(Strings{column::tid, column::keep} + columns, advanced.name, "_changed"));
        patch.push_back(select(Strings{column::tid, "false"} + names(layout().columns, column::old), matched.name,
                               fmt::format("_stored_tid IS NOT NULL AND _rows < {}", shrunken_group)));
        if (run.machine().any(advanced, "_lost")) wanted.push_back(select(names(keys), advanced.name, "_lost"));
    }
    if (!wanted.empty()) {
        const Reread rows = reread(run, self, {input, keys, asked.buckets}, union_all(wanted)).value();
        const NamedRows fresh = run.run("fresh", self, contents_of(run.plan(), *this, rows.query, 1), rows.reusable);
        after.push_back(select(columns, fresh.name));
        patch.push_back(select(Strings{"NULL::tid", "true"} + columns, fresh.name));
    }
    // The patch may delete the TOASTed values that the answers are read from, so it comes second.
    const NamedRows answers = run.run("answers", self,
                                      select(names(keys) + asked.answers, nested(union_all(after), "held")) +
                                          group_by(names(keys)) + "\nHAVING count(*) > 0");
    run.machine().apply_patch(Evaluation::step_name("changes", self), self, run.run("patch", self, union_all(patch)));
    return answers;
}

}  // namespace rollup::core
