#include "analyze/translate/query.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/aggregates.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/equality.h"
#include "analyze/translate/from.h"
#include "analyze/translate/grouping.h"
#include "analyze/translate/join.h"
#include "analyze/translate/lateral.h"
#include "analyze/translate/lower.h"
#include "analyze/translate/recursion.h"
#include "analyze/translate/rerun.h"
#include "analyze/translate/set_operations.h"
#include "analyze/translate/top.h"
#include "analyze/translate/wanted_groups.h"
#include "analyze/translate/windows.h"
#include "pg/compat.h"
#include "pg/sql_json.h"

namespace rollup::analyze {
namespace {

class Level {
public:
    Level(Builder& builder, Query* query, Scope* outer, Link& link)
        : builder_(builder), query_(query), scope_(builder, query, outer), link_(link) {
        pg::call([] { check_stack_depth(); });
        // Whether its rows are multiplied before or after they are picked is up to the planner.
        if (query->hasDistinctOn && query->hasTargetSRFs)
            throw Unsupported{"DISTINCT ON stands beside a set-returning function; move the function to FROM"};
        if (query->rowMarks != NIL) throw Unsupported{"the query locks rows"};
        pg::call(pg::flatten_group_keys, query);
        require_watched_aggregates();
        pg::unwrap_json_aggregates(query);
    }

    Table translate() {
        read_rows();
        if (is_grouped(query_)) {
            const std::vector<Measure> measures = group_rows();
            if (is_total(query_) && link_.domain) pad_domain(measures);
            for (Node* condition : pg::conjuncts(query_->havingQual)) keep_where(scope_, node_, condition);
        }
        if (query_->hasWindowFuncs) add_windows(scope_, node_, link_.carried);
        compute_targets();
        if (query_->hasDistinctOn) {
            keep_first_of_each(scope_, node_, link_.carried);
        } else if (query_->distinctClause != NIL) {
            keep_distinct();
        }
        if (query_->limitCount != nullptr && query_->sortClause == NIL && may_be_endless(builder_.plan, node_))
            throw Unsupported{"a LIMIT without ORDER BY takes the first rows of a recursion or of a part with no rule"};
        limit(scope_, node_, link_.carried);
        const auto column = [](Node* target) { return column_of(target).value(); };
        const bool keeps_order = scope_.reads_sorted_rows && query_->sortClause == NIL && !is_grouped(query_) &&
                                 query_->distinctClause == NIL && !builder_.as_0_1;
        return {node_, core::each(visible_targets(query_), column),
                keeps_order ? core::Expr{"true"} : sort_order(query_->sortClause, query_)};
    }

    std::vector<Node*> totals(NodeId& outer_rows, const std::function<std::vector<Node*>(const Columns&)>& match) {
        read_rows();
        keep_wanted_groups(scope_, outer_rows, node_, match(link_.carried));
        const std::vector<Measure> measures = group_rows();
        pad(outer_rows, {match(link_.carried), {}}, measures);
        return core::each(visible_targets(query_), [&](Node* target) { return lower(scope_, outer_rows, target); });
    }

private:
    // No stage can compute an aggregate or window function that cannot be watched, so these throw Unsupported.
    void require_watched_aggregates() const {
        for (Node* clause : {pg::node(query_->targetList), query_->havingQual}) {
            pg::walk(clause, [](Node* node, int) {
                const Purity purity =
                    IsA(node, Aggref) || IsA(node, WindowFunc) || pg::json_work(node) ? purity_of(node) : Purity{};
                if (purity.kind == Purity::unwatched) throw Unsupported{purity.reason};
                return !IsA(node, Query);
            });
        }
    }

    void read_rows() {
        if (query_->setOperations != nullptr) {
            node_ = combine_sets(scope_, link_);
        } else {
            node_ = read_from(scope_, link_.domain ? std::optional(link_.domain->node) : std::nullopt);
            const auto bind = [&](Node* tree) { return scope_.bind(tree); };
            link_.carried =
                link_.domain ? link_.domain->columns : builder_.compute(node_, core::each(link_.keys, bind));
            link_.conditions = core::each(link_.conditions, bind);
        }
        query_->targetList = reinterpret_cast<List*>(scope_.bind(query_->targetList));
        query_->havingQual = scope_.bind(query_->havingQual);
        if (scope_.reads_sorted_rows && depends_on_input_order()) {
            throw Unsupported{"the query relies on the order of a subquery; sort where the order is needed"};
        }
    }

