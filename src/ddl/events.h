// Follows DDL. The server reports each object as a command touches it, and the event trigger acts when it has ended.
#pragma once

#include "catalog/definition.h"

namespace rollup::ddl {

void install_ddl_hook();
void on_ddl_event(const EventTriggerData& event);

// Drops rollups that the user has named, in one step with some other relations, and follows the cascade.
void drop_by_name(const std::vector<catalog::Definition>& rollups, DropBehavior behavior,
                  const std::vector<Oid>& along = {});

// Follows the DDL that no event trigger will report. It may capture rows, so call it before the last flush.
void follow_ddl_before_commit();

// At the end of a transaction, or when a subtransaction is rolled back.
void forget_ddl(SubTransactionId since);

}  // namespace rollup::ddl
