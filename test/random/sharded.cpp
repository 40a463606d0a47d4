#include "random/sharded.h"

#include <thread>

#include "random/sharded_query.h"
#include "support/citus_cluster.h"

namespace rollup::test {
namespace {

using Counts = std::map<std::string, int>;

class ShardedCase {
public:
    ShardedCase(CitusCluster& cluster, uint64_t seed, Counts& counts)
        : cluster_(cluster),
          dice_(seed),
          counts_(counts),
          db_(cluster.node(0).connect()),
          twin_(cluster.node(0).connect("twin")) {}

    void run() {
        in_both("DROP TABLE IF EXISTS a, b, r CASCADE");
        in_both("DROP SCHEMA IF EXISTS kept CASCADE");
        in_both("CREATE SCHEMA kept");
        for (const std::string table : {"a", "b", "r"}) {
            in_both(fmt::format(
                "CREATE TABLE {0} (t int NOT NULL, g int, v int); ALTER TABLE {0} REPLICA IDENTITY FULL", table));
            in_both(fmt::format("INSERT INTO {} VALUES {}", table, values(table == "r" ? 8 : 25)));
        }
        const bool arrives_later = dice_.chance(25);
        if (arrives_later) create_rollups();
        exec("SELECT create_reference_table('r')");
        for (const char* table : {"a", "b"}) exec(fmt::format("SELECT create_distributed_table('{}', 't')", table));
        if (!arrives_later) create_rollups();
        for (const Kept& rollup : rollups_) refresh(rollup);
        for (int step = 0; step < 25 && !rollups_.empty(); ++step) {
            take_step();
            const Kept& rollup = rollups_[dice_.below(rollups_.size())];
            compare(rollup, "_live");
        }
        for (const Kept& rollup : rollups_) refresh(rollup);
    }

    std::string script;

private:
    struct Kept {
        std::string name;
        std::string expected;  // in the twin, with the sealed rows
        bool is_eager;
    };

    std::string exec(const std::string& sql) {
        script += sql + ";\n";
        return db_.value(sql);
    }

    void in_both(const std::string& sql) {
        exec(sql);
        twin_.exec(sql);
    }

    std::string values(int count) {
        Strings rows;
        const auto value = [&](int limit) { return dice_.chance(10) ? "NULL" : std::to_string(dice_.below(limit)); };
        while (std::ssize(rows) < count)
            rows.push_back(fmt::format("({}, {}, {})", dice_.below(9), value(4), value(7)));
        return join(rows);
    }

    void create_rollups() {
        while (rollups_.size() < 5) {
            const std::string query = sharded_query(dice_);
            const std::string kept = db_.value("SELECT kept FROM rollup.explain_shards(" + quote_literal(query) +
                                               R"(, '{"a": "t", "b": "t", "r": null}'))");
            ++counts_["queries " + kept];
            if (kept == "in full") continue;
            const Kept& rollup =
                rollups_.emplace_back(Kept{fmt::format("kept.r{}", rollups_.size()), query, dice_.chance(40)});
            exec(fmt::format("SELECT rollup.create('{}', {}, '{}')", rollup.name, quote_literal(query),
                             rollup.is_eager ? "eager" : "manual"));
        }
    }

    void compare(const Kept& rollup, const std::string& suffix) {
        script += "TABLE " + rollup.name + suffix + ";\n";
        const std::string found = difference_apart(db_, rollup.name + suffix, twin_, rollup.expected);
        if (!found.empty()) throw std::runtime_error(found);
    }

    void refresh(const Kept& rollup) {
        if (rollup.is_eager && dice_.chance(50) &&
            exec("SELECT count(*) FROM rollup.shards_of('" + rollup.name + "')") != "0") {
            if (exec("SELECT rollup.wait('" + rollup.name + "')") != "t")
                throw std::runtime_error("the wait timed out");
        } else {
            ++counts_["refreshes by " + exec("SELECT method FROM rollup.refresh('" + rollup.name + "')")];
        }
        compare(rollup, "");
        if (const std::string found = exec("SELECT * FROM rollup.verify('" + rollup.name + "')"); !found.empty())
            throw std::runtime_error(found);
    }

    std::string write() {
        const char* table = dice_.pick({"a", "a", "b", "r"});
        switch (dice_.below(4)) {
            case 0:
                return fmt::format("UPDATE {} SET v = (v + 1) % 7, g = {} WHERE v = {}", table, dice_.below(4),
                                   dice_.below(7));
            case 1:
                return fmt::format("DELETE FROM {} WHERE {} = {}", table, dice_.pick({"t", "v"}), dice_.below(8));
            default:
                return fmt::format("INSERT INTO {} VALUES {}", table, values(dice_.between(1, 5)));
        }
    }

