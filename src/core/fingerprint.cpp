#include "core/fingerprint.h"

#include "core/evaluation.h"

namespace rollup::core {
namespace {

// A machine that names every table and attribute by its number, and runs nothing.
class Anonymous final : public Machine {
public:
    std::string source(int index) override { return fmt::format("source_{}", index); }
    std::string attribute(int, int number) override { return fmt::format("a{}", number); }
    std::string stored(NodeId stage) override { return fmt::format("stage_{}", stage); }
    std::optional<NamedRows> source_changes(int) override { return std::nullopt; }
    NamedRows run(const std::string&, const std::string&, bool) override { return {}; }
    std::vector<Strings> values(const std::string&) override { return {}; }
    bool any(const NamedRows&, const std::string&) override { return false; }
    NamedRows match(const std::string&, NodeId, const NamedRows&) override { return {}; }
    NamedRows apply_patch(const std::string&, NodeId, const NamedRows&) override { return {}; }
};

}  // namespace

std::string structure_of(const Plan& plan) {
    std::string text = listed(plan.output);
    for (NodeId id = 0; id <= plan.root; id++) {
        const Node& node = plan.nodes[id];
        if (node.consumers == 0) continue;
        text += fmt::format("\n{} of {}:", id, fmt::join(plan.inputs(id), ","));
        for (const std::string& field : std::visit([](const auto& op) { return op.structure(); }, node.op))
            text += " " + literal(field);
        for (const ColumnId column : node.columns)
            text += fmt::format(" {} {} {}", name(column), plan.type(column).sql, plan.type(column).collation);
    }
    return text;
}

std::string fingerprint_0_1(Plan plan) {
    for (Node& node : plan.nodes) node = {node.op, node.columns, node.consumers};  // that version had no fences
    Anonymous machine;
    Evaluation run(plan, machine);
    std::string text = run.output();
    for (const NodeId stage : plan.stages()) text += fmt::format("\nstage_{}: {}", stage, run.fill(stage));
    for (const Column& column : plan.columns) text += fmt::format("\n{} {}", column.type.sql, column.type.collation);
    for (size_t at = 0; (at = text.find(column::tid, at)) != std::string::npos;)
        text.replace(at, column::tid.size(), "_row_id");  // that version's name for it
    return text;
}

}  // namespace rollup::core
