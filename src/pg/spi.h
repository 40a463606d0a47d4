// SQL for DDL and bookkeeping, with values passed as text.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

using Text = std::optional<std::string>;
using TextRows = std::vector<std::vector<Text>>;

// Of numbers.
std::string array_text(const auto& elements) { return fmt::format("{{{}}}", fmt::join(elements, ",")); }

// Runs any statements under a fresh snapshot.
TextRows execute(const std::string& sql);

// Runs one statement whose $n are of type text. Its plan is kept for the life of the backend, under the address of
// `sql`, which must be a constant.
TextRows execute_prepared(const char* sql, const std::vector<Text>& parameters);

}  // namespace rollup::pg
