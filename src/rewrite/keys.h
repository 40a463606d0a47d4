// Turns a query's expressions over the rows of the sources into expressions over the columns of the groups.
#pragma once

#include "rewrite/times.h"

namespace rollup::rewrite {

// What cannot be turned throws a Refusal.
class Keys {
public:
    explicit Keys(Groups& groups);

    Groups& groups;

    // A copy that also treats as keys the values that a stage counts.
    [[nodiscard]] Keys with_values_of(int stage) const;

    // A copy that needs no survey (time/split.h), for translating a row security policy, which is applied before any
    // survey.
    [[nodiscard]] Keys without_terms() const;

    // An expression with the same value for a group as this one has for each of its rows. The second returns null in
    // place of a Refusal.
    Node* translate(Node* expression);
    Node* try_translate(Node* expression);

    // One step of translate(), for pg::rewrite.
    Node* replace(Node* node, int depth);

    // A value that equals the expression, and may be spelled differently. Null if there is none.
    Node* try_equal(Node* expression);

    [[nodiscard]] bool are_all_among(const std::vector<Node*>& expressions) const;

private:
    // How far a query may look into a bucket.
    enum class Splitting { never, by_bounds, by_terms };

    void add_keys(const std::vector<analyze::Summary::Key>& keys, int stage);
    [[nodiscard]] const Key* find(Node* expression) const;
    [[nodiscard]] const Key* bucket_in(Node* expression) const;
    [[noreturn]] void refuse(Node* column) const;
    Node* column_of(const Key& key, int depth = 0);
    Node* compared(Node* comparison, Oid op, Oid collation);
    Node* null_test(NullTest* test);
    Node* coarser(Node* call);
    Node* whole(Node* node);
    Node* split(Node* node, const Key& bucket);

    const Placing& placing_;
    std::vector<Key> keys_;  // the finest buckets first
    bool has_other_keys_ = false;
    Splitting splitting_ = Splitting::by_terms;
};

}  // namespace rollup::rewrite
