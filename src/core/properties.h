// What is known about a node's rows without reading them.
#pragma once

#include "core/plan.h"

namespace rollup::core {

// Whether no two rows agree in all of these columns, NULL counting as equal to NULL.
bool is_unique(const Plan& plan, NodeId node, const ColumnSet& columns);

// A smallest subset of the columns that is unique, if they are.
std::optional<Columns> unique_subset(const Plan& plan, NodeId node, const Columns& columns);

// The sources whose rows are joined to others, so that one change may touch many rows of the result.
std::set<int> joined_sources(const Plan& plan);

// How many tables the largest statement of the plan names. A subquery that is used twice counts twice.
double statement_size(const Plan& plan);

// The aggregate whose groups are the plan's rows, if only filters and maps lie above it.
std::optional<NodeId> top_aggregate(const Plan& plan);

// The nodes from a source's one scan up to an aggregate, if its rows go nowhere else, and only through filters, maps
// and inner joins. Otherwise none.
Nodes plain_path(const Plan& plan, int source);

// The keys of the top aggregate that are copies of the source's attributes, if the source has such a path to it.
std::map<ColumnId, int> attributes_of_keys(const Plan& plan, int source);

// The inputs' columns that a node's column copies, where leaving out an input's rows with some values there affects
// only the node's rows with those values. The plan is pruned.
std::vector<std::pair<NodeId, ColumnId>> copied_from(const Plan& plan, NodeId node, ColumnId column);

// The stages that need work only on the groups or partitions with some values of a column of the output, if a reader
// wants no other rows. Each comes with its key that has those values.
std::map<NodeId, ColumnId> stages_split_by(const Plan& plan, ColumnId column);

// An aggregate whose keys and parts are the plan's output, no more and no less. NAME serves as its table, so a group is
// found and written once.
struct ResultStage {
    NodeId node;
    Columns columns;  // the stage's, for each of the output's
};
std::optional<ResultStage> result_stage(const Plan& plan);

}  // namespace rollup::core
