// Rollups that the advisor derives from pg_stat_statements. The proof of each is that the planner then uses it.

#include "cluster/fixture.h"
#include "support/oracle.h"

namespace rollup::test {
namespace {

class Candidates : public ClusterTest {
protected:
    Candidates()
        : ClusterTest(Settings{{"shared_preload_libraries", "rollup,pg_stat_statements"}, {"rollup.rewrite", "on"}}) {
        db.exec(R"(
            CREATE SCHEMA "Stat's";
            CREATE EXTENSION pg_stat_statements SCHEMA "Stat's";
            CREATE TABLE customers AS SELECT n AS id, 'region ' || n % 3 AS region FROM generate_series(0, 9) n;
            CREATE TABLE calls AS
            SELECT n AS id, n % 10 AS customer, timestamptz '2026-01-01' + n * interval '1 minute' AS at, n % 7 AS units,
                   ('kind ' || n % 2)::varchar(9) AS kind, (n % 3)::numeric(5, 2) AS price, n::float8 AS load
            FROM generate_series(1, 40000) n;
            ANALYZE)");
    }

    /// Forgets earlier statements.
    void run_often(const std::vector<std::string>& queries, const std::string& role = "postgres") {
        db.exec(R"(SELECT "Stat's".pg_stat_statements_reset())");
        Connection session = cluster.connect("postgres", role);
        for (const std::string& query : queries) {
            for (int run = 0; run < 10; ++run) session.exec(query);
        }
    }

    std::vector<Row> fixes(const std::string& role = "postgres") {
        Connection session = cluster.connect("postgres", role);
        return session.exec("BEGIN READ ONLY; SELECT fix FROM rollup.advise() WHERE kind = 'candidate'").rows;
    }

    /// With the same rows as the source gives, and without a scan of it.
    ::testing::AssertionResult is_answered(const std::string& query, const std::string& source = "calls") {
        const std::string scans = "SELECT pg_stat_get_xact_numscans(" + quote_literal(source) + "::regclass)";
        db.exec("BEGIN; SET LOCAL max_parallel_workers_per_gather = 0");
        const long long before = db.number(scans);
        db.exec("CREATE TEMP TABLE answer AS " + query);
        const bool scanned = db.number(scans) > before;
        db.exec("SET LOCAL rollup.rewrite = off");
        const std::string wrong = difference(db, "answer", query);
        db.exec("ROLLBACK");
        if (!scanned && wrong.empty()) return ::testing::AssertionSuccess();
        return ::testing::AssertionFailure() << (scanned ? "the source was scanned" : wrong);
    }
};

TEST_F(Candidates, EachAdvisedRollupAnswersItsQuery) {
    db.exec(
        "CREATE VIEW monthly AS SELECT date_trunc('month', at), sum(units * 2) FROM calls GROUP BY 1;"
        "CREATE VIEW plain AS SELECT customer AS who, units + 1 AS more FROM calls");
    for (const std::string query : {
             "SELECT units, count(1) FROM calls WHERE customer = 3 GROUP BY units",
             "SELECT date_trunc('day', at), max(units) FROM calls GROUP BY 1 ORDER BY 1 LIMIT 5",
             "SELECT date_trunc('hour', at), count(*) FROM calls GROUP BY 1",
             "SELECT date_trunc('month', at), avg(units) FROM calls GROUP BY date_trunc('month', at)",
             "SELECT kind, sum(price) FROM calls WHERE at >= '2026-01-05' AND at < date '2026-01-20' + 3 GROUP BY 1",
             "SELECT region, count(DISTINCT kind) FROM calls JOIN customers c ON c.id = customer GROUP BY 1",
             "SELECT at::date, count(*) FILTER (WHERE kind = 'kind 1') FROM calls WHERE units IN (1, 2) GROUP BY 1",
             "WITH t AS (SELECT price, count(*) AS n FROM calls GROUP BY 1) SELECT * FROM t /* $9 */ WHERE n > 4",
             "SELECT who, sum(more) FROM plain GROUP BY 1",
             "TABLE monthly",
             "SELECT sum(units * 3) AS a, sum(CASE WHEN kind = 'kind 1' THEN price ELSE 0.5 END) FROM calls",
             "SELECT mode() WITHIN GROUP (ORDER BY units) FROM calls",
             "SELECT date_trunc('day', at AT TIME ZONE 'Asia/Tokyo'), sum(units) FROM calls GROUP BY 1",
             "SELECT floor(extract(epoch FROM at) / 7200) * 7200, count(*) FROM calls GROUP BY 1",
             "SELECT region, sum(units) FROM customers c LEFT JOIN calls ON c.id = customer GROUP BY 1",
         }) {
        SCOPED_TRACE(query);
        run_often({query});
        const std::vector<Row> advised = fixes();
        ASSERT_EQ(advised.size(), 1);
        db.exec(advised[0][0].value_or(""));
        EXPECT_TRUE(is_answered(query)) << to_string(advised[0]);
        EXPECT_EQ(fixes().size(), 0);
        EXPECT_EQ(db.value("SELECT rewritten_reads, table_reads FROM rollup.savings"), "1|0");
        db.exec("SELECT rollup.drop(name) FROM rollup.status");
    }
}

TEST_F(Candidates, ARaggedRangeComesWithItsIndex) {
    const std::string query = "SELECT sum(units) FROM calls WHERE at BETWEEN '2026-01-02 10:17' AND '2026-01-27 10:17'";
    run_often({query});
    const std::vector<Row> advised = fixes();
    ASSERT_EQ(advised.size(), 1);
    db.exec(advised[0][0].value_or(""));
    db.exec("CREATE TEMP TABLE answer AS " + query + "; SET rollup.rewrite = off");
    EXPECT_EQ(difference(db, "answer", query), "");
    EXPECT_EQ(db.value("SELECT rewritten_reads FROM rollup.savings"), "1") << to_string(advised[0]);
    EXPECT_EQ(fixes().size(), 0);
}

TEST_F(Candidates, QueriesThatOneGrainServesShareARollup) {
    const std::vector<std::string> queries{"SELECT customer, kind, sum(units) FROM calls GROUP BY 1, 2",
                                           "SELECT min(price) FROM calls WHERE customer = 4",
                                           "SELECT units, count(*) FROM calls GROUP BY 1",
                                           "SELECT date_trunc('hour', at), sum(units) FROM calls GROUP BY 1"};
    run_often(queries);
    const std::vector<Row> advised = fixes();
    ASSERT_EQ(advised.size(), 2) << "hours beside the other keys would make too many rows";
    for (const Row& row : advised) db.exec(row[0].value_or(""));
    for (const std::string& query : queries) EXPECT_TRUE(is_answered(query)) << query;
}

TEST_F(Candidates, WhatNoRollupCouldServeIsLeftOut) {
    db.exec("CREATE TABLE gone AS TABLE calls");
    run_often({"SELECT id, count(*) FROM calls GROUP BY 1 LIMIT 1", "SELECT sum(id / 3) FROM calls",
               "SELECT sum(load) FROM calls", "SELECT mode() WITHIN GROUP (ORDER BY id) FROM calls",
               "SELECT count(*) FROM calls WHERE random() < 0.5", "SELECT count(*) FROM gone",
               "SELECT customer, count(*), pg_sleep(0.001) FROM usage GROUP BY 1"});
    db.exec("DROP TABLE gone; SELECT kind, count(*) FROM calls GROUP BY 1");
    EXPECT_EQ(fixes().size(), 0);
}

TEST_F(Candidates, AdviceGoesToTheOwnerAndHoldsNothingOfAStrangers) {
    const std::string table = R"("A's b"."Calls $$ of a name so long that no rollup's name can hold it all")";
    db.exec(R"(CREATE ROLE "The owner" LOGIN; CREATE ROLE guest LOGIN; CREATE ROLE watcher LOGIN IN ROLE pg_monitor;
               CREATE SCHEMA "A's b" AUTHORIZATION "The owner";
               CREATE TABLE )" +
            table + R"( AS SELECT kind AS "$1 \", units AS count FROM calls;
               ALTER TABLE )" +
            table + R"( OWNER TO "The owner";
               GRANT ALL ON SCHEMA "A's b" TO guest;
               GRANT SELECT ON ALL TABLES IN SCHEMA "A's b" TO guest;
               GRANT USAGE ON SCHEMA "Stat's" TO PUBLIC;
               ANALYZE)");
    cluster.connect("postgres", "guest")
        .exec(R"(CREATE FUNCTION "A's b".own(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1 % 2)");
    const std::string query =
        R"(SELECT "A's b".own(count), count(*) FROM )" + table + R"( WHERE "$1 \" <> 'secret' GROUP BY 1)";
    run_often({query}, "guest");
    for (const char* role : {"guest", "watcher", "The owner"}) EXPECT_EQ(fixes(role).size(), 0) << role;
    db.exec(R"(GRANT pg_read_all_stats TO "The owner")");
    EXPECT_EQ(fixes("The owner").size(), 1);

    const std::vector<Row> advised = fixes();
    ASSERT_EQ(advised.size(), 1);
    const std::string fix = advised[0][0].value_or("");
    EXPECT_EQ(fix.find("secret"), std::string::npos) << fix;
    EXPECT_EQ(fix.find("own("), std::string::npos) << fix;
    db.exec(fix);
    EXPECT_TRUE(is_answered(query, table)) << fix;
}

}  // namespace
}  // namespace rollup::test
