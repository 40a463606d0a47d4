#include "rewrite/match.h"

#include "analyze/translate/deparse.h"
#include "pg/compat.h"
#include "pg/padding.h"
#include "pg/planner.h"
#include "rewrite/branches.h"
#include "rewrite/refusal.h"
#include "rewrite/reroll.h"
#include "rewrite/sealed_groups.h"

namespace rollup::rewrite {
namespace {

bool is_among(Node* expression, const std::vector<Node*>& others) {
    return std::ranges::any_of(others, [&](Node* other) { return pg::call(equal, expression, other); });
}

bool is_beyond_proof(Node* condition) {
    return pg::contains(condition, [](Node* node, int) { return IsA(node, SubLink) || IsA(node, Aggref); });
}

// Whether every row that meets all of `known` meets the condition.
bool implies(const std::vector<Node*>& known, Node* condition) {
    if (is_among(condition, known)) return true;
    const auto simplified = [](std::vector<Node*> terms) {
        std::erase_if(terms, is_beyond_proof);
        Node* all = analyze::make_and(terms);
        return pg::call([&] {
            return make_ands_implicit(
                canonicalize_qual(reinterpret_cast<Expr*>(eval_const_expressions(nullptr, all)), false));
        });
    };
    if (known.empty() || is_beyond_proof(condition) || pg::call(contain_mutable_functions, condition)) return false;
    return pg::call(predicate_implied_by, simplified({condition}), simplified(known), false);
}

class Match {
public:
    Match(const catalog::Rollup& rollup, const analyze::Summary& summary, const Query* level, const Use& use)
        : level_(analyze::flatten(level)),
          placing_(rollup, level_),
          groups_(rollup, summary, placing_, list_length(level_.query->rtable) + 1, use),
          keys_(groups_),
          grouped_by_(analyze::group_expressions(level_.query)) {
        groups_.use.foreign_keys = placing_.foreign_keys;
    }

    std::pair<Query*, Use> run() {
        apply_policies();
        keep_out_sealed(groups_);
        const std::vector<Node*> filters = translate_filters();

        Query* query = level_.query;
        query->jointree->quals = analyze::make_and(level_.conditions);
        List* targets = std::exchange(query->targetList, NIL);
        Node* having = std::exchange(query->havingQual, nullptr);
        const bool is_grouped =
            query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL || having != nullptr;
        Query* result = without_sources(query);
        result->targetList =
            reinterpret_cast<List*>(is_grouped ? over_result(pg::node(targets)) : keys_.translate(pg::node(targets)));
        result->havingQual = over_result(having);

        RangeTblEntry* entry = pg::subquery_entry(groups_query(groups_, filters), "groups");
        result->rtable = pg::call(lappend, result->rtable, static_cast<void*>(entry));
        if (placing_.is_padded) pg::mark_padding(result = pg::copy(result), groups_.place);
        return {result, groups_.use};
    }

private:
    // A policy is one more condition, which the groups must pass before any of the query's.
    void apply_policies() {
        for (const auto& [source, place] : placing_.places) {
            for (Node* policy : pg::items<Node>(placing_.entry(place)->securityQuals)) {
                try {
                    groups_.policies.push_back(groups_.as_stored(keys_.without_terms().translate(policy)));
                } catch (const Refusal&) {
                    throw Refusal{fmt::format(R"(a row security policy on "{}" reads more than its keys)",
                                              pg::relation_name(placing_.entry(place)->relid)),
                                  "Add the columns that the policy reads to the rollup's GROUP BY."};
                }
            }
        }
    }

    // Translates the conditions that all rows of the sources must pass into conditions on the groups, and returns them.
    // It drops those that the rollup has applied already.
    std::vector<Node*> translate_filters() {
        std::vector<Node*> known;
        for (Node** filter : placing_.filters) std::ranges::copy(pg::conjuncts(*filter), std::back_inserter(known));
        for (Node* condition : placing_.conditions) {
            if (!implies(known, condition))
                throw Refusal{"it holds only the rows where " + placing_.spell(condition),
                              "It can answer only queries that have this condition, or a stricter one."};
            groups_.rely_on(condition);
        }
        std::vector<Node*> all;
        for (Node** filter : placing_.filters) {
            std::vector<Node*> further;
            for (Node* condition : pg::conjuncts(*filter)) {
                if (implies(placing_.conditions, condition)) continue;
                std::ranges::copy(pg::conjuncts(keys_.translate(condition)), std::back_inserter(further));
            }
            for (Node* condition : further) note_condition(groups_, condition);
            std::ranges::copy(further, std::back_inserter(all));
            *filter = further.empty() ? analyze::make_bool(true) : analyze::make_and(further);
        }
        return all;
    }

