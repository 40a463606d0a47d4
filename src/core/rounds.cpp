#include "core/rounds.h"

namespace rollup::core {
namespace {

// Work is measured in rows that a round passes on. Running the whole recursion costs several such units for each stored
// row, which it must compute and compare.
constexpr int64_t work_of_a_statement = 25;
constexpr int64_t work_of_a_stored_row = 4;
constexpr int64_t work_without_asking = 50'000;

bool takes_rows_singly(const Operator& op, NodeId from) {
    if (const auto* join = std::get_if<Join>(&op)) return join->kind == Join::inner || join->left == from;
    if (const auto* all = std::get_if<Union>(&op)) return all->branches.size() == 1;
    return std::holds_alternative<Filter>(op) || std::holds_alternative<Map>(op) ||
           std::holds_alternative<Lateral>(op) || std::holds_alternative<Clock>(op);
}

}  // namespace

const Recursive* as_recursive(const Operator& op) {
    if (const auto* recursion = std::get_if<Recursion>(&op)) return recursion;
    return std::get_if<Closure>(&op);
}

std::string recursive_item(Evaluation& run, const Recursive& recursion, const std::string& name, const char* unite,
                           const Strings& values, const Strings& seen) {
    // The server wants both halves to agree even in the lengths of their types.
    const Strings list = each(recursion.columns,
                              [&](ColumnId column) {
                                  const Type& type = run.plan().type(column);
                                  const std::string collation =
                                      type.collation.empty() ? "" : " COLLATE " + type.collation;
                                  return as(core::name(column) + "::" + type.sql + collation, core::name(column));
                              }) +
                         values;
    return name + " AS " +
           nested(select(list, nested(run.current(recursion.base), "base")) + "\n" + unite + "\n" +
                  select(list, nested(run.step(recursion, nested(select(seen, name))), "step")));
}

NamedRows Rounds::run(const std::string& step, const std::string& query) {
    const std::string turn = step + (turns_[step]++ % 2 == 0 ? "_a" : "_b");
    run_.machine().discard(Evaluation::step_name(turn, stage_));
    NamedRows rows = run_.run(turn, stage_, query);
    work_ += work_of_a_statement + rows.rows;
    return rows;
}

NamedRows Rounds::match(const NamedRows& probes) {
    const std::string name = Evaluation::step_name("matched", stage_);
    run_.machine().discard(name);
    return run_.machine().match(name, stage_, probes);
}

bool Rounds::are_too_many() {
    if (work_ <= std::max(allowed_, work_without_asking)) return false;
    // The stored rows are counted only up to the number that would justify the work so far.
    allowed_ = 2 * work_;
    const std::string probe =
        fmt::format("{}\nOFFSET {} LIMIT 1", select({}, run_.machine().stored(stage_)), work_ / work_of_a_stored_row);
    return run_.run("size", stage_, probe, false).rows == 0;
}

Nodes linear_step(const Plan& plan, NodeId recurring, NodeId step) {
    std::set<NodeId> dependent{recurring};
    const auto depends = [&](NodeId input) { return dependent.contains(input); };
    for (NodeId id = recurring + 1; id <= step; id++) {
        if (std::ranges::any_of(plan.inputs(id), depends)) dependent.insert(id);
    }
    Nodes path{step};
    while (path.back() != recurring) {
        Nodes inputs = plan.inputs(path.back());
        std::erase_if(inputs, std::not_fn(depends));
        if (inputs.size() != 1 || !takes_rows_singly(plan.nodes[path.back()].op, inputs[0])) return {};
        path.push_back(inputs[0]);
    }
    return path;
}

bool has_step_apart(const Plan& plan) {
    for (NodeId id = 0; id <= plan.root; id++) {
        const auto* recurring = std::get_if<Recurring>(&plan.nodes[id].op);
        if (recurring == nullptr || plan.nodes[id].consumers == 0) continue;
        const Nodes path = linear_step(plan, id, as_recursive(plan.nodes[recurring->stage(plan)].op)->step);
        if (path.empty() || std::ranges::any_of(path, [&](NodeId node) { return plan.nodes[node].apart; })) return true;
    }
    return false;
}

}  // namespace rollup::core
