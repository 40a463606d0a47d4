#include "analyze/translate/from.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/correlation.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/domain.h"
#include "analyze/translate/lateral.h"
#include "analyze/translate/lower.h"
#include "analyze/translate/postponing.h"
#include "analyze/translate/query.h"
#include "analyze/translate/recursion.h"
#include "analyze/translate/rerun.h"

namespace rollup::analyze {
namespace {

using core::Join;

// Items that are joined by inner joins, in any order.
struct Cluster {
    std::vector<Node*> items;
    std::vector<Node*> conditions;

    void add(Node* tree) {
        const auto* list = PG_AS(FromExpr, tree);
        const auto* join = PG_AS(JoinExpr, tree);
        if (list == nullptr && (join == nullptr || join->jointype != JOIN_INNER)) return items.push_back(tree);
        for (Node* item : list != nullptr ? pg::items<Node>(list->fromlist) : std::vector{join->larg, join->rarg})
            add(item);
        std::ranges::copy(pg::conjuncts(list != nullptr ? list->quals : join->quals), std::back_inserter(conditions));
    }
};

// What a condition needs. It is placed as soon as these columns have been joined.
struct Need {
    core::ColumnSet columns;
    bool is_equality;
};
using Needs = std::map<const Node*, Need>;

class From {
public:
    explicit From(Scope& scope) : scope_(scope), builder_(scope.builder()) {}

    NodeId read(Node* tree, std::optional<NodeId> seed) {
        Cluster cluster;
        cluster.add(tree);
        std::vector<NodeId> pieces;
        if (seed) pieces.push_back(*seed);
        for (Node* item : cluster.items) {
            // An item that refers to others is computed beside those, which are joined first.
            const core::ColumnSet wanted = outside_columns(item);
            // A recursion may be long, or endless, for the rows that a join would drop.
            const bool needs_all = !wanted.empty() && is_recursive(item);
            const auto split = std::stable_partition(
                pieces.begin(), pieces.end(), [&](NodeId piece) { return !needs_all && !provides_any(piece, wanted); });
            const std::vector<NodeId> needed(split, pieces.end());
            pieces.erase(split, pieces.end());
            pieces.push_back(read_item(
                item, needed.empty() ? std::nullopt : std::optional(join_all(needed, cluster.conditions, false))));
        }
        if (pieces.empty()) pieces.push_back(builder_.plan.add(core::Unit{}));
        return join_all(pieces, cluster.conditions, true);
    }

private:
    [[nodiscard]] bool provides_any(NodeId node, const core::ColumnSet& columns) const {
        const core::ColumnSet provided = builder_.plan.provides(node);
        return std::ranges::any_of(columns, [&](ColumnId column) { return provided.contains(column); });
    }

    [[nodiscard]] bool is_recursive(Node* item) const {
        const auto* reference = PG_AS(RangeTblRef, item);
        const Query* subquery = reference != nullptr ? scope_.entry(reference->rtindex)->subquery : nullptr;
        return subquery != nullptr && subquery->hasRecursive;
    }

    // The columns, of items before it or of outer queries, that an item refers to.
    core::ColumnSet outside_columns(Node* item) {
        core::ColumnSet found;
        const auto add = [&](void* tree) { found.merge(columns_in(scope_.bind_known(tree))); };
        pg::walk(item, [&](Node* node, int) {
            if (const auto* join = PG_AS(JoinExpr, node)) {
                found.merge(outside_columns(join->larg));
                found.merge(outside_columns(join->rarg));
                add(join->quals);
            } else if (const auto* reference = PG_AS(RangeTblRef, node)) {
                const RangeTblEntry* entry = scope_.entry(reference->rtindex);
                for (void* clause : std::initializer_list<void*>{entry->subquery, entry->functions, entry->tablefunc,
                                                                 entry->values_lists})
                    add(clause);
                if (entry->rtekind == RTE_CTE && !entry->self_reference)
                    found.merge(columns_in(scope_.cte(entry).definition->ctequery));
            }
            return false;
        });
        return found;
    }

    // Takes out of `conditions` those that the columns suffice for.
    std::vector<Node*> take_ready(std::vector<Node*>& conditions, const Needs& needs, const core::ColumnSet& columns) {
        std::vector<Node*> ready;
        std::erase_if(conditions, [&](Node* condition) {
            const auto need = needs.find(condition);
            if (need == needs.end() || !std::ranges::includes(columns, need->second.columns)) return false;
            ready.push_back(scope_.bind(condition));
            return true;
        });
        return ready;
    }

    void restrict_by(NodeId& node, std::vector<Node*> conditions) {
        if (own_reruns_.erase(node) > 0) narrow_rerun(builder_, node, conditions);
        const auto hard = std::stable_partition(conditions.begin(), conditions.end(),
                                                [](Node* condition) { return !needs_lowering(condition); });
        builder_.filter(node, make_and({conditions.begin(), hard}));
        for (Node* condition : std::span(hard, conditions.end())) keep_where(scope_, node, condition);
    }

