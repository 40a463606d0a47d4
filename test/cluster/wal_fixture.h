// A server that can capture from the WAL.
#pragma once

#include <fmt/format.h>

#include "cluster/fixture.h"

namespace rollup::test {

inline constexpr const char* slot_count = "SELECT count(*) FROM pg_replication_slots";

class Wal : public ClusterTest {
protected:
    explicit Wal(const std::string& preloaded = "rollup")
        : ClusterTest({{"wal_level", "logical"}, {"shared_preload_libraries", preloaded}}) {}

    static std::string creation(const std::string& name = "totals", const std::string& policy = "manual",
                                const std::string& query = totals_query) {
        return fmt::format("SELECT rollup.create('{}', {}, '{}', 'wal')", name, quote_literal(query), policy);
    }

    /// The method and the number of changes, after checking the rows.
    std::string refreshed(const std::string& name = "totals", const std::string& query = totals_query) {
        EXPECT_TRUE(is_right(name + "_live", query));
        std::string result = db.value("SELECT method, changes FROM rollup.refresh('" + name + "', 'incremental')");
        EXPECT_TRUE(is_right(name, query));
        return result;
    }

    void expect_rebuild(const std::string& reason) {
        EXPECT_TRUE(refreshed().starts_with("full|"));
        const std::string given = db.value("SELECT reason FROM rollup.history ORDER BY started_at DESC LIMIT 1");
        EXPECT_NE(given.find(reason), std::string::npos) << given;
        db.exec("UPDATE usage SET units = units + 1 WHERE id = (SELECT max(id) FROM usage)");
        EXPECT_EQ(refreshed(), "delta|2");
    }

    void expect_error(const std::string& sql, const std::string& sqlstate, const std::string& advice) {
        const SqlError error = db.error_of(sql).value_or(SqlError("no error from " + sql, ""));
        EXPECT_EQ(error.sqlstate(), sqlstate) << error.what();
        EXPECT_NE(std::string(error.what()).find(advice), std::string::npos) << error.what();
        if (db.in_transaction()) db.exec("ROLLBACK");
    }

    void crash_and_recover() {
        cluster.crash();
        cluster.start();
        db = cluster.connect();
    }
};

/// Only a refresh decodes here, so each test decides when that happens.
class WalByHand : public Wal {
protected:
    WalByHand() : Wal("") {}
};

}  // namespace rollup::test
