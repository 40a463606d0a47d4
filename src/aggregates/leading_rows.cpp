// The first rows of a group in some order. rollup.first and its kin keep them so that the next row is known when the
// first is deleted.
//
// A row is ROW(value, key, key, ...), and core/leading_rows.h has the letters for their directions. A list is an array
// of such rows, best first, with every copy. If it is shorter than its group it is *cut*: then there may be more copies
// of its last row, and nothing is known of worse ones.
#include "aggregates/bigints.h"
#include "aggregates/ordering.h"
#include "core/leading_rows.h"
#include "pg/function.h"

namespace {

using namespace rollup::aggregates;
using rollup::core::Direction;
using rollup::core::most_leading_rows;
using rollup::pg::ValueType;

constexpr int64 rows_for_each_leading_row = 32;
constexpr size_t most_leading_bytes = 8192;

template <typename T>
T* allocate_many(int count) {
    return static_cast<T*>(palloc(sizeof(T) * count));
}

void require_leading(bool condition) {
    if (!condition) ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH), errmsg("leading rows do not fit each other"));
}

// The caller releases it.
TupleDesc fields_of(HeapTupleHeader row) {
    require_leading(HeapTupleHeaderGetTypeId(row) == RECORDOID);
    return lookup_rowtype_tupdesc(RECORDOID, HeapTupleHeaderGetTypMod(row));
}

NullableDatum field_of(HeapTupleHeader row, int position, Oid type) {
    TupleDesc fields = fields_of(row);
    const bool fits =
        position > 0 && position <= fields->natts && TupleDescAttr(fields, position - 1)->atttypid == type;
    ReleaseTupleDesc(fields);
    require_leading(fits);
    NullableDatum field{};
    field.value = GetAttributeByNum(row, static_cast<AttrNumber>(position), &field.isnull);
    return field;
}

// NULL counts as empty.
std::span<Datum> rows_argument(FunctionCallInfo fcinfo, int position) {
    if (PG_ARGISNULL(position)) return {};
    ArrayType* array = PG_GETARG_ARRAYTYPE_P(position);
    Datum* rows = nullptr;
    int count = 0;
    deconstruct_array(array, ARR_ELEMTYPE(array), -1, false, TYPALIGN_DOUBLE, &rows, nullptr, &count);
    return {rows, static_cast<size_t>(count)};
}

struct Row {
    HeapTupleHeader whole;
    Datum* values;
    bool* nulls;

    [[nodiscard]] NullableDatum operator[](int i) const { return {values[i], nulls[i]}; }
    [[nodiscard]] size_t bytes() const { return HeapTupleHeaderGetDatumLength(whole) - whole->t_hoff; }
};

struct RowOrder {
    TupleDesc fields;
    const char* directions;
    ValueType* types;

    [[nodiscard]] Row read(HeapTupleHeader whole) const {
        if (HeapTupleHeaderGetTypeId(whole) != RECORDOID || HeapTupleHeaderGetTypMod(whole) != fields->tdtypmod) {
            for (int i = 0; i < fields->natts; i++) field_of(whole, i + 1, TupleDescAttr(fields, i)->atttypid);
        }
        const Row row{whole, allocate_many<Datum>(fields->natts), allocate_many<bool>(fields->natts)};
        HeapTupleData tuple{};
        tuple.t_len = HeapTupleHeaderGetDatumLength(whole);
        tuple.t_data = whole;
        heap_deform_tuple(&tuple, fields, row.values, row.nulls);
        return row;
    }

    // Negative if a leads b, and 0 only for copies.
    [[nodiscard]] int compare(const Row& a, const Row& b) const {
        for (int i = 1; i < fields->natts; i++) {
            const Direction direction = Direction::of(directions[i]);
            if (a.nulls[i] != b.nulls[i]) return a.nulls[i] == direction.nulls_first ? -1 : 1;
            const int order = a.nulls[i] ? 0 : compare_in_order(types[i], a.values[i], b.values[i]);
            if (order != 0) return direction.descending ? -order : order;
        }
        int order = break_tie(types[0], a[0], b[0], Direction::of(directions[0]).descending);
        for (int i = 1; order == 0 && i < fields->natts; i++) order = compare_images(types[i], a[i], b[i]);
        return order;
    }
};

