#pragma once

#include <optional>

#include "random/model.h"
#include "random/outcome.h"
#include "random/server.h"

namespace rollup::test {

using Failed = std::optional<SqlError>;

/// How long a statement may wait that should not have to. A worker holds a lock for less time than this.
inline constexpr const char* long_wait = "SET lock_timeout = '4s'";
/// For one that is expected to meet the other session's locks.
inline constexpr const char* short_wait = "SET lock_timeout = '10ms'";

/// Two sessions, each with a connection to the database under test and one to the twin. It keeps the transactions of
/// each pair in step, rolls the model back with them, and writes the transcript.
class Sessions {
public:
    /// What a session's open transaction has done, which decides what the other can do without waiting.
    struct Transaction {
        bool has_old_snapshot = false;
        /// It has run DDL, or replaced an index. The other session does nothing until it ends.
        bool excludes = false;
        bool holds_decoder = false;
        /// It has locked one of the extension's tables, for which the worker may be waiting.
        bool blocks_worker = false;
        Names refreshed;
        /// The tables that it has written or altered.
        Names written;
        /// One for the transaction and one for each savepoint: the model to go back to, if it has changed since.
        std::vector<std::optional<Model>> levels;
    };

    Sessions(const Server& server, const Case& test, Outcome& outcome);

    Connection& db(int session) { return pairs_[session].db; }
    Connection& twin(int session) { return pairs_[session].twin; }
    Transaction& transaction(int session) { return pairs_[session].transaction; }
    bool is_open(int session) const { return !pairs_[session].transaction.levels.empty(); }

    const Model& model() const { return model_; }
    /// The changes last as the session's transaction does.
    Model& change_model(int session);

    /// These run in the database under test alone. `attempt` runs `sql` where it is given, in place of the line's text.
    std::string exec(int session, const std::string& sql);
    Failed attempt(Line line, const std::string& sql = "");
    /// The same, but it soon gives up waiting for a lock.
    Failed attempt_briefly(Line line, const std::string& sql = "");
    void exec_in_both(int session, const std::string& sql);

    /// Runs a check, which stays in the transcript only if it finds something or raises an error.
    template <typename Check>
    void check(int session, const std::string& shown, const std::string& complaint, Check find) {
        outcome_.transcript.push_back({.session = session, .text = shown});
        const std::string found = find();
        if (!found.empty()) throw Stop{complaint, found};
        outcome_.transcript.pop_back();
    }

    /// Each does nothing where the session's state does not allow it.
    void begin(int session, const std::string& sql);
    void savepoint(int session);
    void leave_savepoint(int session, bool keep);
    void end(int session, const std::string& ending);
    void prepare(int session);
    void end_prepared(int session, const std::string& ending);

    /// After an error in either database, takes both back to the last savepoint, or out of the transaction.
    void recover(int session);
    /// The same, after an error that the manual allows.
    void refused(int session);
    /// Forgets the locks of a statement that was its own transaction.
    void settle(int session);

private:
    struct Pair {
        Connection db;
        Connection twin;
        Transaction transaction;
    };

    void undo_level(int session);
    void close(int session, const std::string& ending);

    Outcome& outcome_;
    Pair pairs_[2];
    Model model_;
};

/// Runs a statement, or a COPY if there is input.
Failed error_of(Connection& db, const std::string& sql, const std::string& input);

}  // namespace rollup::test
