// Follows DDL. The server reports each object as a command touches it, and the event trigger acts when it has ended.
#pragma once

#include "pg/error.h"

namespace rollup::ddl {

void install_ddl_hook();
void on_ddl_event(const EventTriggerData& event);

// Acts on what was touched so far. For DDL that is no command of its own.
void follow_ddl();

// Acts on what no command's end will follow. It may capture rows, so it comes before the last flush.
void follow_ddl_before_commit();

// At the end of a transaction, or when a subtransaction is rolled back.
void forget_ddl(SubTransactionId since);

}  // namespace rollup::ddl
