#include "core/fences.h"

#include <charconv>

namespace rollup::core {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

// In characters of SQL, each of which takes the planner about 100 bytes.
constexpr double harmless_text = 250'000;
constexpr double longest_unfenced = 500;

// In copies of one SELECT. A chain of n subqueries makes n^2 / 2, so the two limits are 100 and about 30 levels.
constexpr double harmless_copies = 5000;
constexpr double most_copies_in_one_piece = 500;

// In copies of one item of a select list, each of which takes the planner about 2 kB.
constexpr double harmless_items = 30'000;

constexpr double harmless_repeated_tables = 16;

Nodes used_nodes(const Plan& plan) {
    Nodes used;
    for (NodeId id = 0; id <= plan.root; id++) {
        if (plan.nodes[id].consumers > 0) used.push_back(id);
    }
    return used;
}

// How long a plan's expressions become once each column in them is replaced by its own expression. It fences the
// columns that get longer than a limit.
class Inlining {
public:
    Inlining(const Plan& plan, double limit) : limit_(limit), nodes_(plan.nodes.size()) {
        for (const NodeId id : used_nodes(plan)) {
            here_ = &nodes_[id];
            for (const NodeId input : plan.inputs(id)) {
                here_->subtree += nodes_[input].subtree;
                for (const auto& [column, length] : nodes_[input].lengths) give(column, length);
            }
            std::visit([&](const auto& op) { add(op); }, plan.nodes[id].op);
            // What is above a stage reads its table.
            if (is_stage(plan.nodes[id].op) || here_->apart) *here_ = {.apart = here_->apart};
            std::erase_if(here_->lengths, [&](const auto& entry) {
                return !std::ranges::binary_search(plan.nodes[id].columns, entry.first);
            });
        }
    }

    [[nodiscard]] bool is_harmless() const { return inlined_ <= harmless_text + 4 * written_; }

    void apply_to(Plan& plan) const {
        for (size_t id = 0; id < nodes_.size(); id++) {
            plan.nodes[id].fenced = nodes_[id].fenced;
            plan.nodes[id].apart = nodes_[id].apart;
        }
    }

private:
    struct Inlined {
        std::map<ColumnId, double> lengths{};  // of the columns that stand for expressions
        double subtree = 0;                    // the length of all expressions here and below
        Columns fenced{};
        bool apart = false;
    };

    // Counts an expression, and returns its length with its columns inlined. Text that only looks like a column name
    // can make the result too large, which is harmless.
    double read(std::string_view sql) {
        auto length = static_cast<double>(sql.size());
        written_ += length;
        for (size_t at = sql.find("_c"); at != std::string_view::npos; at = sql.find("_c", at + 2)) {
            ColumnId column = -1;
            std::from_chars(sql.data() + at + 2, sql.data() + sql.size(), column);
            if (const auto found = here_->lengths.find(column); found != here_->lengths.end()) length += found->second;
        }
        inlined_ += length;
        here_->subtree += length;
        return length;
    }

    void give(ColumnId column, double length) { here_->lengths[column] = std::max(here_->lengths[column], length); }

    void give_or_fence(ColumnId column, double length) {
        if (length <= limit_) return give(column, length);
        here_->fenced.push_back(column);
    }

    // The other operators put no expression into the SQL of those above them.
    template <typename Op>
    requires(!std::is_base_of_v<Extending, Op>) static void add(const Op&) {}
    void add(const Filter& filter) { read(filter.condition.sql); }
    void add(const Clock& clock) { give(clock.column, read(clock.now.sql)); }

    void add(const Map& map) {
        for (const Computed& computed : map.computed) give_or_fence(computed.column, read(computed.expression.sql));
        if (!map.returns_sets) return;
        // The planner merges no subquery that returns sets.
        here_->lengths.clear();
        here_->fenced.clear();
    }

    void add(const Lateral& lateral) {
        const double length = read(lateral.item.sql);
        if (lateral.item.sql.starts_with('(') && !lateral.item.sql.ends_with("OFFSET 0)")) {
            for (const ColumnId column : lateral.columns) give_or_fence(column, length);
        }
        if (lateral.outer_condition) read(lateral.outer_condition->sql);
    }

