#include "analyze/scope.h"

#include "analyze/indexes.h"
#include "pg/compat.h"

namespace rollup::analyze {

NodeId Scope::scan(int index) {
    RangeTblEntry* table = entry(index);
    if (table->tablesample != nullptr) throw Unsupported{"TABLESAMPLE picks rows by where they lie"};
    const pg::OpenRelation relation(table->relid, AccessShareLock);
    core::Scan scan{builder_.survey().source_index({table->relid, table->inh})};
    scan.unique_keys = unique_keys(relation, table->inh);
    NodeId node = scans_[index] = builder_.plan.add(std::move(scan));

    // What is computed from the row is computed here, so that an outer join can pad it like a stored column.
    const std::set<int> selected = selected_attributes(query_, table);
    for (const int attribute : relation.attributes()) {
        if (!selected.contains(attribute) && !selected.contains(0)) continue;
        Node* expression = pg::call(pg::virtual_column, relation.get(), attribute);
        if (expression == nullptr) continue;
        expression = pg::rewrite(expression, [&](Node* inner, int) {
            const auto* var = PG_AS(Var, inner);
            return var != nullptr ? source_column(index, var->varattno) : nullptr;
        });
        computed_[{index, attribute}] = builder_.compute(node, {expression})[0];
    }
    if (selected.contains(0)) {
        auto* row = pg::call([] { return makeNode(RowExpr); });
        row->row_typeid = relation->rd_rel->reltype;
        row->row_format = COERCE_EXPLICIT_CAST;
        for (int attribute = 1; attribute <= relation->rd_att->natts; attribute++) {
            Node* field = relation.attribute(attribute)->attisdropped
                              ? pg::node(pg::call(makeNullConst, INT4OID, -1, InvalidOid))
                              : resolve(index, attribute);
            row->args = pg::call(lappend, row->args, static_cast<void*>(field));
        }
        computed_[{index, 0}] = builder_.compute(node, {pg::node(row)})[0];
    }
    return node;
}

// A column gets its number when it is first read, so that adding or dropping other columns leaves the plan as it is.
Node* Scope::source_column(int index, int attribute) {
    auto& attributes = std::get<core::Scan>(builder_.plan.nodes[scans_.at(index)].op).attributes;
    for (const auto& [column, number] : attributes) {
        if (number == attribute) return builder_.reference(column);
    }
    const Oid table = entry(index)->relid;
    const pg::OpenRelation relation(table, AccessShareLock);
    const ColumnId column =
        builder_.add_column(relation.attribute(attribute)->atttypid, relation.attribute(attribute)->attcollation,
                            {nullptr, table, attribute});
    attributes[column] = attribute;
    return builder_.reference(column);
}

Node* Scope::resolve(int index, int attribute) {
    if (const auto found = computed_.find({index, attribute}); found != computed_.end()) {
        return builder_.reference(found->second);
    }
    if (attribute == 0)
        throw Unsupported{"the query uses the whole row of a subquery or join; list its columns instead"};
    if (scans_.contains(index)) return source_column(index, attribute);
    if (entry(index)->rtekind == RTE_JOIN) return bind(list_nth(entry(index)->joinaliasvars, attribute - 1));
    return builder_.reference(defined_.at(index).at(attribute - 1));
}

Node* Scope::bind(void* tree) {
    return pg::rewrite(tree, [&](Node* node, int depth) -> Node* {
        const auto* aggregate = PG_AS(Aggref, node);
        const auto* grouping = PG_AS(GroupingFunc, node);
        if ((aggregate != nullptr && aggregate->agglevelsup > 0) ||
            (grouping != nullptr && grouping->agglevelsup > 0)) {
            throw Unsupported{"a subquery holds an aggregate of the query around it"};
        }
        const auto* var = PG_AS(Var, node);
        if (var == nullptr || column_of(node) || static_cast<int>(var->varlevelsup) != depth) return nullptr;
        return resolve(var->varno, var->varattno);
    });
}

}  // namespace rollup::analyze
