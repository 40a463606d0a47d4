#include "analyze/translate/set_operations.h"

#include "analyze/translate/equality.h"
#include "analyze/translate/grouping.h"
#include "core/measures.h"

namespace rollup::analyze {
namespace {

// Each table here has the operation's columns and then the carried ones.
class SetOperations {
public:
    SetOperations(Scope& scope, const Link& link) : scope_(scope), builder_(scope.builder()), link_(link) {}

    Table read(Node* tree) {
        pg::call([] { check_stack_depth(); });
        if (const auto* leaf = PG_AS(RangeTblRef, tree)) return read_leaf(leaf->rtindex);
        const auto* operation = castNode(SetOperationStmt, tree);
        const ColumnId side = builder_.add_column(BOOLOID);
        std::vector<Table> inputs;
        add_inputs(operation, operation, inputs);
        Table table = unite(operation, inputs, side);
        if (operation->op != SETOP_UNION) return count_sides(operation, table, side);
        if (!operation->all) {
            table.columns =
                distinct(builder_, table.node,
                         core::each(table.columns, [&](ColumnId c) { return builder_.reference(c); }), "UNION");
        }
        return table;
    }

    int first_leaf = 0;

private:
    // A chain of unions becomes one. Nested, it would wrap its first branch once for each of the others.
    void add_inputs(const SetOperationStmt* top, const SetOperationStmt* operation, std::vector<Table>& inputs) {
        pg::call([] { check_stack_depth(); });
        for (Node* side : {operation->larg, operation->rarg}) {
            const auto* below = PG_AS(SetOperationStmt, side);
            if (below != nullptr && top->op == SETOP_UNION && below->op == SETOP_UNION && (below->all || !top->all) &&
                pg::call(equal, below->colTypes, top->colTypes) &&
                pg::call(equal, below->colCollations, top->colCollations)) {
                add_inputs(top, below, inputs);
            } else {
                inputs.push_back(read(side));
            }
        }
    }

    Table read_leaf(int index) {
        if (first_leaf == 0) first_leaf = index;
        Query* query = scope_.entry(index)->subquery;
        Link link;
        if (link_.domain) {
            link.domain = renumbered(builder_, *link_.domain);
            query = castNode(Query, substituted(builder_, query, link_.domain->columns, link.domain->columns));
        }
        Table table = translate(builder_, query, &scope_, link);
        const bool appends = castNode(SetOperationStmt, scope_.query()->setOperations)->all;
        scope_.reads_sorted_rows =
            scope_.reads_sorted_rows || (appends && !table.order.sql.empty() && !builder_.as_0_1);
        std::ranges::copy(link.carried, std::back_inserter(table.columns));
        return table;
    }

    Table unite(const SetOperationStmt* operation, const std::vector<Table>& inputs, ColumnId side) {
        core::Union both;
        for (const Table& input : inputs)
            both.branches.push_back({input.node, {{side, {both.branches.empty() ? "true" : "false"}}}});
        Columns columns;
        for (int i = 0; i < static_cast<int>(inputs[0].columns.size()); i++) {
            const bool is_own = i < list_length(operation->colTypes);
            Node* sample = builder_.reference(inputs[0].columns[i]);
            const Oid type = is_own ? list_nth_oid(operation->colTypes, i) : pg::type_of(sample);
            const Oid collation = is_own ? list_nth_oid(operation->colCollations, i) : pg::collation_of(sample);
            columns.push_back(builder_.add_column(type, collation));
            for (size_t branch = 0; branch < inputs.size(); branch++)
                both.branches[branch].values[columns.back()] =
                    converted(builder_, inputs.at(branch).columns[i], columns.back());
        }
        return {builder_.plan.add(std::move(both)), columns};
    }

    // A stage counts each row's copies on either side, and the result has as many as the operation says.
    Table count_sides(const SetOperationStmt* operation, const Table& both, ColumnId side) {
        require_equality(builder_, both.columns);
        core::Aggregate stage = core::make_aggregate(builder_.plan, both.node, both.columns);
        stage.total = false;
        const auto count = [&](const std::string& filter) {
            const core::Call call{.known_as = "count", .filter = {filter}, .reads = {side}};
            return core::add_measure(builder_.plan, stage, core::find_rule(call), call);
        };
        const core::Expr left = count(core::name(side));
        const core::Expr right = count("NOT " + core::name(side));
        NodeId node = builder_.plan.add(std::move(stage));
        const bool intersects = operation->op == SETOP_INTERSECT;
        builder_.note(node, {intersects ? "INTERSECT" : "EXCEPT", core::Strategy::delta,
                             "a stage counts the copies of each row on either side"});
        const Columns reads{left.columns[0], right.columns[0]};
        if (operation->all) {
            const std::string copies =
                intersects ? fmt::format("least({}, {})", left.sql, right.sql) : left.sql + " - " + right.sql;
            node = builder_.plan.add(core::Lateral{node, {"rollup.series(1, " + copies + ")", reads}, {}});
        } else {
            node = builder_.plan.add(core::Filter{
                node, {fmt::format("{} > 0 AND {} {} 0", left.sql, right.sql, intersects ? ">" : "="), reads}});
        }
        return {node, both.columns};
    }

    Scope& scope_;
    Builder& builder_;
    const Link& link_;
};

}  // namespace

core::Expr converted(const Builder& builder, ColumnId from, ColumnId to) {
    Node* value = builder.reference(from);
    const Oid collation = pg::collation_of(builder.reference(to));
    core::Expr result = Builder::render(pg::call(coerce_to_common_type, nullptr, value, builder.type(to), "UNION"));
    if (collation != InvalidOid && collation != pg::collation_of(value))
        result.sql += " COLLATE " + (collation == DEFAULT_COLLATION_OID ? "\"default\"" : pg::collation_sql(collation));
    return result;
}

Table read_operand(Scope& scope, const Link& link, Node* operand) { return SetOperations(scope, link).read(operand); }

NodeId combine_sets(Scope& scope, Link& link) {
    SetOperations operations(scope, link);
    const Table table = operations.read(scope.query()->setOperations);
    const auto own =
        table.columns.begin() + list_length(castNode(SetOperationStmt, scope.query()->setOperations)->colTypes);
    scope.define(operations.first_leaf, {table.columns.begin(), own});
    link.carried.assign(own, table.columns.end());
    return table.node;
}

}  // namespace rollup::analyze
