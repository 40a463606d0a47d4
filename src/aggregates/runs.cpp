// A large group's values, sorted and cut into runs, so that a change rewrites one run and a percentile reads one.
//
// A run has an array of values, and an array of their counts unless all are 1. Values that are equal but spelled
// differently are counted separately, and lie in the same run. Two more columns hold the run's total of rows and the
// highest count of one value. These show which run holds an answer, so the other runs' arrays stay in the TOAST table.
#include "aggregates/bigints.h"
#include "aggregates/counted_values.h"
#include "aggregates/ordering.h"
#include "pg/compat.h"
#include "pg/function.h"

namespace {

using namespace rollup::aggregates;
using rollup::pg::ValueType;

struct Copies {
    Datum value;
    int64 count;
};

void require_run(bool condition) {
    if (!condition) ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION), errmsg("a run's values and counts do not match"));
}

int compare_copies(const void* left, const void* right, void* type) {
    CHECK_FOR_INTERRUPTS();
    const Datum a = static_cast<const Copies*>(left)->value;
    const Datum b = static_cast<const Copies*>(right)->value;
    const int order = compare_in_order(*static_cast<ValueType*>(type), a, b);
    return order != 0 ? order : compare_images(*static_cast<ValueType*>(type), {a, false}, {b, false});
}

Copies* allocate_copies(size_t count) {
    return static_cast<Copies*>(MemoryContextAllocHuge(CurrentMemoryContext, sizeof(Copies) * count));
}

// The arguments are values and their counts. NULL values are left out.
std::span<Copies> copies_argument(FunctionCallInfo fcinfo, int position) {
    if (PG_ARGISNULL(position)) return {};
    const Elements all = elements_of(PG_GETARG_ARRAYTYPE_P(position));
    const std::span<int64> counts = bigints_argument(fcinfo, position + 1);
    require_run(counts.empty() || std::ssize(counts) == all.count);
    Copies* list = allocate_copies(all.count);
    size_t size = 0;
    for (int i = 0; i < all.count; i++) {
        if (!all.nulls[i]) list[size++] = {all.values[i], counts.empty() ? 1 : counts[i]};
    }
    return {list, size};
}

std::span<Copies> with_changes(std::span<Copies> stored, std::span<Copies> changes, ValueType& type) {
    if (!changes.empty()) qsort_arg(changes.data(), changes.size(), sizeof(Copies), compare_copies, &type);
    const auto precedes = [&](const Copies& a, const Copies& b) { return compare_copies(&a, &b, &type) < 0; };
    Copies* const sum = allocate_copies(stored.size() + changes.size());
    Copies* end = sum;
    auto kept = stored.begin();
    for (auto change = changes.begin(); change != changes.end();) {
        Copies net = *change;
        for (++change; change != changes.end() && !precedes(net, *change); ++change) net.count += change->count;
        const auto place = std::lower_bound(kept, stored.end(), net, precedes);
        end = std::copy(kept, place, end);
        kept = place;
        if (kept != stored.end() && !precedes(net, *kept)) net.count += (kept++)->count;
        require_run(net.count >= 0);
        if (net.count > 0) *end++ = net;
    }
    return {sum, std::copy(kept, stored.end(), end)};
}

void emit_run(FunctionCallInfo fcinfo, std::span<const Copies> run, const ValueType& type) {
    auto* values = static_cast<Datum*>(palloc(sizeof(Datum) * run.size()));
    int64* counts = allocate_bigints(run.size());
    int64 total = 0;
    int64 most = 0;
    int64 alike = 0;
    for (size_t i = 0; i < run.size(); i++) {
        if (i > 0 && compare_in_order(type, run[i - 1].value, run[i].value) != 0) alike = 0;
        values[i] = run[i].value;
        counts[i] = run[i].count;
        total += run[i].count;
        most = std::max(most, alike += run[i].count);
    }
    const TypeCacheEntry* of = type.type;
    std::array row{run.empty() ? 0 : values[0], Int64GetDatum(total), Int64GetDatum(most),
                   PointerGetDatum(construct_array(values, static_cast<int>(run.size()), of->type_id, of->typlen,
                                                   of->typbyval, of->typalign)),
                   make_bigints(counts, run.size())};
    std::array nulls{run.empty(), false, false, false, total == std::ssize(run)};
    const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
    tuplestore_putvalues(result->setResult, result->setDesc, row.data(), nulls.data());
}

struct Run {
    NullableDatum values;
    NullableDatum counts;
    int64 weight;  // its total of rows, or for the mode its highest count
    CountedValues* opened = nullptr;

    CountedValues& open() {
        require_run(!values.isnull);
        if (opened == nullptr) {
            opened = new (palloc(sizeof(CountedValues))) CountedValues(
                DatumGetArrayTypeP(values.value), counts.isnull ? nullptr : DatumGetArrayTypeP(counts.value));
        }
        return *opened;
    }
};

