#include "analyze/translate/domain.h"

#include "analyze/translate/equality.h"
#include "analyze/translate/grouping.h"

namespace rollup::analyze {

Domain::Domain(Builder& builder, NodeId& outer_rows, const core::ColumnSet& outer_columns, const std::string& subject)
    : builder_(builder), outer_(outer_columns.begin(), outer_columns.end()) {
    const auto reference = [&](ColumnId column) { return builder.reference(column); };
    const std::vector<Node*> keys = core::each(outer_, [&](ColumnId column) { return as_key(reference(column)); });
    parameters_ = builder.compute(outer_rows, keys);
    // The subquery may tell apart values that are equal, such as 1.0 and 1.00, so their images become keys too.
    for (Node* key : keys) {
        if (equality_is_identity(key)) continue;
        parameters_.push_back(builder.compute(outer_rows, {make_image(key)})[0]);
        builder.plan.columns[parameters_.back()].not_null = true;
    }
    table_.node = outer_rows;
    table_.columns = distinct(builder, table_.node, core::each(parameters_, reference), subject);
}

Domain Domain::twin() const {
    Domain other = *this;
    other.table_ = renumbered(builder_, table_);
    return other;
}

Node* Domain::redirected(void* tree) const {
    return pg::rewrite(tree, [&](Node* node, int) -> Node* {
        const auto found = std::ranges::find(outer_, column_of(node).value_or(-1));
        if (found == outer_.end()) return nullptr;
        return from_key(builder_.reference(table_.columns[found - outer_.begin()]), node);
    });
}

Match Domain::match(const Columns& keys) const {
    Match result;
    for (size_t i = 0; i < parameters_.size(); i++) result.same.emplace_back(parameters_[i], keys.at(i));
    return result;
}

}  // namespace rollup::analyze
