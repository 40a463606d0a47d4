#include "analyze/lineage/attempts.h"

#include "analyze/analysis.h"
#include "analyze/facts/purity.h"
#include "analyze/lineage/editing.h"
#include "analyze/lineage/origins.h"
#include "analyze/translate/query.h"
#include "pg/catalog.h"
#include "pg/planner.h"
#include "pg/queries.h"
#include "pg/restore.h"

namespace rollup::analyze {
namespace {

bool returns_set(const Node* node) { return IsA(node, FuncExpr) && PG_AS(FuncExpr, node)->funcretset; }

// Whether the node has no meaning outside its query, and so must be passed to an attempt as a value.
bool is_input(const Node* node) {
    constexpr std::array kinds{T_Var, T_Aggref, T_WindowFunc, T_GroupingFunc, T_SubLink};
    return core::holds(kinds, nodeTag(node)) || returns_set(node);
}

// Whether the node itself, whatever its operands do, is left in the query.
bool stays(Node* node) {
    constexpr std::array kinds{T_List,         T_TargetEntry, T_FromExpr,     T_JoinExpr,    T_BoolExpr,
                               T_CaseExpr,     T_CaseWhen,    T_NullTest,     T_BooleanTest, T_RelabelType,
                               T_RowExpr,      T_MinMaxExpr,  T_CoalesceExpr, T_CollateExpr, T_RowCompareExpr,
                               T_NamedArgExpr, T_DistinctExpr};
    if (core::holds(kinds, nodeTag(node)) || is_input(node)) return true;
    if (const auto* op = PG_AS(OpExpr, node); op != nullptr && pg::call(pg::compares_by_order, op->opno)) return true;
    if (const auto* op = PG_AS(ScalarArrayOpExpr, node); op != nullptr && pg::call(pg::compares_by_order, op->opno))
        return true;
    if (const auto* call = PG_AS(FuncExpr, node); call != nullptr && pg::call(get_func_leakproof, call->funcid))
        return true;
    // The left side of IN (SELECT ...) is one operand of a test that also holds the subquery's value.
    return !pg::contains(node, [](const Node* part, int) { return is_input(part); }) ||
           pg::contains(node, [](const Node* part, int depth) { return depth == 0 && IsA(part, Param); });
}

// The planner tests cheap conditions first, which decides what the others get to see.
float cost_of_test(Node* condition) {
    float cost = 0;
    pg::walk(condition, [&](Node* node, int) {
        for (const Oid function : functions_of(node))
            cost += pg::row_of<Form_pg_proc>(pg::cached_row(PROCOID, function))->procost;
        return true;
    });
    return cost;
}

Node* parameter_for(Node* value, std::vector<Node*>& values) {
    const auto known = std::ranges::find_if(values, [&](const Node* other) { return pg::call(equal, other, value); });
    const int number = static_cast<int>(known - values.begin()) + 1;
    if (known == values.end()) values.push_back(value);
    return pg::node(pg::call(pg::placeholder, PARAM_EXTERN, number, value));
}

Node* only_if(Node* condition, Node* value) {
    return pg::parse_expression("CASE WHEN condition THEN result END", {{"condition", condition}, {"result", value}});
}

class Guard {
public:
    Guard(bool thorough, const std::set<Oid>& unplaced) : thorough_(thorough), origins_(unplaced) {}

    void guard_query(Query* query) {
        pg::call([] { check_stack_depth(); });
        const pg::Restore leave(origins_.levels, origins_.levels);
        const pg::Restore forget(keys_, {});
        origins_.levels.push_back({query, false});
        for (CommonTableExpr* cte : pg::items<CommonTableExpr>(query->cteList))
            guard_query(castNode(Query, cte->ctequery));
        for (RangeTblEntry* entry : pg::items<RangeTblEntry>(query->rtable)) guard_entry(entry);
        query->jointree = castNode(FromExpr, guard(pg::node(query->jointree)));

        const std::vector<TargetEntry*> keys = group_targets(query);
        for (TargetEntry* key : keys) {
            Node* written = pg::node(pg::copy(key->expr));
            guard_in_place(key->expr);
            keys_.emplace_back(written, pg::node(key->expr));
        }
        origins_.levels.back().is_grouped = is_grouped(query);
        for (TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
            if (!core::holds(keys, target)) guard_in_place(target->expr);
        }
        guard_in_place(query->havingQual);
    }

    std::vector<Attempt> attempts;

private:
    template <typename T>
    void guard_in_place(T*& tree) {
        if (tree != nullptr) tree = reinterpret_cast<T*>(guard(pg::node(tree)));
    }

