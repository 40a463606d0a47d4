// Takes each step of a case, and knows which of them would wait for the other session and which errors the manual
// allows. Any other error ends the case.

#include "random/runner.h"

#include <chrono>
#include <thread>

#include "random/checks.h"
#include "random/twin.h"

namespace rollup::test {
namespace {

constexpr long long most_rows = 5000;

/// The first key that is too long for a B-tree makes a refresh replace that index, which has to wait for its readers.
bool waited_to_replace_index(const SqlError& error) {
    return (error.sqlstate() == "55P03" || error.sqlstate() == "40P01") && contains(error.what(), "DROP INDEX");
}

/// Readers then wait in turn, until the transaction ends.
bool has_replaced_index(Connection& db) {
    return db.number(
               "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' "
               "AND relation NOT IN (SELECT oid FROM pg_class)") > 0;
}

/// A publication of a rollup's table keeps the columns that it names as they are.
bool publication_needs_column(const SqlError& error) {
    return (error.sqlstate() == "0A000" || error.sqlstate() == "2BP01") &&
           contains(error.what(), "publication results");
}

class Run {
    using Kind = Step::Kind;

public:
    Run(const Server& server, const Case& test, Outcome& outcome)
        : test_(test),
          outcome_(outcome),
          sessions_(server, test, outcome),
          checks_(sessions_, test, outcome),
          twin_(sessions_, test.schema, outcome) {}

    void all() {
        set_up();
        for (const Step& step : test_.steps) {
            ++outcome_.steps_begun;
            const size_t lines = outcome_.transcript.size();
            if (!sessions_.transaction(1 - step.session).excludes) take(step);
            sessions_.settle(step.session);
            if (outcome_.transcript.size() > lines) check_after(step);
        }
        for (const int session : {0, 1}) sessions_.end(session, "COMMIT");
        // A session that has written to a table's old file may go on reading it, so both look.
        for (const int session : {0, 1}) twin_.compare_rows(session);
        twin_.compare_indexed_rows(1);
    }

private:
    void set_up() {
        try {
            for (const std::string& statement : test_.setup) {
                twin_.write({.text = statement}, false);
            }
            Connection& twin = sessions_.twin(0);
            for (const Rollup& rollup : test_.rollups) {
                for (const std::string& view : rollup.views) sessions_.exec_in_both(0, view);
                for (const std::string& report : rollup.reports) twin.exec(report);
                if (twin.number("SELECT count(q.*) FROM (" + rollup.query + ") q") > most_rows)
                    throw Stop{"too many rows", "", Outcome::Verdict::unusable};
            }
            for (const Table& table : test_.schema.all_tables()) twin.exec("TABLE " + table.name + " LIMIT 0");
            sessions_.settle(0);
        } catch (const SqlError& error) {
            throw Stop{error.sqlstate(), error.what(), Outcome::Verdict::unusable};
        }
    }

    void take(const Step& step) {
        const int session = step.session;
        if (!step.rollup.empty() && step.kind != Kind::create && !sessions_.model().rollups.contains(step.rollup))
            return;
        if (!step.rival_before.empty() && (sessions_.is_open(0) || sessions_.is_open(1))) return;
        switch (step.kind) {
            case Kind::begin:
                return sessions_.begin(session, step.text);
            case Kind::savepoint:
                return sessions_.savepoint(session);
            case Kind::release:
            case Kind::undo:
                return sessions_.leave_savepoint(session, step.kind == Kind::release);
            case Kind::end:
                return sessions_.end(session, step.text);
            case Kind::end_in_two_phases:
                return end_in_two_phases(session, step.text);
            case Kind::write:
                return twin_.write(step, in_race_);
            case Kind::ddl:
                return ddl(step);
            case Kind::upkeep:
                return upkeep(step);
            case Kind::refresh:
                return refresh(step);
            case Kind::verify:
                return checks_.verify(session, step.rollup);
            case Kind::create:
                return create(step);
            case Kind::switch_capture:
                return switch_capture(step);
            case Kind::drop:
                return drop(step);
        }
    }

    void check_after(const Step& step) {
        const int session = step.session;
        const int other = 1 - session;
        twin_.compare_rows(session);
        if (step.kind != Kind::write && !sessions_.is_open(other)) twin_.compare_identities(session);
        // The first rollups of a case have just been checked, and nothing is pending yet.
        has_begun_ = has_begun_ || step.kind != Kind::create;
        if (has_begun_) checks_.readers(session);
        if (sessions_.is_open(other) && !sessions_.transaction(session).excludes) checks_.readers(other);
    }

