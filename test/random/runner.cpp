#include "random/runner.h"

#include "random/calls.h"
#include "random/expiries.h"
#include "random/refusals.h"

namespace rollup::test {
namespace {

constexpr long long most_rows = 5000;

class Run {
    using Kind = Step::Kind;

public:
    Run(const Server& server, const Case& test, Outcome& outcome)
        : test_(test),
          outcome_(outcome),
          sessions_(server, test, outcome),
          checks_(sessions_, test, outcome),
          twin_(sessions_, test.schema, outcome),
          races_(sessions_, outcome, [this](const Step& step) { take(step); }),
          calls_(test, sessions_, checks_, twin_, races_, outcome) {}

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
        expire_and_write_again(test_, sessions_, checks_);
    }

private:
    void set_up() {
        try {
            for (const std::string& statement : test_.setup) twin_.write({.text = statement}, false);
            Connection& twin = sessions_.twin(0);
            for (const Rollup& rollup : test_.rollups) {
                for (const std::string& view : rollup.views) sessions_.exec_in_both(0, view);
                for (const std::string& report : rollup.reports) twin.exec(report);
                if (twin.number("SELECT count(q.*) FROM (" + rollup.query + ") q") > most_rows)
                    throw Stop{"too many rows", "", Outcome::Verdict::unusable};
            }
            // Shrinking may have left a table out.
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
                return end_in_two_phases(step);
            case Kind::write:
                return twin_.write(step, races_.is_on());
            case Kind::ddl:
                return ddl(step);
            case Kind::upkeep:
                return upkeep(step);
            case Kind::refresh:
                return calls_.refresh(step);
            case Kind::verify:
                checks_.wait(session, step.rollup);
                return checks_.verify(session, step.rollup);
            case Kind::create:
                return calls_.create(step);
            case Kind::switch_capture:
                return calls_.switch_capture(step);
            case Kind::drop:
                return calls_.drop(step);
        }
    }

    void check_after(const Step& step) {
        const int session = step.session;
        const int other = 1 - session;
        twin_.compare_rows(session);
        const bool may_change_identity =
            step.kind != Kind::write && step.kind != Kind::begin && step.kind != Kind::savepoint;
        if (may_change_identity && !sessions_.is_open(other)) twin_.compare_identities(session);
        checks_.readers(session, step);
        if (sessions_.is_open(other) && !sessions_.transaction(session).excludes) checks_.readers(other, step);
    }

    void end_in_two_phases(const Step& step) {
        const int session = step.session;
        if (!sessions_.is_open(session)) return;
        sessions_.prepare(session);
        if (!sessions_.transaction(session).excludes) checks_.readers(session, step);
        sessions_.end_prepared(session, step.text);
    }

    void ddl(const Step& step) {
        const int session = step.session;
        // TRUNCATE and rewrites ignore snapshots: under an older one, the query itself has no right answer.
        const bool is_gentle = step.effect == Step::Effect::unnoticed || step.effect == Step::Effect::publishes;
        if (sessions_.is_open(1 - session) && !is_gentle) return;
        const Failed failed = races_.submit(step, step.text);

        Model after = sessions_.model();
        after.follow(step);
        if (failed && (publication_needs_column(*failed) ||
                       twin_.explains_refusal(session, *failed, after.wal_sources(), step.text))) {
            return sessions_.refused(session);
        }
        // Above READ COMMITTED, a change of type cannot replace a rollup that was refreshed after the snapshot.
        if (failed && step.effect == Step::Effect::retypes &&
            is_snapshot_too_old(sessions_.transaction(session), *failed))
            return sessions_.refused(session);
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
        if (const Failed failed = races_.submit(step, step.text)) {
            // The table lacks the column, or a row filter cannot take its type.
            const bool bad_column = step.effect == Step::Effect::publishes &&
                                    (failed->sqlstate() == "42703" || contains(failed->what(), "publication WHERE"));
            if (!bad_column && failed->sqlstate() != "25001") throw SqlError(*failed);
            return sessions_.recover(session);
        }
        ++outcome_.ddl;
        sessions_.transaction(session).excludes = true;
        if (test_.preloaded && sessions_.is_open(session) && contains(step.text, "nth_table('rollup',"))
            sessions_.transaction(session).blocks_worker = true;
    }

    const Case& test_;
    Outcome& outcome_;
    Sessions sessions_;
    Checks checks_;
    Twin twin_;
    Races races_;
    Calls calls_;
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
        // Any call that decodes is refused after a REINDEX of the log in its transaction, which ends the case.
        if (!contains(error.what(), "has rebuilt an index of rollup."))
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
