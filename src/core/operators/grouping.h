// The operators that make one row of each group.
#pragma once

#include "core/operators/common.h"

namespace rollup::core {

// Whether a part's folds can take a row that stands for many: by its sign alone, or with a total for its argument.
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
    std::vector<Field> fields;
    std::vector<Fold> folds;
    std::string stale;  // true where a merge is not enough and the group must be read again; empty if never
    Columns reads;
    bool holistic = false;  // any change to its inputs makes it stale
    Weighing weighing = Weighing::never;
    std::optional<ColumnId> argument{};  // if it is a plain column that the FILTER does not read
    std::string identity{};              // its kind and its arguments, whatever SQL computes it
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

    [[nodiscard]] Nodes inputs() const { return {input}; }
    [[nodiscard]] Provided provides() const;
    ColumnSet prune(const ColumnSet& needed);
    [[nodiscard]] Layout layout() const;
    std::string fill(Evaluation& run) const;
    std::optional<NamedRows> patch(Evaluation& run, NodeId self) const;
    [[nodiscard]] Strings structure() const;
    [[nodiscard]] Searches searches() const;
    [[nodiscard]] bool recomputes() const;
};

using GroupingOperators = std::variant<Aggregate>;

}  // namespace rollup::core