    [[nodiscard]] bool depends_on_input_order() const {
        const bool picks_rows =
            query_->limitCount != nullptr || query_->limitOffset != nullptr || query_->hasDistinctOn;
        if (picks_rows &&
            list_length(query_->sortClause) <= (query_->hasDistinctOn ? list_length(query_->distinctClause) : 0))
            return true;
        return pg::contains(query_->targetList, [&](Node* node, int depth) {
            if (const auto* window = PG_AS(WindowFunc, node); window != nullptr && depth == 0) {
                return !window->winagg &&
                       list_nth_node(WindowClause, query_->windowClause, static_cast<int>(window->winref) - 1)
                               ->orderClause == NIL;
            }
            const auto* call = PG_AS(Aggref, node);
            return call != nullptr && depth == 0 && call->aggorder == NIL && call->aggdistinct == NIL &&
                   &treatment_of(call).rule == &core::recompute_rule();
        });
    }

    void rewrite_outputs(const pg::Replacer& replace) {
        query_->targetList = reinterpret_cast<List*>(pg::rewrite(query_->targetList, replace));
        query_->havingQual = pg::rewrite(query_->havingQual, replace);
    }

    // Subqueries, the clock and volatile calls in keys and in aggregates' arguments belong below the stage.
    std::vector<Measure> group_rows() {
        std::vector<std::pair<Node*, Node*>> keys;
        for (SortGroupClause* clause : pg::items<SortGroupClause>(query_->groupClause)) {
            Node* key = pg::call(get_sortgroupclause_expr, clause, query_->targetList);
            if (needs_lowering(key))
                keys.emplace_back(key,
                                  builder_.reference(builder_.compute(node_, {lower(scope_, node_, key)}, true)[0]));
        }
        rewrite_outputs([&](Node* node, int depth) -> Node* {
            if (depth > 0) return nullptr;
            for (const auto& [key, column] : keys) {
                if (pg::call(equal, key, node)) return column;
            }
            if (!IsA(node, Aggref)) return nullptr;
            auto* call = pg::copy(castNode(Aggref, node));
            const auto moves = [](TargetEntry* argument) { return is_moving(argument); };
            const bool guards = call->aggfilter != nullptr && !builder_.as_0_1 &&
                                std::ranges::any_of(pg::items<TargetEntry>(call->args), moves);
            if (guards) call->aggfilter = reinterpret_cast<Expr*>(lower(scope_, node_, pg::node(call->aggfilter)));
            for (TargetEntry* argument : pg::items<TargetEntry>(call->args)) {
                // A value that is stored must not be worked out for the rows that FILTER leaves out.
                if (guards && moves(argument)) {
                    argument->expr =
                        reinterpret_cast<Expr*>(make_case({{pg::node(call->aggfilter), pg::node(argument->expr)}},
                                                          make_null_like(pg::node(argument->expr))));
                }
                argument->expr = reinterpret_cast<Expr*>(lower(scope_, node_, pg::node(argument->expr)));
            }
            call->aggfilter = reinterpret_cast<Expr*>(lower(scope_, node_, pg::node(call->aggfilter)));
            return pg::node(call);
        });
        return group(builder_, node_, query_, link_.carried, link_.domain);
    }

    void pad(NodeId& rows, const Match& match, const std::vector<Measure>& measures) {
        const ColumnId found = builder_.compute(node_, BOOLOID, {"true"});
        rows = join(scope_, core::Join::left_outer, rows, node_, match);
        std::map<ColumnId, Node*> padded;
        for (const auto& [call, column] : measures) {
            if (const std::string empty = value_for_no_rows(call); !empty.empty()) {
                const ColumnId fixed = builder_.add_column_for(pg::node(call));
                const std::string sql =
                    fmt::format("CASE WHEN {} THEN {} ELSE {} END", core::name(found), core::name(column), empty);
                rows = builder_.plan.add(core::Map{rows, {{fixed, {sql, {found, column}}}}});
                padded[column] = builder_.reference(fixed);
            }
        }
        rewrite_outputs([&](Node* node, int) {
            return column_of(node) && padded.contains(*column_of(node)) ? padded[*column_of(node)] : nullptr;
        });
    }

