#include "random/expiries.h"

namespace rollup::test {
namespace {

constexpr size_t writes_again = 8;

/// On one or two of its keys, at the values of a row. Empty if it has no key or no row.
std::string predicate_for(Connection& db, const std::string& name, size_t turn) {
    const Result keys = db.exec(fmt::format(
        "SELECT quote_ident(column_name) FROM rollup.measures WHERE name = '{}'::regclass AND role = 'key'", name));
    Strings terms;
    for (size_t i = 0; i < std::min<size_t>(keys.rows.size(), turn % 4 == 3 ? 2 : 1); i++) {
        const std::string key = keys.rows[(turn + i) % keys.rows.size()][0].value();
        const std::string value = db.value(fmt::format(
            "SELECT quote_nullable({0}::text) FROM {1} ORDER BY 1 OFFSET (SELECT count(*) / 2 FROM {1}) LIMIT 1", key,
            name));
        if (value.empty()) return "";
        terms.push_back(value == "NULL" ? key + " IS NULL"
                                        : fmt::format("{} {} {}", key, turn % 3 == 0 ? "=" : "<=", value));
    }
    return join(terms, " AND ");
}

}  // namespace

void expire_and_write_again(const Case& test, Sessions& sessions, Checks& checks) {
    std::map<std::string, Rollup> expired;
    size_t turn = test.steps.size();
    for (const auto& [name, installed] : sessions.model().rollups) {
        if (installed.from_wal || installed.definition->reads_clock) continue;
        sessions.exec(0, fmt::format("SELECT rollup.refresh('{}')", name));
        const std::string predicate = predicate_for(sessions.db(0), name, turn++);
        // Not every type has these operators.
        if (predicate.empty() || sessions.db(0).error_of(fmt::format("SELECT FROM {} WHERE {}", name, predicate)))
            continue;
        const Failed failed =
            sessions.attempt({0, fmt::format("SELECT rollup.expire('{}', $p$ {} $p$)", name, predicate)});
        if (failed && failed->sqlstate() != "22023") throw SqlError(*failed);
        if (failed) continue;
        Rollup& rest = expired[name] = *installed.definition;
        rest.query = fmt::format("SELECT * FROM (SELECT * FROM ({}) q OFFSET 0) q WHERE ({}) IS NOT TRUE", rest.query,
                                 predicate);
    }
    size_t written = 0;
    for (auto step = test.steps.rbegin(); step != test.steps.rend() && written < writes_again && !expired.empty();
         ++step) {
        if (step->kind != Step::Kind::write || sessions.attempt({0, step->text, step->input}) || ++written % 2 == 1)
            continue;
        for (const auto& [name, rest] : expired) {
            checks.compare(0, rest, name + "_live", "true", "the live view is wrong after an expiry");
            const bool in_full = written == writes_again / 2;
            const std::string used =
                sessions.exec(0, fmt::format("SELECT method FROM rollup.refresh('{}', '{}')", name,
                                             in_full || !rest.must_be_incremental ? "full" : "incremental"));
            if (used == "full" && !in_full && rest.must_be_incremental)
                throw Stop{"a refresh after an expiry was full"};
            checks.compare(0, rest, name, "true", "the table is wrong after an expiry");
        }
    }
}

}  // namespace rollup::test
