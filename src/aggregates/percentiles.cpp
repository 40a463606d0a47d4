// Percentiles and the mode of sorted values, each of which stands for some copies. The results are those of the
// server's own aggregates on all the copies.
#include "pg/function.h"

namespace {

struct Elements {
    Oid type;
    int16 length;
    bool by_value;
    char alignment;
    Datum* values;
    bool* nulls;
    int count;
};

Elements elements_of(ArrayType* array) {
    Elements all{ARR_ELEMTYPE(array), 0, false, 0, nullptr, nullptr, 0};
    get_typlenbyvalalign(all.type, &all.length, &all.by_value, &all.alignment);
    deconstruct_array(array, all.type, all.length, all.by_value, all.alignment, &all.values, &all.nulls, &all.count);
    return all;
}

// The first two arguments of each function.
class CountedValues {
public:
    explicit CountedValues(FunctionCallInfo fcinfo) : all(elements_of(PG_GETARG_ARRAYTYPE_P(0))) {
        const Elements counts = elements_of(PG_GETARG_ARRAYTYPE_P(1));
        bool fits = all.count > 0 && counts.count == all.count;
        ends_ = static_cast<int64*>(palloc(sizeof(int64) * all.count));
        for (int i = 0; fits && i < all.count; i++) {
            fits = !all.nulls[i] && !counts.nulls[i] && DatumGetInt64(counts.values[i]) > 0 &&
                   DatumGetInt64(counts.values[i]) <= PG_INT64_MAX / 2 - total;
            if (fits) ends_[i] = total += DatumGetInt64(counts.values[i]);
        }
        if (!fits)
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("each value must have a positive count"));
    }

    // Rows are counted from 0.
    [[nodiscard]] Datum at(int64 row) const {
        return all.values[std::upper_bound(ends_, ends_ + all.count - 1, row) - ends_];
    }
    [[nodiscard]] int64 rows_before(int place) const { return place > 0 ? ends_[place - 1] : 0; }

    const Elements all;
    int64 total = 0;

private:
    int64* ends_;
};

// An array in the shape of the fractions.
Datum percentiles(FunctionCallInfo fcinfo, Datum (*percentile)(const CountedValues&, double)) {
    const CountedValues values(fcinfo);
    ArrayType* shape = PG_GETARG_ARRAYTYPE_P(2);
    const Elements results = elements_of(shape);
    for (int i = 0; i < results.count; i++) {
        if (results.nulls[i]) continue;
        const double fraction = DatumGetFloat8(results.values[i]);
        if (fraction < 0 || fraction > 1 || std::isnan(fraction)) {
            ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                    errmsg("percentile value %g is not between 0 and 1", fraction));
        }
        results.values[i] = percentile(values, fraction);
    }
    const Elements& all = values.all;
    return PointerGetDatum(construct_md_array(results.values, results.nulls, ARR_NDIM(shape), ARR_DIMS(shape),
                                              ARR_LBOUND(shape), all.type, all.length, all.by_value, all.alignment));
}

}  // namespace

ROLLUP_PLAIN_FUNCTION(discrete_percentiles) {
    return percentiles(fcinfo, [](const CountedValues& values, double fraction) {
        return values.at(static_cast<int64>(std::ceil(fraction * static_cast<double>(values.total))) - 1);
    });
}

ROLLUP_PLAIN_FUNCTION(continuous_percentiles) {
    return percentiles(fcinfo, [](const CountedValues& values, double fraction) {
        const double row = fraction * static_cast<double>(values.total - 1);
        const Datum before = values.at(static_cast<int64>(std::floor(row)));
        if (std::floor(row) == row) return before;
        const double low = DatumGetFloat8(before);
        const double high = DatumGetFloat8(values.at(static_cast<int64>(std::ceil(row))));
        return Float8GetDatum(low + (row - std::floor(row)) * (high - low));
    });
}

// Of values that are equally common, the first.
ROLLUP_PLAIN_FUNCTION(commonest) {
    const CountedValues values(fcinfo);
    const Elements& all = values.all;
    TypeCacheEntry* type = lookup_type_cache(all.type, TYPECACHE_EQ_OPR_FINFO);
    if (type->eq_opr_finfo.fn_oid == InvalidOid)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                errmsg("type %s has no equality", format_type_be(all.type)));
    int best = 0;
    int64 most = 0;
    for (int first = 0, next = 1; first < all.count; next++) {
        if (next < all.count && DatumGetBool(FunctionCall2Coll(&type->eq_opr_finfo, PG_GET_COLLATION(),
                                                               all.values[first], all.values[next])))
            continue;
        if (const int64 copies = values.rows_before(next) - values.rows_before(first); copies > most) {
            most = copies;
            best = first;
        }
        first = next;
    }
    return datumCopy(all.values[best], all.by_value, all.length);
}
