// The aggregate rollup.finite_sum: the signed sum of the numerics that are neither NaN nor infinite. Amounts of money
// and their like are added as integers, with no copy of each value.
//
// rollup.signed_sum is for values of one scale, which it keeps. Its result is NaN if more NaNs were inserted than
// deleted. It is NULL if more were deleted: the stored sum was NaN, so the total of the other values is unknown.
#include "aggregates/bigints.h"
#include "pg/function.h"
#include "pg/numeric.h"

namespace {

using namespace rollup::aggregates;

struct Seen {
    int64 not_finite;  // how many such values were inserted, less those deleted
    int64 scale;       // the largest
};

struct FiniteSum {
    int128 units;  // each is below 1e24, so 1e14 of them fit
    Numeric rest;  // the sum of the values that do not fit `units`, or null
    Seen seen;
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
    const rollup::pg::StoredNumeric stored(value);
    const int64 scale = stored.tally_class();
    sum.seen.scale = std::max(sum.seen.scale, scale);
    if (scale < 0) {
        sum.seen.not_finite += came ? 1 : -1;
    } else if (!stored.add_to(sum.units, !came)) {
        add_to_rest(fcinfo, sum, came ? value : DirectFunctionCall1(numeric_uminus, value));
    }
}

Datum total_of(const FiniteSum& sum) {
    const Datum total = rollup::pg::numeric_of_units(sum.units);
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

ROLLUP_PLAIN_FUNCTION(signed_sum_final) {
    const FiniteSum none{};
    const FiniteSum& sum = PG_ARGISNULL(0) ? none : *sum_state(fcinfo);
    if (sum.seen.not_finite < 0) PG_RETURN_NULL();
    if (sum.seen.not_finite > 0) return DirectFunctionCall1(float8_numeric, Float8GetDatum(std::nan("")));
    return DirectFunctionCall2(numeric_round, total_of(sum), Int32GetDatum(static_cast<int32>(sum.seen.scale)));
}

// A parallel worker's state is sent as its Seen, followed by its total.
ROLLUP_PLAIN_FUNCTION(finite_serialize) {
    const FiniteSum& sum = *sum_state(fcinfo);
    const char* total = DatumGetPointer(total_of(sum));
    auto* bytes = static_cast<char*>(palloc(VARHDRSZ + sizeof(Seen) + VARSIZE(total)));
    SET_VARSIZE(bytes, VARHDRSZ + sizeof(Seen) + VARSIZE(total));
    memcpy(VARDATA(bytes), &sum.seen, sizeof(Seen));
    memcpy(VARDATA(bytes) + sizeof(Seen), total, VARSIZE(total));
    PG_RETURN_POINTER(bytes);
}

ROLLUP_PLAIN_FUNCTION(finite_deserialize) {
    aggregate_memory(fcinfo);
    char* bytes = VARDATA(PG_GETARG_BYTEA_P(0));
    auto* sum = static_cast<FiniteSum*>(palloc0(sizeof(FiniteSum)));
    memcpy(&sum->seen, bytes, sizeof(Seen));
    sum->rest = reinterpret_cast<Numeric>(bytes + sizeof(Seen));
    PG_RETURN_POINTER(sum);
}

ROLLUP_PLAIN_FUNCTION(finite_combine) {
    FiniteSum* sum = sum_state(fcinfo);
    if (PG_ARGISNULL(1)) PG_RETURN_POINTER(sum);
    const auto* other = reinterpret_cast<FiniteSum*>(PG_GETARG_POINTER(1));
    const Seen seen{sum->seen.not_finite + other->seen.not_finite, std::max(sum->seen.scale, other->seen.scale)};
    sum->units += other->units;
    if (other->rest != nullptr) add_value(fcinfo, *sum, NumericGetDatum(other->rest), true);
    sum->seen = seen;
    PG_RETURN_POINTER(sum);
}
