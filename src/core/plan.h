// A plan: how a query's result follows from its sources, as a graph of operators.
#pragma once

#include "core/operators.h"

namespace rollup::core {

enum class Strategy { delta, recompute, full };
const char* to_string(Strategy strategy);

struct Type {
    std::string sql;
    std::string collation{};   // empty for the default
    std::string equals = "=";  // empty if the type has no equality
};

// An expression as a value of that type and collation.
inline std::string typed(const std::string& sql, const Type& type) {
    return fmt::format("({})::{}{}", sql, type.sql, type.collation.empty() ? "" : " COLLATE " + type.collation);
}

struct Column {
    Type type;
    bool not_null = false;
};

struct Node {
    Operator op;
    Columns columns{};                   // those that other nodes read
    int consumers = 0;                   // 0 for a node that the result does not need
    std::vector<Columns> searched_by{};  // for a stage: what joins look its rows up by, other than its key
    bool cancels = false;                // most of its changes are rows that both come and go

    // Hints for writing the node's SQL, which change no row. See fences.h.
    Columns fenced{};    // computed once for each row, however often they are read
    bool apart = false;  // the rows are computed once for each statement, in a WITH item
    bool bulky = false;  // the plan has so many columns that its statements must be kept flat and short
    double width = 1;    // how many tables the planner has to put in order to join them
};

struct Plan {
    std::vector<Column> columns;
    std::vector<Node> nodes;  // a node comes after its inputs
    NodeId root = 0;
    Columns output;

    ColumnId add(Column column);
    NodeId add(Operator op);
    [[nodiscard]] const Type& type(ColumnId column) const { return columns.at(column).type; }
    [[nodiscard]] std::string null(ColumnId column) const;

    [[nodiscard]] Nodes inputs(NodeId node) const;
    [[nodiscard]] ColumnSet provides(NodeId node) const;
    [[nodiscard]] std::optional<Layout> layout(NodeId node) const;  // for a stage

    // Whether `is_wanted` holds for the node or for one below it. The search does not go below a node for which `stops`
    // holds.
    using Test = std::function<bool(const Operator&)>;
    [[nodiscard]] bool reaches(NodeId node, const Test& is_wanted, const Test& stops) const;

    // Keeps only what the output needs. Call it once, when the plan is complete.
    void prune();

    [[nodiscard]] Nodes stages() const;
    [[nodiscard]] Strategy strategy() const;

    // Whether the result needs an operator of this kind.
    template <typename Op>
    [[nodiscard]] bool has() const {
        return std::ranges::any_of(
            nodes, [](const Node& node) { return node.consumers > 0 && std::holds_alternative<Op>(node.op); });
    }

    // The attributes of a source that the plan reads.
    [[nodiscard]] std::set<int> attributes(int source) const;

private:
    void spell_out_padding();
};

ColumnSet with(ColumnSet set, const Columns& more);

// Where in `list` each of the columns stands. Those that it lacks are left out.
std::vector<int> positions(const Columns& list, const Columns& columns);

// A condition that pairs of columns are equal or both NULL, written so that an index or a hash join can serve it.
std::string null_safe_equal(const Plan& plan, const Columns& left, std::string_view left_prefix, const Columns& right,
                            std::string_view right_prefix);

}  // namespace rollup::core
