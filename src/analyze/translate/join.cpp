#include "analyze/translate/join.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/buckets.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/domain.h"
#include "analyze/translate/grouping.h"
#include "analyze/translate/indexes.h"
#include "analyze/translate/lower.h"
#include "core/properties.h"

namespace rollup::analyze {
namespace {

using core::Join;

bool reads_only(Node* tree, const core::ColumnSet& columns) { return std::ranges::includes(columns, columns_in(tree)); }

bool reads_any(Node* tree, const core::ColumnSet& columns) {
    return std::ranges::any_of(columns_in(tree), [&](ColumnId column) { return columns.contains(column); });
}

class JoinBuilder {
public:
    JoinBuilder(Scope& scope, Join::Kind kind, NodeId left, NodeId right, Match match)
        : scope_(scope),
          builder_(scope.builder()),
          plan_(builder_.plan),
          match_(std::move(match)),
          join_{kind, left, {right, {}}} {}

    NodeId build(ColumnId marked = 0) {
        place_conditions();
        find_keys();
        join_.marked = marked;
        join_.right.condition = render(match_, join_.right.node);
        join_.at_most_one = core::is_unique(plan_, join_.right.node, key_columns_);
        const NodeId right = join_.right.node;
        if (join_.kind != Join::inner && !join_.at_most_one && only_keys_) count_partners();
        if (join_.kind == Join::left_outer) {
            for (const ColumnId column : plan_.provides(right)) plan_.columns[column].not_null = false;
        }
        const NodeId node = plan_.add(join_);
        if (!match_.conditions.empty()) builder_.conditions[node] = make_and(match_.conditions);
        explain(node);
        return node;
    }

private:
    // A condition on the right rows alone filters them before the join. Subqueries and comparisons with the clock go to
    // the side that they read.
    void place_conditions() {
        std::vector<Node*> kept;
        for (Node* condition : match_.conditions) {
            if (!columns_in(condition).empty() && reads_only(condition, plan_.provides(join_.right.node))) {
                keep_where(scope_, join_.right.node, condition);
                continue;
            }
            if (has(condition, Purity::is_volatile)) throw Unsupported{"a join's condition calls a volatile function"};
            kept.push_back(lower_within(scope_, join_.right.node, lower_within(scope_, join_.left, condition)));
        }
        match_.conditions = std::move(kept);
        if (std::ranges::any_of(match_.conditions, needs_lowering)) pair_beforehand();
    }

    // A subquery or the clock that reads both sides needs rows that hold both. So the right rows are paired with the
    // distinct left values first, and the join only looks those up.
    void pair_beforehand() {
        core::ColumnSet left = columns_in(make_and(match_.conditions));
        for (const ColumnId column : plan_.provides(join_.right.node)) left.erase(column);
        const Domain domain(builder_, join_.left, left);
        std::vector<Node*> conditions =
            core::each(std::exchange(match_.conditions, {}), [&](Node* c) { return domain.redirected(c); });
        const auto hard = std::stable_partition(conditions.begin(), conditions.end(), std::not_fn(needs_lowering));
        NodeId& right = join_.right.node;
        right = join(scope_, Join::inner, domain.table().node, right, {{conditions.begin(), hard}});
        for (Node* condition : std::span(hard, conditions.end())) keep_where(scope_, right, condition);
        std::ranges::copy(domain.match(domain.table().columns).same, std::back_inserter(match_.same));
    }

    void find_keys() {
        const core::ColumnSet right = plan_.provides(join_.right.node);
        for (Node* condition : match_.conditions) {
            Node* key = equated_key(
                condition, [&](Node* side) { return reads_any(side, right) && reads_only(side, right); },
                [&](Node* side) { return !reads_any(side, right); });
            keys_.push_back(key);
            only_keys_ = only_keys_ && (key != nullptr || !reads_any(condition, right));
            if (key == nullptr) continue;
            if (const auto column = column_of(pg::without_relabel(key))) key_columns_.insert(*column);
            for (Node* side : pg::items<Node>(castNode(OpExpr, condition)->args)) {
                if (const auto column = column_of(pg::without_relabel(side))) join_.searched.push_back(*column);
            }
        }
        for (const auto& [left, right_column] : match_.same) {
            key_columns_.insert(right_column);
            join_.searched.insert(join_.searched.end(), {left, right_column});
        }
    }

    [[nodiscard]] core::Expr render(const Match& match, NodeId right_rows) {
        core::Expr result = match.conditions.empty() ? core::Expr{"true"} : Builder::render(make_and(match.conditions));
        for (const auto& [left, right] : match.same) {
            result.sql += " AND " + core::nested(core::null_safe_equal(plan_, {left}, "", {right}, ""));
            result.columns.insert(result.columns.end(), {left, right});
        }
        for (const core::Bucket& range : ranges_of_joined_buckets(builder_, match.conditions, join_.left, right_rows)) {
            result.sql += fmt::format(" AND {} BETWEEN {} AND {}", core::name(range.column), range.low, range.high);
            result.columns.push_back(range.column);
            join_.searched.push_back(range.column);
        }
        return result;
    }

