// Queries that run often, take long and have no rollup.
#include "advise/finding.h"
#include "advise/statements.h"
#include "analyze/translate/indexes.h"
#include "lifecycle/lifecycle.h"
#include "pg/catalog.h"
#include "pg/nodes.h"

namespace rollup::advise {
namespace {

// Up to this share of its source's rows, a rollup may be finer than any one of its queries needs.
constexpr double spare_rows_share = 0.02;

// Merges `other` into `need` if one rollup can serve both without growing too large.
bool absorb(Need& need, const Need& other) {
    if (need.demand.source != other.demand.source) return false;
    Demand both = need.demand;
    both.add(other.demand);
    const double allowed =
        std::max({spare_rows_share * need.source_rows, estimated_groups(need.demand), estimated_groups(other.demand)});
    if (estimated_groups(both) > allowed) return false;
    need.demand = std::move(both);
    // One statement may hold several aggregate queries.
    if (need.statements.insert(*other.statements.begin()).second) {
        need.calls += other.calls;
        need.time += other.time;
    }
    return true;
}

// Hours serve every query that days do, and more.
void refine_guesses(Need& need) {
    Demand finer = need.demand;
    for (auto& [attribute, bucket] : finer.buckets) {
        if (bucket.is_guessed) bucket.grain = std::min(bucket.grain, Grain::hour);
    }
    if (estimated_groups(finer) <= spare_rows_share * need.source_rows) need.demand = std::move(finer);
}

core::Strings grain_of(const Demand& demand) {
    core::Strings words = core::each(demand.keys, [](const auto& key) { return key.second.name; });
    for (const auto& [attribute, bucket] : demand.buckets) words.emplace_back(to_string(bucket.grain));
    return words;
}

// Beside the source if the user may create there, and else where the user's tables go.
Oid schema_for(const pg::RelationFacts& source) {
    const auto schemas = look_up(fmt::format(
        "SELECT s FROM unnest('{{{}}}'::oid[]) WITH ORDINALITY path (s, place) WHERE has_schema_privilege(s, 'CREATE')"
        " AND has_schema_privilege({}::oid, s, 'CREATE') AND s NOT IN (pg_my_temp_schema(), 'pg_catalog'::regnamespace)"
        " ORDER BY place LIMIT 1",
        fmt::join(pg::items<Oid>(pg::call([&] { return lcons_oid(source.schema, fetch_search_path(false)); })), ","),
        source.owner));
    return schemas.empty() ? source.schema : std::stoul(schemas[0][0]);
}

std::string free_name(Oid schema, const std::string& wish, std::set<std::string>& advised) {
    const std::string stem = clipped(wish, NAMEDATALEN - 5 - static_cast<int>(lifecycle::live_suffix.size()));
    for (int copy = 1;; copy++) {
        const std::string name = copy == 1 ? stem : fmt::format("{}_{}", stem, copy);
        const bool is_free = pg::find_relation(schema, name) == InvalidOid &&
                             pg::find_relation(schema, name + std::string(lifecycle::live_suffix)) == InvalidOid;
        if (is_free && advised.insert(pg::qualified(schema, name)).second) return pg::qualified(schema, name);
    }
}

std::string reason_for(const Need& need) {
    const Demand& demand = need.demand;
    const double groups = estimated_groups(demand);
    std::string reason = fmt::format(
        "{} ran {} and took {} (queryid {}); a rollup of about {} would replace reading the {:.0f} of its source",
        counted(std::ssize(need.statements), "statement"), counted(need.calls, "time"), in_words(need.time),
        fmt::join(need.statements, ", "), counted(std::llround(groups), "row"), need.source_rows);
    for (const auto& [attribute, bucket] : demand.buckets) {
        if (!bucket.is_guessed) continue;
        reason +=
            fmt::format("; pg_stat_statements hides the units and bounds for {}, so the fix assumes whole {}s",
                        pg::quote_name(pg::column_name(demand.source.relation, attribute)), to_string(bucket.grain));
    }
    return reason;
}

Finding finding_for(const Need& need, std::set<std::string>& advised) {
    const pg::RelationFacts source = pg::relation_facts(need.demand.source.relation).value();
    const core::Strings grain = grain_of(need.demand);
    const std::string wish =
        grain.empty() ? source.name + "_totals" : fmt::format("{}_by_{}", source.name, fmt::join(grain, "_"));
    const std::string name = free_name(schema_for(source), wish, advised);
    const std::string query = need.demand.query();
    const bool holds_dollars = query.find('$') != std::string::npos;
    std::string fix = fmt::format("SELECT rollup.create({}, {})", pg::quote_text(name),
                                  holds_dollars ? pg::quote_text(query) : "$$" + query + "$$");
    // The planner uses no other role's rollup.
    if (source.owner != GetUserId()) {
        fix += fmt::format("; ALTER TABLE {} OWNER TO {}", name,
                           pg::quote_name(pg::call(GetUserNameFromId, source.owner, false)));
    }
    const Oid table = need.demand.source.relation;
    for (const auto& [attribute, bucket] : need.demand.buckets) {
        if (!bucket.is_ragged || analyze::is_indexed({nullptr, table, attribute}, true)) continue;
        fix += fmt::format("; CREATE INDEX ON {} ({})", pg::relation_sql(table),
                           pg::quote_name(pg::column_name(table, attribute)));
    }
    return {table, "candidate", reason_for(need), fix};
}

}  // namespace

Findings candidates() {
    std::vector<Need> shared;
    for (const Need& need : unmet_needs()) {
        attempt([&] {
            if (std::ranges::none_of(shared, [&](Need& earlier) { return absorb(earlier, need); }))
                shared.push_back(need);
        });
    }
    Findings findings;
    std::set<std::string> advised;
    for (Need& need : shared) {
        attempt([&] {
            const pg::OpenRelation kept(need.demand.source.relation, AccessShareLock);
            refine_guesses(need);
            findings.push_back(finding_for(need, advised));
        });
    }
    return findings;
}

}  // namespace rollup::advise
