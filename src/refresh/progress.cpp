#include "refresh/progress.h"

namespace rollup::refresh {
namespace {

Progress* innermost = nullptr;

}  // namespace

Progress::Progress(Oid table, TimestampTz started_at)
    : table_(table), started_at_(started_at), outer_(std::exchange(innermost, this)) {}

Progress::~Progress() {
    if (shown_) LockRelease(&*shown_, AccessShareLock, true);
    innermost = outer_;
}

void Progress::enter(Phase phase) {
    if (innermost == nullptr) return;
    const int64 milliseconds = innermost->started_at_ / 1000;
    const LOCKTAG tag{MyDatabaseId,
                      innermost->table_,
                      static_cast<uint32>(milliseconds / 1000),
                      static_cast<uint16>(static_cast<int64>(phase) * 1000 + milliseconds % 1000),
                      LOCKTAG_USERLOCK,
                      DEFAULT_LOCKMETHOD};
    pg::call(LockAcquire, &tag, AccessShareLock, true, true);
    if (const auto before = std::exchange(innermost->shown_, tag))
        pg::call(LockRelease, &*before, AccessShareLock, true);
}

}  // namespace rollup::refresh
