#include "random/checks.h"

#include <iterator>

namespace rollup::test {

void Checks::columns(int session, const std::string& name) {
    for (const std::string& relation : {name, name + "_live"}) {
        sessions_.check(session, "TABLE " + relation, "the columns are wrong",
                        [&] { return column_difference(sessions_.db(session), relation, definition_of(name).query); });
    }
}

void Checks::table(int session, const std::string& name, const char* complaint) {
    compare(session, definition_of(name), name, "true", complaint);
}

void Checks::verify(int session, const std::string& name) {
    const std::string sql = "SELECT v::text FROM rollup.verify('" + name + "') v LIMIT 5";
    judge(session, text_of(definition_of(name)), sql, "verify finds problems",
          [&] { return sessions_.db(session).value(sql); });
}

void Checks::wait(int session, const std::string& name) {
    if (sessions_.db(session).in_transaction() || definition_of(name).reads_clock) return;
    if (sessions_.exec(session, "SELECT rollup.wait('" + name + "', '20 ms')") == "t")
        table(session, name, "rollup.wait was true too early");
}

void Checks::readers(int session, const Step& step) {
    const auto& rollups = sessions_.model().rollups;
    if (rollups.empty()) return;
    const std::string& next = std::next(rollups.begin(), static_cast<long>(++turn_ % rollups.size()))->first;
    for (const auto& [name, rollup] : rollups) {
        if (name != next && !concerns(step, name)) continue;
        const Rollup& definition = *rollup.definition;
        compare(session, definition, name + "_live", "true", "the live view is wrong");
        if (definition.filter == "true") continue;
        // A session keeps the patch once it has merged the same changes a few times.
        const int reads = name == next && definition.filter.find(" = ") != std::string::npos ? 5 : 1;
        for (int read = 0; read < reads; read++)
            compare(session, definition, name + "_live", definition.filter, "the live view is wrong under a condition");
    }
    rewrite(session, next);
}

bool Checks::concerns(const Step& step, const std::string& name) const {
    using Kind = Step::Kind;
    if (step.kind == Kind::begin || step.kind == Kind::savepoint || step.kind == Kind::verify) return false;
    if (!step.rival_before.empty()) return true;
    if (!step.rollup.empty()) return step.rollup == name;
    if (step.kind != Kind::write) return true;
    const Names sources = sessions_.model().sources_of(definition_of(name));
    return std::any_of(sources.begin(), sources.end(),
                       [&](const std::string& table) { return mentions(step.text, table); });
}

void Checks::rewrite(int session, const std::string& name) {
    const auto rewritten = [&](const std::string& query, const std::string& all_text, auto difference) {
        judge(session, all_text, fmt::format("{}; {}", rewrite_on, query), "the rewrite is wrong", difference);
    };
    const auto& rollups = sessions_.model().rollups;
    Connection& db = sessions_.db(session);
    const Rollup& next = definition_of(name);
    rewritten(next.query, text_of(next), [&] { return definition_difference(db, name, next, outcome_.definitions); });

    if (test_.rollups.back().reports.empty()) return;
    const Strings& reports = test_.rollups.back().reports;
    const std::string& report = reports[turn_ % reports.size()];
    // The share says whether the reports reach the rewrite, so it counts only those that could.
    const auto summary = rollups.find(test_.rollups.back().name);
    Share uncounted;
    Share& share = summary != rollups.end() ? outcome_.reports : uncounted;
    rewritten(report, report, [&] { return report_difference(db, report, share); });
}

void Checks::judge(int session, const std::string& query, const std::string& shown, const char* complaint,
                   const std::function<std::string()>& find) {
    sessions_.check(session, shown, complaint, [&] {
        const std::string found = find();
        return found.empty() || depends_on_plan(session, query) ? std::string() : found;
    });
}

/// PostgreSQL may end a join at the first row with a primary key, and may group by that key alone. If the snapshot sees
/// it twice, a query that joins on it or groups by it has no one right answer.
bool Checks::depends_on_plan(int session, const std::string& query) {
    const Strings words = words_of(query);
    const bool relies_on_key =
        mentions(query, "JOIN") || mentions(query, "GROUP") || std::count(words.begin(), words.end(), "SELECT") > 1;
    if (!sessions_.transaction(session).has_old_snapshot || !relies_on_key || !mentions(query, "id")) return false;
    return std::any_of(test_.schema.tables.begin(), test_.schema.tables.end(), [&](const Table& table) {
        return table.has_key && mentions(query, table.name) &&
               sessions_.twin(session).number("SELECT count(*) - count(DISTINCT id) FROM " + table.name) > 0;
    });
}

void Checks::compare(int session, const Rollup& rollup, const std::string& relation, const std::string& filter,
                     const char* complaint) {
    const std::string got = fmt::format("(SELECT * FROM {} WHERE {}) got", relation, filter);
    // OFFSET keeps the condition out of the query, where it would also be a test of PostgreSQL's planner.
    const std::string expected =
        fmt::format("SELECT * FROM (SELECT * FROM ({}) q OFFSET 0) q WHERE {}", rollup.query, filter);
    const std::string both = fmt::format(
        "SELECT 'got ' || got::text FROM {} UNION ALL SELECT 'expected ' || e::text FROM ({}) e", got, expected);
    judge(session, text_of(rollup), both, complaint,
          [&] { return row_difference(sessions_.db(session), got, expected, rollup.comparison); });
}

}  // namespace rollup::test
