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
    std::optional<NamedRows> source_changes(int) override { return std::nullopt; }
    NamedRows run(const std::string&, const std::string&, bool) override { return {}; }
    std::vector<Strings> values(const std::string&) override { return {}; }
    bool any(const NamedRows&, const std::string&) override { return false; }
    NamedRows match(const std::string&, NodeId, const NamedRows&) override { return {}; }
    NamedRows apply_patch(const std::string&, NodeId, const NamedRows&) override { return {}; }
};

std::string listed(const Columns& columns) { return commas(names(columns)); }

std::string listed(const std::vector<Computed>& list) {
    return commas(each(list, [](const Computed& c) { return as(c.expression.sql, name(c.column)); }));
}

struct Structure {
    Strings operator()(const Scan& scan) const {
        const auto attribute = [](const auto& entry) { return as(std::to_string(entry.second), name(entry.first)); };
        return {"scan", std::to_string(scan.source), commas(each(scan.attributes, attribute))};
    }
    Strings operator()(const Unit&) const { return {"unit"}; }
    Strings operator()(const Filter& filter) const { return {"filter", filter.condition.sql}; }
    Strings operator()(const Map& map) const { return {"map", listed(map.computed)}; }
    Strings operator()(const Lateral& lateral) const {
        return {"lateral", lateral.item.sql, listed(lateral.columns), lateral.outer_condition.value_or(Expr{}).sql};
    }
    Strings operator()(const Union& all) const {
        const auto value = [](const auto& entry) { return as(entry.second.sql, name(entry.first)); };
        return Strings{"union"} + each(all.branches, [&](const auto& one) { return commas(each(one.values, value)); });
    }
    Strings operator()(const Join& join) const {
        constexpr std::array kinds{"join", "left join", "semi join", "anti join", "mark join"};
        return {kinds.at(join.kind), join.right.condition.sql, join.partners ? join.partners->condition.sql : "",
                name(join.marked)};
    }
    Strings operator()(const Clock& clock) const { return {"clock", as(clock.now.sql, name(clock.column))}; }
    Strings operator()(const Aggregate& aggregate) const {
        return Strings{aggregate.total ? "total" : "aggregate", listed(aggregate.layout().columns)} +
               each(aggregate.parts, [](const Part& part) { return part.identity; });
    }
    Strings operator()(const Window& window) const { return extending("window", window); }
    Strings operator()(const Memo& memo) const { return extending("memo", memo); }
    Strings operator()(const Top& top) const {
        return extending("top", top) + Strings{top.order.sql, std::to_string(top.capacity)};
    }

    static Strings extending(const char* kind, const Extending& stage) {
        return {kind, listed(stage.keys), listed(stage.passed), listed(stage.computed)};
    }
};

}  // namespace

std::string structure_of(const Plan& plan) {
    std::string text = listed(plan.output);
    for (NodeId id = 0; id <= plan.root; id++) {
        const Node& node = plan.nodes[id];
        if (node.consumers == 0) continue;
        text += fmt::format("\n{} of {}:", id, fmt::join(plan.inputs(id), ","));
        for (const std::string& field : std::visit(Structure{}, node.op)) text += " " + literal(field);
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
