// Which rollup reads which, as a graph of numbered tables.
#pragma once

#include "core/standard.h"

namespace rollup::core {

using TableId = unsigned;

// For each rollup, the tables that it reads directly.
using Reads = std::map<TableId, std::vector<TableId>>;

// The rollups, each after all that it reads. Nothing if one reads itself, however indirectly.
std::optional<std::vector<TableId>> refresh_order(const Reads& reads);

// Every table below a rollup, with the length of the shortest way to it.
std::map<TableId, int> depths_below(const Reads& reads, TableId rollup);

}  // namespace rollup::core
