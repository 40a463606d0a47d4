// Functions by which generated SQL compares rows of any types.
#include "pg/function.h"
#include "pg/values.h"

namespace {

using rollup::pg::ValueType;

const ValueType* argument_types(FunctionCallInfo fcinfo) {
    FmgrInfo* function = fcinfo->flinfo;
    if (function->fn_extra != nullptr) return static_cast<ValueType*>(function->fn_extra);
    if (function->fn_expr == nullptr || !IsA(function->fn_expr, FuncExpr)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("the types of the arguments are not known"));
    }
    auto* types = static_cast<ValueType*>(MemoryContextAlloc(function->fn_mcxt, sizeof(ValueType) * PG_NARGS()));
    for (int i = 0; i < PG_NARGS(); i++) {
        const auto* argument = static_cast<Node*>(list_nth(castNode(FuncExpr, function->fn_expr)->args, i));
        types[i] = rollup::pg::value_type(exprType(argument), exprCollation(argument));
    }
    function->fn_extra = types;
    return types;
}

template <typename Add>
Datum hash_arguments(FunctionCallInfo fcinfo, Add add) {
    const ValueType* types = argument_types(fcinfo);
    uint64 hash = 0;
    for (int i = 0; i < PG_NARGS(); i++) hash = add(hash, types[i], PG_GETARG_DATUM(i), PG_ARGISNULL(i));
    PG_RETURN_UINT64(hash);
}

}  // namespace

ROLLUP_PLAIN_FUNCTION(image) {
    const ValueType* types = argument_types(fcinfo);
    constexpr int usual_size = 64;
    StringInfoData image{static_cast<char*>(palloc(usual_size)), VARHDRSZ, usual_size, 0};
    for (int i = 0; i < PG_NARGS(); i++)
        rollup::pg::append_image(&image, types[i], PG_GETARG_DATUM(i), PG_ARGISNULL(i));
    SET_VARSIZE(image.data, image.len);
    PG_RETURN_POINTER(image.data);
}

ROLLUP_PLAIN_FUNCTION(hash) { return hash_arguments(fcinfo, rollup::pg::hash_by_equality); }

ROLLUP_PLAIN_FUNCTION(hash_image) { return hash_arguments(fcinfo, rollup::pg::hash_by_image); }

ROLLUP_PLAIN_FUNCTION(first) { return PG_GETARG_DATUM(0); }

// The value of a subquery that was used as an expression. The first argument is how many rows it returned.
ROLLUP_PLAIN_FUNCTION(single) {
    if (PG_GETARG_INT64(0) > 1 && !PG_ARGISNULL(0)) {
        ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
                errmsg("more than one row returned by a subquery used as an expression"));
    }
    fcinfo->isnull = PG_ARGISNULL(1);
    return PG_GETARG_DATUM(1);
}
