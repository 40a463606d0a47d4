// The leading values of a group, each with its count: what min and max keep, so that they can lose their extreme.
//
// A list is an array of values, best first, and an array {total, cut, count, count, ...}. Counts are exact for every
// value down to the last one listed. If the list is cut, nothing is known of worse values but their total.
#include "aggregates/bigints.h"
#include "pg/function.h"

namespace {

using namespace rollup::aggregates;

constexpr int most_leaders = 256;
constexpr int fewest_leaders = 8;
constexpr size_t most_bytes = 8192;
enum CountField { total_field, cut_field, first_count };

struct Order {
    TypeCacheEntry* type;
    Oid collation;
    bool greatest;

    // Negative if a leads b.
    [[nodiscard]] int compare(Datum a, Datum b) const {
        if (greatest) std::swap(a, b);
        return DatumGetInt32(FunctionCall2Coll(&type->cmp_proc_finfo, collation, a, b));
    }

    [[nodiscard]] size_t size(Datum value) const { return datumGetSize(value, type->typbyval, type->typlen); }
};

Order order_of(FunctionCallInfo fcinfo, Oid type, bool greatest) {
    TypeCacheEntry* entry = lookup_type_cache(type, TYPECACHE_CMP_PROC_FINFO);
    if (entry->cmp_proc == InvalidOid) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION), errmsg("type %s has no order", format_type_be(type)));
    }
    return {entry, PG_GET_COLLATION(), greatest};
}

struct Leaders {
    Order order;
    int size = 0;
    int room = 0;
    size_t bytes = 0;
    Datum* values = nullptr;
    int64* counts = nullptr;  // with the fields before them

    void reserve(int wanted) {
        auto* more_values = static_cast<Datum*>(palloc(sizeof(Datum) * wanted));
        int64* more_counts = allocate_bigints(first_count + wanted);
        if (room > 0) {
            std::copy_n(values, size, more_values);
            std::copy_n(counts, first_count + size, more_counts);
            pfree(values);
            pfree(counts);
        }
        values = more_values;
        counts = more_counts;
        room = wanted;
    }

    [[nodiscard]] int64& count(int i) const { return counts[first_count + i]; }
    [[nodiscard]] bool is_cut() const { return counts[cut_field] != 0; }

    void insert(int place, Datum value, int64 copies) {
        if (size == room) reserve(room * 2);
        std::copy_backward(values + place, values + size, values + size + 1);
        std::copy_backward(&count(place), &count(size), &count(size + 1));
        values[place] = value;
        count(place) = copies;
        size++;
        bytes += order.size(value);
    }

    [[nodiscard]] Datum value_array() const {
        const TypeCacheEntry* type = order.type;
        return PointerGetDatum(
            construct_array(values, size, type->type_id, type->typlen, type->typbyval, type->typalign));
    }

    [[nodiscard]] Datum count_array() const { return make_bigints(counts, first_count + size); }
};

Leaders no_leaders(const Order& order) {
    Leaders leaders{order};
    leaders.reserve(4);
    return leaders;
}

void take(Leaders& leaders, MemoryContext memory, Datum value, int sign) {
    const Order& order = leaders.order;
    leaders.counts[total_field] += sign;
    if (leaders.is_cut() && order.compare(value, leaders.values[leaders.size - 1]) > 0) return;
    int low = 0;
    for (int high = leaders.size; low < high;) {
        const int middle = (low + high) / 2;
        const int comparison = order.compare(value, leaders.values[middle]);
        if (comparison == 0) {
            leaders.count(middle) += sign;
            return;
        }
        comparison > 0 ? low = middle + 1 : high = middle;
    }
    MemoryContext outer = MemoryContextSwitchTo(memory);
    leaders.insert(low,
                   order.type->typlen == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(value))
                                            : datumCopy(value, order.type->typbyval, order.type->typlen),
                   sign);
    MemoryContextSwitchTo(outer);
    while (leaders.size > most_leaders || (leaders.size > 2 && leaders.bytes > most_bytes)) {
        const Datum last = leaders.values[--leaders.size];
        leaders.bytes -= order.size(last);
        if (!order.type->typbyval) pfree(DatumGetPointer(last));
        leaders.counts[cut_field] = 1;
    }
}

