#include "core/fingerprint.h"

#include "core/evaluation.h"

namespace rollup::core {
namespace {

// Gives every table and attribute its number for a name, and runs nothing.
class Anonymous final : public Machine {
public:
    std::string source(int index) override { return fmt::format("source_{}", index); }
    std::string attribute(int, int number) override { return fmt::format("a{}", number); }
    std::string stored(NodeId stage) override { return fmt::format("stage_{}", stage); }
    std::optional<Relation> source_changes(int) override { return std::nullopt; }
    Relation run(const std::string&, const std::string&, bool) override { return {}; }
    std::vector<Strings> values(const std::string&) override { return {}; }
    bool any(const Relation&, const std::string&) override { return false; }
    Relation match(const std::string&, NodeId, const Relation&) override { return {}; }
    Relation patch(const std::string&, NodeId, const Relation&) override { return {}; }
};

}  // namespace

std::string fingerprint(const Plan& plan) {
    Anonymous machine;
    Evaluation run(plan, machine);
    std::string text = run.output();
    for (const NodeId stage : plan.stages()) text += fmt::format("\nstage_{}: {}", stage, run.fill(stage));
    for (const Column& column : plan.columns) text += fmt::format("\n{} {}", column.type.sql, column.type.collation);
    return text;
}

}  // namespace rollup::core
