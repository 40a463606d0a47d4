// The statements for materialized views, where they are about a rollup.
#pragma once

#include "pg/error.h"

namespace rollup::api {

// Carries out CREATE, REFRESH, DROP, or an ALTER that sets options. Returns false if the statement is the server's to
// run.
bool run_on_rollup(const PlannedStmt* statement, const char* text, QueryCompletion* completion);

// ALTER, COMMENT or SECURITY LABEL as the same command for a table. Null for anything else.
Node* as_table_command(const Node* command);

}  // namespace rollup::api
