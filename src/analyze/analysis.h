// From a rollup's query to its plan.
#pragma once

#include "analyze/facts/survey.h"
#include "analyze/summary.h"
#include "core/properties.h"

namespace rollup::analyze {

struct WantedIndex {
    Oid table;
    std::string columns;  // as CREATE INDEX takes them, in parentheses

    [[nodiscard]] std::string sql() const;
};

// One line of rollup.explain.
struct Note {
    std::string subject;
    core::Strategy strategy;
    std::string reason;
    std::vector<WantedIndex> indexes{};  // that the reason asks for
};

struct Analysis {
    Survey survey;
    std::optional<core::Plan> plan;  // nothing if every refresh is full
    std::optional<core::ResultStage> result_stage;
    std::string why_full;
    std::vector<Note> notes;
    std::optional<Summary> summary;  // if other queries can be answered from the plan

    // The output columns, counted from 0, that identify a row, if any do, and those that are group keys.
    std::optional<std::vector<int>> unique_key;
    std::vector<int> group_keys;

    [[nodiscard]] core::Strategy strategy() const { return plan ? plan->strategy() : core::Strategy::full; }

    // Whether it keeps the results of volatile calls, which a full refresh would make again.
    [[nodiscard]] bool remembers() const { return plan && plan->has<core::Memo>(); }

    // The stages that need a table of their own.
    [[nodiscard]] core::Nodes hidden_stages() const;

    // Whether a Rerun stage reads the source by its name, and so cannot see pending changes that are overlaid on it.
    [[nodiscard]] bool names_source(int source) const;

    // The attributes of a source whose changes matter.
    [[nodiscard]] std::set<int> attributes(int source) const;
};

// Version 0.1 had fewer operators, and so made other plans. A change of plan means a rebuild, which would repeat
// volatile calls. So a rollup from that version keeps its old plan if it stores the results of such calls.
enum class Vintage { present, version_0_1, version_0_1_if_volatile };

// Locks what the query reads, and runs none of it.
Analysis analyze(const Query* query, Vintage vintage = Vintage::present);

// Expressions that are deparsed in here read back the same under any rollup's settings.
void with_deparse_settings(const std::function<void()>& body);

// SQL for a query that reads back the same under the present search path.
std::string query_sql(Query* query);

// SQL for an expression over one relation, with `name` for its columns by number, for the safe search path.
std::string expression_sql(Node* expression, const std::function<std::string(size_t)>& name);

}  // namespace rollup::analyze
