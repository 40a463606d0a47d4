// The parameters in WITH (...) and SET (...). Those that begin with "rollup." are options, and the others the table's.
#pragma once

#include "core/sql.h"
#include "pg/error.h"

namespace rollup::api {

bool has_rollup_option(const List* parameters);

// The others, as SQL.
core::Strings storage_parameters(const List* parameters);

class WithClause {
public:
    // Refuses an option that is not `known`, or is given twice.
    WithClause(const List* parameters, const core::Strings& known);

    [[nodiscard]] std::optional<std::string> word(const char* option) const;
    [[nodiscard]] std::optional<bool> flag(const char* option) const;

private:
    std::map<std::string, DefElem*> options_;
};

}  // namespace rollup::api
