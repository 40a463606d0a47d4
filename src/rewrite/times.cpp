#include "rewrite/times.h"

#include "analyze/translate/deparse.h"
#include "analyze/translate/scope.h"
#include "rewrite/calendars.h"
#include "rewrite/sameness.h"

namespace rollup::rewrite {
namespace {

bool is_known_at_start(Node* bound) {
    return !pg::contains(bound, [](Node* node, int) {
        const auto* parameter = PG_AS(Param, node);
        return IsA(node, Var) || IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
               IsA(node, WindowFunc) || IsA(node, CaseTestExpr) ||
               (parameter != nullptr && parameter->paramkind != PARAM_EXTERN);
    });
}

size_t split_for(Groups& groups, const Key& bucket) {
    const auto found = std::ranges::find(groups.split_keys, bucket.column);
    if (found != groups.split_keys.end()) return found - groups.split_keys.begin();
    // The key is worked out from the time in the rollup's zone, whatever the reader's.
    const Dependence dependence = dependence_of(bucket.expression);
    groups.use.dependence =
        std::max(groups.use.dependence, dependence == Dependence::time_zone ? Dependence::abbreviations : dependence);
    groups.rely_on(bucket.time);
    const auto* column = PG_AS(Var, pg::without_relabel(bucket.time));
    groups.split_keys.push_back(bucket.column);
    groups.use.splits.push_back({bucket.time, bucket.expression, groups.placing->spell(bucket.time),
                                 column != nullptr ? groups.placing->entry(column->varno)->relid : InvalidOid});
    return groups.use.splits.size() - 1;
}

Node* stored_key(const Groups& groups, size_t split) {
    return Groups::stored_column(groups.split_keys[split], groups.use.splits[split].key);
}

Node* edge_test(const Groups& groups, size_t split, const Split::Bound& bound) {
    Node* key = stored_key(groups, split);
    return groups.build(bound.is_at_least ? "key >= edge" : "key > edge",
                        {{"key", key}, {"edge", make_parameter(bound.first_parameter, pg::type_of(key))}});
}

Node* bound_column(Groups& groups, const Key& bucket, Node* comparison, bool is_at_least) {
    const size_t split = split_for(groups, bucket);
    std::vector<Split::Bound>& bounds = groups.use.splits[split].bounds;
    auto bound = std::ranges::find_if(
        bounds, [&](const Split::Bound& other) { return pg::call(equal, other.comparison, comparison); });
    if (bound == bounds.end())
        bound = bounds.insert(bound, {comparison, is_at_least, groups.add_parameters(Split::Bound::parameters)});
    return groups.add({edge_test(groups, split, *bound), comparison});
}

// The element for the key's bucket in one of the survey's arrays.
Node* surveyed(const Groups& groups, size_t split, Split::Parameter which, Oid element) {
    Node* key = stored_key(groups, split);
    const Oid type = searchable(pg::type_of(key));
    const auto array = [&](Split::Parameter parameter, Oid of) {
        return make_parameter(groups.use.splits[split].first_parameter + parameter, pg::call(get_array_type, of));
    };
    return groups.build(fmt::format("(elements)[width_bucket(key::{}, keys)]", pg::type_sql(type)),
                        {{"elements", array(which, element)}, {"key", key}, {"keys", array(Split::keys, type)}});
}

// The steps from the time to the left side of the comparison, if a bisection can find where that turns.
std::optional<Steps> steps_below(const Rising& forms, const Key& bucket) {
    // Any constant gives the same steps.
    OpExpr* sample = pg::copy(castNode(OpExpr, forms.at_least));
    const Oid type = pg::type_of(static_cast<Node*>(lsecond(sample->args)));
    lsecond(sample->args) =
        pg::make_constant(type, type == NUMERICOID ? NumericGetDatum(pg::call(int64_to_numeric, 0)) : 0);
    std::optional<Steps> steps = steps_of(pg::node(sample), bucket.time);
    if (!steps || steps->empty() || !rises_over_days(*steps)) return std::nullopt;
    steps->pop_back();
    return steps;
}

// The expression with each group's member (time/split.h) in place of the rows' own time.
Node* with_member(Groups& groups, const Key& bucket, Node* expression) {
    const size_t number = split_for(groups, bucket);
    Split& split = groups.use.splits[number];
    if (!split.is_surveyed()) split.first_parameter = groups.add_parameters(Split::parameters);
    Node* member =
        groups.add({conformed(surveyed(groups, number, Split::members, pg::type_of(bucket.time)), bucket.time),
                    groups.build("min(t)", {{"t", bucket.time}})});
    return pg::rewrite(expression, [&](Node* node, int depth) {
        return depth == 0 && pg::call(equal, node, bucket.time) ? pg::copy(member) : nullptr;
    });
}

}  // namespace

Node* over_calendar(Groups& groups, const Key& bucket, const OpExpr* comparison) {
    if (list_length(comparison->args) != 2) return nullptr;
    const bool is_flipped = !groups.placing->reads_source(static_cast<Node*>(linitial(comparison->args)));
    const std::optional<Rising> forms = rising_forms(comparison, is_flipped);
    const std::optional<Steps> steps = forms ? steps_below(*forms, bucket) : std::nullopt;
    // A coarser bucket is a term, whatever it is compared with.
    if (!steps || std::ranges::any_of(*steps, &Step::coarsens)) return nullptr;
    Query* values = all_values(*groups.placing, static_cast<Node*>(list_nth(comparison->args, is_flipped ? 0 : 1)));
    if (values == nullptr) return nullptr;

    std::vector<Split::Calendar>& calendars = groups.use.splits[split_for(groups, bucket)].calendars;
    const auto add = [&](Node* form) {
        const auto is_it = [&](const Split::Calendar& other) { return pg::call(equal, other.comparison, form); };
        if (std::ranges::none_of(calendars, is_it)) calendars.push_back({form, pg::node(pg::copy(values))});
    };
    const int strategy = forms.value().strategy;
    if (strategy != BTLessEqualStrategyNumber && strategy != BTGreaterStrategyNumber) add(forms.value().at_least);
    if (strategy != BTLessStrategyNumber && strategy != BTGreaterEqualStrategyNumber) add(forms.value().above);
    return with_member(groups, bucket, pg::node(const_cast<OpExpr*>(comparison)));
}

Node* over_bound(Groups& groups, const Key& bucket, const OpExpr* comparison) {
    if (list_length(comparison->args) != 2) return nullptr;
    const bool is_flipped = is_known_at_start(static_cast<Node*>(linitial(comparison->args)));
    auto* value = static_cast<Node*>(list_nth(comparison->args, is_flipped ? 0 : 1));
    const std::optional<Rising> forms = is_known_at_start(value) ? rising_forms(comparison, is_flipped) : std::nullopt;
    if (!forms) return nullptr;
    if (!steps_below(*forms, bucket)) return nullptr;

    const auto at_least = [&] { return bound_column(groups, bucket, forms->at_least, true); };
    const auto above = [&] { return bound_column(groups, bucket, forms->above, false); };
    switch (forms->strategy) {
        case BTLessStrategyNumber:
            return analyze::make_not(at_least());
        case BTLessEqualStrategyNumber:
            return analyze::make_not(above());
        case BTGreaterEqualStrategyNumber:
            return at_least();
        case BTGreaterStrategyNumber:
            return above();
        default:
            Node* equals = analyze::make_and({at_least(), analyze::make_not(above())});
            return forms->is_negated ? analyze::make_not(equals) : equals;
    }
}

Node* over_member(Groups& groups, const Key& bucket, Node* expression) {
    Node* behind = truncation_behind(expression);
    Node* term = behind != nullptr ? behind : expression;
    const std::optional<Steps> steps = steps_of(term, bucket.time);
    if (!steps || std::ranges::none_of(*steps, &Step::coarsens) ||
        !may_serve(groups.rollup->definition.options, bucket.expression, term, bucket.time))
        return nullptr;

    std::vector<Node*>& terms = groups.use.splits[split_for(groups, bucket)].terms;
    if (std::ranges::none_of(terms, [&](Node* other) { return pg::call(equal, other, term); })) terms.push_back(term);
    return with_member(groups, bucket, expression);
}

void note_condition(Groups& groups, Node* translated) {
    const bool is_negated = is_notclause(translated);
    Node* column = is_negated ? pg::node(get_notclausearg(translated)) : translated;
    if (!analyze::is_own_var(column, 0) || castNode(Var, column)->varno != groups.place) return;
    const Node* comparison = groups.outputs.at(castNode(Var, column)->varattno - 1).source;
    for (Split& split : groups.use.splits) {
        for (Split::Bound& bound : split.bounds) {
            if (pg::call(equal, bound.comparison, comparison))
                bound.wanted = is_negated ? Split::Bound::only_false : Split::Bound::only_true;
        }
    }
}

bool needs_survey(Node* stored) {
    return pg::contains(stored, [](Node* node, int) { return IsA(node, SubscriptingRef); });
}

std::vector<Node*> beside_bounds(const Groups& groups, size_t split) {
    Node* key = stored_key(groups, split);
    return core::each(groups.use.splits[split].bounds, [&](const Split::Bound& bound) {
        const auto end = [&](int which) { return make_parameter(bound.first_parameter + which, pg::type_of(key)); };
        return groups.build(
            "(key >= a AND key <= b) IS NOT TRUE",
            {{"key", key}, {"a", end(Split::Bound::first_failing)}, {"b", end(Split::Bound::last_failing)}});
    });
}

Node* serves_terms(const Groups& groups, size_t split) {
    if (!groups.use.splits[split].is_surveyed()) return nullptr;
    return groups.build("serves IS NOT FALSE", {{"serves", surveyed(groups, split, Split::serves, BOOLOID)}});
}

}  // namespace rollup::rewrite