    void guard_entry(RangeTblEntry* entry) {
        if (entry->rtekind == RTE_SUBQUERY) guard_query(entry->subquery);
        guard_in_place(entry->values_lists);
        for (RangeTblFunction* function : pg::items<RangeTblFunction>(entry->functions)) {
            // The call must stay, since the entry has its columns.
            if (IsA(function->funcexpr, FuncExpr)) function->funcexpr = guard_call(function->funcexpr, function);
        }
    }

    // Above the grouping, a key must read just as it does in GROUP BY.
    Node* guarded_key(const Node* node) {
        if (!origins_.levels.back().is_grouped) return nullptr;
        const auto key = std::ranges::find_if(keys_, [&](const auto& k) { return pg::call(equal, k.first, node); });
        return key != keys_.end() ? pg::copy(key->second) : nullptr;
    }

    Node* guard(Node* node) {
        if (Node* key = guarded_key(node)) return key;
        if (const auto* call = PG_AS(Aggref, node)) return guard_aggregate(call);
        if (const auto* subquery = PG_AS(SubLink, node)) return guard_subquery(subquery);
        if (const auto* choice = PG_AS(CaseExpr, node); choice != nullptr && choice->arg != nullptr)
            return guard_simple_case(choice);
        if (returns_set(node)) return guard_call(node, nullptr);
        if (is_andclause(node)) {
            std::vector<Node*> tests = pg::conjuncts(node);
            if (is_condition_) std::ranges::stable_sort(tests, {}, cost_of_test);
            castNode(BoolExpr, node)->args = pg::list_of(tests);
        }
        const pg::Restore leave(is_condition_, IsA(node, FromExpr) || IsA(node, JoinExpr));
        return stays(node) ? guard_operands(node) : take_out(node);
    }

    Node* guard_operands(Node* node) {
        return pg::rewrite_children(
            node, [&](Node* operand, int) { return guard(operand); }, 0);
    }

    // The tests of CASE x WHEN hold a placeholder for x and are comparisons, so they stay unguarded.
    Node* guard_simple_case(const CaseExpr* original) {
        CaseExpr* choice = pg::copy(original);
        guard_in_place(choice->arg);
        for (CaseWhen* branch : pg::items<CaseWhen>(choice->args)) guard_in_place(branch->result);
        guard_in_place(choice->defresult);
        return pg::node(choice);
    }

    Node* take_out(Node* node) {
        const Oid type = pg::call(getBaseType, pg::type_of(node));
        if (pg::call(get_typtype, type) == TYPTYPE_PSEUDO && type != RECORDOID) return guard_operands(node);
        std::vector<Node*> values;
        Node* expression = pg::rewrite(node, [&](Node* part, int) {
            return is_input(part) || guarded_key(part) != nullptr ? parameter_for(guard(part), values) : nullptr;
        });
        if (values.empty() || values.size() > FUNC_MAX_ARGS - attempt_values) return guard_operands(node);
        Node* call = attempt({{}, type, expression}, values, origins_.of(values));
        const Oid collation = pg::collation_of(node);
        if (pg::collation_sql(collation).empty()) return call;
        return pg::parse_expression("result COLLATE " + pg::collation_sql(collation), {{"result", call}});
    }

    Node* attempt(Attempt what, const std::vector<Node*>& values, Node* ids) {
        what.parameters = core::each(values, pg::type_of);
        std::vector<Node*> arguments{pg::make_constant(what.type, 0, true),
                                     pg::make_constant(INT4OID, Int32GetDatum(static_cast<int>(attempts.size()))), ids};
        arguments.insert(arguments.end(), values.begin(), values.end());
        attempts.push_back(what);
        return pg::node(pg::call(makeFuncExpr, origins_.attempt_function(), what.type, pg::list_of(arguments),
                                 pg::call(get_typcollation, what.type), InvalidOid, COERCE_EXPLICIT_CALL));
    }

    // Tries a call whose arguments are parameters. `function` is its place in FROM, if it has one.
    Node* attempt_call(Node* call, const RangeTblFunction* function, const std::vector<Node*>& values) {
        Query* statement = pg::select_from(std::vector<RangeTblEntry*>{});
        pg::add_target(statement, call);
        std::string sql = query_sql(statement);
        // The server checks the values against a list of columns only in FROM.
        if (function != nullptr && function->funccolnames != NIL) {
            core::Strings columns;
            for (int i = 0; i < list_length(function->funccolnames); i++) {
                columns.push_back(
                    pg::quote_name(strVal(list_nth(function->funccolnames, i))) + " " +
                    pg::type_sql(list_nth_oid(function->funccoltypes, i), list_nth_int(function->funccoltypmods, i)));
            }
            sql = fmt::format("SELECT FROM {} AS ({})", call_sql(call), core::commas(columns));
        }
        return attempt({{}, BOOLOID, nullptr, sql}, values, origins_.of(values));
    }