    void end_in_two_phases(int session, const std::string& ending) {
        if (!sessions_.is_open(session)) return;
        sessions_.prepare(session);
        if (!sessions_.transaction(session).excludes) checks_.readers(session);
        sessions_.end_prepared(session, ending);
    }

    void ddl(const Step& step) {
        const int session = step.session;
        // TRUNCATE and rewrites ignore snapshots: under an older one, the query itself has no right answer.
        const bool is_gentle = step.effect == Step::Effect::unnoticed || step.effect == Step::Effect::publishes;
        if (sessions_.is_open(1 - session) && !is_gentle) return;
        const Failed failed = submit(step, step.text);

        Model after = sessions_.model();
        after.follow(step);
        if (failed && (publication_needs_column(*failed) ||
                       twin_.explains_refusal(session, *failed, after.wal_sources(), step.text))) {
            return refused(session);
        }
        // Above READ COMMITTED, a change of type cannot replace a rollup that was refreshed after the snapshot.
        if (failed && step.effect == Step::Effect::retypes && lost_a_race(session, *failed)) return refused(session);
        if (!twin_.repeat(step, failed)) return;
        ++outcome_.ddl;
        sessions_.change_model(session).follow(step);
        sessions_.transaction(session).excludes = true;
        if (step.effect != Step::Effect::publishes) sessions_.transaction(session).written.insert(step.table);
        if (step.effect != Step::Effect::retypes) return;
        for (const auto& [name, rollup] : sessions_.model().rollups) checks_.columns(session, name);
    }

    void upkeep(const Step& step) {
        const int session = step.session;
        if (sessions_.is_open(1 - session) || sessions_.model().rollups.empty()) return;
        if (const Failed failed = submit(step, step.text)) {
            // The table lacks the column, or a row filter cannot take its type.
            const bool bad_column = step.effect == Step::Effect::publishes &&
                                    (failed->sqlstate() == "42703" || contains(failed->what(), "publication WHERE"));
            if (!bad_column && failed->sqlstate() != "25001") throw SqlError(*failed);
            return sessions_.recover(session);
        }
        ++outcome_.ddl;
        sessions_.transaction(session).excludes = true;
    }

    void refresh(const Step& step) {
        const int session = step.session;
        const Installed rollup = sessions_.model().rollups.at(step.rollup);
        if (sessions_.transaction(1 - session).refreshed.contains(step.rollup)) return;
        if (rollup.from_wal && decoder_would_wait(session)) return;
        const bool lacks_slot = rollup.from_wal && !has_slot();
        const bool incremental = step.text == "incremental";
        Sessions::Transaction& transaction = sessions_.transaction(session);
        transaction.refreshed.insert(step.rollup);
        transaction.holds_decoder = transaction.holds_decoder || rollup.from_wal;
        try {
            in_one_instant(session, rollup.definition->reads_clock, [&] {
                const std::string used = sessions_.exec(
                    session, fmt::format("SELECT method FROM rollup.refresh('{}', '{}')", step.rollup, step.text));
                if (incremental && used == "full" && !rollup.may_rebuild)
                    throw Stop{"an incremental refresh was full", last_reason(session, step.rollup)};
                outcome_.incremental_refreshes += used == "delta" || used == "recompute";
                checks_.table(session, step.rollup, "the table is wrong after a refresh");
                checks_.verify(session, step.rollup);
            });
        } catch (const SqlError& error) {
            const bool cannot_decode =
                rollup.from_wal && error.sqlstate() == "25000" &&
                (transaction.has_old_snapshot || has_written_source(session, *rollup.definition));
            const bool cannot_make_slot = lacks_slot && sessions_.is_open(session) && error.sqlstate() == "55000" &&
                                          contains(error.what(), "slot");
            const bool has_rival = sessions_.is_open(1 - session) || in_race_;
            if (!lost_a_race(session, error) && !cannot_decode && !cannot_make_slot &&
                !(has_rival && waited_to_replace_index(error))) {
                throw;
            }
            return refused(session);
        }
        if (sessions_.is_open(session)) {
            if (has_replaced_index(sessions_.db(session))) transaction.excludes = true;
        } else {
            sessions_.change_model(session).rollups[step.rollup] = {rollup.definition, rollup.from_wal};
        }
    }

