#include "citus/locality.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/query.h"
#include "pg/catalog.h"
#include "pg/nodes.h"

namespace rollup::citus {
namespace {

using Place = std::pair<int, int>;
using Keys = std::map<Place, bool>;

// Items of a FROM whose rows meet only within one shard.
struct Island {
    Keys keys;
    bool is_pinned = false;  // to the shard of an outer query's row
};
using Islands = std::vector<Island>;

constexpr const char* not_by_key = "it joins distributed tables on other columns than their distribution columns";

Keys keys_of(const Islands& islands) {
    Keys keys;
    for (const Island& island : islands) keys.insert(island.keys.begin(), island.keys.end());
    return keys;
}

Keys weakened(Keys keys) {
    for (auto& [place, is_sure] : keys) is_sure = false;
    return keys;
}

// The two sides of a condition that holds only for values that Citus puts in one shard. The second may be a subquery's
// output.
std::optional<std::pair<Node*, Node*>> equal_sides(Node* condition) {
    const auto* test = PG_AS(OpExpr, condition);
    if (test == nullptr || list_length(test->args) != 2) return std::nullopt;
    const std::pair sides(pg::without_relabel(pg::node(linitial(test->args))),
                          pg::without_relabel(pg::node(lsecond(test->args))));
    const auto is_exact = [](Oid collation) {
        return collation == InvalidOid || pg::call(get_collation_isdeterministic, collation);
    };
    const auto fits = [&](const Node* side) {
        const Oid type = pg::call(getBaseType, pg::type_of(side));
        return pg::call(lookup_type_cache, type, TYPECACHE_EQ_OPR)->eq_opr == test->opno &&
               is_exact(pg::collation_of(side));
    };
    return fits(sides.first) && fits(sides.second) && is_exact(test->inputcollid) ? std::optional(sides) : std::nullopt;
}

class Locator {
public:
    explicit Locator(const Distribution& tables) : tables_(tables) {}

    Locality of_level(Query* query) {
        pg::call([] { check_stack_depth(); });
        levels_.push_back({query, {}});
        const Islands islands =
            query->setOperations != nullptr ? of_set_operation() : of_from(pg::node(query->jointree));
        if (islands.size() > 1) throw Crossing{not_by_key};
        Locality result{!islands.empty() && !islands[0].is_pinned};
        keys() = keys_of(islands);
        for (const auto& [place, is_sure] : keys()) {
            if (is_sure) result.sure_inputs.insert(place);
        }
        if (result.is_spread) result.crossing = first_crossing();
        if (query->groupingSets != NIL && result.crossing != Locality::grouping) weaken_ungrouped();
        for (void* clause :
             std::array<void*, 4>{query->targetList, query->havingQual, query->limitCount, query->limitOffset})
            check_sublinks(clause);
        for (const TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
            if (const auto is_sure = as_key(pg::node(target->expr), 0); is_sure && !target->resjunk)
                result.keys[target->resno] = *is_sure;
        }
        levels_.pop_back();
        return result;
    }

private:
    struct Level {
        Query* query;
        Keys keys;  // that the clause at hand can rely on
    };

    Query* query() { return levels_.back().query; }
    Keys& keys() { return levels_.back().keys; }

    // Nothing unless the value is a key of a level from `nearest` to `farthest`. Otherwise whether that key is sure.
    [[nodiscard]] std::optional<bool> as_key(const Node* value, Index nearest, Index farthest) const {
        const auto* var = PG_AS(Var, value);
        if (var == nullptr || var->varlevelsup < nearest || var->varlevelsup > farthest) return std::nullopt;
        const Keys& known = levels_.at(levels_.size() - 1 - var->varlevelsup).keys;
        const auto found = known.find({var->varno, var->varattno});
        return found != known.end() ? std::optional(found->second) : std::nullopt;
    }
    [[nodiscard]] std::optional<bool> as_key(const Node* value, Index level) const {
        return as_key(value, level, level);
    }

    Locality of_subquery(Query* subquery) {
        Locality result = of_level(subquery);
        if (result.crossing != Locality::none) throw Crossing{"a subquery has " + describe(result.crossing)};
        return result;
    }

