// The aggregate rollup.exact_sum, and the way back from exact numbers to floats.
#include "aggregates/bigints.h"
#include "core/exact_sum.h"
#include "pg/function.h"

namespace {

using rollup::core::ExactSum;

// It needs more alignment than palloc gives.
void* allocate_sum(MemoryContext memory) {
    size_t space = sizeof(ExactSum) + alignof(ExactSum);
    void* start = MemoryContextAlloc(memory, space);
    return std::align(alignof(ExactSum), sizeof(ExactSum), start, space);
}

// The state in the first argument, or a new one.
ExactSum* exact_state(FunctionCallInfo fcinfo) {
    if (!PG_ARGISNULL(0)) return reinterpret_cast<ExactSum*>(PG_GETARG_POINTER(0));
    return new (allocate_sum(rollup::aggregates::aggregate_memory(fcinfo))) ExactSum;
}

}  // namespace

ROLLUP_PLAIN_FUNCTION(exact_step) {
    ExactSum* sum = exact_state(fcinfo);
    if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2) && !PG_ARGISNULL(3) && std::isfinite(PG_GETARG_FLOAT8(1)) &&
        std::isfinite(PG_GETARG_FLOAT8(2))) {
        sum->add(PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2), PG_GETARG_INT32(3));
    }
    PG_RETURN_POINTER(sum);
}

ROLLUP_PLAIN_FUNCTION(exact_combine) {
    ExactSum* sum = exact_state(fcinfo);
    if (!PG_ARGISNULL(1)) sum->add(*reinterpret_cast<ExactSum*>(PG_GETARG_POINTER(1)));
    PG_RETURN_POINTER(sum);
}

// Between the processes of one parallel query, which all run this very code.
ROLLUP_PLAIN_FUNCTION(exact_serialize) {
    PG_RETURN_POINTER(cstring_to_text_with_len(PG_GETARG_POINTER(0), sizeof(ExactSum)));
}

ROLLUP_PLAIN_FUNCTION(exact_deserialize) {
    PG_RETURN_POINTER(memcpy(allocate_sum(CurrentMemoryContext), VARDATA_ANY(PG_GETARG_BYTEA_PP(0)), sizeof(ExactSum)));
}

ROLLUP_FUNCTION(exact_final) {
    const std::string digits = PG_ARGISNULL(0) ? "0" : reinterpret_cast<ExactSum*>(PG_GETARG_POINTER(0))->decimal();
    return rollup::pg::call([&] {
        return DirectFunctionCall1(
            numeric_trim_scale, DirectFunctionCall3(numeric_in, CStringGetDatum(digits.c_str()), 0, Int32GetDatum(-1)));
    });
}

// Unlike a cast, this gives zero for a number that is too small for a float, as float arithmetic does.
ROLLUP_PLAIN_FUNCTION(to_float) { return DirectFunctionCall1(numeric_float8_no_overflow, PG_GETARG_DATUM(0)); }
