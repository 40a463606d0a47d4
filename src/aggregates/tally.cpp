// A tally counts values by class, as pairs of class and count in the order of the classes. It records what subtraction
// cannot take out of a sum again: a NaN, an infinity, the number of digits after the point, or a bit that is set.
#include "aggregates/bigints.h"
#include "pg/compat.h"
#include "pg/function.h"
#include "pg/numeric.h"

extern "C" {
#include "utils/varbit.h"
}

namespace {

using namespace rollup::aggregates;
using rollup::pg::minus_infinity;
using rollup::pg::not_a_number;
using rollup::pg::plus_infinity;
using Tally = std::span<int64>;

constexpr int64 finite = -4;
constexpr int64 no_bits = -10;  // a string of n bits is of class no_bits - n

int64 class_of(Oid type, Datum value) {
    if (type == NUMERICOID) return rollup::pg::StoredNumeric(value).tally_class();
    if (type == FLOAT8OID) {
        const double number = DatumGetFloat8(value);
        return std::isnan(number)      ? not_a_number
               : std::isfinite(number) ? finite
               : number > 0            ? plus_infinity
                                       : minus_infinity;
    }
    const Interval* interval = DatumGetIntervalP(value);
    return rollup::pg::is_infinite(interval, false)  ? plus_infinity
           : rollup::pg::is_infinite(interval, true) ? minus_infinity
                                                     : finite;
}

// The index of the class's pair, or of where it would go.
size_t place_of(Tally tally, int64 wanted) {
    size_t low = 0;
    for (size_t high = tally.size() / 2; low < high;) {
        const size_t middle = (low + high) / 2;
        tally[2 * middle] < wanted ? low = middle + 1 : high = middle;
    }
    return 2 * low;
}

int64 count_of(Tally tally, int64 wanted) {
    const size_t place = place_of(tally, wanted);
    return place + 1 < tally.size() && tally[place] == wanted ? tally[place + 1] : 0;
}

// Counts in place. Returns a longer copy for a class that is new.
Tally count_in(Tally tally, int64 wanted, int64 sign) {
    const size_t place = place_of(tally, wanted);
    if (place + 1 >= tally.size() || tally[place] != wanted) {
        const Tally longer{allocate_bigints(tally.size() + 2), tally.size() + 2};
        std::ranges::copy(tally.first(place), longer.begin());
        std::ranges::copy(tally.subspan(place), longer.subspan(place + 2).begin());
        longer[place] = wanted;
        tally = longer;
    }
    tally[place + 1] += sign;
    return tally;
}

// A fast path for the common case, in which the value is of the tally's first class. Returns whether it applied.
bool count_in_first(FunctionCallInfo fcinfo, Oid type) {
    const auto* array = reinterpret_cast<ArrayType*>(PG_GETARG_POINTER(0));
    if (type == VARBITOID || fcinfo->context == nullptr || !IsA(fcinfo->context, AggState) ||
        VARATT_IS_EXTENDED(array) || ARR_NDIM(array) != 1 || ARR_HASNULL(array) || ARR_DIMS(array)[0] < 2)
        return false;
    auto* pair = reinterpret_cast<int64*>(ARR_DATA_PTR(array));
    if (pair[0] != class_of(type, PG_GETARG_DATUM(1))) return false;
    pair[1] += PG_GETARG_INT32(2);
    return true;
}

Datum step(FunctionCallInfo fcinfo, Oid type) {
    if (count_in_first(fcinfo, type)) return PG_GETARG_DATUM(0);
    aggregate_memory(fcinfo);
    const Tally before = bigints_argument(fcinfo, 0);
    const int sign = PG_GETARG_INT32(2);
    Tally tally = before;
    if (type == VARBITOID) {
        const VarBit* bits = PG_GETARG_VARBIT_P(1);
        tally = count_in(tally, no_bits - VARBITLEN(bits), sign);
        for (int i = 0; i < VARBITLEN(bits); i++) {
            if ((VARBITS(bits)[i / BITS_PER_BYTE] & (HIGHBIT >> (i % BITS_PER_BYTE))) != 0)
                tally = count_in(tally, i, sign);
        }
    } else {
        tally = count_in(tally, class_of(type, PG_GETARG_DATUM(1)), sign);
    }
    const bool in_place = tally.data() == before.data() && !VARATT_IS_EXTENDED(PG_GETARG_POINTER(0));
    return in_place ? PG_GETARG_DATUM(0) : make_bigints(tally.data(), tally.size());
}

Datum numeric_of(const char* text) {
    return DirectFunctionCall3(numeric_in, CStringGetDatum(text), 0, Int32GetDatum(-1));
}

}  // namespace

