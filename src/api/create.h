// What rollup.create shares with the other ways to make or redefine a rollup.
#pragma once

#include "analyze/analysis.h"
#include "api/input.h"

namespace rollup::api {

// The arguments of rollup.create.
struct Creation {
    NewName name{};
    std::function<Query*()> query{};  // called under the settings that the rollup pins
    std::string refresh = "eager";
    std::string capture = "trigger";
    bool populate = true;
    bool replace = false;
    bool lineage = false;
    std::function<void(Oid table)> before_fill{};
};

struct Created {
    Oid table;
    int64 rows_written;
};

// Call it inside pg::giving_way().
Created create(const Creation& creation);

// Before anything is made, so that bad input is refused quickly and without locking out writers.
analyze::Analysis check_query(Query* query, Oid owner);

// Under the active snapshot. One that was restored counts as populated.
bool is_populated(Oid table);

// The notices and warnings that a new query deserves.
void tell_about(const analyze::Analysis& analysis, const Query* query, const std::string& name);

}  // namespace rollup::api