    void add(const Union& all) {
        std::map<ColumnId, double> longest;
        for (const Union::Branch& branch : all.branches) {
            for (const auto& [column, value] : branch.values) {
                const double length = value.is_column() ? here_->lengths[value.columns[0]] : read(value.sql);
                longest[column] = std::max(longest[column], length);
            }
        }
        here_->lengths = std::move(longest);
    }

    void add(const Join& join) {
        const double length = read(join.right.condition.sql);
        if (join.kind != Join::mark || join.at_most_one) return;
        // The mark is an EXISTS that holds the whole right side.
        give(join.marked, length + nodes_[join.right.node].subtree);
        here_->apart = here_->lengths[join.marked] > limit_;
    }

    void add(const Aggregate& aggregate) {
        for (const ColumnId key : aggregate.keys) read(name(key));
        for (const Part& part : aggregate.parts) {
            for (const Part::Field& field : part.fields) read(field.fill);
        }
    }

    void add(const Extending& stage) {
        for (const Computed& computed : stage.computed) read(computed.expression.sql);
    }

    double limit_;
    std::vector<Inlined> nodes_;
    Inlined* here_ = nullptr;
    double written_ = 0;
    double inlined_ = 0;
};

// The size of the SQL for a node's present rows. The defaults are those of a table.
struct Nesting {
    double terms = 1;  // of its UNION ALL
    double selects = 1;
    double copies = 1;  // of SELECTs, as the planner works its way down
    double width = 1;
};

Nesting nesting_of(const Plan& plan, NodeId id, const std::vector<Nesting>& known) {
    const Operator& op = plan.nodes[id].op;
    const auto* join = std::get_if<Join>(&op);
    // A join's partners are not part of its present rows.
    const Nodes inputs = join != nullptr ? Nodes{join->left, join->right.node} : plan.inputs(id);
    if (inputs.empty() || is_stage(op)) return {};
    Nesting sum{0, 0, 0, 0};
    for (const NodeId input : inputs) {
        const Nesting below = plan.nodes[input].apart ? Nesting{} : known[input];
        sum.terms = join != nullptr ? 1 : sum.terms + below.terms;
        sum.selects += below.selects;
        sum.copies += below.copies;
        sum.width = join != nullptr ? sum.width + known[input].width : std::max(sum.width, known[input].width);
    }
    sum.selects += sum.terms;
    sum.copies += sum.selects;
    return sum;
}

void fence_subqueries(Plan& plan) {
    const Nodes used = used_nodes(plan);
    const auto joins =
        std::ranges::count_if(used, [&](NodeId id) { return std::holds_alternative<Join>(plan.nodes[id].op); });
    std::vector<Nesting> known(plan.nodes.size());
    bool is_harmless = true;
    for (const NodeId id : used) {
        known[id] = nesting_of(plan, id, known);
        plan.nodes[id].width = known[id].width;
        is_harmless = is_harmless && known[id].copies <= harmless_copies + 20 * static_cast<double>(used.size()) &&
                      known[id].width <= harmless_repeated_tables + static_cast<double>(joins);
    }
    if (is_harmless) return;
    for (const NodeId id : used) {
        Node& node = plan.nodes[id];
        known[id] = nesting_of(plan, id, known);
        node.apart =
            node.apart || known[id].copies > most_copies_in_one_piece || (node.consumers > 1 && known[id].selects > 2);
    }
}

// Each join is a subquery that lists all its columns again, which adds up for many joins of wide rows.
void mark_if_bulky(Plan& plan) {
    const Nodes used = used_nodes(plan);
    std::vector<double> items(plan.nodes.size());
    double copies = 0;
    for (const NodeId id : used) {
        const Node& node = plan.nodes[id];
        items[id] = static_cast<double>(node.columns.size());
        for (const NodeId input : is_stage(node.op) ? Nodes{} : plan.inputs(id))
            items[id] += plan.nodes[input].apart ? 0 : items[input];
        copies += items[id];
    }
    for (const NodeId id : used) plan.nodes[id].bulky = copies > harmless_items;
}

}  // namespace

void place_fences(Plan& plan) {
    if (!Inlining(plan, unlimited).is_harmless()) Inlining(plan, longest_unfenced).apply_to(plan);
    fence_subqueries(plan);
    mark_if_bulky(plan);
}

}  // namespace rollup::core