    void seal(Kept& rollup) {
        const std::string predicate = fmt::format("k = {}", dice_.below(9));
        const std::string frozen = fmt::format("kept.frozen{}", script.size());
        exec(fmt::format("SELECT rollup.seal('{}', '{}')", rollup.name, predicate));
        twin_.exec(fmt::format("CREATE TABLE {} AS SELECT * FROM ({}) q WHERE {}", frozen, rollup.expected, predicate));
        rollup.expected = fmt::format("TABLE {} UNION ALL SELECT * FROM ({}) q WHERE ({}) IS NOT TRUE", frozen,
                                      rollup.expected, predicate);
        ++counts_["seals"];
    }

    void move_or_split() {
        const std::string shard = fmt::format("get_shard_id_for_distribution_column('a', {})", dice_.below(9));
        // Logical replication takes seconds to start.
        const char* mode = dice_.chance(10) ? "force_logical" : "block_writes";
        if (dice_.chance(25)) {
            exec(
                fmt::format("SELECT citus_split_shard_by_split_points(shardid, ARRAY[((shardminvalue::bigint + "
                            "shardmaxvalue::bigint) / 2)::text],"
                            " ARRAY(SELECT nodeid FROM pg_dist_node WHERE groupid > 0), '{}') FROM pg_dist_shard WHERE "
                            "shardid = {}",
                            mode, shard));
            ++counts_["splits"];
            return;
        }
        exec(
            fmt::format("SELECT citus_move_shard_placement(shardid, here.nodeid, there.nodeid, '{}') FROM "
                        "pg_dist_placement JOIN pg_dist_node here USING (groupid),"
                        " pg_dist_node there WHERE shardid = {} AND there.groupid NOT IN (0, here.groupid)",
                        mode, shard));
        ++counts_["moves"];
    }

    // The refresh goes on as far as it gets in some milliseconds, and is over in about fifty.
    void kill(const Kept& rollup) {
        const int node = dice_.between(0, cluster_.workers());
        script += fmt::format("-- node {} dies during a refresh of {}\n", node, rollup.name);
        db_.send("SELECT rollup.refresh('" + rollup.name + "')");
        std::this_thread::sleep_for(std::chrono::milliseconds(dice_.below(40)));
        cluster_.node(node).crash();
        try {
            db_.finish();
        } catch (const SqlError&) {
            ++counts_["interrupted refreshes"];
        }
        cluster_.bring_back(node);
        db_ = cluster_.node(0).connect();
        twin_ = cluster_.node(0).connect("twin");
        ++counts_["kills"];
    }

    void take_step() {
        Kept& rollup = rollups_[dice_.below(rollups_.size())];
        const size_t choice = dice_.below(100);
        if (choice < 35) return in_both(write());
        if (choice < 45) {
            const std::string sql = write();
            script += "-- through a worker: " + sql + "\n";
            cluster_.node(dice_.between(1, cluster_.workers())).connect().exec(sql);
            twin_.exec(sql);
        } else if (choice < 55) {
            in_both("BEGIN");
            in_both(write());
            compare(rollup, "_live");
            exec("SELECT rollup.refresh('" + rollup.name + "')");
            compare(rollup, "");
            in_both(dice_.pick({"COMMIT", "ROLLBACK"}));
        } else if (choice < 57) {
            in_both(fmt::format("TRUNCATE {}", dice_.pick({"b", "r"})));
        } else if (choice < 64) {
            seal(rollup);
        } else if (choice < 72) {
            move_or_split();
        } else if (choice < 78) {
            kill(rollup);
        } else {
            refresh(rollup);
        }
    }

    CitusCluster& cluster_;
    Dice dice_;
    Counts& counts_;
    Connection db_;
    Connection twin_;
    std::vector<Kept> rollups_;
};

}  // namespace

bool run_on_citus(const Options& options) {
    if (!CitusCluster::is_available()) throw std::runtime_error("--citus needs a server that has Citus");
    CitusCluster cluster(2, {{"client_min_messages", "error"}});
    Connection admin = cluster.node(0).connect();
    admin.exec("CREATE DATABASE twin");
    cluster.form(admin, 2);
    admin.exec("CREATE EXTENSION rollup");
    fmt::print("seed {}, on Citus\n", options.seed);

    Counts counts;
    uint64_t cases = 0;
    uint64_t failed = 0;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(options.seconds);
    do {
        const uint64_t seed = options.seed + cases++;
        ShardedCase test(cluster, seed, counts);
        try {
            test.run();
        } catch (const std::runtime_error& error) {
            ++failed;
            fmt::print("\n-- FAILED: {}\n-- To run it again: scripts/test random -- --citus --seed {} --cases 1\n{}",
                       error.what(), seed, test.script);
        }
    } while ((failed == 0 || options.keep_going) &&
             (options.cases > 0 ? cases < options.cases : std::chrono::steady_clock::now() < deadline));

    for (const auto& [what, count] : counts) fmt::print("{} {}\n", count, what);
    const bool passed = failed == 0 && cluster.crashed_processes() == 0;
    fmt::print("random test {}: {} cases ({} failed), {} crashes\n", passed ? "passed" : "failed", cases, failed,
               cluster.crashed_processes());
    return passed;
}

}  // namespace rollup::test