    // Each binding makes a copy, and a join of n tables looks at its conditions n^2 times. So they are bound once here.
    Needs needs_of(const std::vector<Node*>& conditions, const std::vector<NodeId>& pieces) {
        Needs needs;
        std::map<const Node*, Node*> bindings;
        for (Node* condition : conditions) {
            // Binding also gives the scans their columns.
            if (!scope_.can_bind(condition) || has(condition, Purity::is_volatile)) continue;
            Node* bound = scope_.bind(condition);
            const auto* op = PG_AS(OpExpr, bound);
            const Need need{columns_in(bound), op != nullptr && pg::call(get_mergejoin_opfamilies, op->opno) != NIL};
            if (need.columns.empty()) continue;
            needs.emplace(condition, need);
            bindings.emplace(condition, bound);
        }
        const std::vector<Node*> all = core::each(bindings, [](const auto& entry) { return entry.second; });
        std::erase_if(needs,
                      [&](const auto& need) { return waits_for_joins(builder_, bindings[need.first], pieces, all); });
        return needs;
    }

    // 2 if an equality links the two sets of columns, 1 if any condition does.
    static int affinity(const core::ColumnSet& a, const core::ColumnSet& b, const std::vector<Node*>& conditions,
                        const Needs& needs) {
        const auto is_there = [&](ColumnId column) { return a.contains(column) || b.contains(column); };
        int best = 0;
        for (Node* condition : conditions) {
            const auto need = needs.find(condition);
            if (need != needs.end() && std::ranges::all_of(need->second.columns, is_there))
                best = std::max(best, need->second.is_equality ? 2 : 1);
        }
        return best;
    }

    NodeId join_all(std::vector<NodeId> pieces, std::vector<Node*>& conditions, bool is_last) {
        const Needs needs = needs_of(conditions, pieces);
        for (NodeId& piece : pieces) restrict_by(piece, take_ready(conditions, needs, builder_.plan.provides(piece)));
        NodeId node = pieces[0];
        for (pieces.erase(pieces.begin()); !pieces.empty();) {
            pg::check_interrupts();
            core::ColumnSet both = builder_.plan.provides(node);
            const auto scores = core::each(
                pieces, [&](NodeId piece) { return affinity(both, builder_.plan.provides(piece), conditions, needs); });
            const auto next = pieces.begin() + (std::ranges::max_element(scores) - scores.begin());
            both.merge(builder_.plan.provides(*next));
            std::vector<Node*> ready = take_ready(conditions, needs, both);
            // A moving value is stored on one side if possible, so that the condition can remain the join's.
            for (Node*& condition : ready) {
                if (!builder_.as_0_1 && only_moves(condition))
                    condition = lower_within(scope_, node, lower_within(scope_, *next, condition));
            }
            const auto hard = std::stable_partition(ready.begin(), ready.end(),
                                                    [](Node* condition) { return !needs_lowering(condition); });
            node = join(scope_, Join::inner, node, *next, {{ready.begin(), hard}});
            restrict_by(node, {hard, ready.end()});
            pieces.erase(next);
        }
        if (is_last) restrict_by(node, core::each(conditions, [&](Node* condition) { return scope_.bind(condition); }));
        return node;
    }

    NodeId read_item(Node* item, std::optional<NodeId> beside_rows) {
        if (auto* outer = PG_AS(JoinExpr, item)) return read_outer_join(outer, beside_rows);
        const int index = castNode(RangeTblRef, item)->rtindex;
        return beside_rows ? read_dependent(index, *beside_rows, std::nullopt) : read_entry(index);
    }

    NodeId read_outer_join(JoinExpr* outer, std::optional<NodeId> beside_rows) {
        if (outer->jointype == JOIN_FULL && beside_rows) return read_dependent_full_join(outer, *beside_rows);
        const bool swapped = outer->jointype == JOIN_RIGHT;
        Node* optional_side = swapped ? outer->larg : outer->rarg;
        // The right side of a RIGHT JOIN cannot refer to the left, so it may as well be read first.
        NodeId left = read(swapped ? outer->rarg : outer->larg, beside_rows);
        const core::ColumnSet outside = outside_columns(optional_side);
        if (!outside.empty() && IsA(optional_side, RangeTblRef))
            return read_dependent(castNode(RangeTblRef, optional_side)->rtindex, left, outer->quals);
        const auto domain = outside.empty() ? std::nullopt : std::optional(Domain(builder_, left, outside));
        const NodeId right = domain ? read_over(*domain, optional_side) : read(optional_side, std::nullopt);
        const Match match = (domain ? domain->match(domain->table().columns) : Match{}).with(scope_.bind(outer->quals));
        scope_.pad(right);
        if (outer->jointype != JOIN_FULL) return join(scope_, Join::left_outer, left, right, match);
        scope_.pad(left);
        return full_join(scope_, left, right, match);
    }

    // Reads an item of FROM once for each row of the domain.
    NodeId read_over(const Domain& domain, Node* tree) {
        scope_.redirections.emplace_back([&](Node* bound) { return domain.redirected(bound); });
        const NodeId node = read(tree, domain.table().node);
        scope_.redirections.pop_back();
        return node;
    }

