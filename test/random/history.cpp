#include "random/history.h"

#include "random/ddl.h"

namespace rollup::test {
namespace {

class History {
    using Kind = Step::Kind;

public:
    History(Dice& dice, const Case& test, Writes& writes, const Strings& captures, bool with_ddl)
        : dice_(dice),
          test_(test),
          writes_(writes),
          ddl_(dice, test.schema),
          captures_(captures),
          with_ddl_(with_ddl) {}

    std::vector<Step> generate() {
        // A rollup may find its source published, unlogged or with another identity.
        while (with_ddl_ && dice_.chance(35)) add(ddl_.on_table(writes_.any_table(), false));
        for (const Rollup& rollup : test_.rollups) {
            if (with_ddl_ && dice_.chance(15)) {
                absent_.push_back(rollup);
            } else {
                add(create(rollup, rollup));
            }
        }
        const bool two_sessions = dice_.chance(50);
        for (int count = with_ddl_ ? dice_.between(8, 20) : dice_.between(10, 35); count > 0; --count) {
            session_ = two_sessions && dice_.chance(35) ? 1 : 0;
            if (with_ddl_ && dice_.chance(40)) {
                add_disturbance();
            } else {
                add_step();
            }
        }
        end_transactions();
        session_ = 0;
        for (const Rollup& rollup : test_.rollups) add(refresh(rollup));
        if (with_ddl_) {
            for (const Rollup& rollup : test_.rollups) add(drop(rollup));
            add(write(writes_.any_table()));
        }
        return steps_;
    }

private:
    void add_step() {
        // The second session holds its transactions open for longer, and so its snapshots.
        if (is_open() && dice_.chance(session_ == 0 ? 20 : 12)) return end_transaction();
        if (is_open() && dice_.chance(25)) return savepoint(writes_.any_table());
        if (!is_open() && dice_.chance(session_ == 0 ? 15 : 60)) return begin(50);
        if (dice_.chance(is_open() ? 12 : 28)) return add(refresh(any_rollup()));
        if (dice_.chance(4)) return add({.kind = Kind::verify, .rollup = any_rollup().name});
        if (dice_.chance(3)) return add(ddl_.truncate(writes_.any_table()));
        if (!is_open() && dice_.chance(3)) return add(ddl_.analyze(writes_.any_table(), false));
        add(write(writes_.any_table()));
    }

    void add_disturbance() {
        // Little DDL can run beside an open transaction.
        if (dice_.chance(80)) end_transactions();
        if (dice_.chance(35)) return add_migration();
        if (dice_.chance(25)) return add_race();
        if (dice_.chance(12)) return add_repeated_key();
        if (dice_.chance(25)) return add(call());
        if (dice_.chance(30)) return add_upkeep();
        const Table table = writes_.any_table();
        const Step step = dice_.chance(15) ? ddl_.replace_view(table) : ddl_.on_table(table, is_open());
        add(step);
        if (dice_.chance(step.effect == Step::Effect::replaces_view ? 70 : 15)) add_slow_refresh();
    }

    /// Whatever a refresh has to repair, writers must not wait for it. Its open transaction stands for the time it
    /// takes. Each has its own, since a transaction that has written must repair by itself.
    void add_slow_refresh() {
        end_transactions();
        for (const Rollup& rollup : test_.rollups) {
            begin(0);
            add(refresh(rollup));
            session_ = 1 - session_;
            for (const Table& table : test_.schema.tables) add(write(table));
            session_ = 1 - session_;
            end_transaction();
        }
    }

    /// One transaction that alters and writes one table, and calls the extension's functions in between.
    void add_migration() {
        const Table table = dice_.chance(35) ? test_.schema.bystander : writes_.any_table();
        // These leave the table's rows and a change to its catalog entry in the WAL that is yet to be decoded.
        if (!is_open() && dice_.chance(50)) add(ddl_.analyze(table, false));
        if (dice_.chance(60)) add(write(table));
        if (!is_open()) begin(15);
        for (int rounds = dice_.between(1, 2); rounds > 0; --rounds) {
            if (dice_.chance(25)) savepoint(table);
            if (dice_.chance(80)) add(ddl_.on_table(table, true));
            if (dice_.chance(20)) savepoint(table);
            if (dice_.chance(10)) add_upkeep();
            for (int calls = dice_.between(1, 2); calls > 0; --calls)
                add(dice_.chance(40) ? call() : refresh(any_rollup()));
            if (dice_.chance(20)) add(ddl_.on_table(table, true));
            if (dice_.chance(75)) add(write(table));
        }
        if (savepoints_[session_] > 0 && dice_.chance(50)) savepoint(table);
        end_transaction();
    }

    /// A command that starts while a writer's transaction is open, and may wait for it. Both must succeed.
    void add_race() {
        end_transactions();
        session_ = 1;
        const bool reindexes = dice_.chance(50);
        Step step;
        if (reindexes) {
            const Table table = writes_.any_table();
            step = ddl_.reindex_concurrently(table, any_rollup());
        } else {
            step = dice_.chance(50) ? call() : ddl_.change_type(writes_.any_table());
        }
        // An old snapshot holds REINDEX at the point where the old and the new index both exist.
        step.rival_before.push_back(beginning(reindexes ? 85 : 0));
        if (!reindexes || dice_.chance(20)) step.rival_before.push_back(writes_.statement(writes_.any_table()));
        for (const Table& table : test_.schema.tables) step.rival_after.push_back(writes_.statement(table));
        if (reindexes && dice_.chance(50)) step.rival_after.push_back(refresh(any_rollup()));
        add(step);
    }

