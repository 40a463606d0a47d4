// The errors that the manual allows, where the twin is not needed to tell.
#pragma once

#include "random/sessions.h"

namespace rollup::test {

/// The first key that is too long for a B-tree makes a refresh replace that index, which has to wait for its readers.
inline bool waited_to_replace_index(const SqlError& error) {
    return (error.sqlstate() == "55P03" || error.sqlstate() == "40P01") && contains(error.what(), "DROP INDEX");
}

/// A publication of a rollup's table keeps the columns that it names as they are.
inline bool publication_needs_column(const SqlError& error) {
    return (error.sqlstate() == "0A000" || error.sqlstate() == "2BP01") &&
           contains(error.what(), "publication results");
}

inline bool is_snapshot_too_old(const Sessions::Transaction& transaction, const SqlError& error) {
    return transaction.has_old_snapshot && error.sqlstate() == "40001";
}

}  // namespace rollup::test
