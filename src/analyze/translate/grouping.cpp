#include "analyze/translate/grouping.h"

#include "analyze/translate/aggregates.h"
#include "analyze/translate/annexes.h"
#include "analyze/translate/buckets.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/equality.h"
#include "analyze/translate/first_rows.h"
#include "analyze/translate/grouping_sets.h"
#include "analyze/translate/indexes.h"

namespace rollup::analyze {
namespace {

bool same(const void* a, const void* b) { return pg::call(equal, a, b); }

Columns spelled_keys(const Builder& builder, Columns keys) {
    std::erase_if(keys, [&](ColumnId key) { return equality_is_identity(builder.reference(key)); });
    return keys;
}

// The stage reads its input's rows and, for DISTINCT measures, the rows of stages that count each value. A tag tells
// these feeds apart: 0 for the input, 1 and up for the values, and -1 for one row in each empty grouping set.
class Grouping {
public:
    Grouping(Builder& builder, NodeId input, Query* query, std::optional<Table> domain)
        : builder_(builder), input_(input), query_(query), domain_(std::move(domain)), sets_(builder, query) {}

    NodeId build(Columns& carried) {
        collect(carried);
        make_keys(carried);
        const std::vector<core::Bucket> buckets = indexed(builder_, find_buckets(builder_, input_, keys_));
        std::vector<core::Call> calls = core::each(calls_, [&](Aggref* call) { return plan_call(call); });
        core::Aggregate stage = core::make_aggregate(builder_.plan, input_, keys_);
        stage.buckets = buckets;
        stage.spelled = spelled_keys(builder_, keys_);
        if (!feeds_.empty() || !sets_.empty_sets().empty()) unite_feeds(stage, calls);

        std::vector<core::Computed> finished;
        for (size_t i = 0; i < calls.size(); i++) {
            calls[i].is_certain = builder_.trusts_constraints && stage.input == input_ && !stage.total &&
                                  has_certain_values(builder_, calls_[i]);
            const core::MeasureRule& rule =
                calls[i].is_certain ? core::find_rule(calls[i]) : treatment_of(calls_[i]).rule;
            finished.push_back({builder_.add_column_for(pg::node(calls_[i])),
                                core::add_measure(builder_.plan, stage, rule, calls[i])});
            builder_.rules[finished.back().column] = &rule;
            measures.push_back({calls_[i], finished.back().column});
            sparings_.push_back(spare(stage, calls_[i], calls[i], finished.back().expression));
        }
        const NodeId stored = builder_.plan.add(std::move(stage));
        const NodeId result = builder_.plan.add(core::Map{stored, finished});
        explain(stored, result, buckets);

        const pg::Replacer replace = [&](Node* node, int depth) { return grouped(node, depth); };
        query_->targetList = reinterpret_cast<List*>(pg::rewrite(query_->targetList, replace));
        query_->havingQual = pg::rewrite(query_->havingQual, replace);
        return result;
    }

    std::vector<Measure> measures;

private:
    struct Key {
        Node* expression;
        Index reference = 0;  // in the query's GROUP BY, or 0
        bool is_carried = false;
    };
    struct Sparing {
        std::optional<std::string> how{};  // in place of the rule's own words
        std::optional<Advice> advice{};    // in place of that for whole groups
    };
    struct Feed {
        std::vector<Node*> values;
        Node* filter;
        Columns columns;
        NodeId node;
    };

    [[nodiscard]] std::optional<size_t> find_key(const Node* node) const {
        for (size_t i = 0; i < expressions_.size(); i++) {
            if (same(expressions_[i].expression, node)) return i;
        }
        return std::nullopt;
    }

    // The node as a call of an aggregate, or null.
    [[nodiscard]] Aggref* as_call(Node* node) const {
        if (IsA(node, Aggref) || builder_.as_0_1) return PG_AS(Aggref, node);
        // To rely on NOT NULL means a rebuild when it is dropped, which would call volatile functions again.
        return as_head(node, [&](Node* value) {
            const auto column = column_of(value);
            return column && builder_.plan.columns[*column].not_null && !builder_.survey().calls_volatile;
        });
    }

