// Lets statements read batches as rows, with no tuple formed for each. Such *packed* rows have a batch in each row of
// their store, while their descriptor and their size are those of the rows in the batches.
#pragma once

#include "pg/rows.h"

namespace rollup::log {

void add_batch(const pg::Rows& packed, Datum batch);
void each_batch(const pg::Rows& packed, const std::function<void(Datum)>& visit);

// The name under which to publish packed rows, by which the planner knows them.
std::string packed_name(int number);

// Whether named rows are packed, and as many as a table that the server would scan in parallel.
bool is_worth_sharing(const std::string& name, int64 rows);

void install_batch_scan();

}  // namespace rollup::log
