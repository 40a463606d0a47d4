#include "random/server.h"

#include "random/types.h"
#include "support/eventually.h"

namespace rollup::test {
namespace {

Settings server_settings(bool preloaded) {
    return {{"shared_preload_libraries", preloaded ? "rollup" : ""},
            {"wal_level", "logical"},
            // A statement that runs away is a failure to report, not one to wait for.
            {"statement_timeout", "60s"},
            // It would hold locks that the sessions take for each other's.
            {"autovacuum", "off"},
            {"jit", "off"},
            // Each refresh trims the log that the siblings share.
            {"rollup.trim_after", "0"},
            {"log_min_messages", "fatal"}};
}

/// The twin lacks the extension, and runs a query only to see whether it is usable.
constexpr const char* stand_ins = R"(
    CREATE SCHEMA rollup;
    CREATE FUNCTION rollup.take(anyelement, anyelement, anycompatible) RETURNS anyelement LANGUAGE sql AS 'SELECT $2';
    CREATE AGGREGATE rollup.first(anyelement, anycompatible) (SFUNC = rollup.take, STYPE = anyelement);
    CREATE AGGREGATE rollup.last(anyelement, anycompatible) (SFUNC = rollup.take, STYPE = anyelement);)";

void run_each(Connection& db, const std::string& query) {
    for (const Row& row : db.exec(query).rows) db.exec(row[0].value_or(""));
}

void roll_back_prepared(Connection& db) {
    run_each(db,
             "SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts WHERE database = current_database()");
}

/// A worker may be using the slot, or dropping it.
void insist(Connection& db, const std::string& sql) {
    if (!eventually([&] { return !db.error_of(sql); }, std::chrono::seconds(10))) db.exec(sql);
}

}  // namespace

Server::Server(bool preloaded) : cluster_(server_settings(preloaded)) {
    Connection admin = cluster_.connect("template1");
    has_sketches_ = admin.offers("hll") && admin.offers("tdigest");
    reset();
}

void Server::empty() const {
    Connection both[] = {connect_to_twin(), connect()};
    for (Connection& db : both) roll_back_prepared(db);
    for (Connection& db : both) {
        db.exec("DROP PUBLICATION IF EXISTS sources, results");
        db.exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    }
    insist(both[1], "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots");
}

void Server::reset() const {
    cluster_.wait_until_ready();
    Connection admin = cluster_.connect();
    for (const Row& row : admin.exec("SELECT database FROM pg_prepared_xacts").rows) {
        Connection db = cluster_.connect(row[0].value_or(""));
        roll_back_prepared(db);
    }
    for (const std::string name : {"tested", "twin"}) {
        insist(admin, "DROP DATABASE IF EXISTS " + name + " (FORCE)");
        admin.exec("CREATE DATABASE " + name + " TEMPLATE template0");
    }
    connect().exec("CREATE EXTENSION rollup; " + library_sql(has_sketches_));
    connect_to_twin().exec(stand_ins + library_sql(has_sketches_));
}

}  // namespace rollup::test
