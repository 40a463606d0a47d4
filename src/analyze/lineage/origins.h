// Finds the table rows that a value is computed from. It goes column by column, so of a joined row it names only the
// tables that the value reads.
//
// The answer is an expression that gives ids, with spaces between them:
//
//   16384/(0,1)   a row, by its table and place
//   16384={...}   a row that has no place, as JSON with \1 for each space
//   #7            many ids that rollup.bundle() has put aside, so that no row has to carry those of a whole group
//
// Subqueries get further output columns as they are asked for.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

inline constexpr char bundle_mark = '#';
inline constexpr char value_mark = '=';
inline constexpr char space_in_value = '\1';

// The arguments of rollup.attempt(), which the values follow.
enum AttemptArgument { attempt_type, attempt_number, attempt_ids, attempt_values };

class Origins {
public:
    // Rows of foreign tables have no place (ctid), and nor have rows of the tables in `unplaced`.
    explicit Origins(std::set<Oid> unplaced);

    // The queries around the expressions that are asked about, the innermost last.
    struct Level {
        Query* query;
        bool is_grouped;  // the expression stands where the rows have been grouped
    };
    std::vector<Level> levels;

    Node* of(const std::vector<Node*>& values);

    // Both the rows of a subquery, and those of the present level that it refers to.
    Node* around(const SubLink* subquery);

    [[nodiscard]] Oid attempt_function() const { return attempt_; }

private:
    using Terms = std::vector<Node*>;

    Terms terms_of(void* tree);
    Terms of_group(Node* node);
    Terms of_whole_row();
    Terms of_variable(const Var* variable);
    Terms of_column(int item, int column);
    Terms of_output(RangeTblEntry* entry, int item, Query* query, int column);
    Terms of_references(const SubLink* subquery);
    Terms of_window(const WindowFunc* call);
    Node* of_result(const SubLink* subquery);
    int output_for(Query* query, int column);
    Node* bundled(Node* ids) const;

    std::set<Oid> unplaced_;
    Oid attempt_;
    Oid bundle_;
    std::map<std::pair<const Query*, int>, int> outputs_;
};

// The entries of the select list that the query groups by.
std::vector<TargetEntry*> group_targets(const Query* query);

}  // namespace rollup::analyze
