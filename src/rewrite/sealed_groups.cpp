#include "rewrite/sealed_groups.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/deparse.h"
#include "catalog/seals.h"
#include "engine/sealed.h"
#include "rewrite/arithmetic.h"
#include "rewrite/refusal.h"

namespace rollup::rewrite {
namespace {

class SealedGroups {
public:
    // `columns` are the stage's for the rollup's keys.
    SealedGroups(Groups& groups, const core::KeyColumns& columns) : groups_(groups), rollup_(*groups.rollup) {
        for (const std::optional<core::ColumnId>& column : columns) {
            const auto key =
                std::ranges::find(groups.summary().keys, column.value_or(-1), &analyze::Summary::Key::column);
            keys_.emplace_back(column ? std::optional(Key(*column, groups.placing->stored(key->expression)))
                                      : std::nullopt);
        }
    }

    Output any_of(const core::Strings& seals) {
        std::vector<Node*> conditions;
        catalog::as_owner(rollup_.definition, [&] {
            const catalog::SealKeys keys(rollup_.definition.table, rollup_.keys);
            for (const std::string& seal : seals)
                conditions.push_back(pg::call(eval_const_expressions, nullptr, keys.parse(seal)));
        });
        Node* any = analyze::make_or(conditions);
        Node* source = over_source(any);
        if (Placing::reads_left_out(source)) throw Refusal{"its seals read a table that the query lacks"};
        // The reader would call the functions in the condition, and may have no right to.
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
            return IsA(node, Var) ? value_of(keys_.at(castNode(Var, node)->varattno - 1).value(), node) : nullptr;
        });
    }

    Node* over_source(Node* condition) const {
        return with_keys(condition, [](const Key& key, Node* var) { return conformed(pg::copy(key.second), var); });
    }

    // To each comparison of a bucket, adds an implied comparison of the row's time, which an index can serve.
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
    std::vector<std::optional<Key>> keys_;  // as a seal numbers them
};

}  // namespace

bool is_held_by_name(const catalog::Rollup& rollup, core::NodeId stage) {
    return rollup.analysis.result_stage && rollup.analysis.result_stage->node == stage;
}

void keep_out_sealed(Groups& groups) {
    const catalog::Rollup& rollup = *groups.rollup;
    if (rollup.seals == InvalidOid) return;
    const Oid table = rollup.definition.table;
    const auto control = ActiveSnapshotSet() ? catalog::read_control(table, GetActiveSnapshot()) : std::nullopt;
    const auto stamp = control ? catalog::seals_stamp(table, *control) : std::nullopt;
    if (!stamp) throw Refusal{"its seals cannot be read yet", "", true};
    groups.use.seals_changed_at = *stamp;

    const core::NodeId stage = groups.summary().stage;
    const bool in_name = is_held_by_name(rollup, stage);
    catalog::SealCover cover;
    catalog::as_owner(rollup.definition, [&] {
        engine::Sealed sealed(rollup, control);
        cover = in_name ? sealed.cover() : sealed.cover(stage);
    });
    if (cover.conditions.empty()) return;
    if (cover.is_trivial) {
        throw Refusal{fmt::format("it has over {} seals, and they are not limited to a range of a time or integer key",
                                  catalog::SealIndex::most_conditions)};
    }
    const auto in_result = [&](int key) { return std::optional(rollup.analysis.result_stage.value().columns[key]); };
    groups.sealed = SealedGroups(groups, in_name ? core::each(rollup.keys, in_result) : rollup.keys_of_stages.at(stage))
                        .any_of(cover.conditions);
}

bool has_same_seals(const catalog::Rollup& rollup, const catalog::Control& control, const Use& use) {
    // A snapshot can see the first seal a moment before this backend hears of their table.
    if (rollup.seals == InvalidOid) return control.seals_changed_at == 0;
    return catalog::seals_stamp(rollup.definition.table, control) == use.seals_changed_at;
}

}  // namespace rollup::rewrite
