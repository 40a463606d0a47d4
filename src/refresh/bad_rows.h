// Errors that a value in a source can cause, and the way from one to its row.
#pragma once

#include "catalog/definition.h"

namespace rollup::refresh {

// Whether a row could have caused the error. That excludes errors about the server's state, about missing objects or
// rights, and from the triggers and constraints of NAME.
bool may_come_from_a_row(const pg::Error& error);

// Runs a step of a refresh, and has the hint of such an error name rollup.culprits.
void naming_culprits(const catalog::Definition& rollup, const std::function<void()>& step);

}  // namespace rollup::refresh
