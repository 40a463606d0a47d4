#include "advise/statements.h"

#include "advise/finding.h"
#include "advise/normalised.h"
#include "analyze/analysis.h"
#include "analyze/flat.h"
#include "catalog/relations.h"
#include "pg/compat.h"
#include "pg/nodes.h"
#include "rewrite/rewrite.h"

namespace rollup::advise {
namespace {

constexpr int least_calls = 10;
constexpr double least_milliseconds = 1;
constexpr double least_source_rows = 10'000;
constexpr int most_statements = 500;

struct Statement {
    std::string id;
    Oid role;
    std::string text;
    int64 calls;
    core::Duration time;
    double rows_per_call;
};

// The view shows no query id where it hides the text. Statements that name a hidden table are a refresh's own.
std::vector<Statement> costly_statements() {
    const auto schema = look_up("SELECT extnamespace FROM pg_extension WHERE extname = 'pg_stat_statements'");
    if (schema.empty()) return {};
    const std::string sql = fmt::format(
        R"(SELECT queryid, userid, query, calls, (total_exec_time * 1000)::bigint, rows / calls FROM {}
           WHERE dbid = {} AND queryid IS NOT NULL AND calls >= {} AND mean_exec_time >= {}
             AND strpos(query, '{}.') = 0
           ORDER BY total_exec_time DESC LIMIT {})",
        pg::qualified(std::stoul(schema[0][0]), "pg_stat_statements"), MyDatabaseId, least_calls, least_milliseconds,
        catalog::data_schema, most_statements);
    return core::each(look_up(sql), [](const core::Strings& row) {
        return Statement{row[0],
                         static_cast<Oid>(std::stoul(row[1])),
                         row[2],
                         std::stoll(row[3]),
                         core::Duration(std::stoll(row[4])),
                         std::stod(row[5])};
    });
}

// Analysis can run a domain's checks, so the text gets no more rights than its author has. The search path that it
// ran under is not recorded: the user's stands in.
Query* analyse_as_author(const std::string& reading, Oid author) {
    const std::string path = namespace_search_path;
    Query* query = nullptr;
    pg::as_role(author, {}, [&] {
        pg::set("search_path", path.c_str());
        query = analyse_reading(reading);
    });
    return query;
}

// The planner answers only from rollups of a table's owner, and from none whose row security is forced.
bool may_roll_up(Oid source) {
    const pg::OpenRelation table(source, AccessShareLock);
    const auto* form = table->rd_rel;
    return (form->relkind == RELKIND_RELATION || form->relkind == RELKIND_PARTITIONED_TABLE) &&
           source >= FirstNormalObjectId && form->relpersistence != RELPERSISTENCE_TEMP && !form->relforcerowsecurity &&
           pg::call(pg::owns_relation, source, GetUserId());
}

// Whether the level groups a single table. It then returns no more rows than that table has groups.
bool groups_one_table(const Query* level) {
    const analyze::FlatQuery flat = analyze::flatten(level);
    return flat.tables.size() == 1 && !flat.has_other_items && !level->hasTargetSRFs;
}

// A statement that returns more rows than there can be groups shows that its unit is finer than was guessed.
void refine_by_rows(Demand& demand, double rows_per_call) {
    constexpr double margin = 1.5;
    for (const Grain finer : {Grain::hour, Grain::minute}) {
        if (rows_per_call <= margin * estimated_groups(demand, true)) return;
        for (auto& [attribute, bucket] : demand.buckets) {
            if (bucket.is_guessed) bucket.grain = std::min(bucket.grain, finer);
        }
    }
}

// pg_stat_statements has replaced the constants, so the query may not match a rollup that it really uses. But a rollup
// that can answer the advised query can answer this one too.
bool is_answered(const Query* level, const Demand& demand) {
    Query* advised = nullptr;
    analyze::with_deparse_settings([&] { advised = catalog::parse_select(demand.query()); });
    return rewrite::can_be_answered(advised) ||
           (!has_lost_constant(level->jointree) && rewrite::can_be_answered(level));
}

std::vector<Need> needs_of(const Statement& statement, Query* query) {
    std::vector<Query*> levels;
    pg::walk(query, [&](Node* node, int) {
        if (auto* level = PG_AS(Query, node)) levels.push_back(level);
        return true;
    });
    std::vector<Need> needs;
    for (Query* level : levels) {
        auto demand = demand_of(level);
        if (!demand || !may_roll_up(demand->source.relation)) continue;
        const double rows = estimated_rows(demand->source.tables());
        if (rows < least_source_rows) continue;
        if (level == query && groups_one_table(level)) refine_by_rows(*demand, statement.rows_per_call);
        if (estimated_groups(*demand) <= most_rows_share * rows && !is_answered(level, *demand))
            needs.push_back({*demand, rows, {statement.id}, statement.calls, statement.time});
    }
    return needs;
}

}  // namespace

std::vector<Need> unmet_needs() {
    std::vector<Statement> statements;
    if (const auto failure = attempt([&] { statements = costly_statements(); }))
        pg::report(NOTICE, {"pg_stat_statements could not be read, so no rollup is suggested", *failure});
    std::vector<Need> needs;
    for (const Statement& statement : statements) {
        // A text may be cut short, or name what has since been dropped. It is then passed over.
        core::Strings readings;
        attempt([&] { readings = readings_of(statement.text); });
        for (const std::string& reading : readings) {
            const auto failure = attempt([&] {
                if (Query* query = analyse_as_author(reading, statement.role))
                    std::ranges::copy(needs_of(statement, query), std::back_inserter(needs));
            });
            if (!failure) break;
            pg::report(DEBUG1, {fmt::format("the advisor cannot read statement {}", statement.id), *failure});
        }
    }
    return needs;
}

}  // namespace rollup::advise
