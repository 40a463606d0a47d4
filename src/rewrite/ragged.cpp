#include "rewrite/ragged.h"

#include "analyze/translate/indexes.h"
#include "pg/compat.h"
#include "pg/queries.h"
#include "rewrite/reading.h"
#include "rewrite/refusal.h"
#include "rewrite/source_groups.h"

namespace rollup::rewrite {
namespace {

// Each takes some hundred bytes while it is tested.
constexpr int64 most_buckets = 200'000;

// What it takes to find a span by an index, and to read and group one of its rows.
constexpr double pages_for_each_span = 2;
constexpr double tuples_for_each_row = 5;

// What the planner takes a range with unknown ends for.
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

// The share of the rows in each unit of time, by the middling bar of the column's histogram.
std::optional<double> density_of(const Split& split, AttrNumber attribute) {
    const TimeLine line(pg::type_of(split.time));
    std::vector<double> widths;
    for (const bool inherited : {true, false}) {
        HeapTuple statistics = pg::call(SearchSysCacheCopy, STATRELATTINH, ObjectIdGetDatum(split.table),
                                        Int16GetDatum(attribute), BoolGetDatum(inherited), Datum{0});
        AttStatsSlot bars{};
        if (statistics == nullptr ||
            !pg::call(get_attstatsslot, &bars, statistics, STATISTIC_KIND_HISTOGRAM, InvalidOid, ATTSTATSSLOT_VALUES))
            continue;
        for (int i = 1; i < bars.nvalues; i++)
            widths.push_back(static_cast<double>(line.time(bars.values[i])) -
                             static_cast<double>(line.time(bars.values[i - 1])));
        break;
    }
    if (widths.empty()) return std::nullopt;
    std::ranges::sort(widths);
    return 1 / (static_cast<double>(widths.size()) * std::max(widths[widths.size() / 2], 1.0));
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
    double share = surveyed_share > 0 ? surveyed_share : count * usual_share;
    if (const std::optional<double> density = density_of(split, attribute)) {
        share = 0;
        for (const Span& span : spans)
            share += *density * (static_cast<double>(span.last) - static_cast<double>(span.first) + 1);
    }
    ragged.cost += count * pages_for_each_span * random_page_cost +
                   std::min(share, 1.0) * source_rows(rollup) * tuples_for_each_row * cpu_tuple_cost;
}

}  // namespace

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
