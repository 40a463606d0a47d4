#pragma once

#include "pg/error.h"

namespace rollup::ddl {

// After the command: warns if the trigger is on a rollup, and no refresh can fire it.
void warn_unless_it_fires(const CreateTrigStmt* command);

}  // namespace rollup::ddl
