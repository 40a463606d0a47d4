#include "pg/sql_json.h"

#include "pg/nodes.h"

namespace rollup::pg {
namespace {

#if PG_VERSION_NUM >= 170000
void add_table_paths(const JsonTablePlan* plan, std::vector<Node*>& paths) {
    call([] { check_stack_depth(); });
    if (const auto* scan = PG_AS(JsonTablePathScan, plan)) {
        paths.push_back(node(scan->path->value));
        add_table_paths(scan->child, paths);
    } else if (const auto* siblings = PG_AS(JsonTableSiblingJoin, plan)) {
        add_table_paths(siblings->lplan, paths);
        add_table_paths(siblings->rplan, paths);
    }
}
#endif

#if PG_VERSION_NUM >= 160000
bool wraps_aggregate(Node* any, int depth) {
    const auto* constructor = PG_AS(JsonConstructorExpr, any);
    return depth == 0 && constructor != nullptr && constructor->func != nullptr;
}

// FORMAT JSON has no syntax outside the wrapper. The server has already put the cast that it means beside it.
Node* without_format(Node* argument) {
    const auto* value = PG_AS(JsonValueExpr, argument);
    return value != nullptr ? node(value->formatted_expr) : argument;
}

Node* unwrapped(Node* any, int depth) {
    if (!wraps_aggregate(any, depth)) return nullptr;
    const auto* wrapper = castNode(JsonConstructorExpr, any);
    // A window function's arguments may hold an aggregate.
    Node* inner = rewrite(wrapper->func, unwrapped);
    if (const auto* aggregate = PG_AS(Aggref, inner)) {
        for (TargetEntry* argument : items<TargetEntry>(aggregate->args))
            argument->expr = reinterpret_cast<Expr*>(without_format(node(argument->expr)));
    } else if (auto* window = PG_AS(WindowFunc, inner)) {
        std::vector<Node*> arguments = items<Node>(window->args);
        std::ranges::transform(arguments, arguments.begin(), without_format);
        window->args = list_of(arguments);
    }
    if (wrapper->coercion == nullptr) return inner;
    return rewrite(wrapper->coercion, [&](Node* piece, int) { return IsA(piece, CaseTestExpr) ? inner : nullptr; });
}
#endif

}  // namespace

std::optional<JsonWork> json_work([[maybe_unused]] Node* any) {
#if PG_VERSION_NUM >= 160000
    if (const auto* constructor = PG_AS(JsonConstructorExpr, any)) return JsonWork{items<Node>(constructor->args)};
    if (IsA(any, JsonValueExpr) || IsA(any, JsonIsPredicate)) return JsonWork{};
#endif
#if PG_VERSION_NUM >= 170000
    if (IsA(any, JsonBehavior)) return JsonWork{};
    if (const auto* query = PG_AS(JsonExpr, any)) {
        // The one that stands for JSON_TABLE's document has no result of its own, and the table knows the paths.
        if (query->op == JSON_TABLE_OP) return JsonWork{.variables = items<Node>(query->passing_values)};
        return JsonWork{{}, {query->path_spec}, items<Node>(query->passing_values), query->returning->typid};
    }
    if (const auto* table = PG_AS(TableFunc, any); table != nullptr && table->functype == TFT_JSON_TABLE) {
        JsonWork work;
        add_table_paths(reinterpret_cast<const JsonTablePlan*>(table->plan), work.paths);
        return work;
    }
#endif
    return std::nullopt;
}

void unwrap_json_aggregates([[maybe_unused]] Query* query) {
#if PG_VERSION_NUM >= 160000
    if (contains(query->targetList, wraps_aggregate))
        query->targetList = reinterpret_cast<List*>(rewrite(query->targetList, unwrapped));
    if (contains(query->havingQual, wraps_aggregate)) query->havingQual = rewrite(query->havingQual, unwrapped);
#endif
}

}  // namespace rollup::pg
