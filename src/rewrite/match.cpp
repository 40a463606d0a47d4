#include "rewrite/match.h"

#include "analyze/translate/deparse.h"
#include "pg/compat.h"
#include "pg/planner.h"
#include "rewrite/refusal.h"
#include "rewrite/reroll.h"

namespace rollup::rewrite {
namespace {

bool is_among(Node* expression, const std::vector<Node*>& others) {
    return std::ranges::any_of(others, [&](Node* other) { return pg::call(equal, expression, other); });
}

std::map<int, int> find_sources(const catalog::Rollup& rollup, const analyze::FlatQuery& level) {
    std::map<int, int> places;
    for (const int index : rollup.analysis.summary.value().sources) {
        const analyze::Source& source = rollup.analysis.survey.sources[index];
        const pg::RelationFacts facts = pg::relation_facts(source.relation).value();
        const auto found = std::ranges::find_if(level.tables, [&](int place) {
            const RangeTblEntry* entry = level.entry(place);
            return entry->relid == source.relation && entry->securityQuals == NIL &&
                   (entry->inh == source.with_children || !facts.has_children);
        });
        if (found == level.tables.end())
            throw Refusal{fmt::format(R"(the query does not group the rows of "{}" that it does)", facts.name)};
        places[index] = *found;
    }
    // The groups can stand in one place only, and an outer join's condition may need a source in another.
    if (places.size() > 1 && level.has_outer_join) throw Refusal{"it has a join, and the query has an outer join"};
    return places;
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
    Match(const catalog::Rollup& rollup, const Query* level)
        : rollup_(rollup),
          summary_(rollup.analysis.summary.value()),
          level_(analyze::flatten(level)),
          places_(find_sources(rollup, level_)),
          keys_(rollup, level_, places_),
          groups_(analyze::group_expressions(level_.query)) {}

    std::pair<Query*, Use> run(int number) {
        Query* query = level_.query;
        std::vector<Node*> conditions = further_conditions();
        List* targets = std::exchange(query->targetList, NIL);
        Node* having = std::exchange(query->havingQual, nullptr);
        const bool is_grouped =
            query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL || having != nullptr;
        Query* result =
            analyze::rewrite_level(query, [&](Node* node, int depth) { return keys_.replace(node, depth); });
        result->targetList =
            reinterpret_cast<List*>(is_grouped ? over_result(pg::node(targets)) : keys_.translate(pg::node(targets)));
        result->havingQual = over_result(having);

        // A rollup without keys has its row even when there is nothing to count.
        const auto& stage = std::get<core::Aggregate>(rollup_.analysis.plan.value().nodes[summary_.stage].op);
        if (stage.total) conditions.push_back(keys_.over_groups(core::name(stage.parts[0].fields[0].column) + " > 0"));
        result->jointree->quals = analyze::make_and(conditions);
        keys_.use.number = number;
        put_groups(result);
        return {result, keys_.use};
    }

private:
    // The query's conditions that the rollup has not applied already, over its keys.
    std::vector<Node*> further_conditions() {
        const auto applied =
            core::each(summary_.conditions, [&](const std::string& text) { return keys_.stored(text); });
        for (Node* condition : applied) {
            if (!implies(level_.conditions, condition))
                throw Refusal{"it holds only the rows where " + keys_.spell(condition)};
            keys_.rely_on(condition);
        }
        std::vector<Node*> further;
        for (Node* condition : level_.conditions) {
            if (!implies(applied, condition)) further.push_back(keys_.translate(condition));
        }
        return further;
    }

    // Above the grouping, an expression is made of aggregates and of the query's own keys, which must stay the same
    // wherever they stand.
    Node* over_result(Node* tree) {
        if (tree == nullptr) return nullptr;
        const bool has_sets = level_.query->groupingSets != NIL;
        const bool is_alone = !level_.has_other_items && level_.tables.size() == places_.size();
        Reroller reroller(summary_, keys_, is_alone && !has_sets && keys_.are_all_among(groups_));
        const std::vector<Node*> turned = core::each(groups_, [&](Node* key) { return keys_.translate(key); });
        const pg::Replacer replace = [&](Node* node, int depth) -> Node* {
            if (depth > 0 || IsA(node, Var)) return keys_.replace(node, depth);
            if (auto* call = PG_AS(Aggref, node); call != nullptr && call->agglevelsup == 0)
                return reroller.reroll(call);
            const bool is_key = is_among(node, groups_);
            Node* result = is_key ? keys_.translate(node) : pg::rewrite_children(node, replace, 0);
            if (has_sets) require_apart(node, result, turned);
            return result;
        };
        for (size_t i = 0; has_sets && i < groups_.size(); i++) require_apart(groups_[i], turned[i], turned);
        return pg::rewrite(tree, replace);
    }

    // A grouping set makes NULL of whatever looks like a key that it leaves out.
    void require_apart(Node* original, Node* result, const std::vector<Node*>& turned) const {
        for (size_t i = 0; i < groups_.size(); i++) {
            if (pg::call(equal, result, turned[i]) && !pg::call(equal, original, groups_[i]))
                throw Refusal{"two keys of the query's grouping sets would become one"};
        }
    }

    void put_groups(Query* query) const {
        Query* groups = keys_.groups();
        List* names = pg::list_of(core::each(core::names(keys_.use.columns), [](const std::string& name) {
            return pg::call([&] { return makeString(pstrdup(name.c_str())); });
        }));
        for (const auto& [source, place] : places_)
            lfirst(list_nth_cell(query->rtable, place - 1)) = pg::call([] { return pg::empty_entry(); });
        RangeTblEntry* entry = rt_fetch(keys_.place(), query->rtable);
        entry->rtekind = RTE_SUBQUERY;
        entry->subquery = groups;
        entry->inFromCl = true;
        entry->eref = pg::call(makeAlias, "groups", names);
    }

    const catalog::Rollup& rollup_;
    const analyze::Summary& summary_;
    analyze::FlatQuery level_;
    std::map<int, int> places_;
    Keys keys_;
    std::vector<Node*> groups_;
};

}  // namespace

Use answer_from(const catalog::Rollup& rollup, Query* level, int number) {
    // It would be called once for each group, where the query calls it for each row.
    if (pg::call(contain_volatile_functions, pg::node(level))) throw Refusal{"the query calls a volatile function"};
    auto [answer, use] = Match(rollup, level).run(number);
    *level = *answer;
    return use;
}

}  // namespace rollup::rewrite
