// One level of a query that is answered from one rollup, with all that must hold when it runs.
#pragma once

#include "analyze/facts/dependence.h"
#include "catalog/rollup.h"
#include "rewrite/time/split.h"

namespace rollup::rewrite {

// Which of the reader's settings must be those of the rollup.
using analyze::Dependence;

struct Use {
    struct Stage {
        core::NodeId node;
        core::Columns columns;  // that are read
    };

    Oid table = InvalidOid;
    int64 fingerprint = 0;
    int64 members = 0;          // a hash of the tables that held the sources' rows
    int number = 0;             // tells it from the statement's other uses
    int parameters_before = 0;  // the statement's own, and those of earlier uses
    int last_parameter = 0;
    Dependence dependence = Dependence::none;
    bool sums_floats = false;
    bool reads_whole_groups = false;  // so each must come as one row
    TimestampTz seals_changed_at = 0;
    std::vector<Oid> foreign_keys{};
    std::vector<Stage> stages{};
    std::vector<Split> splits{};  // only the first may have buckets that fail
};

Use begin_use(const catalog::Rollup& rollup, int number, int last_parameter);

// As a tree, which the server can copy with a plan.
List* as_list(const Use& use);
Use use_from(const List* list);

}  // namespace rollup::rewrite
