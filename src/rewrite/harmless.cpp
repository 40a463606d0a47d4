#include "rewrite/harmless.h"

#include "core/sql.h"
#include "pg/catalog.h"
#include "pg/planner.h"
#include "rewrite/time/grains.h"

namespace rollup::rewrite {

bool can_fail(Node* expression) {
    constexpr std::array plain{T_Var,      T_Const,       T_Param,        T_List,      T_BoolExpr,
                               T_NullTest, T_BooleanTest, T_CaseTestExpr, T_ArrayExpr, T_RelabelType};
    const auto compares = [](Oid op) { return pg::is_builtin(op) && pg::call(pg::compares_by_order, op); };
    return pg::contains(expression, [&](Node* node, int) {
        if (const auto* op = PG_AS(OpExpr, node)) return !compares(op->opno);
        if (const auto* any = PG_AS(ScalarArrayOpExpr, node)) return !compares(any->opno);
        return !core::holds(plain, nodeTag(node)) && !grain_kept_by(node);
    });
}

// The server takes "x = ANY (array)" for strict, which it is not for an empty array.
bool is_strict(Node* expression) {
    return !pg::call(contain_nonstrict_functions, expression) &&
           !pg::contains(expression, [](Node* node, int) { return IsA(node, ScalarArrayOpExpr); });
}

}  // namespace rollup::rewrite
