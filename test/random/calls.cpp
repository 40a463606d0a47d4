#include "random/calls.h"

#include "random/refusals.h"

namespace rollup::test {
namespace {

constexpr const char* set_parallel =
    "SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0";
constexpr const char* reset_parallel =
    "RESET min_parallel_table_scan_size; RESET parallel_setup_cost; RESET parallel_tuple_cost";

/// A refresh has, for a key that was too long. Readers then wait until its transaction ends.
bool has_replaced_index(Connection& db) {
    return db.number(
               "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' "
               "AND relation NOT IN (SELECT oid FROM pg_class)") > 0;
}

std::string creation(const Step& step, const std::string& query, bool exists) {
    if (step.spelling == Step::Spelling::statement) {
        return fmt::format(
            "CREATE MATERIALIZED VIEW {} WITH (rollup.refresh = manual, rollup.capture = '{}', rollup.replace = {}) AS "
            "{}",
            step.rollup, step.capture, exists, query);
    }
    // No slot can be made once the view's transaction has written, and only one statement gives way to a rival.
    if (step.spelling == Step::Spelling::adoption && !exists && step.capture != "wal" && step.rival_before.empty())
        return fmt::format("CREATE MATERIALIZED VIEW {0} AS {1} WITH NO DATA; SELECT rollup.adopt('{0}', 'manual')",
                           step.rollup, query);
    return fmt::format("SELECT rollup.create('{}', $q$ {} $q$, 'manual', '{}'{})", step.rollup, query, step.capture,
                       exists ? ", replace => true" : "");
}

}  // namespace

void Calls::refresh(const Step& step) {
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
            // By the query, so that shrinking the steps keeps the choice.
            const bool in_parallel = rollup.definition->query.size() % 6 == 0;
            if (in_parallel) sessions_.exec(session, set_parallel);
            const std::string used = sessions_.exec(
                session, fmt::format("SELECT method FROM rollup.refresh('{}', '{}')", step.rollup, step.text));
            if (in_parallel) sessions_.exec(session, reset_parallel);
            if (incremental && used == "full" && !rollup.may_rebuild) {
                const std::string reason = last_reason(session, step.rollup);
                if (!may_have_dropped_slot_ || !contains(reason, "slot"))
                    throw Stop{"an incremental refresh was full", reason};
            }
            outcome_.incremental_refreshes += used == "delta" || used == "recompute";
            checks_.table(session, step.rollup, "the table is wrong after a refresh");
            checks_.verify(session, step.rollup);
        });
    } catch (const SqlError& error) {
        // Its view has come to read such a table. Every refresh fails from here on, so the case is over.
        if (rollup.from_wal && !contains(error.what(), "slot") &&
            twin_.explains_refusal(session, error, sessions_.model().sources_of(*rollup.definition)))
            throw Stop{"", "", Outcome::Verdict::passed};
        const bool has_written_former_source = std::ranges::any_of(
            rollup.former_sources, [&](const std::string& table) { return transaction.written.contains(table); });
        const bool cannot_decode = rollup.from_wal && error.sqlstate() == "25000" &&
                                   (transaction.has_old_snapshot || has_written_former_source ||
                                    has_written_source(session, *rollup.definition));
        const bool cannot_make_slot =
            lacks_slot && sessions_.is_open(session) && error.sqlstate() == "55000" && contains(error.what(), "slot");
        const bool has_rival = sessions_.is_open(1 - session) || races_.is_on();
        if (!is_snapshot_too_old(sessions_.transaction(session), error) && !cannot_decode && !cannot_make_slot &&
            !deadlocked_with_worker(transaction, error) && !(has_rival && waited_to_replace_index(error))) {
            throw;
        }
        outcome_.transcript.back().error = error.sqlstate();
        return sessions_.refused(session);
    }
    if (sessions_.is_open(session)) {
        if (has_replaced_index(sessions_.db(session))) transaction.excludes = true;
    } else {
        sessions_.change_model(session).rollups[step.rollup] = {rollup.definition, rollup.from_wal};
    }
}

