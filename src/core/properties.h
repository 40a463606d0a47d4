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

// The input columns that a node's column is a copy of. An input is listed only if removing its rows with some value in
// that column affects only the node's rows with the same value. The plan must be pruned.
std::vector<std::pair<NodeId, ColumnId>> copied_from(const Plan& plan, NodeId node, ColumnId column);

// For a reader who wants only the rows with some values in an output column: the stages that can skip all other groups
// or partitions. Each is mapped to its key column that holds those values.
std::map<NodeId, ColumnId> stages_split_by(const Plan& plan, ColumnId column);

// An aggregate whose keys and parts are the plan's output, no more and no less. NAME serves as its table, so a group is
// found and written once.
struct ResultStage {
    NodeId node;
    Columns columns;  // the stage's, for each of the output's
};
std::optional<ResultStage> result_stage(const Plan& plan);

}  // namespace rollup::core
