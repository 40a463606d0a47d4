#include "core/probing.h"

namespace rollup::core {
namespace {

// The join_collapse_limit of a refresh.
constexpr double most_ordered_tables = 10;

// The planner's work grows as 3^n for n tables that are joined on one value.
constexpr double tables_between_fences = 4;

struct Probe : SignedRows {
    double tables = 1;  // since the last fence
};

class Prober {
public:
    explicit Prober(Evaluation& run) : run_(run) {}

    // Joins the probe to the node's present rows. The result has the wanted columns that either side provides.
    Probe meet(NodeId id, Probe probe, const Expr& on, const ColumnSet& wanted) {
        const Node& node = run_.plan().nodes[id];
        Columns out;
        std::ranges::set_intersection(with(with({}, node.columns), probe.columns), wanted, std::back_inserter(out));
        const auto* join = std::get_if<Join>(&node.op);
        const auto* filter = std::get_if<Filter>(&node.op);
        const auto* map = std::get_if<Map>(&node.op);
        const auto suffices = [&](NodeId input) {
            return node.width > 1 && std::ranges::all_of(on.columns, [&](ColumnId column) {
                       return !holds(node.columns, column) || holds(run_.columns(input), column);
                   });
        };

        if (join != nullptr && join->kind == Join::inner && (suffices(join->left) || suffices(join->right.node))) {
            const auto [near, far] = suffices(join->left) ? std::pair(join->left, join->right.node)
                                                          : std::pair(join->right.node, join->left);
            const Expr& between = join->right.condition;
            return meet(far, meet(near, std::move(probe), on, with(wanted, between.columns)), between, wanted);
        }
        const bool has_fence = node.apart || !node.fenced.empty();
        if (join != nullptr && !has_fence && suffices(join->left)) {
            probe = fenced_if_full(meet(join->left, std::move(probe), on, with(wanted, join->right.condition.columns)));
            return {{with_present_right(*join, run_, probe.query, out, {column::sign}), out}, probe.tables + 1};
        }
        if (filter != nullptr && !has_fence && suffices(filter->input)) {
            probe = meet(filter->input, std::move(probe), on, with(wanted, filter->condition.columns));
            return {{select(signed_names(out), nested(probe.query, "input"), filter->condition.sql), out},
                    probe.tables};
        }
        if (map != nullptr && !has_fence && !map->returns_sets && suffices(map->input))
            return through(*map, std::move(probe), on, wanted, out);

        probe = fenced_if_full(std::move(probe));
        const std::string both = nested(probe.query, "l") + "\nJOIN " + nested(run_.current(id), "r") + " ON " + on.sql;
        return {{select(signed_names(out), both), out}, probe.tables + node.width};
    }

private:
    Probe through(const Map& map, Probe probe, const Expr& on, ColumnSet wanted, const Columns& out) {
        for (const Computed& computed : map.computed) wanted = with(std::move(wanted), computed.expression.columns);
        probe = meet(map.input, std::move(probe), on, wanted);
        const Strings list = each(out, [&](ColumnId column) {
            const auto found = std::ranges::find(map.computed, column, &Computed::column);
            return found == map.computed.end() ? name(column) : as(found->expression.sql, name(column));
        });
        return {{select(list + Strings{column::sign}, nested(probe.query, "input")), out}, probe.tables};
    }

    static Probe fenced_if_full(Probe probe) {
        if (probe.tables < tables_between_fences) return probe;
        return {{unmerged(probe.query), probe.columns}};
    }

    Evaluation& run_;
};

}  // namespace

std::optional<std::string> probed(Evaluation& run, NodeId node, const SignedRows& rows, const Expr& on,
                                  const Columns& out) {
    // The terms of a UNION ALL are better joined one by one.
    if (run.plan().nodes[node].width < most_ordered_tables || run.branches(node).size() > 1) return std::nullopt;
    const Probe met = Prober(run).meet(node, {rows}, on, with({}, out));
    return select(signed_names(out), nested(met.query, "met"));
}

}  // namespace rollup::core
