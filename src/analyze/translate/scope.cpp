#include "analyze/translate/scope.h"

#include "analyze/translate/indexes.h"
#include "pg/compat.h"

namespace rollup::analyze {

NodeId Scope::scan(int index) {
    RangeTblEntry* table = entry(index);
    const pg::OpenRelation relation(table->relid, AccessShareLock);
    core::Scan scan{builder_.survey().source_index({table->relid, table->inh})};
    scan.unique_keys = unique_keys(relation, table->inh);
    NodeId node = scans_[index] = builder_.plan.add(scan);
    // The results of volatile calls are kept by the keys of the rows.
    if (builder_.survey().calls_volatile && !scan.unique_keys.empty()) {
        for (const int attribute : scan.unique_keys[0]) source_column(index, attribute);
    }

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

void Scope::compute_whole_row(int index, NodeId& node) {
    Oid type = InvalidOid;
    pg::walk(query_, [&](Node* inner, int depth) {
        // The walk counts the query itself as a level.
        const auto* var = is_own_var(inner, depth - 1) ? castNode(Var, inner) : nullptr;
        if (var != nullptr && static_cast<int>(var->varno) == index && var->varattno == 0) type = var->vartype;
        return true;
    });
    if (type == InvalidOid) return;
    const Columns& columns = defined_.at(index);
    core::Strings fields = core::names(columns);
    std::string sql = fmt::format("ROW({})::{}", core::commas(fields), pg::type_sql(type));
    if (type == RECORDOID) {
        // Only a subquery can give the fields their names, which to_json and its kin show.
        for (int i = 0; i < std::ssize(fields); i++)
            fields[i] += " AS " + pg::quote_name(strVal(list_nth(entry(index)->eref->colnames, i)));
        sql = fmt::format("(SELECT fields.*::record FROM (SELECT {}) fields)", core::commas(fields));
    }
    computed_[{index, 0}] = builder_.compute(node, type, {sql, columns});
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
    // A child table need not have its parent's constraint.
    const bool has_children =
        entry(index)->inh && relation->rd_rel->relhassubclass && relation->rd_rel->relkind == RELKIND_RELATION;
    builder_.plan.columns[column].not_null =
        !padded_.contains(scans_.at(index)) && !has_children && pg::is_not_null(relation.get(), attribute);
    return builder_.reference(column);
}

Node* Scope::resolve(int index, int attribute) {
    const auto named = [&](ColumnId column) {
        const List* names = entry(index)->eref->colnames;
        Node* reference = builder_.reference(column);
        const auto original = column_of(builder_.definition(reference));
        if (original && attribute > 0 && attribute <= list_length(names))
            builder_.names[*original] = strVal(list_nth(names, attribute - 1));
        return reference;
    };
    if (const auto found = computed_.find({index, attribute}); found != computed_.end()) return named(found->second);
    const bool is_join = entry(index)->rtekind == RTE_JOIN;
    if (!is_join && !scans_.contains(index) && !defined_.contains(index)) return nullptr;
    if (attribute == 0)
        throw Unsupported{
            "the query uses the whole row of a join or an optional LATERAL item; list its columns instead"};
    if (scans_.contains(index)) return source_column(index, attribute);
    if (is_join) return bind_known(list_nth(entry(index)->joinaliasvars, attribute - 1));
    return named(defined_.at(index).at(attribute - 1));
}

bool Scope::can_bind(void* tree) {
    return !pg::contains(bind_known(tree), [](Node* node, int depth) { return is_own_var(node, depth); });
}

Node* Scope::bind(void* tree) {
    if (!can_bind(tree)) throw Unsupported{"a FROM item refers to one that is read after it"};
    return bind_known(tree);
}

void Scope::pad(NodeId node) {
    if (!padded_.insert(node).second) return;
    for (const NodeId input : builder_.plan.inputs(node)) pad(input);
}

Scope::Cte Scope::cte(const char* name, Index levels_up) {
    Scope* owner = this;
    for (Index level = 0; level < levels_up; level++) owner = owner->outer_;
    for (CommonTableExpr* definition : pg::items<CommonTableExpr>(owner->query_->cteList)) {
        if (strcmp(definition->ctename, name) != 0) continue;
        if (definition->cterecursive && builder_.as_0_1) throw Unsupported{"the query is recursive"};
        return {owner, definition};
    }
    throw std::logic_error("a CTE was not found");
}

bool is_own_var(Node* node, int depth) {
    return IsA(node, Var) && !column_of(node) && static_cast<int>(castNode(Var, node)->varlevelsup) == depth;
}

Node* Scope::bind_known(void* tree) {
    Node* bound = pg::rewrite(tree, [&](Node* node, int depth) -> Node* {
        const auto* aggregate = PG_AS(Aggref, node);
        const auto* grouping = PG_AS(GroupingFunc, node);
        if ((aggregate != nullptr && aggregate->agglevelsup > 0) ||
            (grouping != nullptr && grouping->agglevelsup > 0)) {
            throw Unsupported{"a subquery holds an aggregate of the query around it"};
        }
        if (!is_own_var(node, depth)) return nullptr;
        Node* resolved = resolve(castNode(Var, node)->varno, castNode(Var, node)->varattno);
        // A join's column may stand for Vars that are not known yet, and those count levels from here.
        return depth > 0 && pg::contains(resolved, is_own_var) ? nullptr : resolved;
    });
    for (const auto& redirect : redirections) bound = redirect(bound);
    return bound;
}

}  // namespace rollup::analyze
