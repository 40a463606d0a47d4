// Sketches take in new rows by merging, and are recomputed when they lose one. Their extensions are optional.

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

struct Sketch {
    const char* extension;
    const char* aggregate;
    /// What is read from the column `sketch`. A digest of merged parts has other bytes than one made at once.
    const char* estimate;
};

class Sketches : public ClusterTest, public ::testing::WithParamInterface<Sketch> {
protected:
    void SetUp() override {
        const std::string extension = GetParam().extension;
        if (!db.offers(extension)) {
            GTEST_SKIP() << extension << " is not installed";
        }
        // A refresh does not have this schema on its search path.
        db.exec("CREATE SCHEMA contrib; CREATE EXTENSION " + extension + " SCHEMA contrib");
        db.exec("SET search_path = public, contrib");
        create("sketches", "manual", query);
    }

    static std::string estimates(const std::string& from) {
        return std::string("SELECT customer, ") + GetParam().estimate + " AS estimate FROM " + from + " GROUP BY 1";
    }

    /// Writes, judges the live view and then the refreshed table, and returns the method of the refresh.
    std::string method_after(const std::string& write) {
        db.exec(write);
        const std::string wanted = db.value(estimates("(" + query + ") q") + " ORDER BY 1");
        EXPECT_EQ(db.value(estimates("sketches_live") + " ORDER BY 1"), wanted) << write;
        std::string method = db.value("SELECT method FROM rollup.refresh('sketches', 'incremental')");
        EXPECT_EQ(db.value(estimates("sketches") + " ORDER BY 1"), wanted) << write;
        EXPECT_EQ(db.value("SELECT * FROM rollup.verify('sketches')"), "") << write;
        return method;
    }

    const std::string query =
        std::string("SELECT customer, ") + GetParam().aggregate + " AS sketch FROM usage GROUP BY customer";
};

TEST_P(Sketches, MergeOnInsertAndRecomputeOnDelete) {
    EXPECT_EQ(method_after("INSERT INTO usage (customer, units) VALUES (1, 1), (1, 500), (NULL, 3), (20, NULL)"),
              "delta");
    EXPECT_EQ(method_after("INSERT INTO usage (customer, units) VALUES (20, 7), (2, NULL)"), "delta");
    EXPECT_EQ(method_after("DELETE FROM usage WHERE units = 500"), "recompute");
    EXPECT_EQ(method_after("UPDATE usage SET customer = 3 WHERE units = 4"), "recompute");
    EXPECT_EQ(method_after("DELETE FROM usage WHERE customer = 5"), "delta");
}

TEST_P(Sketches, RerollWithoutBeingAdditive) {
    const std::string measure = " FROM rollup.measures WHERE column_name = 'sketch'";
    EXPECT_EQ(db.value("SELECT additive" + measure), "f");
    const std::string reroll = db.value("SELECT reroll" + measure);
    EXPECT_EQ(db.value(estimates("(SELECT 0 AS customer, " + reroll + " AS sketch FROM sketches) q")),
              db.value(estimates(std::string("(SELECT 0 AS customer, ") + GetParam().aggregate +
                                 " AS sketch FROM usage) q")));
}

INSTANTIATE_TEST_SUITE_P(
    Extension, Sketches,
    ::testing::Values(Sketch{"hll", "hll_add_agg(hll_hash_integer(units))", "hll_cardinality(hll_union_agg(sketch))"},
                      Sketch{"tdigest", "tdigest(units, 1000)",
                             "(sum(tdigest_count(sketch)), tdigest_percentile(sketch, 0.5))::text"}),
    [](const auto& test) { return test.param.extension; });

class Estimates : public ClusterTest {};

TEST_F(Estimates, OfALargeGroupComeFromItsDigest) {
    if (!db.offers("tdigest")) GTEST_SKIP() << "tdigest is not installed";
    db.exec("CREATE SCHEMA contrib; CREATE EXTENSION tdigest SCHEMA contrib; SET search_path = public, contrib");
    db.exec("CREATE TABLE timings AS SELECT 1 AS route, n * 7 % 3001 AS ms FROM generate_series(1, 3000) n");
    const std::string query =
        "SELECT route, tdigest_percentile(ms, 100, 0.9) AS p90, "
        "(tdigest_percentile(ms, 100, '{0.1, 0.5}'::float8[]) FILTER (WHERE ms > 5))[2] AS median, "
        "1000 * tdigest_percentile_of(ms, 100, 900) AS place FROM timings GROUP BY 1";
    create("estimates", "manual", query);
    const auto strays = [&](const std::string& relation) {
        return db.value("SELECT route FROM " + relation + " r FULL JOIN (" + query + ") q USING (route) WHERE " +
                        "(abs(r.p90 - q.p90) + abs(r.median - q.median) + abs(r.place - q.place) < 30) IS NOT TRUE");
    };
    const auto method_after = [&](const std::string& write) {
        db.exec(write);
        EXPECT_EQ(strays("estimates_live"), "") << write;
        std::string method = db.value("SELECT method FROM rollup.refresh('estimates', 'incremental')");
        EXPECT_EQ(strays("estimates"), "") << write;
        EXPECT_EQ(db.value("SELECT * FROM rollup.verify('estimates')"), "") << write;
        return method;
    };
    EXPECT_EQ(method_after("INSERT INTO timings SELECT 1, generate_series(3001, 3500)"), "delta");
    EXPECT_EQ(method_after("DELETE FROM timings WHERE ms > 2000"), "recompute");
    EXPECT_EQ(method_after("INSERT INTO timings VALUES (1, 1), (1, NULL)"), "delta");
    EXPECT_EQ(method_after("UPDATE timings SET route = 2 WHERE ms > 100"), "recompute");
    EXPECT_EQ(method_after("INSERT INTO timings VALUES (2, 700)"), "delta");
    EXPECT_EQ(method_after("INSERT INTO timings VALUES (1, 50)"), "recompute");
}

}  // namespace
}  // namespace rollup::test