    static std::string call_sql(Node* call) {
        std::string sql;
        with_deparse_settings([&] { sql = pg::call(deparse_expression, call, NIL, false, false); });
        return sql;
    }

    // A strict function is not called once an argument is NULL.
    Node* guard_call(Node* original, const RangeTblFunction* function) {
        auto* call = castNode(FuncExpr, guard_operands(original));
        if (!thorough_ || call->funcid == F_UNNEST_ANYARRAY) return pg::node(call);
        std::vector<Node*> values;
        FuncExpr* alone = pg::copy(call);
        void** first = nullptr;
        for (int i = 0; i < list_length(call->args); i++) {
            auto* argument = static_cast<Node*>(list_nth(call->args, i));
            if (IsA(argument, NamedArgExpr) || pg::call(expression_returns_set, argument)) return pg::node(call);
            if (!pg::contains(argument, [](const Node* part, int) { return is_input(part); })) continue;
            lfirst(list_nth_cell(alone->args, i)) = parameter_for(argument, values);
            if (first == nullptr) first = &lfirst(list_nth_cell(call->args, i));
        }
        if (first != nullptr)
            *first = only_if(attempt_call(pg::node(alone), function, values), static_cast<Node*>(*first));
        return pg::node(call);
    }

    Node* guard_aggregate(const Aggref* original) {
        Aggref* call = pg::copy(original);
        if (call->agglevelsup > 0) return pg::node(call);
        const pg::Restore leave(origins_.levels, origins_.levels);
        origins_.levels.back().is_grouped = false;
        guard_in_place(call->args);
        guard_in_place(call->aggfilter);
        const bool takes_apart =
            !pg::is_builtin(call->aggfnoid) || call->aggtype == JSONOID || call->aggtype == JSONBOID;
        if (!thorough_ || !takes_apart || call->aggkind != AGGKIND_NORMAL || call->args == NIL) return pg::node(call);
        std::vector<Node*> values;
        Aggref* alone = pg::copy(call);
        alone->aggfilter = nullptr;
        for (TargetEntry* argument : pg::items<TargetEntry>(alone->args))
            argument->expr = reinterpret_cast<Expr*>(parameter_for(pg::node(argument->expr), values));
        Node* passes = attempt_call(pg::node(alone), nullptr, values);
        call->aggfilter =
            reinterpret_cast<Expr*>(call->aggfilter != nullptr ? only_if(pg::node(call->aggfilter), passes) : passes);
        return pg::node(call);
    }

    Node* guard_subquery(const SubLink* original) {
        SubLink* subquery = pg::copy(original);
        auto* rows = castNode(Query, subquery->subselect);
        guard_in_place(subquery->testexpr);
        guard_query(rows);
        if (!thorough_ || subquery->subLinkType != EXPR_SUBLINK || is_total(rows) || rows->limitCount != nullptr ||
            rows->limitOffset != nullptr)
            return pg::node(subquery);
        SubLink* has_second = pg::copy(subquery);
        has_second->subLinkType = EXISTS_SUBLINK;
        castNode(Query, has_second->subselect)->limitOffset = pg::make_constant(INT8OID, Int64GetDatum(1));
        return only_if(attempt({{}, BOOLOID, nullptr, "SELECT (SELECT 1 UNION ALL SELECT 2 WHERE $1)"},
                               {pg::node(has_second)}, origins_.around(subquery)),
                       pg::node(subquery));
    }

    bool thorough_;
    Origins origins_;
    std::vector<std::pair<Node*, Node*>> keys_;  // of the present level: as written, and guarded
    bool is_condition_ = false;                  // the node is the whole of a WHERE or ON
};

}  // namespace

GuardedQuery guarded(const Query* query, bool thorough, const std::set<Oid>& unplaced) {
    Query* copy = pg::copy(query);
    expand_views(copy);
    open_joins(copy);
    Guard guard(thorough, unplaced);
    guard.guard_query(copy);
    open_joins(copy);
    return {query_sql(copy), std::move(guard.attempts)};
}

}  // namespace rollup::analyze
