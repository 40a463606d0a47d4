// A reader mostly wants groups that no pending change touches. Looking through the batches tells so sooner than any
// statement could start.
#pragma once

#include "engine/backlog.h"
#include "pg/select.h"

namespace rollup::engine {

// A comparison of a key of the top aggregate, by an operator of its B-tree family.
struct KeyTest {
    core::ColumnId key;
    Oid op;
    pg::Parameter value;
};

// False only if none of a source's packed changes can reach a group that passes all the tests.
bool may_reach(const catalog::Rollup& rollup, int source, const pg::Rows& packed, std::span<const KeyTest> tests);

// The same for all sources of a backlog that holds its batches.
bool may_reach(const catalog::Rollup& rollup, const Backlog& backlog, std::span<const KeyTest> tests);

}  // namespace rollup::engine