    void create(const Step& step) {
        const int session = step.session;
        const auto definition = std::find_if(test_.rollups.begin(), test_.rollups.end(),
                                             [&](const Rollup& rollup) { return rollup.name == step.text; });
        if (definition == test_.rollups.end()) return;
        const bool exists = sessions_.model().rollups.contains(step.rollup);
        const bool to_wal = step.capture == "wal";
        if (sessions_.is_open(1 - session) && (exists || (to_wal && decoder_would_wait(session)))) return;
        const std::string version_sql =
            fmt::format("SELECT version FROM rollup.status WHERE name = '{}'::regclass", step.rollup);
        const std::string old_version = exists ? sessions_.db(session).value(version_sql) : "";
        const bool may_stay_empty =
            sessions_.transaction(session).has_old_snapshot || (to_wal && sessions_.is_open(session));
        const bool races = !step.rival_before.empty();

        in_one_instant(session, definition->reads_clock && !races && !sessions_.is_open(1 - session), [&] {
            sessions_.db(session).take_notices();
            if (!call(step,
                      fmt::format("SELECT rollup.create('{}', $q$ {} $q$, 'manual', '{}'{})", step.rollup,
                                  definition->query, step.capture, exists ? ", replace => true" : ""),
                      *definition)) {
                return;
            }
            const bool stays_empty = contains(join(sessions_.db(session).take_notices()), "unpopulated");
            if (stays_empty && !may_stay_empty) throw Stop{"the new table is unpopulated"};
            const bool is_new = !exists || sessions_.db(session).value(version_sql) != old_version;

            Installed& rollup = sessions_.change_model(session).rollups[step.rollup];
            const bool switches_roughly = rollup.from_wal != to_wal && sessions_.is_open(session);
            rollup.may_rebuild = is_new ? stays_empty : rollup.may_rebuild || switches_roughly;
            rollup.definition = &*definition;
            rollup.from_wal = to_wal;
            checks_.columns(session, step.rollup);
            const bool clock_stands = !definition->reads_clock || sessions_.db(session).in_transaction();
            if (is_new && !stays_empty && !races && clock_stands)
                checks_.table(session, step.rollup, "the new table is wrong");
        });
    }

    void switch_capture(const Step& step) {
        const int session = step.session;
        if (sessions_.is_open(1 - session)) return;
        const std::string sql = fmt::format("SELECT rollup.alter('{}', capture => '{}')", step.rollup, step.capture);
        if (!call(step, sql, *sessions_.model().rollups.at(step.rollup).definition)) return;
        Installed& rollup = sessions_.change_model(session).rollups.at(step.rollup);
        const bool to_wal = step.capture == "wal";
        if (rollup.from_wal != to_wal && sessions_.is_open(session)) rollup.may_rebuild = true;
        rollup.from_wal = to_wal;
    }

    void drop(const Step& step) {
        if (sessions_.is_open(1 - step.session)) return;
        if (call(step, step.text, *sessions_.model().rollups.at(step.rollup).definition))
            sessions_.change_model(step.session).rollups.erase(step.rollup);
    }

    /// Calls a function that makes, changes or drops a rollup. False if it is refused for a reason from the manual.
    bool call(const Step& step, const std::string& sql, const Rollup& definition) {
        const int session = step.session;
        // Beside an open transaction it is only tried, for the sake of that transaction's old snapshot.
        const bool has_rival = sessions_.is_open(1 - session);
        const Failed failed = has_rival ? sessions_.attempt_briefly({session, sql}) : submit(step, sql);
        if (!failed) {
            sessions_.transaction(session).excludes = true;
            return true;
        }
        const bool unfit =
            step.capture == "wal" && twin_.explains_refusal(session, *failed, sessions_.model().sources_of(definition));
        if (!unfit && !lost_a_race(session, *failed) && !publication_needs_column(*failed) &&
            !(has_rival && failed->sqlstate() == "55P03")) {
            throw SqlError(*failed);
        }
        refused(session);
        return false;
    }

