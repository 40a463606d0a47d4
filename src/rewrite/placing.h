// Where a rollup's sources stand in one level of a query.
#pragma once

#include "analyze/flat.h"
#include "catalog/rollup.h"

namespace rollup::rewrite {

class Placing {
public:
    // Throws a Refusal unless the groups can take the place of the sources.
    Placing(const catalog::Rollup& rollup, analyze::FlatQuery& level);

    // The range table index for each source of the summary, but for those that the query leaves out.
    std::map<int, int> places;
    std::vector<Oid> foreign_keys;  // the constraints that prove that those sources may be left out

    // Whether an outer join puts a row of NULLs where the source has no partner. A group then becomes such a row too.
    bool is_padded = false;

    std::vector<Node*> conditions;  // the rollup's
    std::vector<Node**> filters;    // the clauses of the query that every row of the sources must pass

    // A tree of the summary, as it would stand in this query.
    [[nodiscard]] Node* stored(const std::string& text) const;

    // A query of some items of FROM, which keep their places so that the level's expressions and policies fit.
    [[nodiscard]] Query* select_from(const std::set<int>& items) const;

    [[nodiscard]] RangeTblEntry* entry(int place) const { return level_.entry(place); }
    [[nodiscard]] bool is_source_column(Node* node, int depth) const;
    [[nodiscard]] bool reads_source(Node* expression) const;
    [[nodiscard]] static bool reads_left_out(Node* expression);

    // In the source's own rows.
    [[nodiscard]] bool is_never_null(Node* expression) const;

    // Whether the value is NULL for a row that is padded, or the condition is not true.
    [[nodiscard]] bool is_null_if_padded(Node* value) const;
    [[nodiscard]] bool fails_if_padded(Node* condition) const;

    // An expression in the user's words.
    [[nodiscard]] std::string spell(Node* expression) const;

private:
    std::optional<Oid> leave_out_missing(const catalog::Rollup& rollup);
    [[nodiscard]] Node* placed(Node* tree) const;

    const analyze::FlatQuery& level_;
    std::map<std::pair<int, int>, Var*> stand_ins_;  // for the columns that a foreign key refers to
};

}  // namespace rollup::rewrite
