// The sum, the count or an extreme of an expression for one group, where the rollup does not store just that.
//
// An expression that reads only keys has one value in a group, which counts once for each of the group's rows. A CASE
// on keys chooses among stored values for each group. A factor, a summand or a wider type can be applied afterwards,
// since sums are exact.
#pragma once

#include "rewrite/keys.h"
#include "rewrite/stored_measures.h"

namespace rollup::rewrite {

// Each returns null if it cannot be worked out. `filter` is a FILTER that the stored measures must have.
class Weigher {
public:
    Weigher(Keys& keys, StoredMeasures& measures);

    // A numeric, or a float8 for floats. Both are NULL for a group without values, though a count may also be 0.
    Node* sum(Node* value, Node* filter) { return total(Kind::sum, value, filter); }
    Node* count(Node* value, Node* filter) { return total(Kind::count, value, filter); }

    // `like` says whether it is the least or the greatest.
    Node* extreme(const Aggref* like, Node* value, Node* filter);

private:
    enum class Kind { sum, count };

    Node* total(Kind kind, Node* value, Node* filter);
    Node* stored(Kind kind, Node* value, Node* filter);
    Node* rows(Node* filter);
    Node* repeated(Kind kind, Node* translated, Node* times);
    Node* of_case(Kind kind, const CaseExpr* choice, Node* filter);
    Node* or_else(Kind kind, Node* some, Node* covered, Node* otherwise, Node* filter);
    Node* of_arithmetic(Kind kind, Node* value, Node* filter);
    Node* chosen(const CaseExpr* choice, Node* filter, const std::function<Node*(Node*)>& result_of);
    [[nodiscard]] bool is_certain(Node* value) const;

    // Null if any of the trees is.
    Node* build(const std::string& sql, const pg::NamedTrees& trees);

    Keys& keys_;
    StoredMeasures& measures_;
    Groups& groups_;
};

}  // namespace rollup::rewrite
