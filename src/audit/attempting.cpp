#include "audit/attempting.h"

#include "analyze/lineage/origins.h"
#include "pg/catalog.h"
#include "pg/restore.h"
#include "pg/select.h"
#include "refresh/bad_rows.h"

namespace rollup::audit {
namespace {

Attempting* attempting = nullptr;

[[noreturn]] void refuse_call() {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, {"only rollup.culprits() may call this function"});
}

std::string bundle_name(int64 number) { return fmt::format("{}{}", analyze::bundle_mark, number); }

void run_statement(const analyze::Attempt& attempt, const NullableDatum* values) {
    std::vector<pg::Parameter> parameters;
    for (size_t i = 0; i < attempt.parameters.size(); i++)
        parameters.push_back({attempt.parameters[i], values[i].value, values[i].isnull});
    pg::Workspace workspace;
    pg::run({attempt.statement, pg::Planning::cached, parameters}, workspace);
    workspace.close();
}

}  // namespace

Attempting::Attempting(std::vector<analyze::Attempt> attempts, Blame& blame, pg::Workspace& workspace)
    : attempts_(std::move(attempts)),
      prepared_(attempts_.size()),
      blame_(blame),
      memory_(workspace.memory()),
      bundles_(workspace.make(pg::describe({{"ids", TEXTOID}}))),
      outer_(std::exchange(attempting, this)) {}

Attempting::~Attempting() { attempting = outer_; }

Attempting& Attempting::current() {
    if (attempting == nullptr) refuse_call();
    return *attempting;
}

// Checks the call's arguments. A function in the user's query could call rollup.attempt() too, with values of other
// types than the expression expects.
size_t Attempting::number_of(FunctionCallInfo call) const {
    const NullableDatum& given = call->args[analyze::attempt_number];
    const size_t number = DatumGetInt32(given.value);
    if (given.isnull || number >= attempts_.size()) refuse_call();
    const analyze::Attempt& attempt = attempts_[number];
    if (call->flinfo->fn_extra == &attempt) return number;
    const auto is_of_type = [&](size_t position, Oid type) {
        const Oid actual = pg::call(get_fn_expr_argtype, call->flinfo, static_cast<int>(position));
        return actual != InvalidOid && pg::call(getBaseType, actual) == pg::call(getBaseType, type);
    };
    bool fits = is_of_type(analyze::attempt_type, attempt.type);
    for (size_t i = 0; i < attempt.parameters.size(); i++)
        fits = fits && is_of_type(analyze::attempt_values + i, attempt.parameters[i]);
    if (!fits) pg::fail(ERRCODE_DATATYPE_MISMATCH, {"a value is not of the type that its expression takes"});
    call->flinfo->fn_extra = const_cast<analyze::Attempt*>(&attempt);
    return number;
}

NullableDatum Attempting::evaluate(size_t number, const NullableDatum* values) {
    const analyze::Attempt& attempt = attempts_[number];
    if (attempt.expression == nullptr) {
        run_statement(attempt, values);
        return {BoolGetDatum(true), false};
    }
    Prepared& prepared = prepared_[number];
    return pg::call([&] {
        const int count = static_cast<int>(attempt.parameters.size());
        if (prepared.executor == nullptr) {
            MemoryContext outer = MemoryContextSwitchTo(memory_);
            prepared.executor = CreateExecutorState();
            MemoryContextSwitchTo(prepared.executor->es_query_cxt);
            prepared.executor->es_param_list_info = makeParamList(count);
            MemoryContextSwitchTo(outer);
            prepared.expression = ExecPrepareExpr(reinterpret_cast<Expr*>(attempt.expression), prepared.executor);
        }
        for (int i = 0; i < count; i++)
            prepared.executor->es_param_list_info->params[i] = {values[i].value, values[i].isnull, 0,
                                                                attempt.parameters[i]};
        ResetPerTupleExprContext(prepared.executor);
        NullableDatum result{};
        result.value =
            ExecEvalExprSwitchContext(prepared.expression, GetPerTupleExprContext(prepared.executor), &result.isnull);
        if (!result.isnull)
            result.value = datumCopy(result.value, get_typbyval(attempt.type), get_typlen(attempt.type));
        return result;
    });
}

Datum Attempting::attempt(FunctionCallInfo call) {
    const size_t number = number_of(call);
    const pg::Restore<Attempting*> no_calls_from_inside(attempting, nullptr);
    NullableDatum result{0, true};
    try {
        pg::subtransaction([&] { result = evaluate(number, call->args + analyze::attempt_values); });
    } catch (const pg::Error& error) {
        if (!refresh::may_come_from_a_row(error)) throw;
        // A function may have been left in the middle of its work.
        if (EState* executor = std::exchange(prepared_[number], {}).executor)
            pg::call(MemoryContextDelete, executor->es_query_cxt);
        if (blame_.errors.empty() || blame_.errors.back() != error.what()) blame_.errors.emplace_back(error.what());
        const NullableDatum& ids = call->args[analyze::attempt_ids];
        const std::string behind = ids.isnull ? "" : pg::to_string(ids.value);
        if (behind.find_first_not_of(' ') == std::string::npos && blame_.of_no_row.empty())
            blame_.of_no_row = error.what();
        blame(behind, blame_.errors.size() - 1);
        pg::call(FreeErrorData, error.data());
    }
    call->isnull = result.isnull;
    return result.value;
}

Datum Attempting::bundle(Datum ids) {
    constexpr size_t short_text = 64;
    if (pg::call(toast_raw_datum_size, ids) <= short_text) return ids;
    bool is_null = false;
    bundles_.add(&ids, &is_null);
    return pg::to_text(bundle_name(bundles_.size()));
}

void Attempting::blame(const std::string& ids, size_t error) {
    std::istringstream words(ids);
    for (std::string id; std::getline(words, id, ' ');) {
        pg::check_interrupts();
        if (!id.starts_with(analyze::bundle_mark)) {
            // A row that an outer join made up has nothing after the mark.
            if (!id.empty() && !id.ends_with(analyze::value_mark)) blame_.rows.try_emplace(id, error);
        } else if (blamed_bundles_.insert(id).second) {
            unopened_[id] = error;
        }
    }
}

// A bundle may hold earlier ones, so it takes a pass for each level of the query.
void Attempting::open_bundles() {
    while (!unopened_.empty()) {
        const auto due = std::exchange(unopened_, {});
        int64 number = 0;
        bundles_.each([&](TupleTableSlot* row) {
            if (const auto found = due.find(bundle_name(++number)); found != due.end())
                blame(pg::to_string(row->tts_values[0]), found->second);
        });
    }
}

}  // namespace rollup::audit
