#include "live/conditions.h"

#include "pg/catalog.h"
#include "pg/nodes.h"

namespace rollup::live {
namespace {

const Var* own_column(Node* node, Index relation) {
    const auto* var = PG_AS(Var, pg::without_relabel(node));
    return var != nullptr && var->varno == static_cast<int>(relation) && var->varlevelsup == 0 && var->varattno > 0
               ? var
               : nullptr;
}

bool is_known_beforehand(Node* value, Index relation) {
    return !pg::call(contain_volatile_functions, value) && !pg::contains(value, [&](Node* node, int) {
        const auto* var = PG_AS(Var, node);
        return IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) || IsA(node, PlaceHolderVar) ||
               (var != nullptr && var->varno == static_cast<int>(relation));
    });
}

// Comparing a timestamptz with a date or a timestamp depends on the reader's time zone, so the reader converts it.
bool convert_for_zone(Condition& condition, const Var* column, Oid family) {
    if (column->vartype != TIMESTAMPTZOID || condition.kind != Condition::compare) return false;
    return pg::call([&] {
        const auto strategy = static_cast<int16>(get_op_opfamily_strategy(condition.op, family));
        condition.op = get_opfamily_member(family, TIMESTAMPTZOID, TIMESTAMPTZOID, strategy);
        condition.value = coerce_to_target_type(nullptr, condition.value, exprType(condition.value), TIMESTAMPTZOID, -1,
                                                COERCION_IMPLICIT, COERCE_IMPLICIT_CAST, -1);
        return condition.value != nullptr;
    });
}

std::optional<Condition> comparison(Condition::Kind kind, Node* left, Oid op, Node* right, Oid collation,
                                    Index relation) {
    const Var* column = own_column(left, relation);
    if (column == nullptr || op == InvalidOid || collation != column->varcollid ||
        !is_known_beforehand(right, relation))
        return std::nullopt;
    const Oid family =
        pg::call([&] { return lookup_type_cache(getBaseType(column->vartype), TYPECACHE_BTREE_OPFAMILY)->btree_opf; });
    if (!pg::call(op_in_opfamily, op, family)) return std::nullopt;
    Condition condition{kind, column->varattno - 1, op, right};
    if (pg::call(op_volatile, op) != PROVOLATILE_IMMUTABLE && !convert_for_zone(condition, column, family))
        return std::nullopt;
    return condition;
}

}  // namespace

std::optional<Condition> as_condition(Node* clause, Index relation) {
    if (const auto* test = PG_AS(NullTest, clause)) {
        const Var* column = own_column(pg::node(test->arg), relation);
        if (column == nullptr || test->argisrow) return std::nullopt;
        return Condition{test->nulltesttype == IS_NULL ? Condition::is_null : Condition::is_not_null,
                         column->varattno - 1};
    }
    if (const auto* any = PG_AS(ScalarArrayOpExpr, clause); any != nullptr && any->useOr) {
        const std::vector<Node*> sides = pg::items<Node>(any->args);
        return comparison(Condition::any_of, sides[0], any->opno, sides[1], any->inputcollid, relation);
    }
    const auto* op = PG_AS(OpExpr, clause);
    if (op == nullptr || list_length(op->args) != 2) return std::nullopt;
    const std::vector<Node*> sides = pg::items<Node>(op->args);
    if (auto condition = comparison(Condition::compare, sides[0], op->opno, sides[1], op->inputcollid, relation))
        return condition;
    return comparison(Condition::compare, sides[1], pg::call(get_commutator, op->opno), sides[0], op->inputcollid,
                      relation);
}

List* encode(const std::vector<Condition>& conditions, List** values) {
    return pg::call([&] {
        List* encoded = NIL;
        for (const Condition& condition : conditions) {
            encoded =
                lappend(encoded, list_make3_oid(condition.kind, static_cast<Oid>(condition.column), condition.op));
            if (condition.value != nullptr) *values = lappend(*values, condition.value);
        }
        return encoded;
    });
}

std::vector<Condition> decode(const List* encoded) {
    std::vector<Condition> conditions;
    for (const List* fields : pg::items<List>(encoded)) {
        conditions.push_back({static_cast<Condition::Kind>(linitial_oid(fields)), static_cast<int>(lsecond_oid(fields)),
                              lthird_oid(fields)});
    }
    return conditions;
}

std::string condition_sql(const Condition& condition, const std::string& column, int& parameter) {
    switch (condition.kind) {
        case Condition::is_null:
            return column + " IS NOT DISTINCT FROM NULL";
        case Condition::is_not_null:
            return column + " IS DISTINCT FROM NULL";
        case Condition::any_of:
            return fmt::format("{} {} ANY (${})", column, pg::operator_sql(condition.op), parameter++);
        case Condition::compare:
            break;
    }
    return fmt::format("{} {} ${}", column, pg::operator_sql(condition.op), parameter++);
}

}  // namespace rollup::live