    /// Runs a command in the database under test, in a race if the step has one.
    Failed submit(const Step& step, const std::string& text) {
        Line line{.session = step.session, .text = text, .computed = step.computed};
        const std::string sql = step.computed ? sessions_.db(step.session).value("SELECT " + text) : text;
        return step.rival_before.empty() ? sessions_.attempt(line, sql) : race(step, line, sql);
    }

    /// Nothing is checked meanwhile: a reader's locks would make the command wait before it has taken any of its own.
    Failed race(const Step& step, Line line, const std::string& sql) {
        ++outcome_.races;
        Connection& db = sessions_.db(step.session);
        // If a refresh replaces an index of the table, it is the refresh that must give way.
        const bool reindexes = contains(sql, "CONCURRENTLY");
        if (reindexes) db.exec("SET deadlock_timeout = '1min'");
        in_race_ = true;
        for (const Step& rival : step.rival_before) take(rival);
        line.mode = Line::Mode::start;
        outcome_.transcript.push_back(line);
        db.send(sql);
        wait_until_blocked(step.session);
        for (const Step& rival : step.rival_after) {
            if (sessions_.is_open(rival.session)) take(rival);
        }
        sessions_.end(1 - step.session, "COMMIT");
        in_race_ = false;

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
    void wait_until_blocked(int session) {
        Connection& db = sessions_.db(session);
        const std::string blockers = fmt::format("SELECT cardinality(pg_blocking_pids({}))", db.backend_pid());
        for (int polls = 0; polls < 100 && db.busy() && sessions_.twin(session).number(blockers) == 0; ++polls)
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }

    /// The table matches a query that reads the clock only while the clock stands still, which it does in a
    /// transaction.
    template <typename Action>
    void in_one_instant(int session, bool reads_clock, Action action) {
        const bool wrap = reads_clock && !sessions_.is_open(session);
        if (wrap) sessions_.exec(session, "BEGIN");
        action();
        if (wrap && sessions_.db(session).in_transaction()) sessions_.exec(session, "COMMIT");
    }

    /// Those who decode take turns, and making the slot waits for every transaction that has written.
    bool decoder_would_wait(int session) {
        return sessions_.transaction(1 - session).holds_decoder || (sessions_.is_open(1 - session) && !has_slot());
    }

    /// A worker drops a slot that no rollup uses, at any moment.
    bool has_slot() {
        return !sessions_.model().wal_sources().empty() &&
               sessions_.twin(0).number("SELECT count(confirmed_flush_lsn) FROM pg_replication_slots") > 0;
    }

    bool has_written_source(int session, const Rollup& definition) {
        const Names sources = sessions_.model().sources_of(definition);
        return std::any_of(sources.begin(), sources.end(), [&](const std::string& table) {
            return sessions_.transaction(session).written.contains(table);
        });
    }

    bool lost_a_race(int session, const SqlError& error) {
        return sessions_.transaction(session).has_old_snapshot && error.sqlstate() == "40001";
    }

    std::string last_reason(int session, const std::string& name) {
        return sessions_.db(session).value(fmt::format(
            "SELECT reason FROM rollup.history WHERE name = '{}'::regclass ORDER BY started_at DESC LIMIT 1", name));
    }

    void refused(int session) {
        ++outcome_.refusals;
        outcome_.transcript.back().error = "refused";
        sessions_.recover(session);
    }

    const Case& test_;
    Outcome& outcome_;
    Sessions sessions_;
    Checks checks_;
    Twin twin_;
    bool has_begun_ = false;
    bool in_race_ = false;
};

}  // namespace

Outcome run_case(const Server& server, const Case& test) {
    Outcome outcome;
    const auto fail = [&](const Stop& stop) {
        if (outcome.verdict != Outcome::Verdict::passed) return;
        outcome.verdict = stop.verdict;
        outcome.kind = stop.kind;
        outcome.detail = stop.detail;
    };
    try {
        Run(server, test, outcome).all();
    } catch (const Stop& stop) {
        fail(stop);
    } catch (const SqlError& error) {
        fail({"error " + error.sqlstate(), error.what()});
    }
    try {
        server.empty();
    } catch (const SqlError& error) {
        if (outcome.verdict == Outcome::Verdict::passed)
            outcome.transcript.push_back({.text = "DROP SCHEMA public CASCADE"});
        fail({"the database cannot be emptied", error.what()});
        server.reset();
    }
    return outcome;
}

}  // namespace rollup::test
