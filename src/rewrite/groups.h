// The subquery that takes the place of a rollup's sources. It is a UNION ALL of
//
//     the stored groups   that no pending change replaces  \  unless they are sealed
//     the pending groups                                   /  or their bucket fails
//     the source's rows in the buckets that fail, grouped
//     the source's rows in the sealed groups, grouped
//
// for the rollup's first aggregate stage, and again for each stage of counted values that the query reads. While the
// query is translated, this collects the columns and the conditions of those branches.
#pragma once

#include "pg/queries.h"
#include "rewrite/alternative.h"
#include "rewrite/placing.h"

namespace rollup::rewrite {

// Stages are numbered: 0 is the aggregate, and those of the summary's counted values follow.
inline constexpr int every_stage = -1;
inline constexpr int main_stage = 0;

// A column of the subquery, both as it is read from stored groups and as it is computed from the sources. In `stored`,
// the *stored form*, a Var's attribute number is the id of one of the plan's columns.
struct Output {
    Node* stored;  // null for the number of the stage
    Node* source;  // over the sources' rows, and an aggregate unless it is a key; null for a part, which has its fill
    int stage = every_stage;  // the column is NULL in the branches of other stages
};

class Groups {
public:
    // The subquery will have the range table index `place`.
    Groups(const catalog::Rollup& rollup, const analyze::Summary& summary, const Placing& placing, int place, Use use);

    const catalog::Rollup* rollup;
    const Placing* placing;
    int place;
    Use use;
    std::vector<Output> outputs;
    std::vector<core::ColumnId> split_keys;  // for each of the use's splits
    std::optional<Output> sealed;
    std::vector<Node*> policies;       // in the stored form
    std::set<int> stages{main_stage};  // the stages that are read, if only for their keys

    [[nodiscard]] const analyze::Summary& summary() const { return *summary_; }
    [[nodiscard]] core::NodeId node_of(int stage) const;

    // These give a column of the subquery.
    Node* add(const Output& output, int depth = 0);
    Node* part(core::ColumnId column, int stage = main_stage);
    Node* stage_number() { return add({nullptr, nullptr}); }

    // A stored column with the type of an expression, or with its own.
    [[nodiscard]] static Node* stored_column(core::ColumnId column, Node* like);
    [[nodiscard]] Node* stored_column(core::ColumnId column, int stage) const;

    // An expression over the subquery's columns, in the stored form.
    [[nodiscard]] Node* as_stored(Node* expression) const;

    // The number of the first of some new parameters.
    int add_parameters(int count);

    // Notes that the answer rests on the rollup's values for this expression.
    void rely_on(Node* expression);

    // pg::parse_expression for the extension's own SQL.
    [[nodiscard]] Node* build(const std::string& sql, const pg::NamedTrees& trees) const;

    // Keeps what `translate` has added only if it returns a tree. A Refusal counts as none.
    Node* attempt(const std::function<Node*()>& translate);

private:
    const analyze::Summary* summary_;
};

Node* make_parameter(int number, Oid type);

// The value with the type, modifier and collation of the expression whose place it takes.
Node* conformed(Node* value, Node* original);

}  // namespace rollup::rewrite
