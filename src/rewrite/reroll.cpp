#include "rewrite/reroll.h"

#include "analyze/translate/aggregates.h"
#include "analyze/translate/deparse.h"
#include "rewrite/refusal.h"
#include "rewrite/sameness.h"

namespace rollup::rewrite {
namespace {

const core::MeasureRule& rule_of(const Aggref* call) { return core::find_rule(analyze::identify(call)); }

bool have_same_arguments(const Aggref* a, const Aggref* b) {
    return pg::call(equal, pg::list_of(analyze::arguments_of(a)), pg::list_of(analyze::arguments_of(b)));
}

bool is_count(const Aggref* call) {
    return core::holds(std::array<Oid, 3>{F_COUNT_, F_COUNT_ANY, F_REGR_COUNT}, call->aggfnoid);
}

// Of 1.0 and 1.00 a rollup keeps one, and goes on keeping it when its row has gone. Floats have only their two zeros.
bool keeps_spelling(const Aggref* call) {
    return analyze::identify(call).operand == core::floating ||
           std::ranges::all_of(analyze::arguments_of(call), has_one_spelling);
}

Node* with_filter(Node* expression, Node* filter) {
    pg::walk(expression, [&](Node* node, int) {
        if (!IsA(node, Aggref)) return true;
        castNode(Aggref, node)->aggfilter = reinterpret_cast<Expr*>(pg::copy(filter));
        return false;
    });
    return expression;
}

}  // namespace

Reroller::Reroller(const analyze::Summary& summary, Keys& keys, bool same_groups)
    : summary_(summary), keys_(keys), same_groups_(same_groups) {
    for (const auto& [text, finish, parts] : summary.measures)
        measures_.push_back({castNode(Aggref, keys.stored(text)), &finish, &parts});
}

// An aggregate that ignores copies does not care how many rows a group stands for.
Node* Reroller::over_keys(Aggref* call) {
    if (call->aggdistinct == NIL && !core::ignores_copies(rule_of(call))) return nullptr;
    const auto arguments = keys_.try_translate(pg::node(call->args));
    const auto filter = arguments ? keys_.try_translate(pg::node(call->aggfilter)) : std::nullopt;
    if (!arguments || !filter) return nullptr;
    Aggref* result = pg::copy(call);
    result->args = reinterpret_cast<List*>(*arguments);
    result->aggfilter = reinterpret_cast<Expr*>(*filter);
    return pg::node(result);
}

// count(x) is count(*) of the rows that have an x.
Node* Reroller::counted(Aggref* call) {
    if (call->aggfnoid != F_COUNT_ANY || call->aggdistinct != NIL) return nullptr;
    Aggref* rows = pg::copy(call);
    rows->aggfnoid = F_COUNT_;
    rows->aggstar = true;
    rows->args = rows->aggargtypes = rows->aggorder = NIL;
    rows->inputcollid = InvalidOid;
    Node* value = analyze::arguments_of(call)[0];
    Node* filter = pg::node(call->aggfilter);
    if (!keys_.is_never_null(value)) {
        Node* present = analyze::make_not(analyze::make_is_null(value));
        // The FILTER may be what keeps the argument from raising an error.
        filter = filter == nullptr ? present : analyze::make_case({{filter, present}}, analyze::make_bool(false));
    }
    if (Node* stored = from_parts(rows, filter, nullptr)) return stored;
    const auto on_keys = keys_.try_translate(filter);
    return on_keys ? from_parts(rows, nullptr, *on_keys) : nullptr;
}

std::optional<core::ColumnId> Reroller::find_part(const std::string& name, Aggref* call, Node* stored_filter) {
    if (name == core::name_of_row_count() && stored_filter == nullptr && summary_.rows) return summary_.rows;
    for (const auto& [stored, finish, parts] : measures_) {
        if (stored->aggdistinct != NIL || !have_same_arguments(stored, call) ||
            !pg::call(equal, stored->aggfilter, stored_filter))
            continue;
        const auto found = std::ranges::find(*parts, name);
        if (found == parts->end()) continue;
        keys_.rely_on(pg::node(stored));
        return finish->columns.at(found - parts->begin());
    }
    return std::nullopt;
}

// `stored_filter` is the FILTER that the parts must have, and `filter` the one to put on the groups.
Node* Reroller::from_parts(Aggref* call, Node* stored_filter, Node* filter) {
    if (core::ignores_copies(rule_of(call))) return from_extremes(call, stored_filter, filter);
    if (call->aggdistinct != NIL) return nullptr;
    core::Call known = analyze::identify(call);
    // The rest of what that takes holds if the rollup has the parts.
    known.is_certain = list_length(call->args) == 1 && keys_.is_never_null(analyze::arguments_of(call)[0]);
    for (const core::MeasureRule* rule : core::find_rules(known)) {
        if (!core::combines(*rule)) continue;
        const core::Strings names = core::part_names(*rule);
        core::Columns columns;
        for (const std::string& name : names) {
            if (const auto column = find_part(name, call, stored_filter)) columns.push_back(*column);
        }
        if (columns.size() < names.size()) continue;
        const core::Type type = analyze::Builder::describe(call->aggtype, call->aggcollid);
        return with_filter(keys_.over_groups(core::combined(*rule, columns, type)), filter);
    }
    return nullptr;
}

Node* Reroller::from_extremes(Aggref* call, Node* stored_filter, Node* filter) {
    for (const auto& [stored, finish, parts] : measures_) {
        if (stored->aggfnoid != call->aggfnoid || stored->inputcollid != call->inputcollid ||
            !have_same_arguments(stored, call) || !pg::call(equal, stored->aggfilter, stored_filter) ||
            !keeps_spelling(call))
            continue;
        keys_.rely_on(pg::node(stored));
        Node* extreme = conformed(keys_.over_groups(finish->sql), analyze::arguments_of(call)[0]);
        Aggref* result = pg::copy(call);
        result->args = pg::list_of(
            std::vector{pg::call(makeTargetEntry, reinterpret_cast<Expr*>(extreme), AttrNumber{1}, nullptr, false)});
        result->aggorder = result->aggdistinct = NIL;
        return with_filter(pg::node(result), filter);
    }
    return nullptr;
}

// What cannot be rolled up can still be read at its own grain, if the order of the rows has no part in it.
Node* Reroller::as_stored(Aggref* call) {
    if (!same_groups_ || !pg::is_builtin(call->aggfnoid) || call->aggkind == AGGKIND_HYPOTHETICAL) return nullptr;
    const analyze::Treatment treatment = analyze::treatment_of(call);
    const bool is_sorted = call->aggorder != NIL || call->aggdistinct != NIL;
    const bool is_exact = treatment.by_distinct_values
                              ? core::combines(treatment.rule) && (is_count(call) || keeps_spelling(call))
                              : &treatment.rule == &core::recompute_rule() && is_sorted;
    if (!is_exact) return nullptr;
    for (const auto& [stored, finish, parts] : measures_) {
        if (!pg::call(equal, stored, call)) continue;
        keys_.rely_on(pg::node(stored));
        const std::string only = "rollup.first(" + finish->sql + ")";
        return keys_.over_groups(is_count(call) ? "coalesce(" + only + ", 0)" : only);
    }
    return nullptr;
}

Node* Reroller::reroll(Aggref* call) {
    Node* filter = pg::node(call->aggfilter);
    Node* result = from_parts(call, filter, nullptr);
    if (result == nullptr) result = over_keys(call);
    if (result == nullptr) result = counted(call);
    if (result == nullptr) result = as_stored(call);
    if (result == nullptr && filter != nullptr) {
        if (const auto on_keys = keys_.try_translate(filter)) result = from_parts(call, nullptr, *on_keys);
    }
    if (result == nullptr) throw Refusal{keys_.spell(pg::node(call)) + " does not follow exactly from what it stores"};
    return conformed(result, pg::node(call));
}

}  // namespace rollup::rewrite
