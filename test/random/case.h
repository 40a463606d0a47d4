#pragma once

#include "random/feature_groups.h"
#include "random/schema.h"
#include "support/oracle.h"

namespace rollup::test {

struct Rollup {
    enum class Form {
        /// Anything that the feature groups allow.
        general,
        /// One GROUP BY, with reports.
        summary,
        /// Reads the view or the retypable columns, and so stays valid under any DDL of a case.
        adaptable,
    };

    std::string name;
    Features features;
    Form form = Form::general;
    /// False for a query from beyond the feature groups under test, which need only be right.
    bool must_be_incremental = true;
    /// Siblings share this, and have the same column names.
    std::string family;

    /// The rest follows from the above, the schema and these choices.
    Choices choices;
    Strings views;
    std::string query;
    /// A reader's condition on the output, for the live view to push down.
    std::string filter;
    Comparison comparison = Comparison::by_text;
    bool reads_clock = false;
    /// Other queries on its table, for the planner rewrite.
    Strings reports;
};

/// The query and the views that were made for it.
inline std::string text_of(const Rollup& rollup) { return join(rollup.views) + " " + rollup.query; }

struct Step {
    enum class Kind {
        // These run in the twin too.
        begin,
        savepoint,
        release,
        undo,
        end,
        end_in_two_phases,
        write,
        ddl,
        // These do not.
        /// DDL on a rollup's own tables, or on the extension's.
        upkeep,
        refresh,
        verify,
        /// Replaces the rollup if it exists.
        create,
        switch_capture,
        drop,
    };

    /// What DDL or upkeep means to the rollups that read `table`, and to the other session.
    enum class Effect {
        /// It changes no result, and locks the table.
        none,
        /// It changes no result, and locks out no reader or writer.
        unnoticed,
        publishes,
        rebuilds,
        /// It rebuilds those that read `column`.
        retypes,
        /// The view now reads `table`.
        replaces_view,
    };

    /// How a rollup is created, where the case allows it.
    enum class Spelling { function, statement, adoption };

    Kind kind = Kind::write;
    /// 0 or 1.
    int session = 0;
    /// The statement, COMMIT or ROLLBACK, the method of a refresh, or the rollup whose query to create.
    std::string text;
    /// The data of a COPY.
    std::string input;
    /// The text is an SQL expression that gives the statement, since the names of hidden tables hold OIDs.
    bool computed = false;
    std::string rollup;
    std::string capture;
    Spelling spelling = Spelling::function;
    Effect effect = Effect::none;
    std::string table;
    std::string column;
    /// A transaction of the other session that this step races with: it starts between the two lists.
    std::vector<Step> rival_before;
    std::vector<Step> rival_after;
};

/// A value that says all there is to run. Any part of it may be left out, which is how it is shrunk.
struct Case {
    Schema schema;
    /// The server has the library in shared_preload_libraries, and so has workers.
    bool preloaded = false;
    /// For all sessions.
    std::string settings;
    Strings setup;
    /// Steps create them.
    std::vector<Rollup> rollups;
    std::vector<Step> steps;
};

/// `capture` is trigger, wal or mixed.
Case generate_case(uint64_t seed, const Features& features, const std::string& capture);
/// Keeps the rollup's name, features and expectation, and gives it a new query.
Rollup with_query(Dice dice, const Schema& schema, Rollup rollup);

}  // namespace rollup::test
