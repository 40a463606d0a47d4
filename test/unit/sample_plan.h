#pragma once

#include "core/measures.h"

namespace rollup::core {

/// The start of a plan over usage (id PRIMARY KEY, customer, units, note), for tests to build on.
struct SamplePlan {
    ColumnId column() { return plan.add(Column{.type = {.sql = "integer"}}); }

    /// A call of an aggregate with one argument.
    static Call call(const std::string& function, ColumnId argument, Operand operand = small_integer) {
        return {.known_as = function,
                .operand = operand,
                .arguments = {Expr::of(argument)},
                .result = {.sql = "bigint"},
                .whole = function + "(" + name(argument) + ")",
                .inputs = {name(argument)},
                .reads = {argument}};
    }

    /// The column that holds the first part of a measure.
    ColumnId measure(Aggregate& stage, const Call& call) {
        return add_measure(plan, stage, find_rule(call), call).columns.at(0);
    }

    void finish(NodeId root, const Columns& output) {
        plan.root = root;
        plan.output = output;
        plan.prune();
    }

    Plan plan;
    ColumnId id = column();
    ColumnId customer = column();
    ColumnId units = column();
    ColumnId note = column();
    NodeId usage = plan.add(
        Scan{.source = 0, .attributes = {{id, 1}, {customer, 2}, {units, 3}, {note, 4}}, .unique_keys = {{1}}});
};

}  // namespace rollup::core
