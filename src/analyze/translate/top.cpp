#include "analyze/translate/top.h"

#include "analyze/translate/buckets.h"
#include "analyze/translate/indexes.h"
#include "analyze/translate/lower.h"
#include "analyze/translate/ordered_windows.h"
#include "analyze/translate/windows.h"

namespace rollup::analyze {
namespace {

// `sorted` is the same order, if an index could have it.
core::Top make_top(Builder& builder, NodeId input, const Columns& keys, const core::Expr& order,
                   const std::optional<std::vector<core::SortKey>>& sorted, int64 last) {
    const int64 needed = std::max<int64>(last, 1);
    const auto buckets = indexed(builder, find_buckets(builder, input, keys));
    // Spare rows make it rarer that the input must be read again. With many partitions, each gets only a few.
    const int64 capacity = needed + (keys.empty() ? needed + 64 : 3);
    const ColumnId place = builder.add_column(INT8OID);
    core::Top top{{input, keys, {}, buckets}, order, needed, capacity, place, builder.add_column(BOOLOID)};
    const auto advice = sorted ? order_advice(builder, input, keys, *sorted) : std::nullopt;
    top.indexed = advice && advice->indexes.empty();
    return top;
}

Note top_note(const Builder& builder, const core::Top& top, const std::string& subject, std::optional<Advice> advice) {
    if (!advice) advice = top.keys.empty() ? Advice{} : reread_advice(builder, top.input, top.keys, top.buckets);
    const std::string stored =
        top.ranking == core::Ranking::row_number
            ? fmt::format("the first {} rows", top.capacity)
            : fmt::format("the rows up to rank {} and {} more", top.needed, top.capacity - top.needed);
    return {subject, core::Strategy::recompute,
            fmt::format("{} are stored, and the input is read again only when too few are left{}", stored,
                        advice->words.empty() ? "" : "; " + advice->words),
            advice->indexes};
}

void keep_leading(Scope& scope, NodeId& rows, const Columns& keys, core::Ranking ranking, int64 skipped, int64 count,
                  const std::string& subject) {
    Builder& builder = scope.builder();
    const Query* query = scope.query();
    core::Top top = make_top(builder, rows, keys, sort_order(query->sortClause, query),
                             index_order(query->sortClause, query, keys), skipped + count);
    top.ranking = ranking;
    const ColumnId place = top.place;
    rows = builder.plan.add(top);
    builder.note(rows, top_note(builder, top, subject, std::nullopt));
    core::Filter wanted{
        rows, {fmt::format("{} BETWEEN {} AND {}", core::name(place), skipped + 1, skipped + count), {place}}};
    if (count <= 1 && ranking == core::Ranking::row_number) wanted.leaves_unique = keys;
    rows = builder.plan.add(std::move(wanted));
}

// A constant's value, with `if_null` for NULL or none. Nothing for any other expression.
std::optional<int64> constant(Node* expression, int64 if_null) {
    if (expression == nullptr) return if_null;
    const Const* value = folded(expression);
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

std::pair<core::Top, Note> first_ranks(Builder& builder, NodeId input, const Columns& keys,
                                       const std::vector<core::SortKey>& order, core::Ranking ranking, int64 bound) {
    core::Top top = make_top(builder, input, keys, core::sorted_by(order), order, bound);
    top.ranking = ranking;
    const std::string subject = fmt::format("top {}{}", bound, keys.empty() ? "" : " by " + builder.spell(keys));
    // No LIMIT is sure to cover the first dense ranks, so an index in that order would not help.
    return {top,
            top_note(builder, top, subject,
                     ranking == core::Ranking::dense_rank ? std::nullopt : order_advice(builder, input, keys, order))};
}

void keep_first_of_each(Scope& scope, NodeId& rows, const Columns& carried) {
    const Query* query = scope.query();
    const Columns keys = partition_keys(scope.builder(), query->distinctClause, query, carried);
    keep_leading(scope, rows, keys, core::Ranking::row_number, 0, 1, "DISTINCT ON " + scope.builder().spell(keys));
}

void limit(Scope& scope, NodeId& rows, const Columns& carried) {
    const Query* query = scope.query();
    const auto skipped = constant(query->limitOffset, 0);
    const auto count = constant(query->limitCount, PG_INT64_MAX);
    if (skipped == 0 && count == PG_INT64_MAX) return;
    const Columns keys = partition_keys(scope.builder(), NIL, query, carried);
    const bool with_ties = query->limitOption == LIMIT_OPTION_WITH_TIES;
    if (skipped && count && std::max(*skipped, *count) <= most_leading_rows &&
        (!with_ties || (skipped == 0 && !scope.builder().as_0_1))) {
        keep_leading(scope, rows, keys, with_ties ? core::Ranking::rank : core::Ranking::row_number, *skipped, *count,
                     fmt::format("LIMIT {}", *count));
    } else {
        if (!columns_in(query->limitCount).empty() || !columns_in(query->limitOffset).empty())
            throw Unsupported{"LIMIT or OFFSET depends on an outer row"};
        limit_by_rank(scope, rows, keys, sort_order(query->sortClause, query));
    }
}

}  // namespace rollup::analyze
