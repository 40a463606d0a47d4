// TimescaleDB adds a hypertable's chunks with no command, in the middle of a write. It is optional.

#include "cluster/wal_fixture.h"

namespace rollup::test {
namespace {

class Hypertable : public Wal {
protected:
    void SetUp() override {
        if (!db.offers("timescaledb")) {
            GTEST_SKIP() << "timescaledb is not installed";
        }
        restart_with({{"shared_preload_libraries", "timescaledb,rollup"},
                      {"timescaledb.telemetry_level", "off"},
                      {"timescaledb.max_background_workers", "0"},
                      {"max_prepared_transactions", "2"}});
        db.exec("CREATE EXTENSION timescaledb");
        db.exec("CREATE TABLE readings (day int NOT NULL, units int)");
        db.exec("SELECT create_hypertable('readings', by_range('day', 10))");
        db.exec("INSERT INTO readings VALUES (1, 1)");
        create("daily", "manual", query);
    }

    const std::string query = "SELECT day, sum(units) FROM readings GROUP BY 1";
};

TEST_F(Hypertable, ANewChunkCostsOnlyItsRows) {
    db.exec(creation("decoded", "manual", query));
    create("committed", "on_commit", query);
    for (const char* write :
         {"INSERT INTO readings VALUES (11, 1), (21, 2), (2, 3)",
          R"(COPY readings FROM PROGRAM 'printf "31,1\n41,2\n32,3"' (FORMAT csv))",
          "BEGIN; INSERT INTO readings VALUES (51, 1); SAVEPOINT a; INSERT INTO readings VALUES (61, 1);"
          " ROLLBACK TO a; INSERT INTO readings VALUES (62, 1), (52, 1); COMMIT"}) {
        db.exec(write);
        EXPECT_EQ(refreshed("daily", query), "delta|3") << write;
        EXPECT_EQ(refreshed("decoded", query), "delta|3") << write;
        EXPECT_TRUE(is_right("committed", query));
    }
    db.exec("BEGIN; INSERT INTO readings VALUES (71, 1); PREPARE TRANSACTION 'late'");
    db.exec("COMMIT PREPARED 'late'");
    db.exec("UPDATE readings SET units = 7 WHERE day = 71");
    EXPECT_EQ(refreshed("daily", query), "delta|3");
    EXPECT_EQ(db.value("SELECT count(*) FROM rollup.history WHERE method = 'full'"), "3");
}

TEST_F(Hypertable, CompressionIsNoChangeWhicheverCaptureWasAskedFor) {
    const std::string later = "SELECT day, sum(units) FROM later GROUP BY 1";
    db.exec("CREATE TABLE later (LIKE readings)");
    db.exec(creation("earlier", "manual", later));
    db.exec("SELECT create_hypertable('later', by_range('day', 10))");
    db.exec("ALTER TABLE later SET (timescaledb.compress, timescaledb.compress_segmentby = 'units')");
    db.exec("INSERT INTO later VALUES (1, 1), (2, 2), (3, 2)");
    refreshed("earlier", later);
    EXPECT_EQ(status("earlier", "capture"), "trigger");
    for (const char* write : {"UPDATE later SET day = 4 WHERE day = 1", "DELETE FROM later WHERE units = 2"}) {
        db.exec("SELECT compress_chunk(chunk) FROM show_chunks('later') chunk");
        db.exec(write);
        refreshed("earlier", later);
    }
}

TEST_F(Hypertable, WhatNoTriggerSawCausesARebuild) {
    db.exec("SET session_replication_role = replica; INSERT INTO readings VALUES (11, 1)");
    db.exec("RESET session_replication_role");
    EXPECT_TRUE(refreshed("daily", query).starts_with("full"));
    db.exec(
        "BEGIN; INSERT INTO readings VALUES (21, 1); SET LOCAL session_replication_role = replica;"
        " INSERT INTO readings VALUES (22, 1); RESET session_replication_role; COMMIT");
    EXPECT_TRUE(refreshed("daily", query).starts_with("full"));
    db.exec("SELECT drop_chunks('readings', older_than => 10)");
    EXPECT_TRUE(refreshed("daily", query).starts_with("full"));
}

TEST_F(Hypertable, ARefreshBesideTheNewChunkCountsEachRowOnce) {
    db.exec("BEGIN; INSERT INTO readings VALUES (11, 1)");
    refreshed("daily", query);
    db.exec("INSERT INTO readings VALUES (12, 1); COMMIT");
    EXPECT_EQ(refreshed("daily", query), "delta|1");
}

}  // namespace
}  // namespace rollup::test
