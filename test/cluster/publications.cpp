// A rollup makes no published table's writes fail, and gives a source its replica identity back.

#include "cluster/wal_fixture.h"

namespace rollup::test {
namespace {

class Publication : public WalByHand {
protected:
    std::string identity(const std::string& table = "usage") {
        return db.value(fmt::format(
            "SELECT relreplident, pg_get_replica_identity_index(oid) FROM pg_class WHERE oid = '{}'::regclass", table));
    }
};

TEST_F(Publication, AColumnListAndWalCaptureExcludeEachOther) {
    const std::string publish = "CREATE PUBLICATION listed FOR TABLE usage (id, units)";
    db.exec(publish);
    expect_error(creation(), "55000", "publication");
    create("triggered", "manual");
    expect_error("SELECT rollup.alter('triggered', capture => 'wal')", "55000", "publication");
    db.exec("UPDATE usage SET units = 1; DROP PUBLICATION listed");

    db.exec(creation());
    expect_error(publish, "55000", "publication");
    db.exec(
        "CREATE PUBLICATION inserts FOR TABLE usage (id, units) WITH (publish = 'insert'); CREATE PUBLICATION whole "
        "FOR TABLE usage");
    expect_error("ALTER PUBLICATION inserts SET (publish = 'insert, delete')", "55000", "publication");
    expect_error("ALTER PUBLICATION whole SET TABLE usage (id)", "55000", "publication");
    db.exec("DELETE FROM usage WHERE id = 1");
    EXPECT_EQ(refreshed(), "delta|1");
}

TEST_F(Publication, ASourceCannotJoinAParentWithAColumnList) {
    db.exec(R"(
        CREATE TABLE parent (n int PRIMARY KEY, m int) PARTITION BY LIST (n);
        CREATE TABLE child (n int PRIMARY KEY, m int);
        CREATE PUBLICATION listed FOR TABLE parent (n) WITH (publish_via_partition_root))");
    db.exec(creation("copies", "manual", "TABLE child"));
    expect_error("ALTER TABLE parent ATTACH PARTITION child DEFAULT", "55000", "publication");
}

TEST_F(Publication, NoColumnListComesToLightWhenTheParentLeaves) {
    db.exec(R"(
        CREATE TABLE parent (n int PRIMARY KEY, m int) PARTITION BY LIST (n);
        CREATE TABLE child PARTITION OF parent DEFAULT;
        CREATE PUBLICATION listed FOR TABLE parent, child (n) WITH (publish_via_partition_root))");
    db.exec(creation("copies", "manual", "TABLE child"));
    expect_error("ALTER PUBLICATION listed DROP TABLE parent", "55000", "publication");
}

TEST_F(Publication, ASubscriptionKeepsTheIndexThatItNeeds) {
    db.exec(R"(
        CREATE TABLE copied (n int NOT NULL UNIQUE);
        ALTER TABLE copied REPLICA IDENTITY USING INDEX copied_n_key)");
    db.exec("CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION feed WITH (connect = off)");
    db.exec("INSERT INTO pg_subscription_rel SELECT oid, 'copied'::regclass, 'r' FROM pg_subscription");
    expect_error(creation("copies", "manual", "TABLE copied"), "55000", "subscribed");
}

TEST_F(Publication, AGeneratedColumnFailsNoUpdate) {
    db.exec("CREATE PUBLICATION whole FOR TABLE usage");
    db.exec(creation());
    const auto error = db.error_of("ALTER TABLE usage ADD doubled int GENERATED ALWAYS AS (2 * units) STORED");
    EXPECT_EQ(error ? error->sqlstate() : "", db.number("SHOW server_version_num") >= 180000 ? "55000" : "");
    db.exec("UPDATE usage SET units = 0 WHERE id = 1");
}

TEST_F(Publication, TheIdentityComesBackWithTheLastWalRollup) {
    db.exec("CREATE UNIQUE INDEX \"Own Key\" ON usage (id)");
    for (const char* own : {"DEFAULT", "NOTHING", "USING INDEX \"Own Key\"", "FULL"}) {
        db.exec(fmt::format("ALTER TABLE usage REPLICA IDENTITY {}", own));
        const std::string before = identity();
        db.exec(creation());
        db.exec(creation("twin"));
        db.exec("SELECT rollup.drop('twin')");
        EXPECT_EQ(identity(), "f|");
        db.exec("SELECT rollup.alter('totals', capture => 'trigger')");
        EXPECT_EQ(identity(), before);
        db.exec("SELECT rollup.alter('totals', capture => 'wal')");
        db.exec("DROP TABLE totals CASCADE");
        EXPECT_EQ(identity(), before);
    }
}

TEST_F(Publication, ANewIdentityWaitsUntilThen) {
    for (const auto& [wanted, shown] : {std::pair{"NOTHING", "n|"}, std::pair{"FULL", "f|"}}) {
        db.exec(creation());
        db.exec(fmt::format(
            "ALTER TABLE usage REPLICA IDENTITY {}; DELETE FROM usage WHERE id = (SELECT min(id) FROM usage)", wanted));
        EXPECT_EQ(refreshed(), "delta|1");
        db.exec("SELECT rollup.drop('totals')");
        EXPECT_EQ(identity(), shown);
    }
}

TEST_F(Publication, TheIdentityStaysFullWhereUpdatesNeedIt) {
    db.exec(creation());
    db.exec("ALTER TABLE usage DROP CONSTRAINT usage_pkey; CREATE PUBLICATION whole FOR TABLE usage");
    db.exec("SELECT rollup.drop('totals')");
    EXPECT_EQ(identity(), "f|");
    db.exec("UPDATE usage SET units = 0");
}

TEST_F(Publication, ARollupIsPublishedWithAColumnList) {
    create("totals", "manual");
    db.exec("CREATE PUBLICATION listed FOR TABLE totals (calls, units)");
    const Cluster subscriber;
    Connection copy = subscriber.connect();
    copy.exec("CREATE TABLE totals (calls bigint, units bigint); ALTER TABLE totals REPLICA IDENTITY FULL");
    copy.exec("CREATE SUBSCRIPTION listed CONNECTION " + quote_literal(cluster.conninfo()) + " PUBLICATION listed");
    const std::string rows = "SELECT calls, units FROM totals ORDER BY 1, 2";
    for (const char* write :
         {one_write, "UPDATE usage SET units = 1", "DELETE FROM usage WHERE customer < 3 OR id = 5"}) {
        db.exec(write);
        db.exec("SELECT rollup.refresh('totals')");
        EXPECT_TRUE(eventually([&] { return copy.value(rows) == db.value(rows); })) << write;
    }
}

}  // namespace
}  // namespace rollup::test