    void collect(const Columns& carried) {
        for (SortGroupClause* clause : pg::items<SortGroupClause>(query_->groupClause)) {
            Node* expression = pg::call(get_sortgroupclause_expr, clause, query_->targetList);
            require_usual_equality(expression, clause);
            expressions_.push_back({expression, clause->tleSortGroupRef});
        }
        for (const ColumnId column : carried) expressions_.push_back({builder_.reference(column), 0, true});
        const pg::Visitor visit = [&](Node* node, int depth) {
            if (Aggref* found = depth == 0 ? as_call(node) : nullptr) {
                if (std::ranges::none_of(calls_, [&](Aggref* call) { return same(call, found); })) {
                    calls_.push_back(found);
                    written_.push_back(node);
                }
                return false;
            }
            if (((depth == 0 || column_of(node)) && find_key(node)) || (depth == 0 && IsA(node, GroupingFunc)))
                return false;
            // A column that is not in GROUP BY depends on a primary key that is. It becomes a key that keeps its exact
            // spelling.
            if (column_of(node)) expressions_.push_back({node});
            return true;
        };
        pg::walk(query_->targetList, visit);
        pg::walk(query_->havingQual, visit);
    }

    void make_keys(Columns& carried) {
        if (sets_.any()) set_ = sets_.expand(input_);
        std::vector<Node*> values;
        std::vector<Node*> images;
        for (const Key& key : expressions_) {
            values.push_back(key.reference != 0 ? sets_.masked(key.reference, key.expression) : as_key(key.expression));
            if (key.reference == 0 && !key.is_carried && !equality_is_identity(values.back()))
                images.push_back(make_image(values.back()));
        }
        std::ranges::copy(images, std::back_inserter(values));
        if (sets_.any()) values.push_back(builder_.reference(set_));
        keys_ = builder_.compute(input_, values, true);
        require_equality(builder_, keys_);
        std::copy_n(keys_.begin() + list_length(query_->groupClause), carried.size(), carried.begin());
        if (sets_.any()) set_ = keys_.back();
    }

    const Feed& feed_for(const std::vector<Node*>& values, Node* filter) {
        for (const Feed& feed : feeds_) {
            if (same(feed.filter, filter) && same(pg::list_of(feed.values), pg::list_of(values))) return feed;
        }
        NodeId node = input_;
        builder_.filter(node, filter);
        const Columns columns = builder_.compute(node, values, true);
        Columns keys = keys_;
        std::ranges::copy(columns, std::back_inserter(keys));
        node = builder_.plan.add(core::make_aggregate(builder_.plan, node, keys));
        builder_.counted_filters[node] = filter;
        builder_.note(node, {"distinct values of " + builder_.spell(columns), core::Strategy::delta,
                             "a stage counts the copies of each value in each group"});
        return feeds_.emplace_back(Feed{values, filter, columns, node});
    }

    // Direct arguments are evaluated once for each group, from its keys.
    [[nodiscard]] Aggref* keyed(const Aggref* call) const {
        Aggref* result = pg::copy(call);
        result->aggdirectargs = reinterpret_cast<List*>(
            pg::rewrite(call->aggdirectargs, [&](Node* node, int depth) { return grouped(node, depth); }));
        return result;
    }

    // Gives the measure's part a refill or an annex, which spares a large group from being read again.
    Sparing spare(core::Aggregate& stage, Aggref* call, const core::Call& described, const core::Expr& measure) {
        for (core::Part& part : stage.parts) {
            if (builder_.as_0_1 || !core::holds(measure.columns, part.fields[0].column)) continue;
            if (part.refill) return {.advice = plan_refill(builder_, stage, part, call)};
            if (part.holistic) return {.how = add_annex(builder_, stage, part, keyed(call), described)};
        }
        return {};
    }

    core::Call plan_call(Aggref* call) {
        if (!treatment_of(call).by_distinct_values) {
            tags_.push_back(0);
            return describe_call(keyed(call));
        }
        // A row is never NULL, so counting distinct rows counts the distinct combinations of their fields.
        std::vector<Node*> values = arguments_of(call);
        const auto* row = PG_AS(RowExpr, values[0]);
        const bool counts_rows = row != nullptr && row->row_typeid == RECORDOID && call->aggfnoid == F_COUNT_ANY;
        const Feed& feed = feed_for(counts_rows ? pg::items<Node>(row->args) : values, pg::node(call->aggfilter));
        tags_.push_back(static_cast<int>(&feed - feeds_.data()) + 1);
        core::Call described = describe_call(call);
        described.arguments = counts_rows ? std::vector{core::Expr{"1"}} : core::each(feed.columns, core::Expr::of);
        described.filter = {};
        described.reads = counts_rows ? Columns{} : feed.columns;
        return described;
    }

