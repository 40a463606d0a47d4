// Counts the rows that a long piece of work has read and written, and the rows that it expects. Other sessions see both
// figures before the work commits.
//
// Each figure is the tag of a lock that nobody else takes, which needs neither a commit nor shared memory of the
// extension's own. The view rollup.progress reads them from pg_locks, and tells them apart by the lock's mode.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// A lock whose tag holds 48 bits about a table. The lock for a new value is taken before the old one is released, so a
// reader always finds one.
class Figure {
public:
    Figure(Oid table, LOCKMODE mode) : table_(table), mode_(mode) {}
    Figure(const Figure&) = delete;
    Figure& operator=(const Figure&) = delete;
    ~Figure();

    // A server call.
    void show(uint32 objid, uint16 objsubid);

private:
    Oid table_;
    LOCKMODE mode_;
    std::optional<LOCKTAG> shown_;
};

class RowCounter {
public:
    explicit RowCounter(Oid table);
    RowCounter(const RowCounter&) = delete;
    RowCounter& operator=(const RowCounter&) = delete;
    ~RowCounter();

    // These act on the innermost counter, if there is one. Only rows that were expected may be added.
    static bool is_counting();
    static void expect(int64 rows);
    static void add(int64 rows);

    // expect() and add() in one, as a server call. There must be a counter.
    static void count(int64 expected, int64 done);

private:
    [[nodiscard]] bool is_worth_showing() const;
    void show();

    Figure done_figure_;
    Figure expected_figure_;
    int64 done_ = 0;
    int64 expected_ = 0;
    int64 shown_sum_ = 0;
    TimestampTz shown_at_ = 0;
    RowCounter* outer_;
};

}  // namespace rollup::pg