    // Whether a left row has a partner depends on the right keys alone, so a stage keeps the distinct ones.
    void count_partners() {
        std::vector<Node*> values;
        std::ranges::copy_if(keys_, std::back_inserter(values), [](Node* key) { return key != nullptr; });
        for (const auto& [left, right] : match_.same) values.push_back(builder_.reference(right));
        NodeId node = join_.right.node;
        const Columns columns = distinct(builder_, node, values, "partners of each join key");
        Match match = match_;
        auto next = columns.begin();
        for (size_t i = 0; i < keys_.size(); i++) {
            if (keys_[i] != nullptr)
                match.conditions[i] = with_operand(match.conditions[i], keys_[i], builder_.reference(*next++));
        }
        for (auto& pair : match.same) pair.second = *next++;
        if (join_.kind == Join::left_outer) {
            join_.partners = {node, render(match, node)};
        } else {
            join_.right = {node, render(match, node)};
            join_.at_most_one = true;
        }
    }

    void explain(NodeId node) const {
        constexpr std::array kinds{"join", "outer join", "semi join", "anti join", "test for a partner"};
        const bool counts = join_.kind != Join::inner && !join_.at_most_one && !join_.partners;
        std::string reason = counts ? "the partners of each row that a change touches are counted again"
                                    : "each side's changes are joined to the other side";
        std::map<Oid, core::Strings> unindexed;
        std::set<Oid> served;
        for (const ColumnId column : join_.searched) {
            const auto source = column_of(builder_.definition(builder_.reference(column)));
            if (!source || builder_.origin(*source).relation == InvalidOid || !builder_.is_read_directly(node, *source))
                continue;
            const Builder::Origin& origin = builder_.origin(*source);
            if (is_indexed(origin, true)) served.insert(origin.relation);
            const std::string name = builder_.spell(builder_.reference(*source));
            if (!core::holds(unindexed[origin.relation], name)) unindexed[origin.relation].push_back(name);
        }
        std::vector<WantedIndex> indexes;
        for (const auto& [table, columns] : unindexed) {
            if (served.contains(table)) continue;
            indexes.push_back({table, "(" + core::commas(columns) + ")"});
            reason +=
                fmt::format("; a change to the other side scans {}: {}", pg::relation_sql(table), indexes.back().sql());
        }
        const std::string on = match_.conditions.empty() ? "" : " on " + builder_.spell(make_and(match_.conditions));
        builder_.note(node, {kinds.at(join_.kind) + on, counts ? core::Strategy::recompute : core::Strategy::delta,
                             reason, indexes});
    }

    Scope& scope_;
    Builder& builder_;
    core::Plan& plan_;
    Match match_;
    Join join_;
    std::vector<Node*> keys_;  // for each condition, its right side if it is an equality
    core::ColumnSet key_columns_;
    bool only_keys_ = true;
};

}  // namespace

Match Match::with(Node* condition) const {
    Match more = *this;
    std::ranges::copy(pg::conjuncts(condition), std::back_inserter(more.conditions));
    return more;
}

Node* equated_key(Node* condition, const std::function<bool(Node*)>& is_key,
                  const std::function<bool(Node*)>& is_other) {
    const auto* op = PG_AS(OpExpr, condition);
    if (op == nullptr || list_length(op->args) != 2) return nullptr;
    std::vector<Node*> sides = pg::items<Node>(op->args);
    if (!is_key(sides[0])) std::swap(sides[0], sides[1]);
    if (!is_key(sides[0]) || !is_other(sides[1])) return nullptr;
    const bool like_grouping = pg::call([&] {
        // A cast between types that look alike, as from citext to text, may change what is equal.
        for (Node* key : {sides[0], pg::without_relabel(sides[0])}) {
            const Oid family = lookup_type_cache(getBaseType(exprType(key)), TYPECACHE_BTREE_OPFAMILY)->btree_opf;
            if (get_op_opfamily_strategy(op->opno, family) != BTEqualStrategyNumber) return false;
        }
        const Oid own = exprCollation(sides[0]);
        const bool same_collation = own == op->inputcollid || (own != InvalidOid && op->inputcollid != InvalidOid &&
                                                               get_collation_isdeterministic(own) &&
                                                               get_collation_isdeterministic(op->inputcollid));
        return same_collation && op_volatile(op->opno) == PROVOLATILE_IMMUTABLE;
    });
    return like_grouping ? sides[0] : nullptr;
}

Node* with_operand(Node* condition, const Node* key, Node* replacement) {
    auto* op = castNode(OpExpr, pg::copy(condition));
    lfirst(list_nth_cell(op->args, linitial(castNode(OpExpr, condition)->args) == key ? 0 : 1)) = replacement;
    return pg::node(op);
}

NodeId join(Scope& scope, Join::Kind kind, NodeId left, NodeId right, const Match& match) {
    return JoinBuilder(scope, kind, left, right, match).build();
}

Node* mark(Scope& scope, NodeId& left, NodeId right, const Match& match) {
    const ColumnId column = scope.builder().add_column(BOOLOID);
    left = JoinBuilder(scope, Join::mark, left, right, match).build(column);
    return scope.builder().reference(column);
}

// The left join, and the right rows that have no partner.
NodeId full_join(Scope& scope, NodeId left, NodeId right, const Match& match) {
    Builder& builder = scope.builder();
    Match reversed = match;
    for (auto& [one, other] : reversed.same) std::swap(one, other);
    const NodeId lonely = join(scope, Join::anti, right, left, reversed);
    const NodeId kept = join(scope, Join::left_outer, left, right, match);
    for (const ColumnId column : builder.plan.provides(left)) builder.plan.columns[column].not_null = false;
    core::Union both{{{kept, {}}, {lonely, {}}}};
    both.pads = true;
    return builder.plan.add(std::move(both));
}

}  // namespace rollup::analyze