    void unite_feeds(core::Aggregate& stage, std::vector<core::Call>& calls) {
        core::Plan& plan = builder_.plan;
        const ColumnId tag = builder_.add_column(INT4OID);
        core::ColumnSet all = core::with({}, keys_);
        for (const core::Bucket& bucket : stage.buckets) all.insert(bucket.column);
        for (size_t i = 0; i < calls.size(); i++) {
            all = core::with(std::move(all), calls[i].reads);
            // The user's FILTER and arguments must not see the NULLs that pad the other feeds.
            const std::string own = fmt::format("{} = {}", core::name(tag), tags_[i]);
            calls[i].filter.sql =
                calls[i].filter.sql.empty() ? own : fmt::format("CASE WHEN {} THEN {} END", own, calls[i].filter.sql);
            calls[i].reads.push_back(tag);
        }
        core::Union feeds;
        const auto add = [&](NodeId node, int number) -> auto& {
            auto& values = feeds.branches.emplace_back(core::Union::Branch{node, {}}).values;
            const core::ColumnSet provided = plan.provides(node);
            for (const ColumnId column : all) {
                values[column] = provided.contains(column) ? core::Expr::of(column) : core::Expr{plan.null(column)};
            }
            values[tag] = {std::to_string(number)};
            return values;
        };
        add(input_, 0);
        for (size_t i = 0; i < feeds_.size(); i++) add(feeds_[i].node, static_cast<int>(i) + 1);
        const Table once = domain_ ? *domain_ : Table{plan.add(core::Unit{}), {}};
        for (const int set : sets_.empty_sets()) {
            auto& values = add(once.node, -1);
            values[set_] = {std::to_string(set)};
            for (size_t i = 0; i < once.columns.size(); i++)
                values[keys_[list_length(query_->groupClause) + i]] = core::Expr::of(once.columns[i]);
        }
        stage.input = plan.add(std::move(feeds));
        stage.rereads = {core::name(tag) + " <= 0", {tag}};
    }

    void explain(NodeId stage, NodeId result, const std::vector<core::Bucket>& buckets) {
        Columns shown;
        for (size_t i = 0; i < expressions_.size(); i++) {
            if (expressions_[i].reference != 0 || expressions_[i].is_carried) shown.push_back(keys_[i]);
        }
        builder_.note(stage, {shown.empty() ? "one group" : "groups by " + builder_.spell(shown), core::Strategy::delta,
                              "the changes are aggregated and merged into the stored groups"});
        std::optional<Advice> advice;
        for (size_t i = 0; i < calls_.size(); i++) {
            const Treatment treatment = treatment_of(calls_[i]);
            const core::MeasureFacts facts = core::facts_of(treatment.rule);
            Note note{builder_.spell(written_[i]), facts.strategy, sparings_[i].how.value_or(facts.how)};
            if (!core::follows_distinct_values(treatment.rule)) {
                if (!advice) advice = reread_advice(builder_, input_, keys_, buckets);
                const Advice own = sparings_[i].advice.value_or(*advice);
                note.reason += "; " + own.words;
                note.indexes = own.indexes;
            }
            builder_.note(result, note, measures[i].column);
        }
    }

    Node* grouped(Node* node, int depth) const {
        if (depth > 0 && !column_of(node)) return nullptr;
        if (const auto* call = PG_AS(GroupingFunc, node)) return sets_.grouping(call, set_);
        if (const auto key = find_key(node)) {
            Node* column = builder_.reference(keys_[*key]);
            return expressions_[*key].reference != 0 ? column : from_key(column, node);
        }
        const Aggref* call = as_call(node);
        for (size_t i = 0; call != nullptr && i < calls_.size(); i++) {
            if (same(calls_[i], call)) return builder_.reference(measures[i].column);
        }
        return nullptr;
    }

    Builder& builder_;
    NodeId input_;
    Query* query_;
    std::optional<Table> domain_;
    GroupingSets sets_;
    ColumnId set_ = 0;
    std::vector<Key> expressions_;
    Columns keys_;
    std::vector<Aggref*> calls_;
    std::vector<Node*> written_;  // each call as the query has it
    std::vector<Sparing> sparings_;
    std::vector<int> tags_;
    std::vector<Feed> feeds_;
};

}  // namespace

std::vector<Measure> group(Builder& builder, NodeId& node, Query* query, Columns& carried,
                           const std::optional<Table>& domain) {
    Grouping grouping(builder, node, query, domain);
    node = grouping.build(carried);
    return grouping.measures;
}

Columns distinct(Builder& builder, NodeId& node, const std::vector<Node*>& expressions, const std::string& purpose) {
    Columns keys = builder.compute(node, expressions, true);
    require_equality(builder, keys);
    core::Aggregate stage = core::make_aggregate(builder.plan, node, keys);
    stage.total = false;
    stage.spelled = spelled_keys(builder, keys);
    node = builder.plan.add(std::move(stage));
    builder.note(node, {purpose, core::Strategy::delta, "a stage counts the copies of each row"});
    return keys;
}

}  // namespace rollup::analyze
