// The errors that the manual allows, where the twin is not needed to tell.
#pragma once

#include "random/sessions.h"

namespace rollup::test {

/// The first key that is too long for a B-tree makes a refresh replace that index, which has to wait for its readers.
/// One that builds the indexes of a new hidden table waits for a REINDEX CONCURRENTLY, which may wait for its snapshot.
inline bool waited_to_replace_index(const SqlError& error) {
    if (error.sqlstate() == "40P01" && contains(error.what(), "CREATE INDEX"))
        return contains(error.what(), "virtual transaction");
    return (error.sqlstate() == "55P03" || error.sqlstate() == "40P01") && contains(error.what(), "DROP INDEX");
}

/// A publication of a rollup's table keeps the columns that it names as they are.
inline bool publication_needs_column(const SqlError& error) {
    return (error.sqlstate() == "0A000" || error.sqlstate() == "2BP01") &&
           contains(error.what(), "publication results");
}

/// Giving way releases no lock from earlier in the transaction.
inline bool deadlocked_with_worker(const Sessions::Transaction& transaction, const SqlError& error) {
    return transaction.blocks_worker && error.sqlstate() == "40P01";
}

inline bool is_snapshot_too_old(const Sessions::Transaction& transaction, const SqlError& error) {
    return transaction.has_old_snapshot && error.sqlstate() == "40001";
}

}  // namespace rollup::test
