// Reads the texts of pg_stat_statements, in which constants have become $1, $2 and so on.
//
// One text stands for runs with any values of the constants, so no value can be guessed. Each becomes a NULL of
// whatever type its place calls for, and no expression that holds one goes into a rollup.
#pragma once

#include "pg/error.h"

namespace rollup::advise {

// Texts to try in turn, since "date - $1" and "time - $1" want different types. They must not be run.
std::vector<std::string> readings_of(const std::string& normalised);

// The analysed and rewritten query for a reading, or null if it is no SELECT.
Query* analyse_reading(const std::string& reading);

bool has_lost_constant(void* tree);

}  // namespace rollup::advise
