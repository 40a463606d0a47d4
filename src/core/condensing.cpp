#include "core/condensing.h"

namespace rollup::core {
namespace {

// How the nodes from a scan up to its aggregate read their columns.
struct Reading {
    ColumnSet exact;
    ColumnSet summed;
    std::map<ColumnId, int64_t> spans;

    // Each of these says whether the operator can take condensed rows.
    bool operator()(const Filter& filter) { return read(filter.condition.columns); }
    bool operator()(const Join& join) { return join.kind == Join::inner && read(join.right.condition.columns); }

    bool operator()(const Map& map) {
        for (const Computed& computed : map.computed) {
            if (computed.span == 0) {
                read(computed.expression.columns);
            } else {
                int64_t& span = spans.try_emplace(computed.expression.columns.at(0), computed.span).first->second;
                span = std::min(span, computed.span);
            }
        }
        return true;
    }

    bool operator()(const Aggregate& aggregate) {
        for (const Part& part : aggregate.parts) {
            if (part.weighing == Weighing::never || (part.weighing == Weighing::totals && !part.argument)) return false;
            if (part.weighing == Weighing::totals) summed.insert(*part.argument);
            std::ranges::copy_if(part.reads, std::inserter(exact, exact.end()),
                                 [&](ColumnId column) { return column != part.argument; });
        }
        return aggregate.spelled.empty() && read(aggregate.keys);
    }

    template <typename Op>
    bool operator()(const Op&) const {
        return false;
    }

    bool read(const Columns& columns) {
        exact.insert(columns.begin(), columns.end());
        return true;
    }
};

std::optional<NodeId> only_scan(const Plan& plan, int source) {
    Nodes scans;
    for (NodeId id = 0; id <= plan.root; id++) {
        if (plan.nodes[id].consumers == 0) continue;
        // The clock makes changes of its own.
        if (std::holds_alternative<Clock>(plan.nodes[id].op)) return std::nullopt;
        const auto* scan = std::get_if<Scan>(&plan.nodes[id].op);
        if (scan != nullptr && scan->source == source) scans.push_back(id);
    }
    return scans.size() == 1 ? std::optional(scans[0]) : std::nullopt;
}

std::optional<NodeId> only_consumer(const Plan& plan, NodeId node) {
    for (NodeId id = node + 1; plan.nodes[node].consumers == 1 && id <= plan.root; id++) {
        if (plan.nodes[id].consumers > 0 && holds(plan.inputs(id), node)) return id;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Condensing> condensing(const Plan& plan, int source) {
    std::optional<NodeId> node = only_scan(plan, source);
    if (!node) return std::nullopt;
    const Scan& scan = std::get<Scan>(plan.nodes[*node].op);
    Reading reading;
    while (!is_stage(plan.nodes[*node].op)) {
        node = only_consumer(plan, *node);
        if (!node || !std::visit(reading, plan.nodes[*node].op)) return std::nullopt;
    }

    Condensing result;
    for (const ColumnId column : reading.summed) {
        if (!scan.attributes.contains(column) || reading.exact.contains(column)) return std::nullopt;
        result.summed.insert(scan.attributes.at(column));
    }
    for (const auto& [column, span] : reading.spans) {
        if (scan.attributes.contains(column) && !reading.exact.contains(column))
            result.spans[scan.attributes.at(column)] = span;
    }
    return result;
}

}  // namespace rollup::core
