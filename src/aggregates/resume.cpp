// rollup.resume(step, initial, is_seed, seed, arguments) runs another aggregate's transition function, and returns its
// state. A row that is a seed sets that state. It can do nothing that its caller could not by calling the function.
#include "pg/function.h"

namespace {

enum ResumeArgument { own_state, step_function, initial_state, is_seed, seed_state, first_argument };

struct ResumedStep {
    FmgrInfo function;
    int16 length;  // of the state's type
    bool by_value;
    bool can_adopt;  // whether the first argument will do for a state
};

[[noreturn]] void refuse_step(Oid function) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("function %s is not a transition function for these types", format_procedure(function)));
}

ResumedStep* prepared_step(FunctionCallInfo fcinfo) {
    const Oid function = PG_GETARG_OID(step_function);
    auto* step = static_cast<ResumedStep*>(fcinfo->flinfo->fn_extra);
    if (step != nullptr && step->function.fn_oid == function) return step;

    Oid* declared = nullptr;
    int count = 0;
    const Oid result = get_func_signature(function, &declared, &count);
    if (!DatumGetBool(DirectFunctionCall2(has_function_privilege_id, function, CStringGetTextDatum("EXECUTE"))))
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, get_func_name(function));
    if (count != PG_NARGS() - seed_state || get_func_prokind(function) != PROKIND_FUNCTION || get_func_retset(function))
        refuse_step(function);
    auto* given = static_cast<Oid*>(palloc(sizeof(Oid) * count));
    for (int i = 0; i < count; i++) given[i] = get_fn_expr_argtype(fcinfo->flinfo, seed_state + i);
    if (enforce_generic_type_consistency(given, declared, count, result, false) != given[0]) refuse_step(function);
    for (int i = 0; i < count; i++) {
        if (get_typtype(given[i]) == TYPTYPE_PSEUDO || !IsBinaryCoercible(given[i], declared[i])) refuse_step(function);
    }

    MemoryContext outer = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
    List* arguments = NIL;
    for (int i = 0; i < count; i++) {
        Param* argument = makeNode(Param);
        argument->paramkind = PARAM_EXEC;
        argument->paramid = -1;
        argument->paramtype = given[i];
        argument->paramtypmod = -1;
        argument->paramcollid = PG_GET_COLLATION();
        arguments = lappend(arguments, argument);
    }
    step = static_cast<ResumedStep*>(palloc(sizeof(ResumedStep)));
    fmgr_info(function, &step->function);
    step->function.fn_expr = reinterpret_cast<Node*>(
        makeFuncExpr(function, given[0], arguments, InvalidOid, PG_GET_COLLATION(), COERCE_EXPLICIT_CALL));
    MemoryContextSwitchTo(outer);
    get_typlenbyval(given[0], &step->length, &step->by_value);
    step->can_adopt = IsBinaryCoercible(given[1], given[0]);
    fcinfo->flinfo->fn_extra = step;
    return step;
}

// The state after a row, by the server's rules for strict functions.
NullableDatum stepped(FunctionCallInfo fcinfo, ResumedStep* step, NullableDatum state) {
    // Without an initial state, the first value becomes the state.
    const bool adopts = step->function.fn_strict && PG_ARGISNULL(initial_state);
    if (step->function.fn_strict) {
        for (int i = first_argument; i < PG_NARGS(); i++) {
            if (PG_ARGISNULL(i)) return state;
        }
        if (adopts && !step->can_adopt) refuse_step(step->function.fn_oid);
        if (state.isnull) return adopts ? fcinfo->args[first_argument] : state;
    }
    const int count = PG_NARGS() - seed_state;
    auto* call = static_cast<FunctionCallInfo>(palloc(SizeForFunctionCallInfo(count)));
    InitFunctionCallInfoData(*call, &step->function, static_cast<short>(count), PG_GET_COLLATION(), nullptr, nullptr);
    call->args[0] = state;
    std::copy_n(fcinfo->args + first_argument, count - 1, call->args + 1);
    const Datum result = FunctionCallInvoke(call);
    // A stored NULL state could not be told from one that has had no value yet. The caller falls back on the query.
    if (adopts && call->isnull) {
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("transition function %s returned NULL", format_procedure(step->function.fn_oid)));
    }
    return {result, call->isnull};
}

}  // namespace

ROLLUP_PLAIN_FUNCTION(resume_step) {
    MemoryContext memory = nullptr;
    if (AggCheckCallContext(fcinfo, &memory) == 0) elog(ERROR, "resume_step was called outside an aggregate");
    if (PG_ARGISNULL(step_function) || PG_ARGISNULL(is_seed))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("step and is_seed must not be NULL"));
    ResumedStep* step = prepared_step(fcinfo);
    auto* state = PG_ARGISNULL(own_state) ? nullptr : reinterpret_cast<NullableDatum*>(PG_GETARG_POINTER(own_state));
    const NullableDatum before = state != nullptr ? *state : fcinfo->args[initial_state];
    NullableDatum after = PG_GETARG_BOOL(is_seed) ? fcinfo->args[seed_state] : stepped(fcinfo, step, before);

    MemoryContext outer = MemoryContextSwitchTo(memory);
    if (!after.isnull) after.value = datumCopy(after.value, step->by_value, step->length);
    if (state == nullptr) {
        state = static_cast<NullableDatum*>(palloc(sizeof(NullableDatum)));
    } else if (!state->isnull && !step->by_value) {
        pfree(DatumGetPointer(state->value));
    }
    MemoryContextSwitchTo(outer);
    *state = after;
    PG_RETURN_POINTER(state);
}

ROLLUP_PLAIN_FUNCTION(resume_state) {
    if (PG_ARGISNULL(own_state)) PG_RETURN_NULL();
    const auto* state = reinterpret_cast<const NullableDatum*>(PG_GETARG_POINTER(own_state));
    if (state->isnull) PG_RETURN_NULL();
    const TypeCacheEntry* type = lookup_type_cache(get_fn_expr_argtype(fcinfo->flinfo, initial_state), 0);
    return datumCopy(state->value, type->typbyval, type->typlen);
}
