#include "analyze/outputs.h"

#include "analyze/tracing.h"
#include "analyze/translate/aggregates.h"
#include "analyze/translate/first_rows.h"
#include "analyze/translate/query.h"
#include "pg/compat.h"

namespace rollup::analyze {
namespace {

std::string name_of(Oid function) { return pg::is_builtin(function) ? pg::call(get_func_name, function) : ""; }

// A cast that neither rounds nor cuts.
Node* without_widening(Node* node) {
    for (const FuncExpr* cast = nullptr; (cast = PG_AS(FuncExpr, node)) != nullptr;) {
        if (list_length(cast->args) != 1) break;
        auto* inner = static_cast<Node*>(linitial(cast->args));
        const std::string to = name_of(cast->funcid);
        const bool from_integer = core::holds(std::array<Oid, 3>{INT2OID, INT4OID, INT8OID}, pg::type_of(inner));
        if (to != "numeric" && to != "float8" && !(from_integer && to.starts_with("int"))) break;
        node = inner;
    }
    return node;
}

bool is_constant(Node* node) { return IsA(without_widening(node), Const); }

bool is_zero(Node* node) {
    const auto* value = PG_AS(Const, without_widening(node));
    if (value == nullptr || value->constisnull) return false;
    const std::string text = Builder::render(without_widening(node)).sql;
    return text.find_first_of("123456789") == std::string::npos && text.find('0') != std::string::npos;
}

// Sums and counts, and their sums, differences and constant multiples.
bool is_additive(Node* node) {
    node = without_widening(node);
    if (const auto* call = PG_AS(Aggref, node))
        return call->aggdistinct == NIL && core::facts_of(core::find_rule(identify(call))).additive;
    if (const auto* first = PG_AS(CoalesceExpr, node)) {
        const std::vector<Node*> choices = pg::items<Node>(first->args);
        return choices.size() == 2 && is_additive(choices[0]) && is_zero(choices[1]);
    }
    const auto* op = PG_AS(OpExpr, node);
    if (op == nullptr || !pg::is_builtin(op->opno)) return false;
    const std::string symbol = pg::operator_sql(op->opno);
    const std::vector<Node*> sides = pg::items<Node>(op->args);
    if (symbol == "+" || symbol == "-") return std::ranges::all_of(sides, is_additive);
    if (symbol == "*")
        return (is_additive(sides[0]) && is_constant(sides[1])) || (is_constant(sides[0]) && is_additive(sides[1]));
    const bool divides_exactly = op->opresulttype == NUMERICOID || op->opresulttype == FLOAT8OID;
    return symbol == "/" && divides_exactly && is_additive(sides[0]) && is_constant(sides[1]);
}

class Describer {
public:
    Describer(const Query* query, const core::Strings& names) : names_(names), query_(pg::copy(query)) {
        Known known;
        for (size_t i = 0; i < names.size(); i++) outputs_.push_back(trace(known, query_, static_cast<int>(i) + 1, {}));
    }

