// One refresh of one rollup.
#pragma once

#include "catalog/control.h"
#include "catalog/rollup.h"

namespace rollup::refresh {

enum class Method { automatic, incremental, full };

// Afterwards the table holds every change that the caller can see. The caller has checked the user's rights.
catalog::HistoryEntry refresh(Oid table, Method method);

// Raises an error in the middle of a statement that writes one of the tables.
void require_captured(Oid delta, const std::vector<Oid>& tables, const char* action);

}  // namespace rollup::refresh
