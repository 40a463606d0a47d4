#include "analyze/translate/sublinks.h"

#include "analyze/translate/buckets.h"
#include "analyze/translate/correlation.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/equality.h"
#include "analyze/translate/lower.h"
#include "analyze/translate/query.h"
#include "core/measures.h"
#include "core/properties.h"

namespace rollup::analyze {
namespace {

Query* query_of(const SubLink* link) {
    Query* query = pg::copy(castNode(Query, link->subselect));
    if (link->subLinkType != EXISTS_SUBLINK) return query;
    // Only whether there is a row counts.
    const Const* count = known_value(query->limitCount);
    if (count != nullptr && DatumGetInt64(count->constvalue) > 0) query->limitCount = nullptr;
    if (is_plain(query) && !query->hasTargetSRFs) query->targetList = query->sortClause = NIL;
    return query;
}

const Param* as_subquery_value(Node* node) {
    const auto* parameter = PG_AS(Param, node);
    return parameter != nullptr && parameter->paramkind == PARAM_SUBLINK ? parameter : nullptr;
}

// A subquery inside the test has values of its own, which do not count.
bool holds_subquery_value(Node* test) {
    bool found = false;
    pg::walk(test, [&](Node* node, int) {
        found = found || as_subquery_value(node) != nullptr;
        return !IsA(node, SubLink);
    });
    return found;
}

// The comparison of ANY, ALL or a row, with the subquery's values in it. Only its outer operands can be computed
// beside the outer rows.
Node* test_with(Scope& scope, NodeId& rows, const SubLink* link, const std::vector<Node*>& values) {
    return pg::rewrite(link->testexpr, [&](Node* node, int) -> Node* {
        if (const Param* parameter = as_subquery_value(node)) return values.at(parameter->paramid - 1);
        return IsA(node, List) || holds_subquery_value(node) ? nullptr : lower(scope, rows, node);
    });
}

std::vector<Node*> references(const Builder& builder, const Columns& columns) {
    return core::each(columns, [&](ColumnId column) { return builder.reference(column); });
}

// Groups the subquery's rows by its keys, with measures that are computed again for each touched key.
class Collector {
public:
    Collector(Scope& scope, Correlated& inner) : builder_(scope.builder()), inner_(inner) {
        const Columns keys = builder_.compute(inner.table.node, references(builder_, inner.keys), true);
        for (Node*& condition : inner.match.conditions) condition = substituted(builder_, condition, inner.keys, keys);
        for (size_t i = 0; i < inner.match.same.size(); i++) inner.match.same[i].second = keys[i];
        stage_ = core::make_aggregate(builder_.plan, inner.table.node, keys);
        stage_.buckets = indexed(builder_, find_buckets(builder_, inner.table.node, keys));
    }

    Node* add(const core::Call& call, Oid type, Oid collation) {
        const ColumnId column = builder_.add_column(type, collation);
        measures_.push_back({column, core::add_measure(builder_.plan, stage_, core::find_rule(call), call)});
        return builder_.reference(column);
    }

    Node* collect(const std::string& whole, const Columns& reads, Oid type, Oid collation) {
        return add({.known_as = "",
                    .result = Builder::describe(type, collation),
                    .whole = whole,
                    .inputs = core::names(reads),
                    .reads = reads},
                   type, collation);
    }

