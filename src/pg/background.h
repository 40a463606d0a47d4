// What all of the extension's background processes have in common.
#pragma once

#include "pg/session.h"

namespace rollup::pg {

BackgroundWorker describe_process(const char* name, const char* function);

// Connects as a superuser. The settings, of which the server may lack some, override those of the database.
void connect_process(Oid database, Settings settings, uint32 flags = 0);

}  // namespace rollup::pg