    // For rows in FROM. Those that come from no distributed table are computed by each shard for itself.
    void require_same_on_all_shards(auto*... trees) const {
        Distribution spread = tables_;
        std::erase_if(spread, [](const auto& table) { return table.second.kind == TableLayout::reference; });
        for (void* tree : {static_cast<void*>(trees)...}) {
            const auto function = analyze::volatile_function(tree);
            if (function && !reads_any(tree, spread))
                throw Crossing{fmt::format("each shard would get its own result from {}", *function)};
        }
    }

    Locality of_cte(const RangeTblEntry* entry) {
        if (entry->self_reference) return {};
        const auto after_owner = levels_.end() - entry->ctelevelsup;
        const std::vector<Level> inner(after_owner, levels_.end());
        levels_.erase(after_owner, levels_.end());
        Locality result;
        for (CommonTableExpr* cte : pg::items<CommonTableExpr>(query()->cteList)) {
            if (strcmp(cte->ctename, entry->ctename) != 0) continue;
            require_same_on_all_shards(cte->ctequery);
            if (!ctes_.contains(cte)) ctes_.emplace(cte, of_subquery(castNode(Query, cte->ctequery)));
            result = ctes_.at(cte);
            if (cte->cterecursive && result.is_spread) throw Crossing{"it recurses through a distributed table"};
        }
        levels_.insert(levels_.end(), inner.begin(), inner.end());
        return result;
    }

    Locality of_table(Oid table) {
        const std::string name = pg::quote_name(pg::relation_name(table));
        const auto found = tables_.find(table);
        if (found == tables_.end()) throw Crossing{fmt::format("it reads {}, which only the coordinator has", name)};
        const TableLayout& layout = found->second;
        if (layout.kind == TableLayout::reference) return {};
        if (layout.kind == TableLayout::other)
            throw Crossing{name + " is neither a reference table nor distributed by hash with one copy of each shard"};
        if (group_.value_or(layout.group) != layout.group)
            throw Crossing{name + " is not co-located with the other tables"};
        group_ = layout.group;
        return {true, {{layout.column, true}}};
    }

    Locality of_entry(const RangeTblEntry* entry) {
        if (entry->rtekind == RTE_RELATION) return of_table(entry->relid);
        if (!entry->lateral) require_same_on_all_shards(entry->subquery, entry->functions, entry->values_lists);
        if (entry->rtekind == RTE_SUBQUERY) return of_subquery(entry->subquery);
        if (entry->rtekind == RTE_CTE) return of_cte(entry);
        for (void* part : std::array<void*, 3>{entry->functions, entry->values_lists, entry->tablefunc})
            check_sublinks(part);
        return {};
    }

    static Islands as_islands(const Locality& rows, int entry) {
        if (!rows.is_spread) return {};
        Island island;
        for (const auto& [column, is_sure] : rows.keys) island.keys[{entry, column}] = is_sure;
        return {island};
    }

    // A LATERAL item can rely on the keys of those before it.
    Islands of_next(Node* item, const Islands& before) {
        const Keys outside = keys();
        keys().merge(keys_of(before));
        Islands islands = of_from(item);
        keys() = outside;
        return islands;
    }

    Islands of_from(Node* item) {
        pg::call([] { check_stack_depth(); });
        if (const auto* reference = PG_AS(RangeTblRef, item))
            return as_islands(of_entry(rt_fetch(reference->rtindex, query()->rtable)), reference->rtindex);
        const auto* join = PG_AS(JoinExpr, item);
        if (join != nullptr && join->jointype != JOIN_INNER) return of_outer_join(join);
        Islands islands;
        for (Node* each : join != nullptr ? std::vector{join->larg, join->rarg}
                                          : pg::items<Node>(castNode(FromExpr, item)->fromlist))
            std::ranges::move(of_next(each, islands), std::back_inserter(islands));
        return filtered(std::move(islands), join != nullptr ? join->quals : castNode(FromExpr, item)->quals);
    }

