#include "rewrite/ragged.h"

#include "analyze/translate/indexes.h"
#include "pg/compat.h"
#include "pg/queries.h"
#include "rewrite/reading.h"
#include "rewrite/refusal.h"
#include "rewrite/source_groups.h"
#include "rewrite/time/histogram.h"

namespace rollup::rewrite {
namespace {

// Each bucket takes a few hundred bytes while it is tested.
constexpr int64 most_buckets = 200'000;

// What it takes to find a span by an index, and to read and group one of its rows.
constexpr double pages_for_each_span = 2;
constexpr double tuples_for_each_row = 5;

// The planner's selectivity for a range with unknown ends.
constexpr double usual_share = DEFAULT_RANGE_INEQ_SEL;

// The values of a plan with one column, but for NULL.
std::vector<Datum> values_of(Node* statement, ParamListInfo parameters, pg::Workspace& workspace) {
    auto* plan = castNode(PlannedStmt, statement);
    const Oid type = pg::type_of(pg::node(linitial_node(TargetEntry, plan->planTree->targetlist)->expr));
    const pg::Rows found = workspace.make(pg::describe({{"key", type}}));
    pg::call([&] {
        DestReceiver* receiver = CreateDestReceiver(DestTuplestore);
        SetTuplestoreDestReceiverParams(receiver, found.store(), CurrentMemoryContext, true, nullptr, nullptr);
        QueryDesc* query = CreateQueryDesc(plan, "", GetActiveSnapshot(), InvalidSnapshot, receiver, parameters,
                                           workspace.environment(), 0);
        ExecutorStart(query, 0);
        pg::run_executor(query, most_buckets + 1);
        ExecutorFinish(query);
        ExecutorEnd(query);
        FreeQueryDesc(query);
    });
    if (found.size() > most_buckets)
        throw Refusal{fmt::format("there are over {} buckets or bounds to test", most_buckets)};
    std::vector<Datum> keys;
    MemoryContext memory = CurrentMemoryContext;
    const TypeCacheEntry* form = pg::call(lookup_type_cache, type, 0);
    found.each([&](TupleTableSlot* row) {
        if (row->tts_isnull[0]) return;
        keys.push_back(
            pg::call_in(memory, [&] { return datumCopy(row->tts_values[0], form->typbyval, form->typlen); }));
    });
    return keys;
}

// The selectivity that the planner guessed for the conditions on the time. Nothing if it knew their bounds.
std::optional<double> guessed_share(const Split& split) {
    const auto wanted = core::each(split.bounds, std::mem_fn(&Split::Bound::wanted));
    const bool has_first = core::holds(wanted, Split::Bound::only_true);
    const bool has_last = core::holds(wanted, Split::Bound::only_false);
    if (has_known_bounds(split) || (!has_first && !has_last)) return std::nullopt;
    return has_first && has_last ? usual_share : DEFAULT_INEQ_SEL;
}

void add_cost(Ragged& ragged, const catalog::Rollup& rollup, const Split& split, const std::vector<Span>& spans,
              double surveyed_share, Cost for_each_scan) {
    const auto count = static_cast<double>(spans.size());
    if (split.table == InvalidOid) {
        ragged.cost += count * for_each_scan;
        return;
    }
    const AttrNumber attribute = castNode(Var, pg::without_relabel(split.time))->varattno;
    const std::vector<Oid> members = pg::family(split.table, NoLock);
    const AttrNumber own = pg::call(get_attnum, members.back(), pg::column_name(split.table, attribute).c_str());
    if (!analyze::is_indexed({nullptr, members.back(), own}, true)) {
        const bool prunes = analyze::is_indexed({nullptr, split.table, attribute}, true);
        ragged.cost += count * for_each_scan / (prunes ? static_cast<double>(members.size()) : 1);
        ragged.unindexed = split.words;
        return;
    }
    const double share = share_of(split, spans).value_or(surveyed_share > 0 ? surveyed_share : count * usual_share);
    ragged.cost += count * pages_for_each_span * random_page_cost +
                   std::min(share, 1.0) * source_rows(rollup) * tuples_for_each_row * cpu_tuple_cost;
}

}  // namespace

double most_widening(const std::vector<Use>& uses) {
    double most = 1;
    for (const Use& use : uses) {
        for (const Split& split : use.splits) most = std::max(most, 1 / guessed_share(split).value_or(1));
    }
    return most;
}

Cost cost_of_own(const QueryDesc* query, const std::vector<Use>& uses) {
    const Cost planned = query->plannedstmt->planTree->total_cost;
    Cost cost = planned;
    for (const Use& use : uses) {
        for (const Split& split : use.splits) {
            const std::optional<double> guessed = guessed_share(split);
            if (!guessed) continue;
            const auto rollup = catalog::open_rollup(use.table);
            Splitting splitting(rollup->definition.options, split, parameters_for(uses, query->params));
            splitting.find_edges();
            const double share = share_of(split, {splitting.wanted()}).value_or(DEFAULT_INEQ_SEL);
            // A plan that reads all rows anyway gets no dearer.
            const Cost for_all = source_rows(*rollup) * tuples_for_each_row * cpu_tuple_cost;
            cost = std::max(cost, std::min(planned * share / *guessed, for_all * share));
        }
    }
    return cost;
}

void split_buckets(const catalog::Rollup& rollup, const Use& use, const Alternative& alternative,
                   ParamListInfo parameters, pg::Workspace& workspace, Ragged& ragged) {
    // A survey reads the edges of all splits.
    std::list<Splitting> splittings;
    for (const Split& split : use.splits)
        splittings.emplace_back(rollup.definition.options, split, parameters).find_edges();
    auto splitting = splittings.begin();
    for (const Split& split : use.splits) {
        for (const Split::Calendar& calendar : split.calendars)
            splitting->add_calendar(calendar, values_of(calendar.values, parameters, workspace));
        if (split.is_surveyed()) splitting->test_buckets(values_of(split.survey, parameters, workspace));
        const std::vector<Span> spans = splitting->failing();
        if (use.reads_whole_groups && splitting->is_scattered())
            throw Refusal{
                "an aggregate needs whole buckets, and a change of the zone's offset splits one at the end of the time "
                "range"};
        const double share = splitting++->failing_share();
        if (&split != use.splits.data()) {
            if (spans.empty()) continue;
            throw Refusal{fmt::format("the query needs parts of the buckets of a second time, {}", split.words)};
        }
        const TimeLine line(pg::type_of(split.time));
        const pg::Rows failing = workspace.make(pg::describe(failing_columns(split)));
        const pg::RowBuffer row(2);
        for (const Span& span : spans) {
            row.set(0, line.datum(span.first));
            row.set(1, line.datum(span.last));
            failing.add(row.values, row.nulls);
        }
        workspace.publish(failing_name(use), failing);
        if (spans.empty()) continue;
        if (alternative.ragged == nullptr) throw Refusal{"it has changed since the query was planned"};
        ragged.has_failing = true;
        add_cost(ragged, rollup, split, spans, share,
                 std::max(alternative.ragged->planTree->total_cost - alternative.plan->planTree->total_cost, 0.0));
    }
}

}  // namespace rollup::rewrite