ROLLUP_PLAIN_FUNCTION(tally_numeric) { return step(fcinfo, NUMERICOID); }
ROLLUP_PLAIN_FUNCTION(tally_float) { return step(fcinfo, FLOAT8OID); }
ROLLUP_PLAIN_FUNCTION(tally_interval) { return step(fcinfo, INTERVALOID); }
ROLLUP_PLAIN_FUNCTION(tally_varbit) { return step(fcinfo, VARBITOID); }

ROLLUP_PLAIN_FUNCTION(tally_merge) {
    const Tally a = bigints_argument(fcinfo, 0);
    const Tally b = bigints_argument(fcinfo, 1);
    int64* sum = allocate_bigints(a.size() + b.size());
    size_t size = 0;
    for (size_t i = 0, j = 0; i + 1 < a.size() || j + 1 < b.size();) {
        const int64 next = std::min(i + 1 < a.size() ? a[i] : PG_INT64_MAX, j + 1 < b.size() ? b[j] : PG_INT64_MAX);
        int64 count = 0;
        if (i + 1 < a.size() && a[i] == next) count += a[(i += 2) - 1];
        if (j + 1 < b.size() && b[j] == next) count += b[(j += 2) - 1];
        if (count == 0) continue;
        sum[size++] = next;
        sum[size++] = count;
    }
    return make_bigints(sum, size);
}

ROLLUP_PLAIN_FUNCTION(tally_count) {
    const Tally tally = bigints_argument(fcinfo, 0);
    int64 count = 0;
    for (size_t i = 1; i < tally.size(); i += 2) count += tally[i];
    PG_RETURN_INT64(count);
}

// The sum of all values, from the sum of the finite ones.
ROLLUP_PLAIN_FUNCTION(tally_sum) {
    const Tally tally = bigints_argument(fcinfo, 1);
    if (tally.size() < 2) PG_RETURN_NULL();
    const bool high = count_of(tally, plus_infinity) > 0;
    const bool low = count_of(tally, minus_infinity) > 0;
    if (count_of(tally, not_a_number) > 0 || (high && low)) return numeric_of("NaN");
    if (high || low) return numeric_of(high ? "Infinity" : "-Infinity");
    const int64 scale = tally[tally.size() - 2];
    return scale < 0 ? PG_GETARG_DATUM(0)
                     : DirectFunctionCall2(numeric_round, PG_GETARG_DATUM(0), Int32GetDatum(static_cast<int32>(scale)));
}

ROLLUP_PLAIN_FUNCTION(tally_bits) {
    const Tally tally = bigints_argument(fcinfo, 0);
    const char op = PG_GETARG_CHAR(1);
    if (tally.size() < 2) PG_RETURN_NULL();
    if (tally[0] > no_bits || tally[0] < no_bits - VARBITMAXLEN || (tally.size() > 2 && tally[2] < 0)) {
        ereport(ERROR, errcode(ERRCODE_STRING_DATA_LENGTH_MISMATCH),
                errmsg("cannot combine bit strings of different sizes"));
    }
    const int length = static_cast<int>(no_bits - tally[0]);
    auto* bits = static_cast<VarBit*>(palloc0(VARBITTOTALLEN(length)));
    SET_VARSIZE(bits, VARBITTOTALLEN(length));
    VARBITLEN(bits) = length;
    for (size_t i = 2; i + 1 < tally.size() && tally[i] >= 0 && tally[i] < length; i += 2) {
        const bool set = op == '&' ? tally[i + 1] == tally[1] : op == '|' || tally[i + 1] % 2 != 0;
        if (set) VARBITS(bits)[tally[i] / BITS_PER_BYTE] |= HIGHBIT >> (tally[i] % BITS_PER_BYTE);
    }
    PG_RETURN_VARBIT_P(bits);
}