    Islands of_outer_join(const JoinExpr* join) {
        Islands kept = of_from(join->larg);
        Islands other = of_next(join->rarg, kept);
        if (join->jointype == JOIN_RIGHT) std::swap(kept, other);
        if (kept.size() > 1 || other.size() > 1) throw Crossing{not_by_key};
        const auto is_spread = [](const Islands& side) { return !side.empty() && !side[0].is_pinned; };
        Islands both = kept;
        both.insert(both.end(), other.begin(), other.end());
        both = filtered(std::move(both), join->quals);
        const bool is_full = join->jointype == JOIN_FULL;
        if (is_full ? is_spread(kept) != is_spread(other) : !is_spread(kept) && is_spread(both))
            throw Crossing{"an outer join keeps the rows of a table that is not distributed"};
        if (both.size() > 1 && (is_full || !both[1].is_pinned)) throw Crossing{not_by_key};
        if (kept.empty()) return {};
        // The condition holds only for the rows that found a partner.
        if (is_full) kept[0].keys = weakened(kept[0].keys);
        if (both.size() == 1) kept[0].keys.merge(weakened(keys_of(other)));
        return kept;
    }

    // Returns whether it has learnt anything from the two being equal.
    bool follow_equality(Islands& islands, const Node* known, const Node* equal) const {
        const auto island_of = [&](const Var* var) {
            return std::ranges::find_if(islands, [&](const Island& island) {
                return var->varlevelsup == 0 && island.keys.contains({var->varno, var->varattno});
            });
        };
        const auto* from = PG_AS(Var, known);
        const auto* to = PG_AS(Var, equal);
        if (from == nullptr || to == nullptr || island_of(from) == islands.end()) return false;
        const auto first = island_of(from);
        const auto second = island_of(to);
        if (to->varlevelsup > 0) return as_key(equal, 1, PG_UINT32_MAX) && !std::exchange(first->is_pinned, true);
        if (second == islands.end() || second == first)
            return !std::exchange(first->keys[{to->varno, to->varattno}], true);
        const auto [earlier, later] = std::minmax(first, second);
        earlier->keys.merge(later->keys);
        earlier->is_pinned = earlier->is_pinned || later->is_pinned;
        islands.erase(later);
        return true;
    }

    Islands filtered(Islands islands, Node* condition) {
        std::vector<std::pair<Node*, Node*>> equalities;
        for (Node* term : pg::conjuncts(condition)) {
            if (const auto sides = equal_sides(term))
                equalities.insert(equalities.end(), {*sides, {sides->second, sides->first}});
        }
        const auto follow = [&](const auto& sides) { return follow_equality(islands, sides.first, sides.second); };
        while (std::ranges::any_of(equalities, follow)) pg::check_interrupts();
        // All pinned islands lie in one shard, so they merge.
        if (islands.size() > 1 && std::ranges::all_of(islands, &Island::is_pinned))
            islands = {{keys_of(islands), true}};
        const Keys outside = std::exchange(keys(), keys_of(islands));
        check_sublinks(condition);
        keys() = outside;
        return islands;
    }

    // key IN (SELECT key ...)
    [[nodiscard]] bool asks_for_key(const SubLink* link, const Locality& rows) const {
        return link->subLinkType == ANY_SUBLINK && std::ranges::any_of(pg::conjuncts(link->testexpr), [&](Node* term) {
                   const auto sides = equal_sides(term);
                   const auto* output = sides ? PG_AS(Param, sides->second) : nullptr;
                   return output != nullptr && as_key(sides->first, 0, PG_UINT32_MAX) == true &&
                          rows.keys.contains(output->paramid) && rows.keys.at(output->paramid);
               });
    }

    void check_sublinks(void* clause) {
        pg::walk(clause, [&](Node* node, int) {
            const auto* link = PG_AS(SubLink, node);
            if (link == nullptr) return !IsA(node, Query);
            const Locality rows = of_subquery(castNode(Query, link->subselect));
            if (rows.is_spread && !asks_for_key(link, rows))
                throw Crossing{"a subquery reads a distributed table without naming its distribution column"};
            return true;
        });
    }

