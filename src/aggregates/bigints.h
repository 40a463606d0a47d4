// Parts keep their counts in plain arrays of bigint, which anyone can read and dump. These are server calls.
#pragma once

#include "pg/server.h"

namespace rollup::aggregates {

// Refuses a call from anything but an aggregate.
inline MemoryContext aggregate_memory(FunctionCallInfo fcinfo) {
    MemoryContext memory = nullptr;
    if (AggCheckCallContext(fcinfo, &memory) == 0) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("this function is a step of an aggregate"));
    }
    return memory;
}

// NULL counts as empty.
inline std::span<int64> bigints_argument(FunctionCallInfo fcinfo, int position) {
    if (PG_ARGISNULL(position)) return {};
    ArrayType* array = PG_GETARG_ARRAYTYPE_P(position);
    if (ARR_NDIM(array) > 1 || ARR_HASNULL(array)) {
        ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR), errmsg("counts must have one dimension and no NULL"));
    }
    return {reinterpret_cast<int64*>(ARR_DATA_PTR(array)),
            ARR_NDIM(array) == 0 ? 0 : static_cast<size_t>(ARR_DIMS(array)[0])};
}

inline Datum make_bigints(int64* values, size_t count) {
    static_assert(sizeof(Datum) == sizeof(int64), "rollup needs a 64-bit server");
    return PointerGetDatum(construct_array(reinterpret_cast<Datum*>(values), static_cast<int>(count), INT8OID,
                                           sizeof(int64), true, TYPALIGN_DOUBLE));
}

inline int64* allocate_bigints(size_t count) { return static_cast<int64*>(palloc0(sizeof(int64) * (count + 1))); }

}  // namespace rollup::aggregates
