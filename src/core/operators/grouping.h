// The operators that make one row of each group.
#pragma once

#include "core/operators/common.h"

namespace rollup::core {

// Whether a part's folds can take a condensed row (condensing.h). `by_sign` needs only the summed sign, and `totals`
// also needs the argument to hold the total of the merged rows.
enum class Weighing { never, by_sign, totals };

// What is stored for each group so that a measure can follow changes. measures.h makes these.
struct Part {
    struct Field {
        ColumnId column;
        std::string fill;   // aggregates the group's rows
        std::string merge;  // from the stored fields and the folds
    };
    struct Fold {
        std::string name;
        std::string sql;  // aggregates the group's signed changes
    };
    struct Answer {
        NodeId annex;
        std::string sql;  // aggregates the annex's rows for the group
    };
    // A pool is a group's list of leading rows (leading_rows.h). When all of them have gone, a refill makes a new pool
    // by reading just the group's first rows.
    struct Refill {
        std::string is_dry;   // over the stored fields, the folds and the pool
        std::string sql;      // aggregates those rows
        std::string wanted;   // which rows count; empty for all
        std::string first{};  // an ORDER BY with a limit, or empty unless an index serves it
    };
    std::vector<Field> fields;
    std::vector<Fold> folds;
    std::string stale;  // true where a merge is not enough and the group must be read again; empty if never
    Columns reads;
    bool holistic = false;  // any change to its inputs makes it stale
    Weighing weighing = Weighing::never;
    std::optional<ColumnId> argument{};  // if it is a plain column that the FILTER does not read
    std::string identity{};              // its kind and its arguments, whatever SQL computes it
    std::optional<Fold> pool{};          // made once of the stored fields and the folds, for the merges to read
    std::optional<Refill> refill{};
    std::optional<Answer> answer{};  // spares a large group from being read again
};

// The two kinds of contents that an annex can have. Each gives SQL for its rows, which begin with the keys:
//
// of_rows   makes them of all input rows of some groups, but for groups with fewer than `fewest`.
// advanced  brings the held rows up to date. Those come with their tid and their group's size, _rows. It puts before
//           each a tid, keep, whether it has _changed, and whether its group is _lost and must be read again.

// A group's values in order, with a row for each run of them. aggregates/runs.cpp describes the columns.
struct SortedRuns {
    std::string value;  // NULL for a row that does not count
    ColumnId low = 0;   // no value in the run is less; NULL for the first run, which stays even if it is empty
    ColumnId total = 0;
    ColumnId most = 0;
    ColumnId sorted = 0;
    ColumnId counts = 0;

    [[nodiscard]] Columns columns() const { return {low, total, most, sorted, counts}; }
    [[nodiscard]] std::string identity() const { return value; }
    [[nodiscard]] std::string of_rows(const Plan& plan, const Columns& keys, const std::string& rows,
                                      int64_t fewest) const;
    [[nodiscard]] std::string advanced(const Plan& plan, const Columns& keys, const std::string& held,
                                       const std::string& changes) const;
};

// A sketch of a group's values, which takes in more rows but cannot give one back.
struct Digest {
    std::string call;     // the aggregate that makes one, with its arguments
    std::string filter;   // a condition, or empty
    std::string merging;  // the name of the aggregate that makes one of several
    ColumnId digest = 0;

    [[nodiscard]] Columns columns() const { return {digest}; }
    [[nodiscard]] std::string identity() const { return commas({call, filter}); }
    [[nodiscard]] std::string of_rows(const Plan& plan, const Columns& keys, const std::string& rows,
                                      int64_t fewest) const;
    [[nodiscard]] std::string advanced(const Plan& plan, const Columns& keys, const std::string& held,
                                       const std::string& changes) const;
};

// A table beside an aggregate's, with rows for its large groups alone. A part that would otherwise read such a group
// again gets its answer from the annex. Only the aggregate knows which groups are large, so the aggregate passes on the
// input's changes and patches the annex, by calling consult().
struct Annex {
    static constexpr int64_t large_group = 1000;

    NodeId input;  // these three are the aggregate's
    Columns keys;
    std::string own_rows;  // the aggregate's `rereads`
    std::variant<SortedRuns, Digest> contents;

    struct Consultation {
        std::string groups;    // a FROM item for the touched groups
        std::string size;      // SQL over `groups`: how many rows the group now has
        std::string is_stale;  // SQL over `groups`: whether the changes affect the answers
        std::string changes;
        const std::vector<Bucket>& buckets;
        Strings answers;  // a select list of aggregates over the annex's rows
    };
    // Applies the changes to the annex. Returns the keys and the answers for the stale groups that it holds afterwards,
    // if any.
    std::optional<NamedRows> consult(Evaluation& run, NodeId self, const Consultation& asked) const;

    [[nodiscard]] static Nodes inputs() { return {}; }
    [[nodiscard]] static Provided provides() { return {}; }
    static ColumnSet prune(const ColumnSet&) { return {}; }
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    static std::optional<NamedRows> patch(Evaluation&, NodeId) { return std::nullopt; }
    [[nodiscard]] Strings structure() const;
    [[nodiscard]] static bool recomputes() { return false; }
};

// GROUP BY. Its columns are the keys and the fields of the parts. The first part counts the group's rows.
struct Aggregate {
    NodeId input;
    Columns keys;
    std::vector<Part> parts;
    std::vector<Bucket> buckets{};
    Columns spelled{};   // keys whose equal values can differ, as 1.0 and 1.00 do
    bool total = false;  // without keys: it has a row even for no input
    Expr rereads{};      // which input rows the parts that can be stale depend on; empty for all

    [[nodiscard]] Nodes annexes() const;
    [[nodiscard]] Nodes inputs() const;
    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed);
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const;
    [[nodiscard]] Searches searches() const;
    [[nodiscard]] bool recomputes() const;
};

using GroupingOperators = std::variant<Aggregate, Annex>;

}  // namespace rollup::core
