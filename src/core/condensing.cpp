#include "core/condensing.h"

#include "core/properties.h"

namespace rollup::core {
namespace {

// How the nodes from a scan up to its aggregate read their columns.
struct Reading {
    ColumnSet exact;
    ColumnSet summed;
    std::map<ColumnId, int64_t> spans;

    // Each of these says whether the operator can take condensed rows.
    bool operator()(const Filter& filter) { return read(filter.condition.columns); }
    bool operator()(const Join& join) { return read(join.right.condition.columns); }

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
        return true;
    }

    bool read(const Columns& columns) {
        exact.insert(columns.begin(), columns.end());
        return true;
    }
};

}  // namespace

std::optional<Condensing> condensing(const Plan& plan, int source) {
    const Nodes path = plain_path(plan, source);
    // A Clock or a Rerun can produce changes even though no other source has changed.
    if (path.empty() || plan.has<Clock>() || plan.has<Rerun>()) return std::nullopt;
    Reading reading;
    for (const NodeId node : path) {
        if (!std::visit(reading, plan.nodes[node].op)) return std::nullopt;
    }

    const Scan& scan = std::get<Scan>(plan.nodes[path.front()].op);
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

std::optional<Condensing> condensing_of_rows(const Plan& plan, NodeId node) {
    for (const Node& below : plan.nodes) {
        const auto* scan = std::get_if<Scan>(&below.op);
        if (scan == nullptr || below.consumers == 0 || is_stage(plan.nodes[node].op) ||
            !holds(plain_path(plan, scan->source), node))
            continue;
        const auto how = condensing(plan, scan->source);
        if (!how) continue;
        Condensing result;
        const Columns& columns = plan.nodes[node].columns;
        for (int position = 0; position < std::ssize(columns); position++) {
            const auto attribute = scan->attributes.find(columns[position]);
            if (attribute == scan->attributes.end()) continue;
            if (how->summed.contains(attribute->second)) result.summed.insert(position);
            if (how->spans.contains(attribute->second)) result.spans[position] = how->spans.at(attribute->second);
        }
        return result;
    }
    return std::nullopt;
}

}  // namespace rollup::core
