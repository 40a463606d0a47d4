// What the launcher and the workers have in common.
#pragma once

#include "pg/background.h"
#include "pg/error.h"

namespace rollup::worker {

inline bool is_worker = false;
inline int max_workers = 4;
inline int sweep_interval = 60;  // seconds

void begin_process(Oid database);

// Runs `body` in a transaction of its own. Returns the error's message if it failed.
std::optional<std::string> in_transaction(const std::function<void()>& body);

// Returns early when the latch is set.
void sleep_until(TimestampTz time);

inline TimestampTz after(TimestampTz time, std::chrono::microseconds delay) { return time + delay.count(); }

void register_launcher();
void run_launcher();
void run_worker(int slot);

}  // namespace rollup::worker
