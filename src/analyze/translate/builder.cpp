#include "analyze/translate/builder.h"

#include "analyze/facts/clock_words.h"
#include "analyze/facts/purity.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/quick.h"

namespace rollup::analyze {
namespace {

// No range table is this long, so the number marks a reference to a plan's column at any depth of a tree.
constexpr int plan_varno = 1 << 24;

}  // namespace

std::optional<ColumnId> column_of(const Node* node) {
    if (node == nullptr || !IsA(node, Var)) return std::nullopt;
    const auto* var = reinterpret_cast<const Var*>(node);
    return var->varno == plan_varno ? std::optional<ColumnId>(var->varattno - 1) : std::nullopt;
}

core::ColumnSet columns_in(void* tree) {
    core::ColumnSet found;
    pg::walk(tree, [&](Node* node, int) {
        if (const auto column = column_of(node)) found.insert(*column);
        return true;
    });
    return found;
}

core::Type Builder::describe(Oid type, Oid collation) {
    // A domain's constraints hold for the query's values, but not for the NULLs that pad them on the way.
    const Oid base = pg::call(getBaseType, type);
    const Oid equals = pg::call(lookup_type_cache, base, TYPECACHE_EQ_OPR)->eq_opr;
    return {pg::type_sql(base), pg::collation_sql(collation), equals == InvalidOid ? "" : pg::operator_sql(equals)};
}

ColumnId Builder::add_column(Oid type, Oid collation, Origin origin) {
    const ColumnId column = plan.add(core::Column{describe(type, collation)});
    if (column >= PG_INT16_MAX) throw Unsupported{"the query has too many columns"};
    facts_[column] = {type, collation, origin};
    return column;
}

ColumnId Builder::add_column_for(Node* expression) {
    const ColumnId column = add_column(pg::type_of(expression), pg::collation_of(expression), {expression});
    if (const auto copied = column_of(expression)) plan.columns[column].not_null = plan.columns[*copied].not_null;
    return column;
}

Node* Builder::reference(ColumnId column) const {
    const Facts& facts = facts_.at(column);
    return pg::node(
        pg::call(makeVar, plan_varno, static_cast<AttrNumber>(column + 1), facts.type, -1, facts.collation, 0));
}

Node* Builder::definition(Node* expression) const {
    for (;;) {
        const auto column = column_of(expression);
        if (!column || origin(*column).definition == nullptr) return expression;
        expression = origin(*column).definition;
    }
}

core::Expr Builder::render(Node* expression) {
    if (const auto name = volatile_function(expression)) {
        throw Unsupported{*name + "() is volatile, and its results cannot be stored in this part of the query"};
    }
    return render_volatile(expression);
}

core::Expr Builder::render_volatile(Node* expression) {
    if (const auto reason = reason_in(expression, Purity::unwatched)) throw Unsupported{*reason};
    if (has(expression, Purity::clock))
        throw Unsupported{"the current time is read in a part of the query where it cannot be stored"};
    const core::ColumnSet columns = columns_in(expression);
    return {deparse(with_clock_checks(expression), core::name), {columns.begin(), columns.end()}};
}

Columns Builder::compute(NodeId& node, const std::vector<Node*>& expressions, bool fresh) {
    core::Map map{node, {}};
    Columns result;
    for (Node* expression : expressions) {
        if (const auto column = column_of(expression); column && !fresh) {
            result.push_back(*column);
            continue;
        }
        result.push_back(add_column_for(expression));
        map.computed.push_back({result.back(), render(expression), "", span_of_bucket(expression)});
        if (Node* quick = with_quick_buckets(expression))
            map.computed.back().quick = deparse(with_clock_checks(quick), core::name);
        map.returns_sets = map.returns_sets || pg::call(expression_returns_set, expression);
    }
    if (!map.computed.empty()) node = plan.add(std::move(map));
    return result;
}

ColumnId Builder::compute(NodeId& node, Oid type, const core::Expr& expression) {
    const ColumnId column = add_column(type);
    node = plan.add(core::Map{node, {{column, expression}}});
    return column;
}

void Builder::filter(NodeId& node, Node* condition) {
    if (condition == nullptr) return;
    node = plan.add(core::Filter{node, render(condition)});
    conditions[node] = condition;
}

void Builder::note(NodeId node, Note note, std::optional<ColumnId> column) {
    notes_.push_back({node, column, std::move(note)});
}

void Builder::renote(NodeId node, Note note) {
    const auto old = std::ranges::find(notes_, node, &PlacedNote::node);
    if (old != notes_.end()) old->note = std::move(note);
}

std::vector<Note> Builder::notes() const {
    std::vector<Note> result;
    for (const auto& [node, column, note] : notes_) {
        if (plan.nodes[node].consumers == 0) continue;
        if (!column || core::holds(plan.nodes[node].columns, *column)) result.push_back(note);
    }
    return result;
}

std::string Builder::spell(Node* expression) const {
    // Limits the expansion, since a column's definition may be large, and may be used many times in another.
    int budget = 32;
    const pg::Replacer expand = [&](Node* node, int) -> Node* {
        if (!column_of(node) || --budget < 0) return nullptr;
        Node* defined = definition(node);
        for (const auto& [join, value] : moving_values) {
            if (column_of(defined) == value.second) defined = value.first;
        }
        if (defined == node) budget++;
        return defined == node ? nullptr : pg::rewrite(defined, expand);
    };
    return deparse(pg::rewrite(expression, expand), [&](ColumnId column) {
        const Origin& from = origin(column);
        if (from.relation != InvalidOid) return pg::column_name(from.relation, from.attribute);
        return names.contains(column) ? names.at(column) : core::name(column);
    });
}

std::string Builder::spell(const Columns& columns) const {
    return core::commas(core::each(columns, [&](ColumnId column) { return spell(reference(column)); }));
}

bool Builder::is_read_directly(NodeId node, ColumnId column) const {
    const auto scans_it = [&](const core::Operator& op) {
        const auto* scan = std::get_if<core::Scan>(&op);
        return scan != nullptr && scan->attributes.contains(column);
    };
    return plan.reaches(node, scans_it, core::is_stage);
}

Table renumbered(Builder& builder, const Table& table) {
    core::Union::Branch branch{table.node, {}};
    Table result{0, {}, table.order.sql.empty() ? core::Expr{} : core::Expr{"true"}};
    for (const ColumnId column : table.columns) {
        result.columns.push_back(builder.add_column_for(builder.reference(column)));
        branch.values[result.columns.back()] = core::Expr::of(column);
    }
    result.node = builder.plan.add(core::Union{{branch}});
    return result;
}

Node* substituted(const Builder& builder, void* tree, const Columns& from, const Columns& to) {
    return pg::rewrite(tree, [&](Node* node, int) -> Node* {
        const auto found = std::ranges::find(from, column_of(node).value_or(-1));
        return found == from.end() ? nullptr : builder.reference(to.at(found - from.begin()));
    });
}

void Builder::require_storable() const {
    for (const auto& [column, reason] : withheld) {
        const auto needs_it = [column = column](const core::Node& node) { return core::holds(node.columns, column); };
        if (std::ranges::any_of(plan.nodes, needs_it)) throw Unsupported{reason};
    }
    for (const NodeId stage : plan.stages()) {
        const Columns columns = plan.layout(stage)->columns;
        if (columns.size() * 2 >= MaxHeapAttributeNumber) throw Unsupported{"a stage would have too many columns"};
        for (const ColumnId column : columns) {
            if (plan.type(column).sql.starts_with("record") &&
                (!facts_.contains(column) || pg::is_builtin(type(column)))) {
                throw Unsupported{"a row value without a named type would have to be stored"};
            }
            if (facts_.contains(column) && pg::call(get_typtype, type(column)) == TYPTYPE_PSEUDO)
                throw Unsupported{"a value of type " + plan.type(column).sql + " would have to be stored"};
        }
    }
}

}  // namespace rollup::analyze