// The order is cached for each call site. The first row gives the types and collations.
const RowOrder& row_order(FunctionCallInfo fcinfo, int row, int directions) {
    require_leading(!PG_ARGISNULL(row) && !PG_ARGISNULL(directions));
    FmgrInfo* function = fcinfo->flinfo;
    if (function->fn_extra != nullptr) return *static_cast<RowOrder*>(function->fn_extra);
    MemoryContext outer = MemoryContextSwitchTo(function->fn_mcxt);
    TupleDesc shared = fields_of(PG_GETARG_HEAPTUPLEHEADER(row));
    const RowOrder order{CreateTupleDescCopy(shared), text_to_cstring(PG_GETARG_TEXT_PP(directions)),
                         allocate_many<ValueType>(shared->natts)};
    ReleaseTupleDesc(shared);
    require_leading(order.fields->natts > 0 && std::cmp_equal(strlen(order.directions), order.fields->natts));
    for (int i = 0; i < order.fields->natts; i++) {
        const auto* field = TupleDescAttr(order.fields, i);
        order.types[i] = i == 0 ? tie_breaker(field->atttypid) : ordered_type(field->atttypid, field->attcollation);
    }
    function->fn_extra = new (palloc(sizeof order)) RowOrder(order);
    MemoryContextSwitchTo(outer);
    return *static_cast<RowOrder*>(function->fn_extra);
}

struct RowList {
    Row* rows = nullptr;
    int size = 0;
    int room = 0;
    size_t bytes = 0;
    bool is_cut = false;

    void insert(int place, const Row& row) {
        if (size == room) {
            room = std::max(2 * room, 4);
            rows = size == 0 ? allocate_many<Row>(room) : static_cast<Row*>(repalloc(rows, sizeof(Row) * room));
        }
        std::copy_backward(rows + place, rows + size, rows + size + 1);
        rows[place] = row;
        size++;
        bytes += row.bytes();
    }

    [[nodiscard]] bool is_too_long() const {
        return size > most_leading_rows || (size > 2 && bytes > most_leading_bytes);
    }

    [[nodiscard]] Datum array() const {
        auto* elements = allocate_many<Datum>(size);
        std::transform(rows, rows + size, elements, [](const Row& row) { return PointerGetDatum(row.whole); });
        return PointerGetDatum(construct_array(elements, size, RECORDOID, -1, false, TYPALIGN_DOUBLE));
    }
};

// Reads a list from its best row on.
struct ListReader {
    RowList list;
    int place = 0;

    [[nodiscard]] const Row* next() const { return place < list.size ? &list.rows[place] : nullptr; }
    [[nodiscard]] bool is_in_the_dark() const { return place == list.size && list.is_cut; }

    int take_copies(const RowOrder& order, const Row& row) {
        const int first = place;
        while (next() != nullptr && order.compare(*next(), row) <= 0) place++;
        return place - first;
    }
};

// The arguments are a list and the size of its group.
RowList list_argument(FunctionCallInfo fcinfo, int position, const RowOrder& order) {
    RowList list;
    for (const Datum row : rows_argument(fcinfo, position))
        list.insert(list.size, order.read(DatumGetHeapTupleHeader(row)));
    list.is_cut = !PG_ARGISNULL(position + 1) && list.size < PG_GETARG_INT64(position + 1);
    return list;
}

// The arguments are the first row, a row with an array for each field of the spare rows, and the size of the group.
RowList stored_list(FunctionCallInfo fcinfo, int position, const RowOrder& order) {
    RowList list;
    if (PG_ARGISNULL(position + 2) || PG_GETARG_INT64(position + 2) <= 0) return list;
    list.insert(0, order.read(PG_GETARG_HEAPTUPLEHEADER(position)));
    const int width = order.fields->natts;
    Row* columns = allocate_many<Row>(width);
    int spares = PG_ARGISNULL(position + 1) ? 0 : most_leading_rows;
    for (int i = 0; spares > 0 && i < width; i++) {
        const TypeCacheEntry* type = order.types[i].type;
        const NullableDatum array =
            field_of(PG_GETARG_HEAPTUPLEHEADER(position + 1), i + 1, get_array_type(type->type_id));
        int count = 0;
        if (!array.isnull) {
            deconstruct_array(DatumGetArrayTypeP(array.value), type->type_id, type->typlen, type->typbyval,
                              type->typalign, &columns[i].values, &columns[i].nulls, &count);
        }
        spares = std::min(spares, count);
    }
    const Row spare{nullptr, allocate_many<Datum>(width), allocate_many<bool>(width)};
    for (int place = 0; place < spares; place++) {
        for (int i = 0; i < width; i++) {
            spare.values[i] = columns[i].values[place];
            spare.nulls[i] = columns[i].nulls[place];
        }
        list.insert(list.size, order.read(heap_form_tuple(order.fields, spare.values, spare.nulls)->t_data));
    }
    list.is_cut = list.size < PG_GETARG_INT64(position + 2);
    return list;
}

}  // namespace