    [[nodiscard]] OutputFacts describe(size_t column) const {
        const auto& [expression, partitions_rows] = outputs_[column];
        OutputFacts facts;
        pg::walk(expression, [&](Node* node, int) {
            const Aggref* head = as_head(node, [&](Node* value) { return is_never_null(value); });
            const Aggref* call = head != nullptr ? head : PG_AS(Aggref, node);
            if (call == nullptr && !IsA(node, WindowFunc)) return true;
            facts.is_measure = true;
            facts.maintenance =
                std::max(facts.maintenance, call != nullptr ? core::facts_of(treatment_of(call).rule).strategy
                                                            : core::Strategy::recompute);
            return head == nullptr;
        });
        if (!facts.is_measure || !partitions_rows) return facts;
        facts.additive = is_additive(expression);
        facts.reroll = facts.additive ? "sum(" + names_[column] + ")" : reroll(column);
        return facts;
    }

private:
    // The output that is this aggregate of the same rows, and of the same argument unless it has none.
    [[nodiscard]] std::optional<std::string> sibling(const Aggref* mean, std::string_view function,
                                                     bool with_argument) const {
        for (size_t i = 0; i < outputs_.size(); i++) {
            const auto* call = PG_AS(Aggref, without_widening(outputs_[i].expression));
            if (call != nullptr && name_of(call->aggfnoid) == function && call->aggdistinct == NIL &&
                pg::call(equal, call->aggfilter, mean->aggfilter) &&
                (with_argument ? pg::call(equal, call->args, mean->args) : call->aggstar)) {
                return names_[i];
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] bool is_never_null(Node* argument) const {
        const auto* var = PG_AS(Var, argument);
        if (var == nullptr || !is_grouped(query_) || !reads_one_item(query_) || var->varattno <= 0) return false;
        const RangeTblEntry* entry = rt_fetch(var->varno, query_->rtable);
        return entry->rtekind == RTE_RELATION &&
               pg::is_not_null(pg::OpenRelation(entry->relid, AccessShareLock).get(), var->varattno);
    }

    // An average re-rolls if the output also has the count to weight it by.
    [[nodiscard]] std::string reroll_mean(const Aggref* mean, const std::string& own) const {
        auto count = sibling(mean, "count", true);
        if (!count && is_never_null(arguments_of(mean)[0])) count = sibling(mean, "count", false);
        if (!count) return "";
        const std::string total = sibling(mean, "sum", true).value_or(own + " * " + *count);
        return fmt::format("sum({}) / nullif(sum({}), 0)", total, *count);
    }

    // rollup.first and rollup.last re-roll if the output also has the sort key of the row that they picked.
    [[nodiscard]] std::string reroll_pick(const Aggref* pick, const std::string& own) const {
        const std::string function = identify(pick).known_as;
        const std::vector<Node*> arguments = arguments_of(pick);
        for (size_t i = 0; arguments.size() == 2 && i < outputs_.size(); i++) {
            const auto* call = PG_AS(Aggref, outputs_[i].expression);
            if (call == nullptr || !pg::call(equal, call->aggfilter, pick->aggfilter)) continue;
            const auto is_order = [&](Node* argument) {
                return pg::call(equal, pg::without_relabel(argument), pg::without_relabel(arguments[1])) &&
                       pg::collation_of(argument) == pg::collation_of(arguments[1]) &&
                       pg::call(getBaseType, call->aggtype) == pg::call(getBaseType, pg::type_of(argument));
            };
            const bool finds_it = call->aggfnoid == pick->aggfnoid ||
                                  name_of(call->aggfnoid) == (function == "rollup.first" ? "min" : "max");
            if (finds_it && std::ranges::all_of(arguments_of(call), is_order))
                return fmt::format("{}({}, {})", function, own, names_[i]);
        }
        return "";
    }

    [[nodiscard]] std::string reroll(size_t column) const {
        const auto* call = PG_AS(Aggref, without_widening(outputs_[column].expression));
        if (call == nullptr) return "";
        const core::MeasureRule& rule = treatment_of(call).rule;
        if (call->aggdistinct != NIL && !core::ignores_copies(rule)) return "";
        if (name_of(call->aggfnoid) == "avg") return reroll_mean(call, names_[column]);
        if (core::picks_a_row(rule)) return reroll_pick(call, names_[column]);
        const std::string schema =
            pg::quote_name(pg::call([&] { return get_namespace_name(get_func_namespace(call->aggfnoid)); }));
        return fmt::format(fmt::runtime(core::facts_of(rule).reroll), fmt::arg("column", names_[column]),
                           fmt::arg("schema", schema));
    }

    const core::Strings& names_;
    Query* query_;
    std::vector<Traced> outputs_;
};

}  // namespace

std::vector<Summed> summed_columns(const Query* query) {
    std::vector<Summed> found;
    pg::walk(pg::copy(query), [&](Node* node, int) {
        auto* level = PG_AS(Query, node);
        if (level == nullptr) return true;
        pg::walk(pg::call(list_concat_copy, level->targetList, pg::list_of(pg::conjuncts(level->havingQual))),
                 [&](Node* inner, int depth) {
                     const auto* call = PG_AS(Aggref, inner);
                     const std::string function = call != nullptr && depth == 0 ? name_of(call->aggfnoid) : "";
                     const auto* var = function == "sum" || function == "avg"
                                           ? PG_AS(Var, without_widening(arguments_of(call)[0]))
                                           : nullptr;
                     if (var == nullptr || var->varlevelsup > 0 || var->varattno <= 0) return true;
                     const RangeTblEntry* entry = rt_fetch(var->varno, level->rtable);
                     if (Query* below = query_behind(entry, {level})) {
                         const TargetEntry* target = pg::call(get_tle_by_resno, below->targetList, var->varattno);
                         if (target->resorigtbl != InvalidOid)
                             found.push_back({function, target->resorigtbl, target->resorigcol});
                     } else if (entry->rtekind == RTE_RELATION) {
                         found.push_back({function, entry->relid, var->varattno});
                     }
                     return true;
                 });
        return true;
    });
    return found;
}

std::vector<OutputFacts> describe_outputs(const Query* query, const core::Strings& names) {
    const Describer describer(query, names);
    std::vector<OutputFacts> facts;
    for (size_t i = 0; i < names.size(); i++) facts.push_back(describer.describe(i));
    return facts;
}

}  // namespace rollup::analyze
