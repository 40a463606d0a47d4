// Turns a query's expressions over the rows of the sources into expressions over the keys of a rollup's groups.
#pragma once

#include "analyze/flat.h"
#include "catalog/rollup.h"
#include "rewrite/alternative.h"

namespace rollup::rewrite {

// The groups take the place of the first source in the range table. What cannot be turned throws a Refusal.
class Keys {
public:
    // `places` has the range table index for each source of the rollup's summary.
    Keys(const catalog::Rollup& rollup, const analyze::FlatQuery& level, std::map<int, int> places);

    Use use;  // what has been asked for so far

    [[nodiscard]] int place() const { return places_.begin()->second; }

    // A tree of the summary, as it would stand in this query.
    [[nodiscard]] Node* stored(const std::string& text) const;

    // Notes that the answer rests on the rollup's values for this expression.
    void rely_on(Node* expression);

    // An expression with the same value for a group as this one has for each of its rows.
    Node* translate(Node* expression);
    std::optional<Node*> try_translate(Node* expression);

    // A step of that, for pg::rewrite.
    Node* replace(Node* node, int depth);

    // An analysed expression over the stage's columns.
    Node* over_groups(const std::string& sql);

    // The subquery that all of these refer to.
    [[nodiscard]] Query* groups() const;

    [[nodiscard]] bool are_all_among(const std::vector<Node*>& expressions) const;
    [[nodiscard]] bool is_never_null(Node* expression) const;

    // An expression in the user's words.
    [[nodiscard]] std::string spell(Node* expression) const;

private:
    struct Key {
        core::ColumnId column;
        Node* expression;
        bool has_one_spelling;
    };

    [[nodiscard]] bool is_source_column(Node* node, int depth) const;
    [[nodiscard]] bool reads_source(Node* expression) const;
    [[nodiscard]] const Key* find(Node* expression) const;
    Node* column(core::ColumnId id, Node* like, int depth);
    Node* column_of(const Key& key, int depth = 0);
    Node* compared(Node* comparison, Oid op, Oid collation);
    Node* null_test(NullTest* test);
    Node* range(const OpExpr* comparison);
    Node* bucket(Node* call);

    const catalog::Rollup* rollup_;
    const analyze::FlatQuery* level_;
    std::map<int, int> places_;
    std::vector<Key> keys_;  // the finest buckets first
};

// The value with the type, modifier and collation of the expression whose place it takes.
Node* conformed(Node* value, Node* original);

}  // namespace rollup::rewrite