    void finish() {
        const NodeId stage = builder_.plan.add(stage_);
        builder_.note(stage, {"value of a subquery", core::Strategy::recompute,
                              "its rows are read again for each key that a change touches"});
        inner_.table.node = builder_.plan.add(core::Map{stage, measures_});
    }

private:
    Builder& builder_;
    Correlated& inner_;
    core::Aggregate stage_{};
    std::vector<core::Computed> measures_;
};

// The values of a subquery that may return one row at most.
std::vector<Node*> join_single_row(Scope& scope, NodeId& rows, Query* query) {
    if (auto totals = join_totals(scope, rows, query)) return *totals;
    Builder& builder = scope.builder();
    Correlated inner = decorrelate(scope, rows, query, true);
    std::vector<Node*> values = references(builder, inner.table.columns);
    if (!core::is_unique(builder.plan, inner.table.node, core::with({}, inner.keys))) {
        // A second row is an error only for an outer row that asks for it.
        Collector collector(scope, inner);
        Node* count = collector.add({"count"}, INT8OID, InvalidOid);
        const Oid single = own_function("single", {INT8OID, ANYELEMENTOID});
        for (Node*& value : values) {
            const ColumnId column = column_of(value).value();
            const Oid type = pg::type_of(value);
            const Oid collation = pg::collation_of(value);
            Node* first = collector.collect("rollup.first(" + core::name(column) + ")", {column}, type, collation);
            value = pg::node(pg::call(makeFuncExpr, single, type, pg::list_of(std::vector{count, first}), collation,
                                      collation, COERCE_EXPLICIT_CALL));
        }
        collector.finish();
    }
    rows = join(scope, core::Join::left_outer, rows, inner.table.node, inner.match);
    return values;
}

Node* join_array(Scope& scope, NodeId& rows, SubLink* link) {
    Correlated inner = decorrelate(scope, rows, query_of(link), true);
    const core::Expr order = inner.table.order;
    if (order.sql == "true")
        throw Unsupported{"an array relies on the order of a subquery; give its own query an ORDER BY"};
    const ColumnId element = inner.table.columns[0];
    Columns reads = order.columns;
    reads.push_back(element);
    const Oid type = pg::type_of(pg::node(link));
    Collector collector(scope, inner);
    const std::string whole =
        fmt::format("array_agg({}::{}{})", core::name(element), pg::type_sql(scope.builder().type(element)),
                    order.sql.empty() ? "" : " ORDER BY " + order.sql);
    Node* array = collector.collect(whole, reads, type, pg::collation_of(pg::node(link)));
    collector.finish();
    rows = join(scope, core::Join::left_outer, rows, inner.table.node, inner.match);
    Node* empty = pg::call([&] {
        return pg::node(makeConst(type, -1, exprCollation(array), -1,
                                  PointerGetDatum(construct_empty_array(get_element_type(type))), false, false));
    });
    return make_case({{make_is_null(array), empty}}, array);
}

// Whether some row of the subquery makes the test NULL. For a plain equality that is a matter of keys, too.
Node* some_unknown(Scope& scope, NodeId& rows, const Correlated& inner, Node* test) {
    Builder& builder = scope.builder();
    const core::ColumnSet own = builder.plan.provides(inner.table.node);
    const auto is_own = [&](Node* side) {
        return !columns_in(side).empty() && std::ranges::includes(own, columns_in(side));
    };
    Node* key = equated_key(test, is_own, [&](Node* side) { return !is_own(side); });
    if (key == nullptr) return mark(scope, rows, inner.table.node, inner.match.with(make_is_null(test)));
    const std::vector<Node*> sides = pg::items<Node>(castNode(OpExpr, test)->args);
    Node* value = sides[sides[0] == key ? 1 : 0];
    return make_or({mark(scope, rows, inner.table.node, inner.match.with(make_is_null(key))),
                    make_and({make_is_null(value), mark(scope, rows, inner.table.node, inner.match)})});
}

Node* join_quantified(Scope& scope, NodeId& rows, SubLink* link, bool only_truth) {
    const Correlated inner = decorrelate(scope, rows, query_of(link), false);
    Node* test = test_with(scope, rows, link, references(scope.builder(), inner.table.columns));
    // x op ALL (...) is NOT (NOT (x op y) for ANY y).
    const bool all = link->subLinkType == ALL_SUBLINK;
    if (all) test = pg::call(negate_clause, test);
    Node* some = mark(scope, rows, inner.table.node, inner.match.with(test));
    if (only_truth && !all) return some;
    return make_case({{some, make_bool(!all)}, {some_unknown(scope, rows, inner, test), make_bool(false, true)}},
                     make_bool(all));
}

}  // namespace

Node* join_sublink(Scope& scope, NodeId& rows, SubLink* link, bool only_truth) {
    switch (link->subLinkType) {
        case EXISTS_SUBLINK: {
            const Correlated inner = decorrelate(scope, rows, query_of(link), false);
            return mark(scope, rows, inner.table.node, inner.match);
        }
        case ANY_SUBLINK:
        case ALL_SUBLINK:
            return join_quantified(scope, rows, link, only_truth);
        case ROWCOMPARE_SUBLINK:
            return test_with(scope, rows, link, join_single_row(scope, rows, query_of(link)));
        case ARRAY_SUBLINK:
            return join_array(scope, rows, link);
        default:
            return join_single_row(scope, rows, query_of(link))[0];
    }
}

bool filter_by_sublink(Scope& scope, NodeId& rows, Node* condition) {
    const bool negated = is_notclause(condition);
    const auto* link = PG_AS(SubLink, negated ? pg::node(get_notclausearg(condition)) : condition);
    if (link == nullptr || !reads_tables(castNode(Query, link->subselect))) return false;
    if (link->subLinkType != EXISTS_SUBLINK && (link->subLinkType != ANY_SUBLINK || negated)) return false;
    const Correlated inner = decorrelate(scope, rows, query_of(link), false);
    const Match match =
        inner.match.with(test_with(scope, rows, link, references(scope.builder(), inner.table.columns)));
    rows = join(scope, negated ? core::Join::anti : core::Join::semi, rows, inner.table.node, match);
    return true;
}

}  // namespace rollup::analyze
