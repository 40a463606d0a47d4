// rollup.first and rollup.last, and rollup.head, which is element 1 of array_agg without the array.
#include "aggregates/bigints.h"
#include "aggregates/ordering.h"
#include "pg/function.h"

namespace {

using namespace rollup::aggregates;
using rollup::pg::ValueType;

struct Picking {
    ValueType value;
    ValueType order;
    bool greatest;
};

struct Pick {
    Picking by;
    NullableDatum value;
    NullableDatum order;
};

// What a parallel worker sends before the two values.
struct PickHeader {
    Oid value_type;
    Oid order_type;
    Oid collation;
    bool greatest;
};

Pick* pick_argument(FunctionCallInfo fcinfo, int position) {
    return PG_ARGISNULL(position) ? nullptr : reinterpret_cast<Pick*>(PG_GETARG_POINTER(position));
}

// The call's own collation may come from the value, so the order's is taken from the Aggref. As a window function there
// is no Aggref, and the call's collation must do.
Oid collation_of_order(FunctionCallInfo fcinfo) {
    const Aggref* call = AggGetAggref(fcinfo);
    return call != nullptr ? exprCollation(reinterpret_cast<Node*>(lsecond_node(TargetEntry, call->args)->expr))
                           : PG_GET_COLLATION();
}

const Picking& picking_of(FunctionCallInfo fcinfo, bool greatest) {
    FmgrInfo* step = fcinfo->flinfo;
    if (step->fn_extra == nullptr) {
        const ValueType value = tie_breaker(get_fn_expr_argtype(step, 1));
        const ValueType order =
            PG_NARGS() > 2 ? ordered_type(get_fn_expr_argtype(step, 2), collation_of_order(fcinfo)) : value;
        step->fn_extra = new (MemoryContextAlloc(step->fn_mcxt, sizeof(Picking))) Picking{value, order, greatest};
    }
    return *static_cast<Picking*>(step->fn_extra);
}

void keep_copy(NullableDatum& kept, const ValueType& of, NullableDatum given) {
    if (!kept.isnull && !of.type->typbyval) pfree(DatumGetPointer(kept.value));
    kept = {given.isnull ? 0 : datumCopy(given.value, of.type->typbyval, of.type->typlen), given.isnull};
}

bool beats(const Pick& a, const Pick& b) {
    const int order = compare_in_order(a.by.order, a.order.value, b.order.value) * (a.by.greatest ? -1 : 1);
    return (order != 0 ? order : break_tie(a.by.value, a.value, b.value, a.by.greatest)) < 0;
}

// The state, with the candidate in it if that is better.
Datum better_pick(FunctionCallInfo fcinfo, const Pick* candidate) {
    MemoryContext memory = aggregate_memory(fcinfo);
    Pick* best = pick_argument(fcinfo, 0);
    if (candidate != nullptr && (best == nullptr || beats(*candidate, *best))) {
        MemoryContext outer = MemoryContextSwitchTo(memory);
        if (best == nullptr) best = new (palloc(sizeof(Pick))) Pick{candidate->by, {0, true}, {0, true}};
        keep_copy(best->value, best->by.value, candidate->value);
        keep_copy(best->order, best->by.order, candidate->order);
        MemoryContextSwitchTo(outer);
    }
    fcinfo->isnull = best == nullptr;
    return PointerGetDatum(best);
}

Datum pick_by_order(FunctionCallInfo fcinfo, bool greatest) {
    const Pick row{picking_of(fcinfo, greatest), fcinfo->args[1], fcinfo->args[2]};
    return better_pick(fcinfo, row.order.isnull ? nullptr : &row);
}

}  // namespace

ROLLUP_PLAIN_FUNCTION(pick_first) { return pick_by_order(fcinfo, false); }
ROLLUP_PLAIN_FUNCTION(pick_last) { return pick_by_order(fcinfo, true); }
ROLLUP_PLAIN_FUNCTION(pick_combine) { return better_pick(fcinfo, pick_argument(fcinfo, 1)); }

ROLLUP_PLAIN_FUNCTION(pick_head) {
    const Pick row{picking_of(fcinfo, false), fcinfo->args[1], {0, true}};
    return better_pick(fcinfo, PG_ARGISNULL(0) ? &row : nullptr);
}

ROLLUP_PLAIN_FUNCTION(pick_final) {
    const Pick* best = pick_argument(fcinfo, 0);
    if (best == nullptr || best->value.isnull) PG_RETURN_NULL();
    return datumCopy(best->value.value, best->by.value.type->typbyval, best->by.value.type->typlen);
}

ROLLUP_PLAIN_FUNCTION(pick_serialize) {
    const auto& [by, value, order] = *pick_argument(fcinfo, 0);
    const PickHeader header{by.value.type->type_id, by.order.type->type_id, by.order.collation, by.greatest};
    const std::array fields{std::pair(value, by.value.type), std::pair(order, by.order.type)};
    Size size = VARHDRSZ + sizeof header;
    for (const auto& [field, type] : fields)
        size += datumEstimateSpace(field.value, field.isnull, type->typbyval, type->typlen);
    auto* bytes = static_cast<bytea*>(palloc(size));
    SET_VARSIZE(bytes, size);
    memcpy(VARDATA(bytes), &header, sizeof header);
    char* next = VARDATA(bytes) + sizeof header;
    for (const auto& [field, type] : fields)
        datumSerialize(field.value, field.isnull, type->typbyval, type->typlen, &next);
    PG_RETURN_BYTEA_P(bytes);
}

ROLLUP_PLAIN_FUNCTION(pick_deserialize) {
    bytea* bytes = PG_GETARG_BYTEA_PP(0);
    PickHeader header{};
    memcpy(&header, VARDATA_ANY(bytes), sizeof header);
    const Picking by{tie_breaker(header.value_type), ordered_type(header.order_type, header.collation),
                     header.greatest};
    Pick* pick = new (palloc(sizeof(Pick))) Pick{by, {}, {}};
    char* next = VARDATA_ANY(bytes) + sizeof header;
    for (NullableDatum* field : {&pick->value, &pick->order}) field->value = datumRestore(&next, &field->isnull);
    PG_RETURN_POINTER(pick);
}
