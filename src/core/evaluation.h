// Carries the sources' changes through a plan, node by node. docs/architecture.md says why the rules are right.
#pragma once

#include "core/properties.h"

namespace rollup::core {

// The signed changes of a node: its new rows minus its old ones.
struct Changes {
    std::string query{};     // of the node's columns and the sign; empty if nothing changed
    bool stored = false;     // the query only reads rows that are at hand, so it is cheap to repeat
    bool net = false;        // every row that went was there before, and an update is an adjacent pair
    bool cancelled = false;  // no row both came and went
    bool inflated = false;   // it holds pairs of old and new rows that never met, which cancel

    explicit operator bool() const { return !query.empty(); }
};

struct EvaluationOptions {
    // Cancel rows that came and went before any expression sees them. It is slower, but such a row raises no error.
    bool careful = false;

    // For some stages, a condition on their keys. Changes to other groups or partitions are left out.
    std::map<NodeId, std::string> only_groups{};

    // One source has changed, and each change is likely to meet many rows of another.
    bool condenses_partners = false;
};

class Evaluation {
public:
    Evaluation(const Plan& plan, Machine& machine, EvaluationOptions options = {});

    // Patches every stage, and returns the net changes of the output, or nothing if there are none. Rows with the
    // same values in `key`, a subset of the output, are adjacent.
    std::optional<std::string> advance(const Columns& key, bool key_is_unique);

    // Patches the stages below one, and returns that one's patch without applying it, or nothing if it has none.
    std::optional<NamedRows> patch_for(NodeId stage);

    // A query for all rows of a stage or of the output. The stages below must be up to date. The exception is
    // `unstored`, the stage that uses NAME as its table: its rows are computed from its input.
    std::string fill(NodeId stage);
    std::string output(const std::optional<ResultStage>& unstored = std::nullopt);

    // Whether advance() had to read groups or partitions again.
    [[nodiscard]] bool recomputed() const { return recomputed_; }

    // For the operators.
    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] Machine& machine() const { return machine_; }
    [[nodiscard]] const Columns& columns(NodeId node) const { return plan_.nodes[node].columns; }
    [[nodiscard]] const Columns& fenced() const { return plan_.nodes[node_].fenced; }  // of node()
    [[nodiscard]] std::string only_groups(NodeId stage) const;
    [[nodiscard]] bool filling() const { return filling_; }  // reading all rows of a stage's input
    [[nodiscard]] bool careful() const { return options_.careful; }
    void note_recompute() { recomputed_ = true; }

    // A node's present rows, as the terms of a UNION ALL. The planner can probe each term's indexes, which it cannot
    // always do for the whole.
    Strings branches(NodeId node);
    std::string current(NodeId node) { return union_all(branches(node)); }

    // The node's present rows that meet a condition, condensed (condensing.h) and with a sign. Nothing if condensing
    // would be wrong or not worthwhile.
    std::optional<std::string> condensed(NodeId node, const std::string& condition);

    // The rows that a recursion's step makes of those in a FROM item, which has the columns of the recursion's inputs.
    std::string step(const Recursive& recursion, const std::string& rows);
    std::string start_of_step(const Recurring& node);

    [[nodiscard]] const Changes& changes(NodeId node) const { return changes_[node]; }
    const Changes& stored_changes(NodeId node);
    const Changes& net_changes(NodeId node);

    // The node whose rows, changes or patch are being worked out.
    [[nodiscard]] NodeId node() const { return node_; }

    // Runs a query for one of a node's steps.
    NamedRows run(std::string_view step, NodeId node, const std::string& query, bool reusable = true);
    static std::string step_name(std::string_view step, NodeId node);

private:
    Strings own_branches(NodeId node);
    std::string statement(const std::string& query);
    void advance_below(NodeId end);
    std::optional<NamedRows> own_patch(NodeId stage);
    std::optional<NamedRows> with_kept_changes(NodeId stage, NodeId input,
                                               const std::function<std::optional<NamedRows>()>& patch);
    Changes changes_of(NodeId node);
    [[nodiscard]] Changes reading(const NamedRows& rows, NodeId node, bool net) const;
    [[nodiscard]] static Strings output_list(const Columns& columns);

    const Plan& plan_;
    Machine& machine_;
    EvaluationOptions options_;
    std::vector<Changes> changes_;
    std::map<ColumnId, std::string> starts_of_steps_;  // by each recursion's level
    NodeId node_ = 0;
    bool has_condensed_ = false;
    bool recomputed_ = false;
    bool filling_ = false;
};

// The columns and the sign, as a select list.
Strings signed_names(const Columns& columns);

// Signed rows without the pairs that cancel.
std::string cancelled(const std::string& changes, const Columns& columns);

// The patch that turns old rows, which have a tid, into new ones, touching only those that differ. Where a key is
// given it must be unique among the new rows, and a row that keeps its key is updated in place.
std::string difference(const std::string& old_rows, const std::string& new_rows, const Strings& columns,
                       const std::optional<Strings>& key, bool old_keys_may_repeat = false);

// The patch that makes a stage hold the rows of a query, which has the stage's columns.
NamedRows patch_to_hold(Evaluation& run, NodeId stage, const std::string& query);

// A FROM item for a table as a patch would leave it. `added` holds the rows that the patch keeps.
std::string overlaid(const std::string& table, const Strings& columns, const NamedRows& patch, const NamedRows& added);

}  // namespace rollup::core