    // Without GROUP BY there is a row for every outer value, also for those that no input row has.
    void pad_domain(const std::vector<Measure>& measures) {
        Table domain = renumbered(builder_, link_.domain.value());
        Match match;
        for (size_t i = 0; i < domain.columns.size(); i++) match.same.emplace_back(domain.columns[i], link_.carried[i]);
        pad(domain.node, match, measures);
        query_->targetList =
            reinterpret_cast<List*>(substituted(builder_, query_->targetList, link_.carried, domain.columns));
        query_->havingQual = substituted(builder_, query_->havingQual, link_.carried, domain.columns);
        node_ = domain.node;
        link_.carried = domain.columns;
    }

    void set_targets(const Columns& columns) {
        size_t next = 0;
        for (TargetEntry* target : pg::items<TargetEntry>(query_->targetList)) {
            target->expr = reinterpret_cast<Expr*>(builder_.reference(columns.at(next++)));
        }
    }

    [[nodiscard]] std::vector<Node*> targets() const {
        return core::each(pg::items<TargetEntry>(query_->targetList),
                          [](TargetEntry* target) { return pg::node(target->expr); });
    }

    void compute_targets() { set_targets(builder_.compute(node_, lower(scope_, node_, targets()))); }

    void keep_distinct() {
        for (SortGroupClause* clause : pg::items<SortGroupClause>(query_->distinctClause)) {
            require_usual_equality(pg::call(get_sortgroupclause_expr, clause, query_->targetList), clause);
        }
        std::vector<Node*> values = targets();
        for (const ColumnId column : link_.carried) values.push_back(builder_.reference(column));
        const Columns columns = distinct(builder_, node_, values, "DISTINCT");
        set_targets(columns);
        link_.carried.assign(columns.begin() + list_length(query_->targetList), columns.end());
    }

    Builder& builder_;
    Query* query_;
    Scope scope_;
    Link& link_;
    NodeId node_ = 0;
};

Table translate_by_rules(Builder& builder, Query* query, Scope* outer, Link& link) {
    const bool lacks_from = query->jointree->fromlist == NIL && query->setOperations == nullptr;
    if (reads_tables(query) || !link.keys.empty() || !link.conditions.empty() || (lacks_from && !link.domain)) {
        return Level(builder, query, outer, link).translate();
    }
    const NodeId rows = link.domain ? link.domain->node : builder.plan.add(core::Unit{});
    if (link.domain) link.carried = link.domain->columns;
    return beside(builder, rows, query, nullptr);
}

}  // namespace

bool is_grouped(const Query* query) {
    return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL || query->havingQual != nullptr;
}

bool is_total(const Query* query) {
    return is_grouped(query) && query->groupClause == NIL && query->groupingSets == NIL;
}

bool is_plain(const Query* query) {
    return !is_grouped(query) && !query->hasWindowFuncs && query->distinctClause == NIL &&
           query->limitCount == nullptr && query->limitOffset == nullptr && query->setOperations == nullptr;
}

std::vector<Node*> visible_targets(const Query* query) {
    std::vector<Node*> targets;
    for (const TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
        if (!target->resjunk) targets.push_back(pg::node(target->expr));
    }
    return targets;
}

Table translate(Builder& builder, Query* query, Scope* outer, Link& link) {
    // For a correlated subquery, Unsupported is left to the caller, which knows best what to run again in its place.
    if (builder.as_0_1 || link.domain || !link.keys.empty() || !link.conditions.empty())
        return translate_by_rules(builder, query, outer, link);
    const Query* untouched = pg::copy(query);
    try {
        require_something_watched(builder, outer, untouched);
        return translate_by_rules(builder, query, outer, link);
    } catch (const Unsupported& unsupported) {
        return rerun_query(builder, outer, std::nullopt, untouched, nullptr,
                           {outer != nullptr ? "subquery" : "query", unsupported.reason});
    }
}

Table translate(Builder& builder, Query* query, Scope* outer) {
    Link none;
    return translate(builder, query, outer, none);
}

std::vector<Node*> translate_totals(Builder& builder, Query* query, Scope* outer, Link& link, NodeId& outer_rows,
                                    const std::function<std::vector<Node*>(const Columns&)>& match) {
    return Level(builder, query, outer, link).totals(outer_rows, match);
}

}  // namespace rollup::analyze
