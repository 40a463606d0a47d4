#include "core/reread.h"

namespace rollup::core {
namespace {

// The item's rows beside those of a query for some of the input.
std::string rows_beside(const Rerun& rerun, Evaluation& run, const std::string& input) {
    const Strings fed = each(rerun.fed, [&](const Rerun::Fed& one) {
        return one.name + " AS " +
               nested(select({"*"}, nested(run.current(one.node), "fed")) +
                      (one.order.sql.empty() ? "" : "\nORDER BY " + one.order.sql));
    });
    const std::string item =
        fed.empty() ? rerun.item.sql : nested("WITH " + commas(fed) + "\n" + select({"*"}, rerun.item.sql + " part"));
    const std::string aliases = rerun.columns.empty() ? "" : " (" + commas(names(rerun.columns)) + ")";
    const std::string beside = rerun.keys.empty() ? "" : nested(input, "input") + "\nCROSS JOIN LATERAL ";
    return select(names(rerun.layout().columns), beside + item + " item" + aliases, rerun.condition.sql);
}

// The patch for when only the input has changed: the item is run just for the inserted values.
NamedRows patch_for_input(const Rerun& rerun, Evaluation& run, NodeId self) {
    const std::string changes = nested(run.changes(rerun.input).query, "changes");
    const Columns columns = rerun.layout().columns;
    run.note_recompute();
    const NamedRows gone = run.machine().match(Evaluation::step_name("matched", self), self,
                                               run.run("gone", self, select(names(rerun.keys), changes, "_sign < 0")));
    const std::string came = rows_beside(rerun, run, select(names(rerun.keys), changes, "_sign > 0"));
    return run.run("patch", self,
                   difference(matched_rows(gone, columns), "TABLE " + run.run("came", self, came).name, names(columns),
                              std::nullopt));
}

}  // namespace

Nodes Rerun::inputs() const {
    Nodes all = watched;
    for (const Fed& one : fed) all.push_back(one.node);
    all.push_back(input);
    return all;
}

Provided Rerun::provides() const {
    const ColumnSet all = with(with({}, keys), columns);
    return {{all.begin(), all.end()}};
}

ColumnSet Rerun::prune(const ColumnSet& needed) {
    std::ranges::copy_if(columns, std::back_inserter(kept), [&](ColumnId column) { return needed.contains(column); });
    ColumnSet reads = with(with({}, keys), watched_columns);
    for (const Fed& one : fed) reads = with(with(std::move(reads), one.columns), one.order.columns);
    return reads;
}

Layout Rerun::layout() const {
    Columns stored = keys;
    std::ranges::copy(kept, std::back_inserter(stored));
    return {stored, keys, one_row};
}

std::string Rerun::fill(Evaluation& run) const { return rows_beside(*this, run, run.current(input)); }

std::optional<NamedRows> Rerun::patch(Evaluation& run, NodeId self) const {
    const auto has_changed = [&](NodeId node) { return node != input && run.changes(node); };
    if (!always && std::ranges::none_of(inputs(), has_changed)) return patch_for_input(*this, run, self);
    return patch_to_hold(run, self, fill(run));
}

Strings Rerun::structure() const {
    // Such a stage is run again at every refresh, whatever has changed. So its SQL is left out, and renaming a table
    // costs no rebuild.
    if (always) return {"rerun always", listed(layout().columns)};
    return Strings{"rerun", item.sql, views, listed(layout().columns)} +
           each(fed, [](const Fed& one) { return one.order.sql; });
}

}  // namespace rollup::core
