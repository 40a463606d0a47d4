// Keeps routine messages of the server's out of its log.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// Runs `body`, which opens a logical replication slot, and suppresses the two messages that the server logs for that.
// Under steady writes there would be many each second. They are kept if log_min_messages is debug1 or lower.
void without_decoding_chatter(const std::function<void()>& body);

}  // namespace rollup::pg
