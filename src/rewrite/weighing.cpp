#include "rewrite/weighing.h"

#include "analyze/facts/abbreviation.h"
#include "analyze/translate/aggregates.h"
#include "analyze/translate/deparse.h"
#include "rewrite/arithmetic.h"
#include "rewrite/harmless.h"
#include "rewrite/refusal.h"

namespace rollup::rewrite {
namespace {

// The formulas name some values twice, so they could double at each level.
constexpr size_t most_nodes = 5000;

Oid base_type(Node* value) { return pg::call(getBaseType, pg::type_of(value)); }

const char* sum_type(Node* value) { return is_float(base_type(value)) ? "float8" : "numeric"; }

bool is_null(Node* value) {
    const auto* constant = PG_AS(Const, pg::without_relabel(value));
    return constant != nullptr && constant->constisnull;
}

// An infinite factor would not carry over from the rows to their sum. A numeric with a modifier is never infinite.
bool is_bounded(Node* factor) {
    const std::optional<Called> call = called_by(factor);
    if (call && arithmetic_of(*call) == Arithmetic::widening) return true;
    return is_integer(base_type(factor)) || is_finite(folded(factor)) || pg::call(exprTypmod, factor) >= 0;
}

}  // namespace

Weigher::Weigher(Keys& keys, StoredMeasures& measures) : keys_(keys), measures_(measures), groups_(keys.groups) {}

Node* Weigher::build(const std::string& sql, const pg::NamedTrees& trees) {
    if (std::ranges::any_of(trees, [](const auto& tree) { return tree.second == nullptr; })) return nullptr;
    Node* result = groups_.build(sql, trees);
    if (analyze::count_nodes(result) > most_nodes) throw Refusal{"an argument is too complex"};
    return result;
}

Node* Weigher::stored(Kind kind, Node* value, Node* filter) {
    core::Call known{kind == Kind::sum ? "sum" : "count", analyze::operand_of(pg::type_of(value))};
    known.result = {kind == Kind::sum ? sum_type(value) : "bigint"};
    return measures_.of_group({known, {value}, filter});
}

Node* Weigher::rows(Node* filter) {
    if (filter == nullptr) return measures_.weight();
    core::Call known{"count"};
    known.result = {"bigint"};
    return measures_.of_group({known, {}, filter});
}

// The value is evaluated only where some row has it.
Node* Weigher::repeated(Kind kind, Node* translated, Node* times) {
    if (translated == nullptr) return nullptr;
    return build(kind == Kind::sum ? fmt::format("CASE WHEN n > 0 THEN x::{} * n END", sum_type(translated))
                                   : "CASE WHEN n > 0 THEN num_nonnulls(x) * n END",
                 {{"x", translated}, {"n", times}});
}

Node* Weigher::total(Kind kind, Node* value, Node* filter) {
    pg::call([] { check_stack_depth(); });
    if (is_null(value)) return build(fmt::format("NULL::{}", kind == Kind::sum ? sum_type(value) : "bigint"), {});
    if (Node* result = stored(kind, value, filter)) return result;
    if (Node* result = groups_.attempt([&] { return repeated(kind, keys_.translate(value), rows(filter)); }))
        return result;
    // For a count, the keys may tell whether the value is NULL even if they do not give the value.
    if (kind == Kind::count && !pg::call(type_is_rowtype, pg::type_of(value))) {
        if (Node* result = groups_.attempt([&] {
                return repeated(kind, keys_.translate(build("CASE WHEN x IS NOT NULL THEN 1 END", {{"x", value}})),
                                rows(filter));
            }))
            return result;
    }
    if (const auto* relabel = PG_AS(RelabelType, value)) return total(kind, pg::node(relabel->arg), filter);
    if (const auto* choice = PG_AS(CaseExpr, value)) return of_case(kind, choice, filter);
    if (const auto* first = PG_AS(CoalesceExpr, value); first != nullptr && list_length(first->args) == 2) {
        const std::vector<Node*> both = pg::items<Node>(first->args);
        return or_else(kind, total(kind, both[0], filter), count(both[0], filter), both[1], filter);
    }
    return of_arithmetic(kind, value, filter);
}

// Adds to `some`, the total for `covered` of the rows, the total of `otherwise`, an expression of keys, for the
// remaining rows.
Node* Weigher::or_else(Kind kind, Node* some, Node* covered, Node* otherwise, Node* filter) {
    if (is_null(otherwise)) return some;
    Node* left = build("n - coalesce(covered, 0)", {{"n", rows(filter)}, {"covered", covered}});
    return build("coalesce(a + b, a, b)", {{"a", some}, {"b", repeated(kind, keys_.try_translate(otherwise), left)}});
}

// The same CASE over the keys, with other results.
Node* Weigher::chosen(const CaseExpr* choice, Node* filter, const std::function<Node*(Node*)>& result_of) {
    return groups_.attempt([&]() -> Node* {
        CaseExpr* result = pg::copy(choice);
        result->arg = reinterpret_cast<Expr*>(keys_.translate(pg::node(choice->arg)));
        bool may_fail = can_fail(pg::node(result->arg));
        std::vector<Expr**> results{&result->defresult};
        for (CaseWhen* when : pg::items<CaseWhen>(result->args)) {
            when->expr = reinterpret_cast<Expr*>(keys_.translate(pg::node(when->expr)));
            may_fail = may_fail || can_fail(pg::node(when->expr));
            results.push_back(&when->result);
        }
        for (Expr** value : results) {
            *value = reinterpret_cast<Expr*>(result_of(pg::node(*value)));
            if (*value == nullptr) return nullptr;
        }
        result->casetype = pg::type_of(pg::node(result->defresult));
        result->casecollid = pg::call(type_is_collatable, result->casetype) ? choice->casecollid : InvalidOid;
        // The FILTER may be what keeps a condition from raising an error.
        if (filter == nullptr || !may_fail) return pg::node(result);
        return build("CASE WHEN n > 0 THEN x END", {{"n", rows(filter)}, {"x", pg::node(result)}});
    });
}

Node* Weigher::of_case(Kind kind, const CaseExpr* choice, Node* filter) {
    if (Node* result = chosen(choice, filter, [&](Node* value) { return total(kind, value, filter); })) return result;
    // Any other condition must be the FILTER of what is stored.
    if (choice->arg != nullptr || list_length(choice->args) != 1 || filter != nullptr) return nullptr;
    const auto* when = linitial_node(CaseWhen, choice->args);
    Node* some = total(kind, pg::node(when->result), pg::node(when->expr));
    Node* otherwise = pg::node(choice->defresult);
    return or_else(kind, some, is_null(otherwise) ? nullptr : rows(pg::node(when->expr)), otherwise, nullptr);
}

// Whether every row of the sources has a value, and no padded one does.
bool Weigher::is_certain(Node* value) const {
    value = pg::without_relabel(value);
    if (groups_.placing->is_never_null(value)) return true;
    const std::optional<Called> call = called_by(value);
    return call && arithmetic_of(*call) != Arithmetic::other && groups_.placing->reads_source(value) &&
           std::ranges::all_of(call->arguments,
                               [&](Node* argument) { return folded(argument) != nullptr || is_certain(argument); });
}

Node* Weigher::of_arithmetic(Kind kind, Node* value, Node* filter) {
    const std::optional<Called> call = called_by(value);
    const Arithmetic how = call ? arithmetic_of(*call) : Arithmetic::other;
    if (how == Arithmetic::other || how == Arithmetic::at_least) return nullptr;
    const std::vector<Node*>& sides = call.value().arguments;
    const char* type = sum_type(value);
    if (sides.size() == 1) {
        Node* inner = total(kind, sides[0], filter);
        if (kind == Kind::count) return inner;
        if (how == Arithmetic::rounding) return nullptr;
        return build(fmt::format(fmt::runtime(how == Arithmetic::negated ? "-x::{}" : "x::{}"), type), {{"x", inner}});
    }

    const bool adds = how == Arithmetic::plus || how == Arithmetic::minus;
    const std::string sum = fmt::format("a::{0} {1} b::{0}", type, how == Arithmetic::plus ? "+" : "-");
    for (const size_t keyed : {1, 0}) {
        Node* constant = keys_.try_translate(sides[keyed]);
        if (constant == nullptr) continue;
        Node* other = sides[1 - keyed];
        Node* rest = total(kind, other, filter);
        if (kind == Kind::count) return repeated(kind, constant, rest);
        if (adds) {
            Node* all = repeated(kind, constant, count(other, filter));
            return build(sum, {{"a", keyed == 0 ? all : rest}, {"b", keyed == 0 ? rest : all}});
        }
        // A division of integers or numerics rounds each row's quotient, so only that of floats can be applied to the
        // sum.
        const bool divides = how == Arithmetic::divided && keyed == 1 && is_float(base_type(value));
        if ((how != Arithmetic::times && !divides) || !is_bounded(sides[keyed])) return nullptr;
        return build(fmt::format("CASE WHEN x IS NOT NULL THEN x::{0} {1} c::{0} END", type, divides ? "/" : "*"),
                     {{"x", rest}, {"c", constant}});
    }
    if (!is_certain(sides[0]) || !is_certain(sides[1])) return nullptr;
    if (kind == Kind::count) return count(sides[0], filter);
    return adds ? build(sum, {{"a", total(kind, sides[0], filter)}, {"b", total(kind, sides[1], filter)}}) : nullptr;
}

Node* Weigher::extreme(const Aggref* like, Node* value, Node* filter) {
    pg::call([] { check_stack_depth(); });
    if (Node* result = measures_.extreme(like, value, filter)) return result;
    if (Node* result = filter == nullptr || is_null(value) ? keys_.try_translate(value) : nullptr) return result;
    if (const auto* choice = PG_AS(CaseExpr, value))
        return chosen(choice, filter, [&](Node* result) { return extreme(like, result, filter); });

    // For a function that never decreases, the extreme of its results is its result for the extreme.
    const std::optional<Called> call = called_by(value);
    const Arithmetic how = call ? arithmetic_of(*call) : Arithmetic::other;
    if (how == Arithmetic::other || how == Arithmetic::negated || how == Arithmetic::at_least) return nullptr;
    const std::vector<Node*>& sides = call.value().arguments;
    const size_t place = (how == Arithmetic::plus || how == Arithmetic::times) && folded(sides[0]) != nullptr ? 1 : 0;
    const bool scales = how == Arithmetic::times || how == Arithmetic::divided || how == Arithmetic::divided_whole;
    if (sides.size() == 2 && !(scales ? is_positive : is_finite)(folded(sides[1 - place]))) return nullptr;
    Node* inner = extreme(like, sides[place], filter);
    if (inner == nullptr) return nullptr;
    return pg::rewrite_children(
        value, [&](Node* node, int) { return node == sides[place] ? inner : nullptr; }, 0);
}

}  // namespace rollup::rewrite