void Calls::create(const Step& step) {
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
        if (step.spelling == Step::Spelling::statement) sessions_.exec(session, "LOAD 'rollup'");
        if (!call(step, creation(step, definition->query, exists), *definition)) return;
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

void Calls::switch_capture(const Step& step) {
    const int session = step.session;
    if (sessions_.is_open(1 - session)) return;
    const std::string sql = fmt::format("SELECT rollup.alter('{}', capture => '{}')", step.rollup, step.capture);
    if (!call(step, sql, *sessions_.model().rollups.at(step.rollup).definition)) return;
    Installed& rollup = sessions_.change_model(session).rollups.at(step.rollup);
    const bool to_wal = step.capture == "wal";
    if (rollup.from_wal != to_wal && sessions_.is_open(session)) rollup.may_rebuild = true;
    rollup.from_wal = to_wal;
}

void Calls::drop(const Step& step) {
    // DROP ... CASCADE gives way to writers, and a materialized view can be a rollup, only where the library is loaded.
    if (!step.rival_before.empty() || contains(step.text, "MATERIALIZED"))
        sessions_.exec(step.session, "LOAD 'rollup'");
    if (sessions_.is_open(1 - step.session)) return;
    if (call(step, step.text, *sessions_.model().rollups.at(step.rollup).definition))
        sessions_.change_model(step.session).rollups.erase(step.rollup);
}

/// Calls a function that makes, changes or drops a rollup. False if it is refused for a reason from the manual.
bool Calls::call(const Step& step, const std::string& sql, const Rollup& definition) {
    const int session = step.session;
    // Beside an open transaction it is only tried, for the sake of that transaction's old snapshot.
    const bool has_rival = sessions_.is_open(1 - session);
    const Failed failed = has_rival ? sessions_.attempt_briefly({session, sql}) : races_.submit(step, sql);
    if (!failed) {
        sessions_.transaction(session).excludes = true;
        // Without a worker the call itself drops a slot that is no longer used, and no rollback brings it back.
        may_have_dropped_slot_ = may_have_dropped_slot_ || (!test_.preloaded && sessions_.is_open(session));
        return true;
    }
    const bool unfit =
        step.capture == "wal" && twin_.explains_refusal(session, *failed, sessions_.model().sources_of(definition));
    if (!unfit && !is_snapshot_too_old(sessions_.transaction(session), *failed) && !publication_needs_column(*failed) &&
        !deadlocked_with_worker(sessions_.transaction(session), *failed) &&
        !(has_rival && failed->sqlstate() == "55P03")) {
        throw SqlError(*failed);
    }
    sessions_.refused(session);
    return false;
}

/// The table matches a query that reads the clock only while the clock stands still, which it does in a
/// transaction.
void Calls::in_one_instant(int session, bool reads_clock, const std::function<void()>& action) {
    const bool wrap = reads_clock && !sessions_.is_open(session);
    if (wrap) sessions_.exec(session, "BEGIN");
    action();
    if (wrap && sessions_.db(session).in_transaction()) sessions_.exec(session, "COMMIT");
}

/// Those who decode take turns, and making the slot waits for every transaction that has written.
bool Calls::decoder_would_wait(int session) {
    return sessions_.transaction(1 - session).holds_decoder || (sessions_.is_open(1 - session) && !has_slot());
}

/// A worker drops a slot that no rollup uses, at any moment.
bool Calls::has_slot() {
    return !sessions_.model().wal_sources().empty() &&
           sessions_.twin(0).number("SELECT count(confirmed_flush_lsn) FROM pg_replication_slots") > 0;
}

bool Calls::has_written_source(int session, const Rollup& definition) {
    const Names sources = sessions_.model().sources_of(definition);
    return std::any_of(sources.begin(), sources.end(), [&](const std::string& table) {
        return sessions_.transaction(session).written.contains(table);
    });
}

std::string Calls::last_reason(int session, const std::string& name) {
    return sessions_.db(session).value(fmt::format(
        "SELECT reason FROM rollup.history WHERE name = '{}'::regclass ORDER BY started_at DESC LIMIT 1", name));
}

}  // namespace rollup::test
