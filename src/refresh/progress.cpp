#include "refresh/progress.h"

namespace rollup::refresh {
namespace {

Progress* innermost = nullptr;

}  // namespace

Progress::Progress(Oid table, TimestampTz started_at)
    : started_at_(started_at), phase_(table, AccessShareLock), rows_(table), outer_(std::exchange(innermost, this)) {}

Progress::~Progress() { innermost = outer_; }

void Progress::enter(Phase phase) {
    if (innermost == nullptr) return;
    const int64 milliseconds = innermost->started_at_ / 1000;
    pg::call([&] {
        innermost->phase_.show(static_cast<uint32>(milliseconds / 1000),
                               static_cast<uint16>(static_cast<int64>(phase) * 1000 + milliseconds % 1000));
    });
}

}  // namespace rollup::refresh
