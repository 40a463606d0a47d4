// What rollup.alter and drop share with the statements for materialized views.
#pragma once

#include "pg/error.h"

namespace rollup::api {

// The arguments of rollup.alter.
struct Alteration {
    std::optional<std::string> refresh{};
    std::optional<std::string> capture{};
    std::optional<bool> paused{};
    std::optional<bool> rewrite{};
};
void alter(Oid table, const Alteration& change);

// Without a worker, gives up the slot and the entries of the log that no rollup needs any more.
void tidy_after_drop();

}  // namespace rollup::api
