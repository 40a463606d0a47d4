// The aggregate rollup.finite_sum: the signed sum of the numerics that are neither NaN nor infinite. Amounts of money
// and their like are added as integers, with no copy of each value.
#include "api/entry.h"
#include "api/functions/bigints.h"
#include "api/functions/numeric.h"

namespace {

using namespace rollup::functions;

struct FiniteSum {
    int128 units;  // each is below 1e24, so 1e14 of them fit
    Numeric rest;  // or null
};

FiniteSum* sum_state(FunctionCallInfo fcinfo) {
    if (!PG_ARGISNULL(0)) return reinterpret_cast<FiniteSum*>(PG_GETARG_POINTER(0));
    return static_cast<FiniteSum*>(MemoryContextAllocZero(aggregate_memory(fcinfo), sizeof(FiniteSum)));
}

void add_to_rest(FunctionCallInfo fcinfo, FiniteSum& sum, Datum value) {
    if (sum.rest != nullptr) value = DirectFunctionCall2(numeric_add, NumericGetDatum(sum.rest), value);
    MemoryContext outer = MemoryContextSwitchTo(aggregate_memory(fcinfo));
    Numeric old = std::exchange(sum.rest, DatumGetNumericCopy(value));
    MemoryContextSwitchTo(outer);
    if (old != nullptr) pfree(old);
}

void add_value(FunctionCallInfo fcinfo, FiniteSum& sum, Datum value, bool came) {
    const StoredNumeric stored(value);
    if (!stored.add_to(sum.units, !came) && stored.tally_class() >= 0)
        add_to_rest(fcinfo, sum, came ? value : DirectFunctionCall1(numeric_uminus, value));
}

Datum total_of(const FiniteSum& sum) {
    constexpr int digits = 18;
    constexpr int64 split = 1'000'000'000'000'000'000;
    Datum total = 0;
    int128 left = sum.units;
    for (int scale = StoredNumeric::unit_digits; total == 0 || left != 0; scale -= digits, left /= split) {
        Datum part = NumericGetDatum(int64_div_fast_to_numeric(static_cast<int64>(left % split), scale));
        total = total == 0 ? part : DirectFunctionCall2(numeric_add, total, part);
    }
    return sum.rest == nullptr ? total : DirectFunctionCall2(numeric_add, total, NumericGetDatum(sum.rest));
}

}  // namespace

ROLLUP_PLAIN_FUNCTION(finite_step) {
    FiniteSum* sum = sum_state(fcinfo);
    if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2)) add_value(fcinfo, *sum, PG_GETARG_DATUM(1), PG_GETARG_INT32(2) > 0);
    PG_RETURN_POINTER(sum);
}

ROLLUP_PLAIN_FUNCTION(finite_final) {
    const FiniteSum none{};
    return DirectFunctionCall1(numeric_trim_scale, total_of(PG_ARGISNULL(0) ? none : *sum_state(fcinfo)));
}

// A parallel worker hands over its total. A numeric is a string of bytes, so it passes for one.
ROLLUP_PLAIN_FUNCTION(finite_serialize) { return total_of(*sum_state(fcinfo)); }

ROLLUP_PLAIN_FUNCTION(finite_deserialize) {
    aggregate_memory(fcinfo);
    auto* sum = static_cast<FiniteSum*>(palloc0(sizeof(FiniteSum)));
    sum->rest = PG_GETARG_NUMERIC(0);
    PG_RETURN_POINTER(sum);
}

ROLLUP_PLAIN_FUNCTION(finite_combine) {
    FiniteSum* sum = sum_state(fcinfo);
    if (PG_ARGISNULL(1)) PG_RETURN_POINTER(sum);
    const auto* other = reinterpret_cast<FiniteSum*>(PG_GETARG_POINTER(1));
    sum->units += other->units;
    if (other->rest != nullptr) add_value(fcinfo, *sum, NumericGetDatum(other->rest), true);
    PG_RETURN_POINTER(sum);
}
