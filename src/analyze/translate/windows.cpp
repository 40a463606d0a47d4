#include "analyze/translate/windows.h"

#include "analyze/translate/buckets.h"
#include "analyze/translate/equality.h"
#include "analyze/translate/indexes.h"
#include "analyze/translate/lower.h"
#include "analyze/translate/ordered_windows.h"

namespace rollup::analyze {
namespace {

Node* target_of(SortGroupClause* clause, const Query* query) {
    return pg::call(get_sortgroupclause_expr, clause, query->targetList);
}

std::string frame_bound(int options, int unbounded, int current, int preceding, Node* offset, const char* direction) {
    if ((options & unbounded) != 0) return fmt::format("UNBOUNDED {}", direction);
    if ((options & current) != 0) return "CURRENT ROW";
    if (needs_lowering(offset) || !columns_in(offset).empty()) throw Unsupported{"a window's frame is not constant"};
    return Builder::render(offset).sql + ((options & preceding) != 0 ? " PRECEDING" : " FOLLOWING");
}

std::string frame(const WindowClause* window) {
    const int options = window->frameOptions;
    if ((options & FRAMEOPTION_NONDEFAULT) == 0) return "";
    const char* unit = (options & FRAMEOPTION_ROWS) != 0     ? "ROWS"
                       : (options & FRAMEOPTION_GROUPS) != 0 ? "GROUPS"
                                                             : "RANGE";
    const char* excluded = (options & FRAMEOPTION_EXCLUDE_CURRENT_ROW) != 0 ? " EXCLUDE CURRENT ROW"
                           : (options & FRAMEOPTION_EXCLUDE_GROUP) != 0     ? " EXCLUDE GROUP"
                           : (options & FRAMEOPTION_EXCLUDE_TIES) != 0      ? " EXCLUDE TIES"
                                                                            : "";
    return fmt::format(" {} BETWEEN {} AND {}{}", unit,
                       frame_bound(options, FRAMEOPTION_START_UNBOUNDED_PRECEDING, FRAMEOPTION_START_CURRENT_ROW,
                                   FRAMEOPTION_START_OFFSET_PRECEDING, window->startOffset, "PRECEDING"),
                       frame_bound(options, FRAMEOPTION_END_UNBOUNDED_FOLLOWING, FRAMEOPTION_END_CURRENT_ROW,
                                   FRAMEOPTION_END_OFFSET_PRECEDING, window->endOffset, "FOLLOWING"),
                       excluded);
}

// The server deparses a window function only within a query, but its name and arguments are those of a plain call.
WindowCall bound_call(Scope& scope, NodeId& rows, const WindowFunc* call, const WindowClause* window) {
    WindowCall result{0, call, window, lower(scope, rows, pg::items<Node>(call->args))};
    result.call = call->winstar ? core::Expr{pg::function_sql(call->winfnoid) + "(*)"}
                                : Builder::render(pg::node(pg::call(makeFuncExpr, call->winfnoid, call->wintype,
                                                                    pg::list_of(result.arguments), call->wincollid,
                                                                    call->inputcollid, COERCE_EXPLICIT_CALL)));
    if (call->aggfilter != nullptr) {
        const core::Expr filter = Builder::render(lower(scope, rows, pg::node(call->aggfilter)));
        result.filter = filter.sql;
        result.call.sql += " FILTER (WHERE " + filter.sql + ")";
        std::ranges::copy(filter.columns, std::back_inserter(result.call.columns));
    }
    // The first row of the whole partition is also the first row of the default frame, which is cheaper to keep.
    constexpr int whole = FRAMEOPTION_START_UNBOUNDED_PRECEDING | FRAMEOPTION_END_UNBOUNDED_FOLLOWING;
    if ((window->frameOptions & (whole | FRAMEOPTION_EXCLUSION)) == whole && result.is({"first_value"}) &&
        !scope.builder().as_0_1) {
        WindowClause* so_far = pg::copy(window);
        so_far->frameOptions = FRAMEOPTION_DEFAULTS;
        result.window = so_far;
    }
    result.frame = frame(result.window);
    result.column = scope.builder().add_column(call->wintype, call->wincollid);
    return result;
}

core::Computed over_partitions(const WindowCall& call, const Columns& keys, const Query* query) {
    const core::Expr order = sort_order(call.window->orderClause, query);
    core::Expr function = call.call;
    function.sql += fmt::format(" OVER ({}{}{})", keys.empty() ? "" : "PARTITION BY " + core::commas(core::names(keys)),
                                order.sql.empty() ? "" : " ORDER BY " + order.sql, call.frame);
    std::ranges::copy(order.columns, std::back_inserter(function.columns));
    return {call.column, function};
}

// Adds a stage for each order. But if one call needs whole partitions, all calls share one Window stage.
void add_stages(Builder& builder, NodeId& rows, const Columns& keys, const std::vector<WindowCall>& calls,
                const Query* query) {
    const std::string subject = keys.empty() ? "window over all rows" : "window by " + builder.spell(keys);
    std::vector<std::pair<std::vector<core::SortKey>, std::vector<WindowCall>>> by_order;
    for (const WindowCall& call : calls) {
        const auto order = builder.as_0_1 ? std::nullopt : index_order(call.window->orderClause, query, keys);
        if (!order || !has_limited_reach(call)) {
            const auto whole = [&](const WindowCall& each) { return over_partitions(each, keys, query); };
            return add_window_stage(builder, rows, keys, core::each(calls, whole), subject);
        }
        const auto same = std::ranges::find(by_order, *order, [](const auto& stage) { return stage.first; });
        (same != by_order.end() ? *same : by_order.emplace_back(*order, std::vector<WindowCall>{}))
            .second.push_back(call);
    }
    for (const auto& [order, same_order] : by_order)
        add_ordered_window(builder, rows, keys, order, same_order, subject);
}

// Makes columns of what the windows partition and sort by.
void compute_window_keys(Scope& scope, NodeId& rows) {
    for (const WindowClause* window : pg::items<WindowClause>(scope.query()->windowClause)) {
        for (SortGroupClause* clause :
             pg::items<SortGroupClause>(pg::call(list_concat_copy, window->partitionClause, window->orderClause))) {
            TargetEntry* target = pg::call(get_sortgroupclause_tle, clause, scope.query()->targetList);
            Node* value = lower(scope, rows, pg::node(target->expr));
            target->expr =
                reinterpret_cast<Expr*>(scope.builder().reference(scope.builder().compute(rows, {value})[0]));
        }
    }
}

}  // namespace

core::Expr sort_order(List* clauses, const Query* query) {
    core::Strings terms;
    Columns columns;
    for (SortGroupClause* clause : pg::items<SortGroupClause>(clauses)) {
        columns.push_back(column_of(target_of(clause, query)).value());
        terms.push_back(fmt::format("{} USING {} NULLS {}", core::name(columns.back()),
                                    pg::operator_sql(clause->sortop), clause->nulls_first ? "FIRST" : "LAST"));
    }
    return {core::commas(terms), columns};
}

Columns partition_keys(const Builder& builder, List* clauses, const Query* query, const Columns& carried) {
    core::ColumnSet keys = core::with({}, carried);
    for (SortGroupClause* clause : pg::items<SortGroupClause>(clauses)) {
        require_usual_equality(target_of(clause, query), clause);
        keys.insert(column_of(target_of(clause, query)).value());
    }
    Columns result(keys.begin(), keys.end());
    require_equality(builder, result);
    return result;
}

void add_window_stage(Builder& builder, NodeId& rows, const Columns& keys, std::vector<core::Computed> functions,
                      const std::string& subject) {
    const auto buckets = indexed(builder, find_buckets(builder, rows, keys));
    const Advice advice = reread_advice(builder, rows, keys, buckets);
    rows = builder.plan.add(core::Window{{rows, keys, std::move(functions), buckets}});
    builder.note(rows, {subject, core::Strategy::recompute, "each touched partition is computed again; " + advice.words,
                        advice.indexes});
}

void add_windows(Scope& scope, NodeId& rows, const Columns& carried) {
    Builder& builder = scope.builder();
    Query* query = scope.query();
    compute_window_keys(scope, rows);
    std::map<Columns, std::vector<WindowCall>> stages;
    List* targets = reinterpret_cast<List*>(pg::rewrite(query->targetList, [&](Node* node, int depth) -> Node* {
        const auto* call = PG_AS(WindowFunc, node);
        if (call == nullptr || depth > 0) return nullptr;
        const auto* window = list_nth_node(WindowClause, query->windowClause, static_cast<int>(call->winref) - 1);
        const Columns keys = partition_keys(builder, window->partitionClause, query, carried);
        const WindowCall bound = bound_call(scope, rows, call, window);
        stages[keys].push_back(bound);
        return builder.reference(bound.column);
    }));
    query->targetList = targets;
    // The finest partitions come first. A coarser stage changes more rows, each of which would touch a partition of a
    // finer stage above it.
    std::vector<std::pair<Columns, std::vector<WindowCall>>> ordered(stages.begin(), stages.end());
    std::ranges::stable_sort(ordered, std::greater{}, [](const auto& stage) { return stage.first.size(); });
    for (const auto& [keys, calls] : ordered) add_stages(builder, rows, keys, calls, query);
}

}  // namespace rollup::analyze
