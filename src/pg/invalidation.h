#pragma once

#include "pg/server.h"

namespace rollup::pg {

// Calls back, for the life of the process, when a relation's cache entry is invalidated: with InvalidOid for all.
// Use this in place of CacheRegisterRelcacheCallback. The server has ten slots for such callbacks, and ends the session
// that asks for an eleventh. It takes three or more itself and Citus five, so all our caches share one.
void on_relation_change(RelcacheCallbackFunction callback);

}  // namespace rollup::pg
