#include "aggregates/counted_values.h"

#include "pg/function.h"

namespace rollup::aggregates {
namespace {

Datum percentiles(SortedRows& rows, ArrayType* shape, Datum (*percentile)(SortedRows&, double)) {
    Elements results = elements_of(shape);
    for (int i = 0; i < results.count; i++) {
        if (results.nulls[i]) continue;
        const double fraction = DatumGetFloat8(results.values[i]);
        if (fraction < 0 || fraction > 1 || std::isnan(fraction)) {
            ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                    errmsg("percentile value %g is not between 0 and 1", fraction));
        }
        results.nulls[i] = rows.total == 0;
        if (rows.total > 0) results.values[i] = percentile(rows, fraction);
    }
    get_typlenbyvalalign(rows.type, &results.length, &results.by_value, &results.alignment);
    return PointerGetDatum(construct_md_array(results.values, results.nulls, ARR_NDIM(shape), ARR_DIMS(shape),
                                              ARR_LBOUND(shape), rows.type, results.length, results.by_value,
                                              results.alignment));
}

Datum between(Oid type, Datum low, Datum high, double share) {
    if (type == FLOAT8OID)
        return Float8GetDatum(DatumGetFloat8(low) + share * (DatumGetFloat8(high) - DatumGetFloat8(low)));
    if (type != INTERVALOID) {
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("type %s has no continuous percentiles", format_type_be(type)));
    }
    const Datum distance = DirectFunctionCall2(interval_mi, high, low);
    return DirectFunctionCall2(interval_pl, DirectFunctionCall2(interval_mul, distance, Float8GetDatum(share)), low);
}

}  // namespace

Elements elements_of(ArrayType* array) {
    Elements all{ARR_ELEMTYPE(array), 0, false, 0, nullptr, nullptr, 0};
    get_typlenbyvalalign(all.type, &all.length, &all.by_value, &all.alignment);
    deconstruct_array(array, all.type, all.length, all.by_value, all.alignment, &all.values, &all.nulls, &all.count);
    return all;
}

CountedValues::CountedValues(ArrayType* values, ArrayType* counts)
    : all(elements_of(values)), ends_(static_cast<int64*>(palloc(sizeof(int64) * all.count))) {
    type = all.type;
    const Elements given = counts != nullptr ? elements_of(counts) : all;
    bool fits = all.count > 0 && given.count == all.count;
    for (int i = 0; fits && i < all.count; i++) {
        const int64 copies = counts != nullptr ? DatumGetInt64(given.values[i]) : 1;
        fits = !all.nulls[i] && !given.nulls[i] && copies > 0 && copies <= PG_INT64_MAX / 2 - total;
        if (fits) ends_[i] = total += copies;
    }
    if (!fits)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("each value must have a positive count"));
}

Datum CountedValues::at(int64 row) { return all.values[std::upper_bound(ends_, ends_ + all.count - 1, row) - ends_]; }

Datum CountedValues::commonest(Oid collation, bool prefers_last) const {
    FmgrInfo* equals = &lookup_type_cache(type, TYPECACHE_EQ_OPR_FINFO)->eq_opr_finfo;
    if (equals->fn_oid == InvalidOid)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION), errmsg("type %s has no equality", format_type_be(type)));
    int best = 0;
    int64 most = 0;
    for (int first = 0, next = 1; first < all.count; next++) {
        if (next < all.count && DatumGetBool(FunctionCall2Coll(equals, collation, all.values[first], all.values[next])))
            continue;
        const int64 copies = rows_before(next) - rows_before(first);
        if (copies > most || (copies == most && prefers_last)) {
            most = copies;
            best = first;
        }
        first = next;
    }
    return datumCopy(all.values[best], all.by_value, all.length);
}

Datum discrete_percentiles(SortedRows& rows, ArrayType* fractions) {
    return percentiles(rows, fractions, [](SortedRows& sorted, double fraction) {
        const auto row = static_cast<int64>(std::ceil(fraction * static_cast<double>(sorted.total)));
        return sorted.at(std::max<int64>(row, 1) - 1);
    });
}

Datum continuous_percentiles(SortedRows& rows, ArrayType* fractions) {
    return percentiles(rows, fractions, [](SortedRows& sorted, double fraction) {
        const double row = fraction * static_cast<double>(sorted.total - 1);
        const Datum before = sorted.at(static_cast<int64>(std::floor(row)));
        if (std::floor(row) == row) return before;
        return between(sorted.type, before, sorted.at(static_cast<int64>(std::ceil(row))), row - std::floor(row));
    });
}

}  // namespace rollup::aggregates

using namespace rollup::aggregates;

ROLLUP_PLAIN_FUNCTION(discrete_percentiles) {
    CountedValues values(PG_GETARG_ARRAYTYPE_P(0), PG_GETARG_ARRAYTYPE_P(1));
    return discrete_percentiles(values, PG_GETARG_ARRAYTYPE_P(2));
}

ROLLUP_PLAIN_FUNCTION(continuous_percentiles) {
    CountedValues values(PG_GETARG_ARRAYTYPE_P(0), PG_GETARG_ARRAYTYPE_P(1));
    return continuous_percentiles(values, PG_GETARG_ARRAYTYPE_P(2));
}

ROLLUP_PLAIN_FUNCTION(commonest) {
    return CountedValues(PG_GETARG_ARRAYTYPE_P(0), PG_GETARG_ARRAYTYPE_P(1)).commonest(PG_GET_COLLATION(), false);
}