    Locality of_branches(Node* tree, const List* types) {
        pg::call([] { check_stack_depth(); });
        if (const auto* branch = PG_AS(RangeTblRef, tree)) {
            Query* subquery = rt_fetch(branch->rtindex, query()->rtable)->subquery;
            Locality rows = of_subquery(subquery);
            const std::vector<Node*> outputs = analyze::visible_targets(subquery);
            std::erase_if(rows.keys, [&](const auto& key) {
                return pg::type_of(outputs.at(key.first - 1)) != list_nth_oid(types, key.first - 1);
            });
            return rows;
        }
        const auto* operation = castNode(SetOperationStmt, tree);
        Locality left = of_branches(operation->larg, types);
        const Locality right = of_branches(operation->rarg, types);
        std::erase_if(left.keys, [&](const auto& key) { return !right.keys.contains(key.first); });
        for (auto& [column, is_sure] : left.keys) is_sure = is_sure && right.keys.at(column);
        const bool compares = operation->op != SETOP_UNION || !operation->all;
        if (left.is_spread != right.is_spread ||
            (left.is_spread && compares && std::ranges::none_of(left.keys, &std::pair<const int, bool>::second)))
            throw Crossing{"a set operation does not have the distribution column in all of its branches"};
        return left;
    }

    // The outputs of such a level name its first branch.
    Islands of_set_operation() {
        const Locality rows =
            of_branches(query()->setOperations, castNode(SetOperationStmt, query()->setOperations)->colTypes);
        Node* first = query()->setOperations;
        while (const auto* operation = PG_AS(SetOperationStmt, first)) first = operation->larg;
        return as_islands(rows, castNode(RangeTblRef, first)->rtindex);
    }

    Node* expression_of(Index reference) {
        return pg::node(pg::call(get_sortgroupref_tle, reference, query()->targetList)->expr);
    }

    // The expressions that every grouping set has.
    std::vector<Node*> always_grouped() {
        std::vector<Node*> found;
        const std::vector<List*> sets =
            pg::items<List>(pg::call(expand_grouping_sets, query()->groupingSets, false, -1));
        for (const SortGroupClause* clause : pg::items<SortGroupClause>(query()->groupClause)) {
            const auto has_it = [&](List* set) {
                return list_member_int(set, static_cast<int>(clause->tleSortGroupRef));
            };
            if (std::ranges::all_of(sets, has_it)) found.push_back(expression_of(clause->tleSortGroupRef));
        }
        return found;
    }

    void weaken_ungrouped() {
        Keys grouped = weakened(keys());
        for (const Node* value : always_grouped()) {
            if (as_key(value, 0) == true) grouped[{castNode(Var, value)->varno, castNode(Var, value)->varattno}] = true;
        }
        keys() = grouped;
    }

    Locality::Step first_crossing() {
        const auto is_sure = [&](const Node* value) { return as_key(value, 0) == true; };
        if (analyze::is_grouped(query()) && std::ranges::none_of(always_grouped(), is_sure)) return Locality::grouping;
        if (query()->groupingSets != NIL) weaken_ungrouped();
        const auto has_key = [&](const List* clauses) {
            return std::ranges::any_of(pg::items<SortGroupClause>(clauses), [&](const SortGroupClause* clause) {
                return is_sure(expression_of(clause->tleSortGroupRef));
            });
        };
        if (query()->hasWindowFuncs && !std::ranges::all_of(pg::items<WindowClause>(query()->windowClause), has_key,
                                                            &WindowClause::partitionClause))
            return Locality::windows;
        if (query()->distinctClause != NIL && !has_key(query()->distinctClause)) return Locality::distinct;
        const auto* offset = PG_AS(Const, pg::call(eval_const_expressions, nullptr, query()->limitOffset));
        const bool skips = query()->limitOffset != nullptr && (offset == nullptr || offset->constvalue != 0);
        return query()->limitCount != nullptr || skips ? Locality::limit : Locality::none;
    }

    const Distribution& tables_;
    std::vector<Level> levels_;
    std::map<const CommonTableExpr*, Locality> ctes_;
    std::optional<int64> group_;
};

}  // namespace

Locality locality_of(Query* query, const Distribution& tables) { return Locator(tables).of_level(query); }

std::string describe(Locality::Step step) {
    constexpr std::array steps{"", "a grouping", "a window", "a DISTINCT", "a LIMIT"};
    return fmt::format("{} that reaches across shards", steps.at(step));
}

}  // namespace rollup::citus
