// Capture holds a batch in memory, never a statement's worth of changes.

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

}  // namespace
}  // namespace rollup::test
