#include "analyze/translate/top.h"

#include "analyze/translate/buckets.h"
#include "analyze/translate/indexes.h"
#include "analyze/translate/lower.h"
#include "analyze/translate/windows.h"

namespace rollup::analyze {
namespace {

// Past this, the rows are ranked by a window instead.
constexpr int64 most_leading_rows = 1'000'000'000;

void keep_leading(Builder& builder, NodeId& rows, const Columns& keys, const core::Expr& order, int64 skipped,
                  int64 count, const std::string& subject) {
    const int64 needed = std::max<int64>(skipped + count, 1);
    const auto buckets = indexed(builder, find_buckets(builder, rows, keys));
    const Advice advice = keys.empty() ? Advice{} : reread_advice(builder, rows, keys, buckets);
    // Spare rows put off the day when the input must be read. With many partitions, each can afford few.
    const int64 capacity = needed + (keys.empty() ? needed + 64 : 3);
    const ColumnId place = builder.add_column(INT8OID);
    rows = builder.plan.add(
        core::Top{{rows, keys, {}, buckets}, order, needed, capacity, place, builder.add_column(BOOLOID)});
    builder.note(rows,
                 {subject, core::Strategy::recompute,
                  fmt::format("the first {} rows are stored, and the input is read again only when too few are left{}",
                              capacity, keys.empty() ? "" : "; " + advice.words),
                  advice.indexes});
    core::Filter wanted{
        rows, {fmt::format("{} BETWEEN {} AND {}", core::name(place), skipped + 1, skipped + count), {place}}};
    if (count <= 1) wanted.leaves_unique = keys;
    rows = builder.plan.add(std::move(wanted));
}

// A constant's value, with `if_null` for NULL or none. Nothing for any other expression.
std::optional<int64> constant(Node* expression, int64 if_null) {
    if (expression == nullptr) return if_null;
    const auto* value =
        PG_AS(Const, needs_lowering(expression) ? nullptr : pg::call(eval_const_expressions, nullptr, expression));
    if (value == nullptr) return std::nullopt;
    if (!value->constisnull && DatumGetInt64(value->constvalue) < 0) throw Unsupported{"LIMIT or OFFSET is negative"};
    return value->constisnull ? if_null : DatumGetInt64(value->constvalue);
}

void limit_by_rank(Scope& scope, NodeId& rows, const Columns& keys, const core::Expr& order) {
    Builder& builder = scope.builder();
    const Query* query = scope.query();
    const std::string window =
        fmt::format("() OVER ({}{})", keys.empty() ? "" : "PARTITION BY " + core::commas(core::names(keys)),
                    order.sql.empty() ? "" : " ORDER BY " + order.sql);
    const ColumnId place = builder.add_column(INT8OID);
    const ColumnId rank = builder.add_column(INT8OID);
    add_window_stage(builder, rows, keys,
                     {{place, {"row_number" + window, order.columns}}, {rank, {"rank" + window, order.columns}}},
                     "LIMIT or OFFSET");
    const auto value = [&](Node* expression) {
        return expression != nullptr ? Builder::render(lower(scope, rows, expression)) : core::Expr{"NULL::bigint"};
    };
    const core::Expr skipped = value(query->limitOffset);
    const core::Expr count = value(query->limitCount);
    const ColumnId last = query->limitOption == LIMIT_OPTION_WITH_TIES ? rank : place;
    const core::ColumnSet reads = core::with(core::with({place, last}, skipped.columns), count.columns);
    rows = builder.plan.add(core::Filter{
        rows,
        {fmt::format("{0} > coalesce({2}, 0) AND coalesce({1} - coalesce({2}, 0) <= {3} AND {3} > 0, true)",
                     core::name(place), core::name(last), skipped.sql, count.sql),
         {reads.begin(), reads.end()}}});
}

}  // namespace

void keep_first_of_each(Scope& scope, NodeId& rows, const Columns& carried) {
    const Query* query = scope.query();
    const Columns keys = partition_keys(scope.builder(), query->distinctClause, query, carried);
    keep_leading(scope.builder(), rows, keys, sort_order(query->sortClause, query), 0, 1,
                 "DISTINCT ON " + scope.builder().spell(keys));
}

void limit(Scope& scope, NodeId& rows, const Columns& carried) {
    const Query* query = scope.query();
    const auto skipped = constant(query->limitOffset, 0);
    const auto count = constant(query->limitCount, PG_INT64_MAX);
    if (skipped == 0 && count == PG_INT64_MAX) return;
    const Columns keys = partition_keys(scope.builder(), NIL, query, carried);
    const core::Expr order = sort_order(query->sortClause, query);
    if (skipped && count && std::max(*skipped, *count) <= most_leading_rows &&
        query->limitOption != LIMIT_OPTION_WITH_TIES) {
        keep_leading(scope.builder(), rows, keys, order, *skipped, *count, fmt::format("LIMIT {}", *count));
    } else {
        if (!columns_in(query->limitCount).empty() || !columns_in(query->limitOffset).empty())
            throw Unsupported{"LIMIT or OFFSET depends on an outer row"};
        limit_by_rank(scope, rows, keys, order);
    }
}

}  // namespace rollup::analyze
