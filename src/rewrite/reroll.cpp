#include "rewrite/reroll.h"

#include "analyze/translate/aggregates.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/first_rows.h"
#include "rewrite/arithmetic.h"
#include "rewrite/counted.h"
#include "rewrite/harmless.h"
#include "rewrite/refusal.h"
#include "rewrite/rewrite.h"
#include "rewrite/sameness.h"

namespace rollup::rewrite {
namespace {

const core::MeasureRule& rule_of(const Aggref* call) { return core::find_rule(analyze::identify(call)); }

bool is_count(const Aggref* call) {
    return core::holds(std::array<Oid, 3>{F_COUNT_, F_COUNT_ANY, F_REGR_COUNT}, call->aggfnoid);
}

// Whether the stored extreme is spelled as the query's would be. Of 1.0 and 1.00 a rollup keeps one, even after that
// row is deleted. For floats only 0 and -0 differ so, which is accepted.
bool keeps_spelling(const Aggref* call) {
    return analyze::identify(call).operand == core::floating ||
           std::ranges::all_of(analyze::arguments_of(call), has_one_spelling);
}

// The FILTER may be what keeps the condition from raising an error.
Node* narrowed(Node* filter, Node* condition) {
    return filter == nullptr ? condition : analyze::make_case({{filter, condition}}, analyze::make_bool(false));
}

Aggref* with_argument(const Aggref* call, Node* argument) {
    Aggref* result = pg::copy(call);
    linitial_node(TargetEntry, result->args)->expr = reinterpret_cast<Expr*>(argument);
    return result;
}

// For an aggregate that passes over NULL, "CASE WHEN c THEN x END" is x with a FILTER.
Aggref* with_case_as_filter(const Aggref* call) {
    const bool skips_nulls = pg::is_builtin(call->aggfnoid) &&
                             (&rule_of(call) != &core::recompute_rule() || call->aggkind == AGGKIND_ORDERED_SET);
    const auto* choice =
        skips_nulls && list_length(call->args) == 1 ? PG_AS(CaseExpr, analyze::arguments_of(call)[0]) : nullptr;
    if (choice == nullptr || choice->arg != nullptr || list_length(choice->args) != 1) return nullptr;
    const auto* otherwise = PG_AS(Const, choice->defresult);
    const auto* when = linitial_node(CaseWhen, choice->args);
    if (otherwise == nullptr || !otherwise->constisnull) return nullptr;
    Aggref* result = with_argument(call, pg::node(when->result));
    result->aggfilter = reinterpret_cast<Expr*>(narrowed(pg::node(call->aggfilter), pg::node(when->expr)));
    return result;
}

}  // namespace

Node* with_filter(Node* expression, Node* filter) {
    pg::walk(expression, [&](Node* node, int) {
        if (!IsA(node, Aggref)) return true;
        castNode(Aggref, node)->aggfilter = reinterpret_cast<Expr*>(pg::copy(filter));
        return false;
    });
    return expression;
}

Reroller::Reroller(Keys& keys, bool same_groups)
    : keys_(keys), groups_(keys.groups), measures_(groups_), weigher_(keys, measures_), same_groups_(same_groups) {}

// Of the call's FILTER, what reads only keys can be put on the groups. The rest must be that of the stored measures.
Node* Reroller::with_either_filter(Aggref* call, Node* (Reroller::*rule)(Aggref*, Node*)) {
    Node* filter = pg::node(call->aggfilter);
    Node* result = groups_.attempt([&] { return (this->*rule)(call, filter); });
    if (result != nullptr || filter == nullptr) return result;
    return groups_.attempt([&]() -> Node* {
        std::vector<Node*> on_groups;
        std::vector<Node*> stored;
        for (Node* term : pg::conjuncts(filter)) {
            Node* turned = keys_.try_translate(term);
            (turned != nullptr ? on_groups : stored).push_back(turned != nullptr ? turned : term);
        }
        // The other terms may be what keeps these from raising an error.
        if (on_groups.empty() || (!stored.empty() && std::ranges::any_of(on_groups, can_fail))) return nullptr;
        return with_filter((this->*rule)(call, analyze::make_and(stored)), analyze::make_and(on_groups));
    });
}

Node* Reroller::from_parts(Aggref* call, Node* stored_filter) {
    if (call->aggdistinct != NIL) return nullptr;
    if (core::picks_a_row(rule_of(call))) return measures_.picked(call, stored_filter);
    core::Call known = analyze::identify(call);
    known.result = analyze::Builder::describe(call->aggtype, call->aggcollid);
    return measures_.combined({known, analyze::arguments_of(call), stored_filter});
}

Node* Reroller::weighed(Aggref* call, Node* stored_filter) {
    Node* value = call->aggstar ? analyze::make_bool(true) : nullptr;
    if (list_length(call->args) == 1) value = analyze::arguments_of(call)[0];
    if (value == nullptr) return nullptr;
    if (core::ignores_copies(rule_of(call))) {
        Node* extreme = keeps_spelling(call) ? weigher_.extreme(call, value, stored_filter) : nullptr;
        if (extreme == nullptr) return nullptr;
        Aggref* result = with_argument(call, conformed(extreme, value));
        result->aggorder = result->aggdistinct = NIL;
        return with_filter(pg::node(result), nullptr);
    }

    const std::string name = analyze::identify(call).known_as;
    const bool sums = (name == "sum" || name == "avg") && is_number(pg::call(getBaseType, pg::type_of(value)));
    if (call->aggdistinct != NIL || (!sums && name != "count") || is_held_back(call)) return nullptr;
    groups_.use.sums_floats = groups_.use.sums_floats || (sums && is_float(call->aggtype));
    pg::NamedTrees totals;
    if (sums) totals.emplace_back("total", weigher_.sum(value, stored_filter));
    if (name != "sum") totals.emplace_back("n", weigher_.count(value, stored_filter));
    if (std::ranges::any_of(totals, [](const auto& total) { return total.second == nullptr; })) return nullptr;
    const char* formula = name == "count" ? "coalesce(sum(n), 0)"
                          : name == "sum" ? "sum(total)"
                                          : "sum(total) / nullif(sum(n), 0)";
    return groups_.build(fmt::format("({})::{}", formula, pg::type_sql(call->aggtype)), totals);
}

// count(x) is count(*) of the rows that have an x, which may be stored with that FILTER.
Node* Reroller::counted(Aggref* call) {
    if (call->aggfnoid != F_COUNT_ANY || call->aggdistinct != NIL) return nullptr;
    core::Call known{"count"};
    known.result = {"bigint"};
    Node* value = analyze::arguments_of(call)[0];
    if (groups_.placing->is_never_null(value) && call->aggfilter != nullptr)
        return measures_.combined({known, {}, pg::node(call->aggfilter)});
    if (pg::call(type_is_rowtype, pg::type_of(value))) return nullptr;
    Node* present = groups_.build("x IS NOT NULL", {{"x", value}});
    return measures_.combined({known, {}, narrowed(pg::node(call->aggfilter), present)});
}

// An aggregate that cannot be rolled up can still be read for the rollup's own groups, if its result does not depend on
// the order of the rows.
Node* Reroller::as_stored(Aggref* call) {
    if (!same_groups_ || !pg::is_builtin(call->aggfnoid) || call->aggkind == AGGKIND_HYPOTHETICAL) return nullptr;
    const analyze::Treatment treatment = analyze::treatment_of(call);
    const bool is_sorted = call->aggorder != NIL || call->aggdistinct != NIL;
    const bool is_exact = treatment.by_distinct_values
                              ? core::combines(treatment.rule) && !core::sums_floats(treatment.rule) &&
                                    (is_count(call) || keeps_spelling(call))
                              : &treatment.rule == &core::recompute_rule() && is_sorted;
    Node* value = is_exact ? measures_.of_call(call) : nullptr;
    if (value == nullptr) return nullptr;
    groups_.use.reads_whole_groups = true;
    const std::string only = fmt::format("rollup.first(x) FILTER (WHERE stage = {})", main_stage);
    return groups_.build(is_count(call) ? "coalesce(" + only + ", 0)" : only,
                         {{"x", value}, {"stage", groups_.stage_number()}});
}

// The rules that read least come first.
Node* Reroller::by_any_rule(Aggref* call, Node* direct) {
    Node* result = with_either_filter(call, &Reroller::from_parts);
    const auto otherwise = [&](const std::function<Node*()>& rule) {
        if (result == nullptr) result = groups_.attempt(rule);
    };
    otherwise([&] { return over_values(keys_, call, main_stage); });
    otherwise([&] { return counted(call); });
    otherwise([&] { return with_either_filter(call, &Reroller::weighed); });
    otherwise([&] { return as_stored(call); });
    otherwise([&] { return over_counted_values(keys_, measures_, call, direct, main_stage); });
    for (int stage = 1; stage <= std::ssize(groups_.summary().counted); stage++) {
        otherwise([&] { return over_values(keys_, call, stage); });
        otherwise([&] { return over_counted_values(keys_, measures_, call, direct, stage); });
        // For count(*): the copies of all counted values add up to the number of rows.
        if (!call->aggstar || call->aggfnoid != F_COUNT_ ||
            groups_.placing->stored(groups_.summary().counted[stage - 1].filter) != nullptr)
            continue;
        otherwise([&] {
            return with_filter(groups_.build("coalesce(sum(n), 0)::bigint", {{"n", measures_.weight(stage)}}),
                               keys_.translate(pg::node(call->aggfilter)));
        });
    }
    return result;
}

void Reroller::refuse(Aggref* call) const {
    const std::string words = groups_.placing->spell(pg::node(call));
    const core::MeasureRule& rule = rule_of(call);
    if (is_held_back(call) && call->aggdistinct == NIL)
        throw Refusal{fmt::format("the last digits of {} depend on the order of the rows", words),
                      "With rollup.rewrite_floats on, they may differ."};
    if (core::ignores_copies(rule) && !keeps_spelling(call))
        throw Refusal{
            fmt::format("{} picks one of equal values that can print differently, as 1.0 and 1.00 do", words)};
    const std::string reason = fmt::format("{} cannot be computed exactly from what it stores", words);
    if (call->aggdistinct != NIL || call->aggkind == AGGKIND_ORDERED_SET)
        throw Refusal{reason, fmt::format("With count(DISTINCT {}) in its query, it would hold the values.",
                                          groups_.placing->spell(analyze::arguments_of(call)[0]))};
    const bool would_serve = core::combines(rule) || core::ignores_copies(rule) || core::picks_a_row(rule);
    throw Refusal{reason, would_serve ? fmt::format("Add {} to the rollup's query.", words) : ""};
}

Node* Reroller::reroll_element(Node* node) {
    const Placing& placing = *groups_.placing;
    Aggref* head =
        analyze::as_head(node, [&](Node* value) { return !placing.is_padded && placing.is_never_null(value); });
    if (head == nullptr) return nullptr;
    return groups_.attempt([&] { return conformed(reroll(head, nullptr), node); });
}

Node* Reroller::reroll(Aggref* call, Node* direct) {
    Node* result = by_any_rule(call, direct);
    if (Aggref* filtered = result == nullptr ? with_case_as_filter(call) : nullptr)
        result = by_any_rule(filtered, direct);
    if (result == nullptr) refuse(call);
    return conformed(result, pg::node(call));
}

}  // namespace rollup::rewrite
