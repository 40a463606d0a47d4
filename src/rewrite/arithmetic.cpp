#include "rewrite/arithmetic.h"

#include "core/sql.h"
#include "pg/catalog.h"

namespace rollup::rewrite {
namespace {

double as_double(const Const* number) {
    return pg::call([&] {
        Node* cast = coerce_to_target_type(nullptr, pg::node(const_cast<Const*>(number)), number->consttype, FLOAT8OID,
                                           -1, COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
        return DatumGetFloat8(reinterpret_cast<Const*>(eval_const_expressions(nullptr, cast))->constvalue);
    });
}

Arithmetic of_operator(const Called& call) {
    const std::string name = pg::call(get_opname, call.op);
    if (name == ">=" || name == ">") return Arithmetic::at_least;
    if (!is_number(call.result) || !std::ranges::all_of(call.arguments, is_number, pg::type_of))
        return Arithmetic::other;
    if (call.arguments.size() == 1) return name == "-" ? Arithmetic::negated : Arithmetic::other;
    if (name == "/") return is_integer(call.result) ? Arithmetic::divided_whole : Arithmetic::divided;
    return name == "+"   ? Arithmetic::plus
           : name == "-" ? Arithmetic::minus
           : name == "*" ? Arithmetic::times
                         : Arithmetic::other;
}

}  // namespace

std::optional<Called> called_by(Node* node) {
    if (const auto* call = PG_AS(FuncExpr, node); call != nullptr && pg::is_builtin(call->funcid))
        return Called{call->funcid, pg::items<Node>(call->args), call->funcresulttype};
    if (const auto* op = PG_AS(OpExpr, node); op != nullptr && pg::is_builtin(op->opno))
        return Called{pg::call(get_opcode, op->opno), pg::items<Node>(op->args), op->opresulttype, op->opno};
    return std::nullopt;
}

Arithmetic arithmetic_of(const Called& call) {
    if (call.op != InvalidOid) return of_operator(call);
    if (call.arguments.empty() || !is_number(call.result) || !is_number(pg::type_of(call.arguments[0])))
        return Arithmetic::other;
    constexpr std::array<std::string_view, 5> roundings{"floor", "ceil", "ceiling", "round", "trunc"};
    constexpr std::array<std::string_view, 6> casts{"int2", "int4", "int8", "numeric", "float4", "float8"};
    const std::string_view name = pg::call(get_func_name, call.function);
    if (call.function == F_DIV) return Arithmetic::divided_whole;
    if (!core::holds(casts, name)) return core::holds(roundings, name) ? Arithmetic::rounding : Arithmetic::other;
    if (is_float(call.result)) return Arithmetic::to_float;
    return is_integer(pg::type_of(call.arguments[0])) ? Arithmetic::widening : Arithmetic::rounding;
}

bool is_integer(Oid type) { return type == INT2OID || type == INT4OID || type == INT8OID; }
bool is_float(Oid type) { return type == FLOAT4OID || type == FLOAT8OID; }
bool is_number(Oid type) { return is_integer(type) || is_float(type) || type == NUMERICOID; }

Const* folded(Node* expression) {
    const auto varies = [](Node* node, int) {
        return IsA(node, Var) || IsA(node, Aggref) || IsA(node, SubLink) || IsA(node, GroupingFunc) ||
               IsA(node, WindowFunc) || IsA(node, CaseTestExpr);
    };
    if (!IsA(expression, Const) && pg::contains(expression, varies)) return nullptr;
    auto* constant = PG_AS(Const, pg::call(eval_const_expressions, nullptr, expression));
    return constant != nullptr && !constant->constisnull ? constant : nullptr;
}

bool is_finite(const Const* number) {
    return number != nullptr && is_number(number->consttype) && std::isfinite(as_double(number));
}

bool is_positive(const Const* number) { return is_finite(number) && as_double(number) > 0; }

}  // namespace rollup::rewrite