    // Either side of a FULL JOIN may be missing, so each carries its own copy of the outer values.
    NodeId read_dependent_full_join(JoinExpr* outer, NodeId rows) {
        const Domain domain(builder_, rows, outside_columns(pg::node(outer)));
        const Domain twin = domain.twin();
        const NodeId left = read_over(domain, outer->larg);
        const NodeId right = read_over(twin, outer->rarg);
        Match match = Match{}.with(domain.redirected(scope_.bind(outer->quals)));
        std::vector<Node*> keys;
        for (size_t i = 0; i < domain.table().columns.size(); i++) {
            const auto [own, other] = match.same.emplace_back(domain.table().columns[i], twin.table().columns[i]);
            Node* key = builder_.reference(own);
            keys.push_back(make_case({{make_is_null(key), builder_.reference(other)}}, key));
        }
        scope_.pad(left);
        scope_.pad(right);
        NodeId both = full_join(scope_, left, right, match);
        const Match back = domain.match(builder_.compute(both, keys));
        return join(scope_, Join::inner, rows, both, back);
    }

    NodeId define(int index, Table table, bool is_padded = false) {
        scope_.define(index, table.columns);
        if (!is_padded) scope_.compute_whole_row(index, table.node);
        scope_.reads_sorted_rows = scope_.reads_sorted_rows || !table.order.sql.empty();
        return table.node;
    }

    NodeId read_entry(int index) {
        RangeTblEntry* entry = scope_.entry(index);
        if (entry->rtekind == RTE_SUBQUERY) return define(index, translate(builder_, entry->subquery, &scope_));
        if (entry->rtekind == RTE_RELATION) return read_relation(index);
        try {
            if (entry->rtekind == RTE_CTE) return define(index, read_cte(entry));
            return define(index, beside(scope_, builder_.plan.add(core::Unit{}), entry, nullptr));
        } catch (const Unsupported& unsupported) {
            return define(index, rerun_entry(scope_, std::nullopt, entry, nullptr, unsupported.reason));
        }
    }

    // A view or a CTE is planned once, however often it is used.
    NodeId read_relation(int index) {
        RangeTblEntry* entry = scope_.entry(index);
        try {
            require_watched(builder_, entry);
            if (entry->relkind != RELKIND_VIEW) return scope_.scan(index);
            std::optional<Table>& planned = builder_.views[entry->relid];
            if (planned) return define(index, renumbered(builder_, *planned));
            return define(index, planned.emplace(translate(builder_, pg::view_query(entry->relid), nullptr)));
        } catch (const Unsupported& unsupported) {
            return *own_reruns_.insert(rerun_relation(scope_, index, unsupported.reason)).first;
        }
    }

    Table read_cte(const RangeTblEntry* entry) {
        const Scope::Cte cte = scope_.cte(entry);
        if (entry->self_reference) return cte.owner->recurring.at(entry->ctename);
        std::optional<Table>& planned = cte.owner->ctes[entry->ctename];
        if (planned) return renumbered(builder_, *planned);
        Query* query = pg::copy(castNode(Query, cte.definition->ctequery));
        if (!columns_in(query).empty()) throw Unsupported{"a subquery reads a CTE that refers to columns outside it"};
        return planned.emplace(cte.definition->cterecursive ? read_recursion(cte, query)
                                                            : translate(builder_, query, cte.owner));
    }

    // `outer` holds the condition of a LEFT JOIN.
    NodeId read_dependent(int index, NodeId rows, std::optional<Node*> outer) {
        RangeTblEntry* entry = scope_.entry(index);
        OuterCondition condition;
        if (outer) {
            condition = [&](const Columns& columns) {
                scope_.define(index, columns);
                return scope_.bind(*outer);
            };
        }
        try {
            return define(index, read_beside(entry, rows, condition), outer.has_value());
        } catch (const Unsupported& unsupported) {
            return define(index, rerun_entry(scope_, rows, entry, condition, unsupported.reason), outer.has_value());
        }
    }

    Table read_beside(RangeTblEntry* entry, NodeId rows, const OuterCondition& condition) {
        if (entry->rtekind == RTE_SUBQUERY)
            return join_lateral(scope_, rows, castNode(Query, scope_.bind(entry->subquery)), condition);
        if (entry->rtekind != RTE_CTE) return beside(scope_, rows, entry, condition);
        if (entry->ctelevelsup > 0) throw Unsupported{"a subquery reads a CTE that refers to columns outside it"};
        const Scope::Cte cte = scope_.cte(entry);
        auto* query = castNode(Query, scope_.bind(cte.definition->ctequery));
        return cte.definition->cterecursive ? join_recursion(cte, rows, query, condition)
                                            : join_lateral(scope_, rows, query, condition);
    }

    Scope& scope_;
    Builder& builder_;
    std::set<NodeId> own_reruns_;  // of relations, until their conditions are known
};

}  // namespace

NodeId read_from(Scope& scope, std::optional<NodeId> seed) {
    return From(scope).read(pg::node(scope.query()->jointree), seed);
}

}  // namespace rollup::analyze
