#include "random/races.h"

#include <chrono>
#include <thread>

namespace rollup::test {

Failed Races::submit(const Step& step, const std::string& text) {
    Line line{.session = step.session, .text = text, .computed = step.computed};
    const std::string sql = step.computed ? sessions_.db(step.session).value("SELECT " + text) : text;
    return step.rival_before.empty() ? sessions_.attempt(line, sql) : race(step, line, sql);
}

/// Nothing is checked meanwhile: a reader's locks would make the command wait before it has taken any of its own.
Failed Races::race(const Step& step, Line line, const std::string& sql) {
    ++outcome_.races;
    Connection& db = sessions_.db(step.session);
    // If a refresh replaces an index of the table, it is the refresh that must give way.
    const bool reindexes = contains(sql, "CONCURRENTLY");
    if (reindexes) db.exec("SET deadlock_timeout = '1min'");
    is_on_ = true;
    for (const Step& rival : step.rival_before) take_(rival);
    line.mode = Line::Mode::start;
    outcome_.transcript.push_back(line);
    db.send(sql);
    wait_until_blocked(step.session);
    for (const Step& rival : step.rival_after) {
        if (sessions_.is_open(rival.session)) take_(rival);
    }
    sessions_.end(1 - step.session, "COMMIT");
    is_on_ = false;

    outcome_.transcript.push_back({.session = step.session, .mode = Line::Mode::finish});
    Failed failed;
    try {
        db.finish();
    } catch (const SqlError& error) {
        failed = error;
    }
    if (reindexes && !failed) db.exec("RESET deadlock_timeout");
    return failed;
}

/// A command that lets go of its locks and tries again may never be seen to wait, so this does not insist.
void Races::wait_until_blocked(int session) {
    Connection& db = sessions_.db(session);
    const std::string blockers = fmt::format("SELECT cardinality(pg_blocking_pids({}))", db.backend_pid());
    for (int polls = 0; polls < 100 && db.busy() && sessions_.twin(session).number(blockers) == 0; ++polls)
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

}  // namespace rollup::test
