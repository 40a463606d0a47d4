#include "random/sessions.h"

#include <utility>

namespace rollup::test {

Failed error_of(Connection& db, const std::string& sql, const std::string& input) {
    if (input.empty()) return db.error_of(sql);
    try {
        db.copy_in(sql, input);
        return std::nullopt;
    } catch (const SqlError& error) {
        return error;
    }
}

Sessions::Sessions(const Server& server, const Case& test, Outcome& outcome)
    : outcome_(outcome),
      pairs_{{server.connect(), server.connect_to_twin()}, {server.connect(), server.connect_to_twin()}},
      model_{.schema = &test.schema, .viewed = test.schema.tables[0].name} {
    for (Pair& pair : pairs_) {
        pair.db.exec(test.settings + "; " + long_wait);
        pair.twin.exec(test.settings + "; " + short_wait);
    }
}

Model& Sessions::change_model(int session) {
    // Not saved at the start of the level, since the other session may have committed a change of its own since.
    for (std::optional<Model>& saved : transaction(session).levels) {
        if (!saved) saved = model_;
    }
    return model_;
}

std::string Sessions::exec(int session, const std::string& sql) {
    outcome_.transcript.push_back({.session = session, .text = sql});
    return db(session).value(sql);
}

Failed Sessions::attempt(Line line, const std::string& sql) {
    Failed failed = error_of(db(line.session), sql.empty() ? line.text : sql, line.input);
    if (failed) line.error = failed->sqlstate();
    outcome_.transcript.push_back(std::move(line));
    return failed;
}

Failed Sessions::attempt_briefly(Line line, const std::string& sql) {
    const int session = line.session;
    exec(session, short_wait);
    Failed failed = attempt(std::move(line), sql);
    // In a transaction, the rollback that follows an error takes the setting back.
    if (!failed || !db(session).in_transaction()) exec(session, long_wait);
    return failed;
}

void Sessions::exec_in_both(int session, const std::string& sql) {
    exec(session, sql);
    twin(session).exec(sql);
}

void Sessions::begin(int session, const std::string& sql) {
    if (is_open(session)) return;
    exec_in_both(session, sql);
    transaction(session) = {.has_old_snapshot = contains(sql, "REPEATABLE"), .levels = {std::nullopt}};
}

void Sessions::savepoint(int session) {
    if (!is_open(session)) return;
    exec_in_both(session, "SAVEPOINT s");
    transaction(session).levels.emplace_back();
}

void Sessions::leave_savepoint(int session, bool keep) {
    if (transaction(session).levels.size() < 2) return;
    exec_in_both(session, keep ? "RELEASE s" : "ROLLBACK TO s; RELEASE s");
    if (!keep) undo_level(session);
    transaction(session).levels.pop_back();
}

void Sessions::end(int session, const std::string& ending) {
    if (!is_open(session)) return;
    exec_in_both(session, ending);
    close(session, ending);
}

// The name of a prepared transaction is unique in the cluster.
void Sessions::prepare(int session) {
    exec(session, "PREPARE TRANSACTION 'p'");
    twin(session).exec("PREPARE TRANSACTION 'twin'");
}

void Sessions::end_prepared(int session, const std::string& ending) {
    exec(session, ending + " PREPARED 'p'");
    twin(session).exec(ending + " PREPARED 'twin'");
    close(session, ending);
}

void Sessions::recover(int session) {
    if (transaction(session).levels.size() > 1) {
        exec_in_both(session, "ROLLBACK TO s");
        undo_level(session);
    } else if (is_open(session)) {
        end(session, "ROLLBACK");
    } else if (db(session).in_transaction()) {
        exec(session, "ROLLBACK");
    }
}

void Sessions::refused(int session) {
    ++outcome_.refusals;
    recover(session);
}

void Sessions::settle(int session) {
    if (!is_open(session)) transaction(session) = {};
}

void Sessions::undo_level(int session) {
    const std::optional<Model> saved = std::exchange(transaction(session).levels.back(), std::nullopt);
    if (saved) model_ = *saved;
}

void Sessions::close(int session, const std::string& ending) {
    transaction(session).levels.resize(1);
    if (ending == "ROLLBACK") undo_level(session);
    transaction(session) = {};
}

}  // namespace rollup::test