ROLLUP_PLAIN_FUNCTION(leading_rows_step) {
    MemoryContext memory = aggregate_memory(fcinfo);
    const RowOrder& order = row_order(fcinfo, 1, 2);
    RowList* list = PG_ARGISNULL(0) ? new (MemoryContextAlloc(memory, sizeof(RowList))) RowList
                                    : reinterpret_cast<RowList*>(PG_GETARG_POINTER(0));
    const Row row = order.read(PG_GETARG_HEAPTUPLEHEADER(1));
    const auto leads = [&](const Row& a, const Row& b) { return order.compare(a, b) < 0; };
    // Rows mostly come in order, one way or the other.
    Row* const end = list->rows + list->size;
    const bool is_last = list->size == 0 || !leads(row, end[-1]);
    if (is_last && list->is_cut) PG_RETURN_POINTER(list);
    const Row* place = is_last                   ? end
                       : leads(row, *list->rows) ? list->rows
                                                 : std::upper_bound(list->rows, end, row, leads);

    MemoryContext outer = MemoryContextSwitchTo(memory);
    list->insert(static_cast<int>(place - list->rows),
                 order.read(DatumGetHeapTupleHeader(datumCopy(PointerGetDatum(row.whole), false, -1))));
    MemoryContextSwitchTo(outer);
    while (list->is_too_long()) {
        const Row& worst = list->rows[--list->size];
        list->bytes -= worst.bytes();
        list->is_cut = true;
        for (void* piece : std::array<void*, 3>{worst.whole, worst.values, worst.nulls}) pfree(piece);
    }
    PG_RETURN_POINTER(list);
}

ROLLUP_PLAIN_FUNCTION(leading_rows_final) { return reinterpret_cast<RowList*>(PG_GETARG_POINTER(0))->array(); }

// The stored list, plus the inserted rows, minus the deleted ones. The result ends where the first of the three lists
// is cut.
ROLLUP_PLAIN_FUNCTION(merge_leading_rows) {
    const RowOrder& order = row_order(fcinfo, 1, 0);
    ListReader stored{stored_list(fcinfo, 1, order)};
    ListReader came{list_argument(fcinfo, 4, order)};
    ListReader went{list_argument(fcinfo, 6, order)};
    RowList sum;
    while (!stored.is_in_the_dark() && !came.is_in_the_dark() && !sum.is_too_long()) {
        const Row* row = stored.next();
        if (row == nullptr || (came.next() != nullptr && order.compare(*came.next(), *row) < 0)) row = came.next();
        if (row == nullptr) break;
        int copies = stored.take_copies(order, *row) + came.take_copies(order, *row) - went.take_copies(order, *row);
        // More copies of this row may have gone.
        if (went.is_in_the_dark()) break;
        for (; copies > 0 && !sum.is_too_long(); copies--) sum.insert(sum.size, *row);
        CHECK_FOR_INTERRUPTS();
    }
    return sum.array();
}

// One field of the first row. The last argument gives its type.
ROLLUP_PLAIN_FUNCTION(leading_field) {
    const std::span<Datum> rows = rows_argument(fcinfo, 0);
    if (rows.empty() || PG_ARGISNULL(1)) PG_RETURN_NULL();
    const NullableDatum field =
        field_of(DatumGetHeapTupleHeader(rows[0]), PG_GETARG_INT32(1), get_fn_expr_argtype(fcinfo->flinfo, 2));
    fcinfo->isnull = field.isnull;
    return field.value;
}

// An array of one field of the rows after the first. A larger group costs more to read again, so it keeps more rows.
ROLLUP_PLAIN_FUNCTION(spare_fields) {
    const std::span<Datum> rows = rows_argument(fcinfo, 0);
    if (PG_ARGISNULL(1) || PG_ARGISNULL(3)) PG_RETURN_NULL();
    const int64 kept = std::min<int64>(std::ssize(rows), PG_GETARG_INT64(3) / rows_for_each_leading_row);
    if (kept < 2) PG_RETURN_NULL();
    const Oid type = get_fn_expr_argtype(fcinfo->flinfo, 2);
    ArrayBuildState* spares = initArrayResult(type, CurrentMemoryContext, false);
    for (const Datum row : rows.subspan(1, kept - 1)) {
        const NullableDatum field = field_of(DatumGetHeapTupleHeader(row), PG_GETARG_INT32(1), type);
        accumArrayResult(spares, field.value, field.isnull, type, CurrentMemoryContext);
    }
    return makeArrayResult(spares, CurrentMemoryContext);
}
