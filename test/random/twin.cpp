#include "random/twin.h"

#include <sstream>

namespace rollup::test {
namespace {

constexpr const char* identities_sql =
    "SELECT relname, relreplident, (SELECT indexrelid::regclass FROM pg_index WHERE indrelid = c.oid AND "
    "indisreplident) FROM pg_class c WHERE oid = ANY ('{{{}}}'::regclass[]) ORDER BY 1";

/// A duplicate key, or a row that the other session has changed. Which a statement meets first depends on the order in
/// which the rows are stored.
bool is_row_conflict(const SqlError& error) { return Names{"23505", "40001", "55P03"}.contains(error.sqlstate()); }

/// The table is published, and its replica identity is missing or does not fit the publication.
bool is_about_identity(const SqlError& error) {
    return (error.sqlstate() == "55000" || error.sqlstate() == "42P10") && contains(error.what(), "replica identity");
}

/// What the generated statements may earn from PostgreSQL itself. Any other error is the generator's.
bool is_ordinary(const SqlError& error) {
    static const Names states = {
        "0A000", "2BP01",           // a view or a publication needs the column
        "22023", "55000",           // an unlogged table and a publication, or one of all tables
        "42704", "42710", "42P10",  // the publication is missing, has the table, or does not fit it
        "25001",                    // the end of the last transaction was skipped
    };
    return is_row_conflict(error) || states.contains(error.sqlstate());
}

std::string described(const Failed& failed) { return failed ? failed->sqlstate() : "success"; }

std::string with_clock_at(std::string sql, const std::string& time) {
    const std::string_view call = "now()";
    for (size_t at = sql.find(call); at != std::string::npos; at = sql.find(call, at))
        sql.replace(at, call.size(), "timestamptz '" + time + "'");
    return sql;
}

}  // namespace

void Twin::write(const Step& step, bool in_race) {
    const int session = step.session;
    std::string sql = step.text;
    if (contains(sql, "now()")) sql = with_clock_at(sql, sessions_.db(session).value("SELECT now()"));

    const Failed expected = error_of(sessions_.twin(session), sql, step.input);
    // REPLICA IDENTITY FULL lets a published table take writes that it would refuse with its own identity.
    const Names full = sessions_.model().wal_sources();
    const auto is_named = [&](const std::string& table) { return contains(expected->what(), '"' + table + '"'); };
    if (expected && is_about_identity(*expected) && (in_race || std::any_of(full.begin(), full.end(), is_named))) {
        sessions_.recover(session);
        copy_sequences(session);
        return;
    }
    const Line line{session, step.text, step.input};
    const bool waits = expected && expected->sqlstate() == "55P03";
    const bool succeeded =
        alike(session, waits ? sessions_.attempt_briefly(line, sql) : sessions_.attempt(line, sql), expected);
    if (!succeeded) return;
    for (const Table& table : tables_) {
        if (mentions(step.text, table.name)) sessions_.transaction(session).written.insert(table.name);
    }
}

bool Twin::repeat(const Step& ddl, const Failed& failed) {
    Connection& twin = sessions_.twin(ddl.session);
    // REINDEX CONCURRENTLY and VACUUM may wait for a worker that passes by.
    twin.exec(long_wait);
    const Failed expected = twin.error_of(ddl.text);
    if (!expected || !twin.in_transaction()) twin.exec(short_wait);
    return alike(ddl.session, failed, expected);
}

bool Twin::alike(int session, const Failed& failed, const Failed& expected) {
    if (!failed && !expected) return true;
    if (expected && !is_ordinary(*expected))
        throw Stop{expected->sqlstate(), expected->what(), Outcome::Verdict::unusable};
    const bool both_conflict = failed && expected && is_row_conflict(*failed) && is_row_conflict(*expected);
    if (described(failed) != described(expected) && !both_conflict) {
        throw Stop{fmt::format("{} where the twin has {}", described(failed), described(expected)),
                   fmt::format("with rollups: {}\nwithout: {}", failed ? failed->what() : "success",
                               expected ? expected->what() : "success")};
    }
    ++outcome_.failed_alike;
    sessions_.recover(session);
    return false;
}

/// No rollback gives back the ids that the twin drew before its statement failed.
void Twin::copy_sequences(int session) {
    const std::string calls = sessions_.twin(session).value(
        "SELECT string_agg(format('setval(%L, %s)', sequencename, last_value), ' + ') FROM pg_sequences "
        "WHERE schemaname = 'public' AND last_value IS NOT NULL");
    if (!calls.empty()) sessions_.exec(session, "SELECT " + calls);
}

void Twin::compare_rows(int session) {
    Connection& db = sessions_.db(session);
    Connection& twin = sessions_.twin(session);
    Strings digests;
    Strings rows;
    for (const Table& table : tables_) {
        // The condition is always true, and lets the planner use the primary key.
        const std::string from = fmt::format("FROM {} t WHERE id > -2000000000", table.name);
        digests.push_back("(SELECT sum(hashtextextended(t::text, 0)) " + from + ")");
        rows.push_back(fmt::format("SELECT '{} ' || t::text {}", table.name, from));
    }
    const std::string digest = "SELECT " + join(digests);
    const std::string all = join(rows, " UNION ALL ");
    sessions_.check(session, all, "a table differs from the twin's", [&] {
        if (db.value(digest) == twin.value(digest)) return std::string();
        return result_difference(db.exec(all), "the database with rollups", twin.exec(all), "the twin");
    });
}

void Twin::compare_indexed_rows(int session) {
    sessions_.exec(session, "SET enable_seqscan = off");
    compare_rows(session);
    sessions_.exec(session, "RESET enable_seqscan");
}

void Twin::compare_identities(int session) {
    Connection& db = sessions_.db(session);
    Connection& twin = sessions_.twin(session);
    const Names exempt = sessions_.model().wal_sources();
    for (const Table& table : tables_) {
        if (exempt.contains(table.name)) continue;
        const std::string sql = expand(identities_sql, table.name);
        sessions_.check(session, sql, "a replica identity differs from the twin's", [&] {
            const std::string got = db.value(sql);
            const std::string expected = twin.value(sql);
            if (got == expected) return std::string();
            const bool would_have_none = contains(expected, "|n|") || (contains(expected, "|d|") && !table.has_key);
            const std::string published = fmt::format(
                "SELECT count(*) FROM pg_publication_tables JOIN pg_publication USING (pubname) "
                "WHERE tablename = '{}' AND (pubupdate OR pubdelete) AND ({} OR rowfilter IS NOT NULL)",
                table.name, would_have_none);
            if (!contains(got, "|f|") || twin.number(published) == 0)
                return fmt::format("with rollups: {}\nwithout: {}", got, expected);
            // It stays FULL for good, so that its updates go on working.
            twin.exec("ALTER TABLE " + table.name + " REPLICA IDENTITY FULL");
            return std::string();
        });
    }
}

bool Twin::explains_refusal(int session, const SqlError& error, const Names& tables, const std::string& ddl) {
    if (error.sqlstate() != "55000") return false;
    const std::string obstacle =
        !contains(error.what(), "unlogged") && contains(error.what(), "publication")
            ? "EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = c.oid AND prattrs IS NOT NULL) OR "
              "current_setting('server_version_num')::int >= 180000 AND "
              "relname IN (SELECT tablename FROM pg_publication_tables) AND "
              "EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '')"
            : "relpersistence = 'u'";
    const std::string obstacles =
        fmt::format("SELECT count(*) FROM pg_class c WHERE oid = ANY ('{{{}}}'::regclass[]) AND ({})",
                    join({tables.begin(), tables.end()}), obstacle);
    Connection& twin = sessions_.twin(session);
    if (ddl.empty()) return twin.number(obstacles) > 0;

    // Any statement of the command may be the one that was refused.
    const bool is_open = sessions_.is_open(session);
    twin.exec(is_open ? "SAVEPOINT trial" : "BEGIN");
    bool found = false;
    std::istringstream statements(ddl);
    for (std::string statement; !found && std::getline(statements, statement, ';') && !twin.error_of(statement);)
        found = twin.number(obstacles) > 0;
    twin.exec(is_open ? "ROLLBACK TO trial; RELEASE trial" : "ROLLBACK");
    return found;
}

}  // namespace rollup::test
