#pragma once

#include "pg/error.h"

namespace rollup::log {

// Inserts a row, and its index entries, that is visible after `command`. No trigger fires.
void insert_row(Relation table, Datum* values, bool* nulls, CommandId command);

}  // namespace rollup::log
