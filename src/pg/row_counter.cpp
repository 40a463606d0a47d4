#include "pg/row_counter.h"

namespace rollup::pg {
namespace {

RowCounter* innermost_counter = nullptr;

}  // namespace

Figure::~Figure() {
    if (shown_) LockRelease(&*shown_, mode_, true);
}

void Figure::show(uint32 objid, uint16 objsubid) {
    if (shown_ && shown_->locktag_field3 == objid && shown_->locktag_field4 == objsubid) return;
    const LOCKTAG tag{MyDatabaseId, table_, objid, objsubid, LOCKTAG_USERLOCK, DEFAULT_LOCKMETHOD};
    LockAcquire(&tag, mode_, true, true);
    if (const auto before = std::exchange(shown_, tag)) LockRelease(&*before, mode_, true);
}

RowCounter::RowCounter(Oid table)
    : done_figure_(table, RowShareLock),
      expected_figure_(table, RowExclusiveLock),
      outer_(std::exchange(innermost_counter, this)) {}

RowCounter::~RowCounter() { innermost_counter = outer_; }

bool RowCounter::is_counting() { return innermost_counter != nullptr; }

void RowCounter::expect(int64 rows) {
    if (is_counting()) call(count, rows, int64{0});
}

void RowCounter::add(int64 rows) {
    if (!is_counting()) return;
    innermost_counter->done_ += rows;
    if (innermost_counter->is_worth_showing()) call([] { innermost_counter->show(); });
}

void RowCounter::count(int64 expected, int64 done) {
    innermost_counter->expected_ += expected;
    innermost_counter->done_ += done;
    if (innermost_counter->is_worth_showing()) innermost_counter->show();
}

// A progress bar needs no more than a few hundred steps, and a few quick rows are not worth taking two locks.
bool RowCounter::is_worth_showing() const {
    constexpr int64 steps = 500;
    constexpr int64 few_rows = 32;
    constexpr int milliseconds = 10;
    const int64 news = done_ + expected_ - shown_sum_;
    return news > expected_ / steps &&
           (news >= few_rows || TimestampDifferenceExceeds(shown_at_, GetCurrentTimestamp(), milliseconds));
}

void RowCounter::show() {
    expected_figure_.show(static_cast<uint32>(expected_), static_cast<uint16>(expected_ >> 32));
    done_figure_.show(static_cast<uint32>(done_), static_cast<uint16>(done_ >> 32));
    shown_sum_ = done_ + expected_;
    shown_at_ = GetCurrentTimestamp();
}

}  // namespace rollup::pg
