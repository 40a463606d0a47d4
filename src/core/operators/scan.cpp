// The leaves of a plan.
#include "core/evaluation.h"

namespace rollup::core {

Provided Scan::provides() const {
    return {each(attributes, [](const auto& entry) { return entry.first; })};
}

ColumnSet Scan::prune(const ColumnSet& needed) {
    std::erase_if(attributes, [&](const auto& entry) { return !needed.contains(entry.first); });
    return {};
}

Strings Scan::current(Evaluation& run, const Columns& out) const {
    Machine& machine = run.machine();
    const Strings list =
        each(out, [&](ColumnId c) { return as(machine.attribute(source, attributes.at(c)), name(c)); });
    return {select(list, machine.source(source) + " source")};
}

Changes Scan::changes(Evaluation& run, const Columns& out) const {
    const std::optional<NamedRows> pending = run.machine().source_changes(source);
    if (!pending) return {};
    const Strings list = each(out, [&](ColumnId c) { return as(fmt::format("a{}", attributes.at(c)), name(c)); });
    return {select(list + Strings{column::sign}, pending->name), true};
}

Strings Unit::current(Evaluation&, const Columns&) { return {"SELECT"}; }

Changes Unit::changes(Evaluation&, const Columns&) { return {}; }

Strings Scan::structure() const {
    const auto attribute = [](const auto& entry) { return as(std::to_string(entry.second), name(entry.first)); };
    return {"scan", std::to_string(source), commas(each(attributes, attribute))};
}

}  // namespace rollup::core
