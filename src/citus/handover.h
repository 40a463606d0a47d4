// Citus's functions that take a table over, or replace it with a new one, when rollups read that table.
#pragma once

#include "pg/error.h"

namespace rollup::citus {

// Citus refuses to distribute a table with triggers, and would take the views on it to the nodes. So the rollups
// release the table while `distribute` runs. They keep their rows and seals, and each is taken to the nodes by its next
// refresh.
void handing_over(Oid table, const std::function<void()>& distribute);

void install_function_hook();

}  // namespace rollup::citus
