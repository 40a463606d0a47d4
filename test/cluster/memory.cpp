// Capture holds a batch in memory, never a statement's worth of changes. Our statements take memory in proportion to
// the query.

#include <fstream>

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

class Memory : public ClusterTest {
protected:
    // The resident size counts the shared buffers that a backend has touched, so there are few of them.
    Memory() : ClusterTest(Settings{{"shared_buffers", "4MB"}, {"jit", "off"}}) {}

    /// How far the statement raises the peak resident size of a new backend, in bytes.
    long long growth_during(const std::string& statement) {
        Connection writer = cluster.connect();
        const long long before = peak_of(writer.backend_pid());
        writer.exec(statement);
        return peak_of(writer.backend_pid()) - before;
    }

    static long long peak_of(int pid) {
        std::ifstream status("/proc/" + std::to_string(pid) + "/status");
        for (std::string word; status >> word;) {
            if (long long kilobytes = 0; word == "VmHWM:" && status >> kilobytes) return kilobytes * 1024;
        }
        throw std::runtime_error("cannot read the backend's peak memory");
    }

    static constexpr long long allowance = 48LL << 20;
};

TEST_F(Memory, StaysBoundedOverManyRows) {
    const std::string query = "SELECT left(body, 1) AS initial, count(*) FROM notes GROUP BY 1";
    db.exec("CREATE TABLE notes (body text)");
    create("initials", "manual", query);

    // The changes come to 100 MB, and to 200 MB for the update.
    constexpr long long rows = 500'000;
    EXPECT_LT(growth_during("INSERT INTO notes SELECT rpad(n::text, 200) FROM (SELECT generate_series(1, " +
                            std::to_string(rows) + ")) g (n)"),
              allowance);
    EXPECT_LT(growth_during("UPDATE notes SET body = 'x' || body"), allowance);
    EXPECT_EQ(db.number("SELECT changes FROM rollup.refresh('initials')"), 3 * rows);
    EXPECT_TRUE(is_right("initials", query));
}

TEST_F(Memory, StaysBoundedOverLargeValues) {
    const std::string query = "SELECT sum(length(body)) FROM notes";
    db.exec("CREATE TABLE notes (body text); ALTER TABLE notes ALTER body SET STORAGE EXTERNAL");
    db.exec("INSERT INTO notes SELECT repeat(n::text, 100000) FROM generate_series(100, 599) n");
    create("lengths", "manual", query);

    // The deleted values, 150 MB in all, have to be fetched from the TOAST table.
    EXPECT_LT(growth_during("DELETE FROM notes"), allowance);
    EXPECT_TRUE(is_right("lengths_live", query));
}

class LargeQuery : public Memory {
protected:
    LargeQuery() {
        db.exec("CREATE TABLE events (id serial PRIMARY KEY, k int, v int)");
        db.exec("INSERT INTO events (k, v) SELECT n % 10, n % 7 FROM generate_series(1, 300) n");
    }

    /// The text for each number from 1 on, with that number for each # and the one before it for each @.
    static std::string repeated(int count, const std::string& text) {
        std::string all;
        for (int n = 1; n <= count; n++) {
            for (const char c : text)
                all += c == '#' ? std::to_string(n) : c == '@' ? std::to_string(n - 1) : std::string(1, c);
        }
        return all;
    }

    void expect_modest(const std::string& query, long long megabytes) {
        const std::vector<std::string> statements{"SELECT rollup.explain($q$" + query + "$q$)",
                                                  "SELECT rollup.create('large', $q$" + query + "$q$, 'manual')",
                                                  "UPDATE events SET v = v + 1 WHERE id < 5",
                                                  "TABLE large_live",
                                                  "SELECT rollup.verify('large')",
                                                  "SELECT rollup.drill('large', '{}')",
                                                  "SELECT rollup.refresh('large', 'incremental')"};
        for (const std::string& statement : statements)
            EXPECT_LT(growth_during(statement), megabytes << 20) << statement.substr(0, 30);
        EXPECT_TRUE(is_right("large", query));
    }
};

// Each of these is just large enough to fail without exhausting the machine.
TEST_F(LargeQuery, AChainOfMaterializedCtes) {
    expect_modest(
        "WITH s0 AS (TABLE events)" +
            repeated(11, ", s# AS MATERIALIZED (SELECT k, CASE WHEN v < # THEN v + 1 ELSE v - 1 END AS v FROM s@)") +
            " SELECT k, sum(v) FROM s11 GROUP BY 1",
        100);
}

TEST_F(LargeQuery, AChainOfBarrierViews) {
    db.exec("CREATE VIEW v0 AS TABLE events;" +
            repeated(11,
                     "CREATE VIEW v# WITH (security_barrier) AS SELECT k, CASE WHEN "
                     "v < # THEN v + 1 ELSE v - 1 END AS v FROM v@;"));
    expect_modest("SELECT v, count(*) FROM v11 GROUP BY 1", 100);
}

TEST_F(LargeQuery, ASelfJoin) {
    expect_modest(
        "SELECT t0.v, count(*) FROM events t0" + repeated(29, " JOIN events t# ON t#.id = t@.id") + " GROUP BY 1", 300);
}

TEST_F(LargeQuery, AViewWithManyColumnsAndBranches) {
    db.exec("CREATE TABLE wide (c0 int" + repeated(49, ", c# int") + ")");
    db.exec("CREATE VIEW arms AS TABLE wide" +
            repeated(40, " UNION SELECT w.* FROM wide w" + repeated(7, " JOIN events u# ON u#.id = w.c#") +
                             " WHERE w.c0 = #"));
    expect_modest("TABLE arms", 350);
}

}  // namespace
}  // namespace rollup::test
