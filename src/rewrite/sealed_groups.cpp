#include "rewrite/sealed_groups.h"

#include "analyze/translate/deparse.h"
#include "catalog/control.h"
#include "catalog/seals.h"
#include "rewrite/arithmetic.h"
#include "rewrite/refusal.h"
#include "analyze/facts/purity.h"

namespace rollup::rewrite {
namespace {

// Past this many, one bound stands for all.
constexpr size_t most_seals = 32;

class SealedGroups {
public:
    explicit SealedGroups(Groups& groups) : groups_(groups), rollup_(*groups.rollup) {
        for (const int position : rollup_.keys) {
            const core::ColumnId column = rollup_.analysis.result_stage.value().columns[position];
            const auto key = std::ranges::find(groups.summary().keys, column, &analyze::Summary::Key::column);
            keys_.emplace_back(column, groups.placing->stored(key->expression));
        }
    }

    Output any_of(const std::vector<catalog::Seal>& seals) {
        std::vector<Node*> conditions;
        catalog::as_owner(rollup_.definition, [&] {
            for (const catalog::Seal& seal : seals) {
                Node* condition = catalog::parse_condition(rollup_, seal.condition);
                conditions.push_back(pg::call(eval_const_expressions, nullptr, condition));
            }
        });
        Node* any = conditions.size() <= most_seals ? analyze::make_or(conditions) : up_to_latest(conditions);
        Node* source = over_source(any);
        if (Placing::reads_left_out(source)) throw Refusal{"its seals read a table that the query lacks"};
        // The reader would call them, and may have no right to.
        if (pg::contains(source, [](Node* node, int) {
                return !std::ranges::all_of(analyze::functions_of(node), pg::is_builtin);
            }))
            throw Refusal{"its seals read a key that calls a function which is not built in"};
        groups_.rely_on(source);
        in_zone_of(rollup_.definition.options, [&] { source = with_times(source); });
        return {with_keys(any, [](const auto& key, Node* var) { return Groups::stored_column(key.first, var); }),
                source};
    }

private:
    using Key = std::pair<core::ColumnId, Node*>;

    Node* with_keys(Node* condition, const std::function<Node*(const Key&, Node*)>& value_of) const {
        return pg::rewrite(condition, [&](Node* node, int) {
            return IsA(node, Var) ? value_of(keys_.at(castNode(Var, node)->varattno - 1), node) : nullptr;
        });
    }

    Node* over_source(Node* condition) const {
        return with_keys(condition, [](const Key& key, Node* var) { return conformed(pg::copy(key.second), var); });
    }

    // "bucket <= constant", if the condition implies one.
    [[nodiscard]] OpExpr* upper_bound(Node* condition) const {
        for (Node* term : pg::conjuncts(condition)) {
            const auto* op = PG_AS(OpExpr, term);
            const auto forms = op != nullptr ? rising_forms(op, false) : std::nullopt;
            if (!forms || forms->is_negated || forms->strategy > BTEqualStrategyNumber) continue;
            auto* key = static_cast<Node*>(linitial(op->args));
            if (IsA(key, Var) && folded(static_cast<Node*>(lsecond(op->args))) != nullptr &&
                time_of(over_source(key)) != nullptr)
                return castNode(OpExpr, pg::call(negate_clause, forms->above));
        }
        return nullptr;
    }

    [[nodiscard]] Node* up_to_latest(const std::vector<Node*>& conditions) const {
        List* latest = NIL;
        for (Node* condition : conditions) {
            List* bound = pg::list_of(std::vector{upper_bound(condition)});
            if (linitial(bound) != nullptr && latest != NIL && pg::call(predicate_implied_by, latest, bound, false))
                continue;
            if (linitial(bound) == nullptr || (latest != NIL && !pg::call(predicate_implied_by, bound, latest, false)))
                throw Refusal{fmt::format("it has over {} seals, and not all of them end at some time", most_seals)};
            latest = bound;
        }
        return static_cast<Node*>(linitial(latest));
    }

    // Adds to each comparison of a bucket one of its time, which an index can serve.
    Node* with_times(Node* condition) const {
        if (is_andclause(condition) || is_orclause(condition)) {
            const auto terms = core::each(pg::items<Node>(castNode(BoolExpr, condition)->args),
                                          [&](Node* term) { return with_times(term); });
            return is_andclause(condition) ? analyze::make_and(terms) : analyze::make_or(terms);
        }
        const auto* op = PG_AS(OpExpr, condition);
        const auto forms = op != nullptr ? rising_forms(op, false) : std::nullopt;
        Node* time = forms && !forms->is_negated ? time_of(static_cast<Node*>(linitial(op->args))) : nullptr;
        const auto steps = time != nullptr ? steps_of(forms->at_least, time) : std::nullopt;
        if (!steps || !rises_over_days(*steps)) return condition;

        std::vector<Node*> terms{condition};
        const auto add = [&](Node* rising, bool is_lower) {
            Chain holds(rising, time);
            const Turn turn = holds.turn_at(folded(static_cast<Node*>(lsecond(op->args))));
            if (turn.first_true > holds.line.finite.last || turn.last_false < holds.line.finite.first) return;
            Node* end =
                pg::make_constant(holds.line.type, holds.line.datum(is_lower ? turn.first_true : turn.last_false));
            terms.push_back(groups_.build(is_lower ? "t >= x" : "t <= x", {{"t", time}, {"x", end}}));
        };
        if (forms->strategy >= BTEqualStrategyNumber)
            add(forms->strategy == BTGreaterStrategyNumber ? forms->above : forms->at_least, true);
        if (forms->strategy <= BTEqualStrategyNumber)
            add(forms->strategy == BTLessStrategyNumber ? forms->at_least : forms->above, false);
        return analyze::make_and(terms);
    }

    Groups& groups_;
    const catalog::Rollup& rollup_;
    std::vector<Key> keys_;  // as a seal numbers them
};

}  // namespace

bool can_be_sealed(const catalog::Rollup& rollup) {
    const auto& held = rollup.analysis.result_stage;
    return rollup.seals != InvalidOid && held && held->node == rollup.analysis.summary.value().stage;
}

void keep_out_sealed(Groups& groups) {
    const catalog::Rollup& rollup = *groups.rollup;
    if (!can_be_sealed(rollup)) return;
    const auto control =
        ActiveSnapshotSet() ? catalog::read_control(rollup.definition.table, GetActiveSnapshot()) : std::nullopt;
    if (!control) throw Refusal{"its seals cannot be read yet", "", true};
    groups.use.seals_changed_at = control->seals_changed_at;
    const std::vector<catalog::Seal> seals = catalog::read_seals(rollup.definition, rollup.seals);
    if (!seals.empty()) groups.sealed = SealedGroups(groups).any_of(seals);
}

}  // namespace rollup::rewrite
