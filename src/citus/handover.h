// Citus's functions that take a table over, or replace it with a new one, when rollups read that table.
#pragma once

#include "pg/error.h"

namespace rollup::citus {

// Citus refuses a table with triggers, and would take the views on it to the nodes. So the rollups let go of the table
// while `distribute` runs. They keep their rows and seals, and the next refresh of each takes it to the nodes.
void handing_over(Oid table, const std::function<void()>& distribute);

void install_function_hook();

}  // namespace rollup::citus
