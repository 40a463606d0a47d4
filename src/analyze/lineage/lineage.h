#pragma once

#include "pg/error.h"

namespace rollup::analyze {

inline constexpr const char* row_id_column = "_row_id";
inline constexpr const char* source_id_column = "_source_id";

// SQL for the query with those two columns added. Its ids derive from `salt` and the rows alone. Raises an error for a
// shape that has no such ids.
std::string with_lineage(const Query* query, const std::string& salt,
                         const std::function<bool(Oid table)>& has_lineage);

}  // namespace rollup::analyze
