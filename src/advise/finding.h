// What the advisor says, and the judges that say it. Each kind of finding has a file of its name.
#pragma once

#include "catalog/definition.h"
#include "core/sql.h"

namespace rollup::advise {

struct Finding {
    Oid name;
    std::string kind;
    std::string reason;
    std::string fix;
};
using Findings = std::vector<Finding>;

// Without `with_texts`, a finding holds no error text and no expression of the query.
struct Subject {
    const catalog::Definition& rollup;
    bool with_texts;
};

Findings lagging(const Subject& subject);
Findings too_large(const Subject& subject);
Findings unread(const Subject& subject);
Findings missing_index(const Subject& subject);
Findings candidates();

// All of those, for what the current user may see.
Findings advise();

// Runs `body` and then gives up its locks. It waits only a moment for each. Returns the error, if there was one.
std::optional<std::string> attempt(const std::function<void()>& body);

// The rows of a statement on the catalogs, whatever the user's search path. NULL comes as an empty string.
std::vector<core::Strings> look_up(const std::string& sql);

// The plan for SQL that this extension wrote, with no rollup in the place of a source.
const Plan& plan_of(const std::string& sql);

// The planner's estimate for the tables together.
double estimated_rows(const std::vector<Oid>& tables);

// For reasons and fixes.
std::string in_words(core::Duration time);
std::string counted(int64 count, std::string_view noun);
std::string name_literal(Oid relation);
std::string clipped(const std::string& name, int bytes);  // at the end of a character

}  // namespace rollup::advise
