// A row that goes is found by its key, so the expressions are evaluated only for rows that come.
#include "core/evaluation.h"

namespace rollup::core {

std::string Memo::fill(Evaluation& run) const { return extended(run.current(input)); }

std::optional<NamedRows> Memo::patch(Evaluation& run, NodeId self) const {
    const Changes& changes = run.net_changes(input);
    if (!changes) return std::nullopt;
    // Takes the inserted row if there is one, since its key may be spelled differently from the deleted row's.
    const Strings latest = each(names(run.columns(input)), [](const std::string& c) {
        return as(
            fmt::format(
                "CASE WHEN max(_sign) > 0 THEN rollup.first({0}) FILTER (WHERE _sign > 0) ELSE rollup.first({0}) END",
                c),
            c);
    });
    const NamedRows rows =
        run.run("rows", self,
                select(latest + Strings{as("max(_sign) > 0", column::keep)}, nested(changes.query, "changes")) +
                    group_by(names(keys)));
    const NamedRows matched = run.machine().match(Evaluation::step_name("matched", self), self, rows);
    const Strings values = each(computed, [](const Computed& c) {
        return as(fmt::format("CASE WHEN _keep THEN {} END", c.expression.sql), name(c.column));
    });
    return run.run("patch", self, select(Strings{column::tid, column::keep} + names(passed) + values, matched.name));
}

}  // namespace rollup::core