    // The groups take the place of the first source in FROM, and the others become single rows without columns.
    Query* without_sources(const Query* query) {
        Query shallow = *query;
        shallow.rtable = pg::call(list_copy, query->rtable);
        for (const auto& [source, place] : placing_.places)
            lfirst(list_nth_cell(shallow.rtable, place - 1)) = pg::call([] { return pg::empty_entry(); });
        return analyze::rewrite_level(&shallow, [&](Node* node, int depth) {
            const auto* reference = PG_AS(RangeTblRef, node);
            if (reference == nullptr || depth > 0 || reference->rtindex != placing_.places.begin()->second)
                return keys_.replace(node, depth);
            RangeTblRef* moved = pg::copy(reference);
            moved->rtindex = groups_.place;
            return pg::node(moved);
        });
    }

    // Whether each group of the query is one stored group. It is not if the query tells a bucket's rows apart, which
    // then come in several groups.
    [[nodiscard]] bool has_same_groups() const {
        const auto is_whole = [](const Split& split) {
            return !split.is_surveyed() &&
                   !core::holds(core::each(split.bounds, std::mem_fn(&Split::Bound::wanted)), Split::Bound::either);
        };
        return !level_.has_other_items && level_.tables.size() == placing_.places.size() &&
               level_.query->groupingSets == NIL && keys_.are_all_among(grouped_by_) &&
               std::ranges::all_of(groups_.use.splits, is_whole);
    }

    // Above the grouping, an expression is made of aggregates and of the query's own keys, which must stay the same
    // wherever they stand.
    Node* over_result(Node* tree) {
        if (tree == nullptr) return nullptr;
        const bool has_sets = level_.query->groupingSets != NIL;
        const std::vector<Node*> turned = core::each(grouped_by_, [&](Node* key) { return keys_.translate(key); });
        Reroller reroller(keys_, has_same_groups());
        const pg::Replacer replace = [&](Node* node, int depth) -> Node* {
            if (depth > 0 || IsA(node, Var)) return keys_.replace(node, depth);
            if (Node* element = reroller.reroll_element(node)) return element;
            if (auto* call = PG_AS(Aggref, node); call != nullptr && call->agglevelsup == 0) {
                void* direct = call->aggdirectargs != NIL ? linitial(call->aggdirectargs) : nullptr;
                Node* result = reroller.reroll(call, pg::rewrite(direct, replace));
                if (groups_.use.reads_whole_groups && !has_same_groups())
                    throw Refusal{
                        "one aggregate can be read only for whole stored groups, and another needs parts of them"};
                return result;
            }
            const bool is_key = is_among(node, grouped_by_);
            Node* result = is_key ? keys_.translate(node) : pg::rewrite_children(node, replace, 0);
            if (has_sets) require_apart(node, result, turned);
            return result;
        };
        for (size_t i = 0; has_sets && i < grouped_by_.size(); i++) require_apart(grouped_by_[i], turned[i], turned);
        return pg::rewrite(tree, replace);
    }

    // Refuses if two different expressions translate to the same key. A grouping set that leaves the key out would make
    // both NULL.
    void require_apart(Node* original, Node* result, const std::vector<Node*>& turned) const {
        for (size_t i = 0; i < grouped_by_.size(); i++) {
            if (pg::call(equal, result, turned[i]) && !pg::call(equal, original, grouped_by_[i]))
                throw Refusal{"two keys of the query's grouping sets would be read from the same stored value"};
        }
    }

    analyze::FlatQuery level_;
    Placing placing_;
    Groups groups_;
    Keys keys_;
    std::vector<Node*> grouped_by_;
};

// A stage that counts values without a FILTER can serve as a rollup of its own, with the values as further keys and no
// measures.
std::vector<analyze::Summary> counted_summaries(const analyze::Summary& summary) {
    std::vector<analyze::Summary> found;
    for (const analyze::Summary::Counted& counted : summary.counted) {
        if (pg::call(stringToNode, counted.filter.c_str()) != nullptr) continue;
        found.push_back({counted.stage, summary.sources, summary.conditions, summary.keys, {}, counted.rows, {}, {}});
        std::ranges::copy(counted.values, std::back_inserter(found.back().keys));
    }
    return found;
}

}  // namespace

Use answer_from(const catalog::Rollup& rollup, Query* level, int number, int last_parameter) {
    // A volatile function would be called once for each group, where the query calls it for each row.
    if (pg::call(contain_volatile_functions, pg::node(level))) throw Refusal{"the query calls a volatile function"};
    const auto answer_by = [&](const analyze::Summary& summary) {
        auto [answer, use] = Match(rollup, summary, level, begin_use(rollup, number, last_parameter)).run();
        *level = *answer;
        return use;
    };
    try {
        return answer_by(rollup.analysis.summary.value());
    } catch (const Refusal&) {
        for (const analyze::Summary& summary : counted_summaries(rollup.analysis.summary.value())) {
            try {
                return answer_by(summary);
            } catch (const Refusal&) {
                continue;  // the first reason says more
            }
        }
        throw;
    }
}

}  // namespace rollup::rewrite