// The state of the aggregates over a group's runs, which come in ascending order.
struct Runs final : SortedRows {
    List* runs = NIL;
    bool descending = false;
    NullableDatum fractions{0, true};

    // A copy for one call of a final function. The runs that it opens are allocated in that call's memory, so the state
    // must not point to them.
    [[nodiscard]] Runs for_one_answer() const {
        Runs copy = *this;
        copy.runs = NIL;
        for (int i = 0; i < list_length(runs); i++)
            copy.runs = lappend(copy.runs, new (palloc(sizeof(Run))) Run((*this)[i]));
        return copy;
    }

    [[nodiscard]] Run& operator[](int place) const { return *static_cast<Run*>(list_nth(runs, place)); }

    Datum at(int64 row) override {
        if (descending) row = total - 1 - row;
        int place = 0;
        while (place + 1 < list_length(runs) && row >= (*this)[place].weight) row -= (*this)[place++].weight;
        return (*this)[place].open().at(row);
    }
};

// A value in the TOAST table stays there.
NullableDatum kept_array(NullableDatum array) {
    return array.isnull ? array : NullableDatum{datumCopy(array.value, false, -1), false};
}

Datum percentiles_of_runs(FunctionCallInfo fcinfo, Datum (*percentiles)(SortedRows&, ArrayType*)) {
    if (PG_ARGISNULL(0)) PG_RETURN_NULL();
    Runs runs = reinterpret_cast<Runs*>(PG_GETARG_POINTER(0))->for_one_answer();
    if (runs.fractions.isnull) PG_RETURN_NULL();
    const Datum result = percentiles(runs, DatumGetArrayTypeP(runs.fractions.value));
    fcinfo->isnull = runs.total == 0;
    return result;
}

}  // namespace

// A run after some changes, as one row even if it is empty. One of more than twice the length is split. Without
// changes there is no row.
ROLLUP_PLAIN_FUNCTION(merge_run) {
    InitMaterializedSRF(fcinfo, 0);
    if (PG_ARGISNULL(2) || PG_ARGISNULL(4)) return 0;
    ValueType type = ordered_type(ARR_ELEMTYPE(PG_GETARG_ARRAYTYPE_P(2)), PG_GET_COLLATION());
    std::span<Copies> rest = with_changes(copies_argument(fcinfo, 0), copies_argument(fcinfo, 2), type);
    const size_t length = std::max(PG_GETARG_INT32(4), 1);
    do {
        size_t end = rest.size() > 2 * length ? length : rest.size();
        while (end < rest.size() && compare_in_order(type, rest[end - 1].value, rest[end].value) == 0) end++;
        emit_run(fcinfo, rest.first(end), type);
        rest = rest.subspan(end);
    } while (!rest.empty());
    return 0;
}

ROLLUP_PLAIN_FUNCTION(runs_step) {
    MemoryContext outer = MemoryContextSwitchTo(aggregate_memory(fcinfo));
    Runs* runs = PG_ARGISNULL(0) ? new (palloc(sizeof(Runs))) Runs : reinterpret_cast<Runs*>(PG_GETARG_POINTER(0));
    if (PG_ARGISNULL(0)) {
        runs->type = get_element_type(get_fn_expr_argtype(fcinfo->flinfo, 1));
        runs->descending = !PG_ARGISNULL(4) && PG_GETARG_BOOL(4);
        if (PG_NARGS() > 5) runs->fractions = kept_array(fcinfo->args[5]);
    }
    const int64 weight = PG_ARGISNULL(3) ? 0 : PG_GETARG_INT64(3);
    require_run(runs->type != InvalidOid && weight >= 0 && weight <= PG_INT64_MAX / 2 - runs->total);
    runs->total += weight;
    if (weight > 0) {
        runs->runs = lappend(runs->runs, new (palloc(sizeof(Run)))
                                             Run{kept_array(fcinfo->args[1]), kept_array(fcinfo->args[2]), weight});
    }
    MemoryContextSwitchTo(outer);
    PG_RETURN_POINTER(runs);
}

ROLLUP_PLAIN_FUNCTION(runs_discrete) { return percentiles_of_runs(fcinfo, discrete_percentiles); }
ROLLUP_PLAIN_FUNCTION(runs_continuous) { return percentiles_of_runs(fcinfo, continuous_percentiles); }

ROLLUP_PLAIN_FUNCTION(runs_commonest) {
    const auto* runs = PG_ARGISNULL(0) ? nullptr : reinterpret_cast<Runs*>(PG_GETARG_POINTER(0));
    if (runs == nullptr || runs->total == 0) PG_RETURN_NULL();
    Run best = (*runs)[0];
    for (int i = 1; i < list_length(runs->runs); i++) {
        const Run& run = (*runs)[i];
        if (run.weight > best.weight || (run.weight == best.weight && runs->descending)) best = run;
    }
    return best.open().commonest(PG_GET_COLLATION(), runs->descending);
}