Leaders finished(FunctionCallInfo fcinfo) {
    if (!PG_ARGISNULL(0)) return *reinterpret_cast<Leaders*>(PG_GETARG_POINTER(0));
    return no_leaders(order_of(fcinfo, get_fn_expr_argtype(fcinfo->flinfo, 1), false));
}

Leaders from_arguments(FunctionCallInfo fcinfo, int position, const Order& order) {
    Leaders leaders = no_leaders(order);
    if (PG_ARGISNULL(position)) return leaders;
    const TypeCacheEntry* type = order.type;
    deconstruct_array(PG_GETARG_ARRAYTYPE_P(position), type->type_id, type->typlen, type->typbyval, type->typalign,
                      &leaders.values, nullptr, &leaders.size);
    const std::span<int64> counts = bigints_argument(fcinfo, position + 1);
    if (std::ssize(counts) - first_count != leaders.size) {
        ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR), errmsg("leading values and their counts do not match"));
    }
    leaders.counts = counts.data();
    return leaders;
}

// The sum of a stored list and a list of changes. It is known as far down as both are.
Leaders merged(FunctionCallInfo fcinfo) {
    const Order order = order_of(fcinfo, get_element_type(get_fn_expr_argtype(fcinfo->flinfo, 2)), PG_GETARG_BOOL(4));
    const Leaders a = from_arguments(fcinfo, 0, order);
    const Leaders b = from_arguments(fcinfo, 2, order);
    Leaders sum = no_leaders(order);
    const int64 total = sum.counts[total_field] = a.counts[total_field] + b.counts[total_field];
    // Each change to the group costs as much as the list is long, and a list that runs out costs a read of the whole
    // group. The square root of the group's size balances the two.
    const int64 wanted =
        std::clamp<int64>(std::llround(std::sqrt(std::max<int64>(total, 0))), fewest_leaders, most_leaders);
    int64 listed = 0;
    for (int i = 0, j = 0;
         (i < a.size || j < b.size) && sum.size < wanted && (sum.size < 2 || sum.bytes < most_bytes);) {
        if ((i == a.size && a.is_cut()) || (j == b.size && b.is_cut())) break;
        const int first = i == a.size ? 1 : j == b.size ? -1 : order.compare(a.values[i], b.values[j]);
        const Datum value = first <= 0 ? a.values[i] : b.values[j];
        const int64 copies = (first <= 0 ? a.count(i++) : 0) + (first >= 0 ? b.count(j++) : 0);
        if (copies > 0) sum.insert(sum.size, value, copies);
        listed += copies;
    }
    sum.counts[cut_field] = listed < total ? 1 : 0;
    return sum;
}

}  // namespace

ROLLUP_PLAIN_FUNCTION(leaders_step) {
    MemoryContext memory = aggregate_memory(fcinfo);
    auto* leaders = PG_ARGISNULL(0) ? nullptr : reinterpret_cast<Leaders*>(PG_GETARG_POINTER(0));
    if (leaders == nullptr) {
        MemoryContext outer = MemoryContextSwitchTo(memory);
        leaders = new (palloc(sizeof(Leaders)))
            Leaders(no_leaders(order_of(fcinfo, get_fn_expr_argtype(fcinfo->flinfo, 1), PG_GETARG_BOOL(3))));
        MemoryContextSwitchTo(outer);
    }
    if (!PG_ARGISNULL(1)) take(*leaders, memory, PG_GETARG_DATUM(1), PG_GETARG_INT32(2));
    PG_RETURN_POINTER(leaders);
}

ROLLUP_PLAIN_FUNCTION(leaders_values) { return finished(fcinfo).value_array(); }
ROLLUP_PLAIN_FUNCTION(leaders_counts) { return finished(fcinfo).count_array(); }
ROLLUP_PLAIN_FUNCTION(merge_leaders) { return merged(fcinfo).value_array(); }
ROLLUP_PLAIN_FUNCTION(merge_leader_counts) { return merged(fcinfo).count_array(); }
