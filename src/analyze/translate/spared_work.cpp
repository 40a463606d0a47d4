#include "analyze/translate/spared_work.h"

namespace rollup::analyze {

void require_some_work_spared(const Builder& builder) {
    const core::Plan& plan = builder.plan;
    // With a Memo the plan is kept in any case, since running the query would repeat every volatile call.
    if (plan.has<core::Memo>()) return;
    // For each node that is needed: whether some path up from it has no operator that reads all of its rows again.
    std::map<NodeId, bool> spared{{plan.root, true}};
    std::string reason;
    while (!spared.empty()) {
        const auto entry = spared.extract(std::prev(spared.end()));
        const NodeId node = entry.key();
        const core::Operator& op = plan.nodes[node].op;
        if (std::holds_alternative<core::Scan>(op) && entry.mapped()) return;
        if (builder.reasons.contains(node)) {
            const auto* join = std::get_if<core::Join>(&op);
            if (reason.empty() || join != nullptr || !std::get<core::Rerun>(op).one_row)
                reason = builder.reasons.at(node);
            if (join != nullptr) {
                spared.try_emplace(join->left, false);
            } else {
                for (const core::Rerun::Fed& fed : std::get<core::Rerun>(op).fed) spared.try_emplace(fed.node, false);
            }
            continue;
        }
        // The nodes above a stage read only the stage's few rows, so the work below it is spared.
        const bool reduces = core::is_stage(op) && !std::holds_alternative<core::Window>(op);
        for (const NodeId input : plan.inputs(node)) spared[input] = spared[input] || entry.mapped() || reduces;
    }
    if (!reason.empty()) throw Unsupported{reason};
}

std::string why_always_rerun(const Builder& builder) {
    for (const NodeId stage : builder.plan.stages()) {
        const auto* rerun = std::get_if<core::Rerun>(&builder.plan.nodes[stage].op);
        if (rerun != nullptr && rerun->always) return builder.reasons.at(stage);
    }
    return "";
}

}  // namespace rollup::analyze
