#pragma once

#include <optional>

#include "random/feature_groups.h"
#include "random/schema.h"

namespace rollup::test {

struct Query {
    std::string sql;
    /// The output columns that more may be computed from, by their bare names.
    Scope columns;
    /// A key may come out in any of its spellings.
    bool any_spelling = false;
};

/// Builds queries that have one right answer, by nesting operators in each other. `outer` is always what the
/// enclosing queries offer for correlation.
class QueryBuilder {
public:
    QueryBuilder(Dice& dice, const Schema& schema, const Features& features, std::string name)
        : dice_(dice), schema_(schema), features_(features), name_(std::move(name)) {}

    Query defining_query();
    /// The CREATE VIEW statements that the query needs.
    const Strings& views() const { return views_; }
    bool reads_clock() const { return reads_clock_; }

private:
    /// What the consumer does with a query's rows.
    enum class Use {
        /// Nothing: the oracle gets them, and can allow for rounding and spelling.
        final,
        input,
        /// Sorts them or removes duplicates, so every column must be in normal form.
        compared,
    };

    /// SQL that follows FROM, and the columns that it offers.
    struct Source {
        std::string sql;
        Scope columns;
    };

    // select.cpp
    Query query(const Scope& outer, Use use);
    Query select(const Scope& outer, Use use);
    Query projection(const Scope& outer, Use use);
    Query aggregation(const Scope& outer, Use use);
    Query large_groups();
    std::string group_by(const Scope& keys, Scope& results);
    Source filtered_source(const Scope& outer);
    std::optional<std::string> clock_condition(const Scope& scope, size_t percent);
    static Query output(const Scope& expressions, Use use, const std::string& rest, const std::string& modifier = "");

    // from.cpp
    Source joins(const Scope& outer, int most_items);
    Source item(const Scope& outer);
    Source aliased(const std::string& sql, const Scope& columns);
    Source view();
    Source function_scan(const Scope& left);

    // subquery.cpp
    std::string subquery_condition(const Scope& scope, const Scope& outer);
    Expr scalar_subquery(const Scope& outer);

    // operators.cpp
    Query with_cte(const Scope& outer, Use use);
    Query set_operation(const Scope& outer, Use use);
    Query window(const Scope& outer, Use use);
    Query distinct_on(const Scope& outer, Use use);
    Query top_n(const Scope& outer, Use use);
    std::string order_by(const Scope& columns);
    Scope sortable_columns(const Scope& scope);

    // repeating.cpp
    Query recursion(const Scope& outer, Use use);
    Source rerun_item(const Scope& outer);
    Source with_moving_values(Source source);

    /// Says whether to nest something here, and counts it.
    bool nest(size_t percent);

    Dice& dice_;
    const Schema& schema_;
    Features features_;
    std::string name_;
    /// Bounds the query's size, and with it the product of its inputs.
    int nestings_left_ = 5;
    int aliases_ = 0;
    /// The CTEs that are in sight. Their `sql` is their name.
    std::vector<Query> ctes_;
    Strings views_;
    bool reads_clock_ = false;
};

}  // namespace rollup::test