    /// An old snapshot sees both the row that the other session deletes and the one that takes its key.
    void add_repeated_key() {
        end_transactions();
        const Table table = dice_.pick(test_.schema.tables);
        const int id = dice_.between(1, 3);
        begin(100);
        session_ = 1 - session_;
        add({.text = fmt::format("DELETE FROM {} WHERE id = {}", table.name, id)});
        session_ = 1 - session_;
        add({.text = writes_.insert_one(table, id)});
        for (int count = dice_.between(1, 3); count > 0; --count) add(refresh(any_rollup()));
        end_transaction();
    }

    void add_upkeep() {
        const Step step = ddl_.upkeep(any_rollup(), is_open());
        // A reproduction works out the statement in the first session.
        if (session_ == 0 || !step.computed) add(step);
    }

    Step call() {
        if (!absent_.empty() && dice_.chance(70)) {
            const Rollup rollup = absent_.back();
            absent_.pop_back();
            return create(rollup, rollup);
        }
        const Rollup rollup = any_rollup();
        if (dice_.chance(35))
            return {.kind = Kind::switch_capture, .rollup = rollup.name, .capture = dice_.pick(captures_)};
        if (dice_.chance(45)) {
            absent_.push_back(rollup);
            return drop(rollup);
        }
        std::vector<Rollup> family = test_.rollups;
        std::erase_if(family, [&](const Rollup& other) { return other.family != rollup.family; });
        return create(rollup, dice_.pick(family));
    }

    Step create(const Rollup& rollup, const Rollup& definition) {
        using Spelling = Step::Spelling;
        return {
            .kind = Kind::create,
            .text = definition.name,
            .rollup = rollup.name,
            .capture = dice_.pick(captures_),
            .spelling = dice_.chance(25) ? dice_.pick({Spelling::statement, Spelling::adoption}) : Spelling::function};
    }

    Step drop(const Rollup& rollup) {
        const char* pattern = dice_.chance(35) ? dice_.pick({"DROP TABLE {} CASCADE", "DROP MATERIALIZED VIEW {}"})
                                               : "SELECT rollup.drop('{}')";
        return {.kind = Kind::drop, .text = expand(pattern, rollup.name), .rollup = rollup.name};
    }

    Step refresh(const Rollup& rollup) {
        const char* method =
            rollup.must_be_incremental && !dice_.chance(15) ? "incremental" : dice_.pick({"auto", "full"});
        return {.kind = Kind::refresh, .text = method, .rollup = rollup.name};
    }

    Step write(const Table& table) {
        // A reproduction reaches the second session through dblink, which has no COPY.
        return session_ == 0 && dice_.chance(8) ? writes_.copy(table) : writes_.statement(table);
    }

    Step beginning(size_t percent_repeatable) {
        // The SELECT takes the snapshot.
        const bool repeatable = dice_.chance(percent_repeatable);
        return {.kind = Kind::begin, .text = repeatable ? "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1" : "BEGIN"};
    }

    void begin(size_t percent_repeatable) {
        add(beginning(percent_repeatable));
        open_[session_] = true;
        savepoints_[session_] = 0;
    }

    void savepoint(const Table& table) {
        if (savepoints_[session_] == 0 || dice_.chance(30)) {
            ++savepoints_[session_];
            add({.kind = Kind::savepoint});
            if (!with_ddl_ || dice_.chance(50)) add(write(table));
        } else {
            --savepoints_[session_];
            add({.kind = dice_.pick({Kind::release, Kind::undo})});
        }
    }

    void end_transaction() {
        open_[session_] = false;
        if (!dice_.chance(15)) return add({.kind = Kind::end, .text = dice_.chance(25) ? "ROLLBACK" : "COMMIT"});
        add({.kind = Kind::end_in_two_phases, .text = dice_.pick({"COMMIT", "ROLLBACK"})});
    }

    void end_transactions() {
        for (int turn = 0; turn < 2; ++turn) {
            if (is_open()) end_transaction();
            session_ = 1 - session_;
        }
    }

    bool is_open() const { return open_[session_]; }
    Rollup any_rollup() { return dice_.pick(test_.rollups); }

    void add(Step step) {
        step.session = session_;
        steps_.push_back(std::move(step));
    }

    Dice& dice_;
    const Case& test_;
    Writes& writes_;
    Ddl ddl_;
    const Strings& captures_;
    bool with_ddl_;
    std::vector<Step> steps_;
    /// The rollups that are likely not to exist. Only the runner knows, since steps are skipped and rolled back.
    std::vector<Rollup> absent_;
    int session_ = 0;
    bool open_[2] = {};
    int savepoints_[2] = {};
};

}  // namespace

std::vector<Step> generate_history(Dice& dice, const Case& test, Writes& writes, const Strings& captures,
                                   bool with_ddl) {
    return History(dice, test, writes, captures, with_ddl).generate();
}

}  // namespace rollup::test
