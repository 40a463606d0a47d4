// Empty children that another extension gives a source, with no command, as TimescaleDB does with a hypertable's
// chunks. It may write them at once, so they are taken on when the transaction is about to commit.
#pragma once

#include "pg/error.h"

namespace rollup::ddl {

class NewChild {
public:
    // Nothing unless the table is an empty one that this transaction has made.
    static std::shared_ptr<NewChild> note(Oid child, Oid parent);

    // For each trigger that is made, on whichever table. The extension may copy the capture trigger of the parent.
    static void note_trigger(Oid trigger);

    // Call it for each statement. The copied trigger is an ordinary one, so a statement that runs with
    // session_replication_role = replica may write rows that it misses.
    static void note_statement() noexcept;

    // Starts capture, and appends a marker if rows may have been written uncaptured.
    void adopt() const;

private:
    [[nodiscard]] bool has_always_been_captured() const;

    Oid child_ = InvalidOid;
    Oid parent_ = InvalidOid;
    std::vector<Oid> early_triggers_;  // those that were made while it was empty
};

}  // namespace rollup::ddl
