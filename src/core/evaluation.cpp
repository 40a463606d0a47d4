#include "core/evaluation.h"

#include "core/condensing.h"

namespace rollup::core {

Strings signed_names(const Columns& columns) { return names(columns) + Strings{column::sign}; }

std::string cancelled(const std::string& changes, const Columns& columns) {
    const Strings samples = samples_of(names(columns));
    const std::string totals = select(samples + Strings{as("sum(_sign)", "_total")}, nested(changes, "changes")) +
                               group_by({image(names(columns))});
    return select(names(columns) + Strings{as("CASE WHEN _total > 0 THEN 1 ELSE -1 END", column::sign)},
                  nested(totals, "totals") + ", rollup.series(1, abs(_total))");
}

std::string difference(const std::string& old_rows, const std::string& new_rows, const Strings& columns,
                       const std::optional<Strings>& key, bool old_keys_may_repeat) {
    // Copies of a row are told apart by number.
    const std::string copy = key && old_keys_may_repeat ? "row_number() OVER (PARTITION BY " + image(*key) + ")" : "1";
    const Strings identity =
        key ? Strings{as(image(*key), "_identity"), as(copy, "_copy"), as(image(columns), "_image")}
            : Strings{as(image(columns), "_identity"), as("''::bytea", "_image"),
                      as("row_number() OVER (PARTITION BY " + image(columns) + ")", "_copy")};
    const std::string before = select(identity + Strings{column::tid}, nested(old_rows, "old"));
    const std::string after = select(identity + columns, nested(new_rows, "new"));
    return select(Strings{column::tid, as("new._identity IS NOT NULL", column::keep)} + columns,
                  nested(before, "old") + " FULL JOIN " + nested(after, "new") +
                      " ON old._identity = new._identity AND old._copy = new._copy",
                  "old._image IS DISTINCT FROM new._image");
}

std::string overlaid(const std::string& table, const Strings& columns, const NamedRows& patch, const NamedRows& added) {
    // With no condition inside the UNION ALL, the planner can still probe the table's indexes.
    const std::string both = union_all({select(Strings{as("ctid", column::tid)} + columns, table),
                                        select(Strings{"NULL::tid"} + columns, added.name)});
    return nested(select(
        columns, nested(both, "patched"),
        fmt::format("NOT EXISTS (SELECT FROM {} patch WHERE patch._stored_tid = patched._stored_tid)", patch.name)));
}

NamedRows patch_to_hold(Evaluation& run, NodeId stage, const std::string& query) {
    const Layout layout = run.plan().layout(stage).value();
    const Strings columns = names(layout.columns);
    run.note_recompute();
    const NamedRows fresh = run.run("fresh", stage, query);
    const std::string stored = select(Strings{as("ctid", column::tid)} + columns, run.machine().stored(stage));
    return run.run("patch", stage,
                   difference(stored, "TABLE " + fresh.name, columns,
                              layout.unique ? std::optional(names(layout.key)) : std::nullopt));
}

Evaluation::Evaluation(const Plan& plan, Machine& machine, EvaluationOptions options)
    : plan_(plan), machine_(machine), options_(std::move(options)), changes_(plan.nodes.size()) {}

std::string Evaluation::step_name(std::string_view step, NodeId node) { return fmt::format("_{}_{}_", step, node); }

NamedRows Evaluation::run(std::string_view step, NodeId node, const std::string& query, bool reusable) {
    return machine_.run(step_name(step, node), statement(query), reusable);
}

// The query, preceded by a WITH item for each node with Node::apart that it reads.
std::string Evaluation::statement(const std::string& query) {
    Strings items;
    for (NodeId node = plan_.root; node >= 0; node--) {
        if (!plan_.nodes[node].apart) continue;
        const std::string item = step_name("rows_of", node);
        const auto reads_it = [&](const std::string& text) { return text.find(item) != std::string::npos; };
        if (reads_it(query) || std::ranges::any_of(items, reads_it))
            items.push_back(item + " AS MATERIALIZED " + nested(union_all(own_branches(node))));
    }
    std::ranges::reverse(items);
    return items.empty() ? query : "WITH " + commas(items) + "\n" + query;
}

std::string Evaluation::only_groups(NodeId stage) const {
    const auto found = options_.only_groups.find(stage);
    return found != options_.only_groups.end() ? found->second : "";
}

Strings Evaluation::branches(NodeId node) {
    if (plan_.nodes[node].apart) return {select(names(columns(node)), step_name("rows_of", node))};
    return own_branches(node);
}

Strings Evaluation::own_branches(NodeId node) {
    const NodeId outer = std::exchange(node_, node);
    Strings terms = std::visit(
        [&]<typename Op>(const Op& op) -> Strings {
            if constexpr (Stage<Op>) {
                return {select(names(columns(node)), machine_.stored(node) + " stage")};
            } else {
                return op.current(*this, columns(node));
            }
        },
        plan_.nodes[node].op);
    node_ = outer;
    return terms;
}

std::optional<std::string> Evaluation::condensed(NodeId node, const std::string& condition) {
    if (!options_.condenses_partners || has_condensed_) return std::nullopt;
    // With a second changed scan, changes on the way to the aggregate would be cancelled against each other, which
    // condensed rows do not allow.
    const auto has_changes = [&](const Node& each) {
        const auto* scan = std::get_if<Scan>(&each.op);
        return scan != nullptr && each.consumers > 0 && machine_.source_changes(scan->source);
    };
    const auto is_shared = [](const Node& each) { return each.consumers > 1 || each.apart || each.cancels; };
    if (std::ranges::count_if(plan_.nodes, has_changes) != 1 || std::ranges::any_of(plan_.nodes, is_shared))
        return std::nullopt;
    const auto how = condensing_of_rows(plan_, node);
    if (!how) return std::nullopt;
    const std::string query =
        select(names(columns(node)) + Strings{as("1", column::sign)}, nested(current(node), "partners"), condition);
    const auto rows = machine_.run_condensing(step_name("condensed", node), query, *how);
    has_condensed_ = rows.has_value();
    return rows ? std::optional("TABLE " + rows->name) : std::nullopt;
}

std::string Evaluation::step(const Recursive& recursion, const std::string& rows) {
    starts_of_steps_[recursion.level] = rows;
    std::string query = current(recursion.step);
    starts_of_steps_.erase(recursion.level);
    return query;
}

std::string Evaluation::start_of_step(const Recurring& node) {
    const auto found = starts_of_steps_.find(node.level);
    return found != starts_of_steps_.end() ? found->second : machine_.stored(node.stage(plan_));
}

Changes Evaluation::reading(const NamedRows& rows, NodeId node, bool net) const {
    if (rows.rows == 0) return {};
    return {select(signed_names(columns(node)), rows.name), true, net};
}

const Changes& Evaluation::stored_changes(NodeId node) {
    Changes& changes = changes_[node];
    // Pairs that cancel would multiply in each further join, so they are removed now.
    if (changes.inflated) return net_changes(node);
    if (changes && !changes.stored) changes = reading(run("changes", node, changes.query), node, changes.net);
    return changes;
}

const Changes& Evaluation::net_changes(NodeId node) {
    Changes& changes = changes_[node];
    if (changes && !changes.cancelled) {
        changes = reading(run("net", node, cancelled(changes.query, columns(node))), node, false);
        changes.cancelled = true;
    }
    return changes;
}

// Runs `patch` without the input's changes to groups that the stage has deleted (division.h). Other readers of the
// input still get all its changes. An aggregate does not come here: it drops whole groups after folding them.
std::optional<NamedRows> Evaluation::with_kept_changes(NodeId stage, NodeId input,
                                                       const std::function<std::optional<NamedRows>()>& patch) {
    const Changes all = stored_changes(input);
    if (!all) return std::nullopt;
    Changes kept =
        reading(machine_.still_kept(step_name("kept", stage), stage, run("unkept", stage, all.query)), input, all.net);
    if (!kept) return std::nullopt;
    kept.cancelled = all.cancelled;
    changes_[input] = kept;
    std::optional<NamedRows> result = patch();
    changes_[input] = all;
    return result;
}

std::optional<NamedRows> Evaluation::own_patch(NodeId stage) {
    const auto is_unchanged = [&](NodeId input) { return !changes(input); };
    if (!always_runs(plan_.nodes[stage].op) && std::ranges::all_of(plan_.inputs(stage), is_unchanged))
        return std::nullopt;
    const std::optional<NamedRows> patch = std::visit(
        [&]<typename Op>(const Op& op) -> std::optional<NamedRows> {
            if constexpr (std::is_base_of_v<Extending, Op>) {
                if (machine_.lacks_groups(stage))
                    return with_kept_changes(stage, op.input, [&] { return op.patch(*this, stage); });
            }
            if constexpr (Stage<Op>) return op.patch(*this, stage);
            throw std::logic_error("only a stage has a patch");
        },
        plan_.nodes[stage].op);
    return patch && patch->rows > 0 ? patch : std::nullopt;
}

Changes Evaluation::changes_of(NodeId node) {
    return std::visit(
        [&]<typename Op>(const Op& op) -> Changes {
            if constexpr (Stage<Op>) {
                const std::optional<NamedRows> patch = own_patch(node);
                if (!patch) return {};
                return reading(machine_.apply_patch(step_name("changes", node), node, *patch), node,
                               op.layout().unique);
            } else {
                Changes result = op.changes(*this, columns(node));
                for (const NodeId input : op.inputs()) result.inflated = result.inflated || changes(input).inflated;
                return result;
            }
        },
        plan_.nodes[node].op);
}

Strings Evaluation::output_list(const Columns& columns) {
    Strings list;
    for (const ColumnId column : columns) list.push_back(as(name(column), fmt::format("_o{}", list.size() + 1)));
    return list;
}

void Evaluation::advance_below(NodeId end) {
    for (NodeId node = 0; node < end; node++) {
        if (plan_.nodes[node].consumers == 0) continue;
        node_ = node;
        changes_[node] = changes_of(node);
        if (options_.careful || plan_.nodes[node].cancels) net_changes(node);
        if (plan_.nodes[node].consumers > 1 || plan_.nodes[node].apart) stored_changes(node);
    }
}

std::optional<NamedRows> Evaluation::patch_for(NodeId stage) {
    advance_below(stage);
    node_ = stage;
    return own_patch(stage);
}

std::optional<std::string> Evaluation::advance(const Columns& key, bool key_is_unique) {
    advance_below(plan_.root + 1);
    const Changes& changes = changes_[plan_.root];
    if (!changes) return std::nullopt;
    const Strings list = output_list(plan_.output) + Strings{column::sign};
    if (changes.net && key_is_unique) return statement(select(list, nested(changes.query, "changes")));
    return statement(select(list, nested(cancelled(changes.query, columns(plan_.root)), "changes")) + "\nORDER BY " +
                     commas({image(names(key_is_unique ? key : columns(plan_.root))), column::sign}));
}

std::string Evaluation::fill(NodeId stage) {
    filling_ = true;
    std::string query = std::visit(
        [&]<typename Op>(const Op& op) -> std::string {
            if constexpr (Stage<Op>) return statement(op.fill(*this));
            throw std::logic_error("only a stage can be filled");
        },
        plan_.nodes[stage].op);
    filling_ = false;
    return query;
}

std::string Evaluation::output(const std::optional<ResultStage>& unstored) {
    if (unstored) return select(output_list(unstored->columns), nested(fill(unstored->node), "result"));
    return statement(select(output_list(plan_.output), nested(current(plan_.root), "result")));
}

}  // namespace rollup::core
