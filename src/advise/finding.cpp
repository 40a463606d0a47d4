#include "advise/finding.h"

#include "analyze/analysis.h"
#include "catalog/relations.h"
#include "catalog/rights.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/spi.h"

namespace rollup::advise {

Findings advise() {
    Findings all;
    const auto add = [&](const Findings& more) { all.insert(all.end(), more.begin(), more.end()); };
    for (const catalog::Definition& rollup : catalog::all_definitions()) {
        const catalog::Sight sight = catalog::sight_of(rollup);
        if (sight == catalog::Sight::nothing) continue;
        const Subject subject{rollup, sight == catalog::Sight::everything};
        std::optional<std::string> failure;
        for (const auto judge : {lagging, too_large, unread, missing_index}) {
            if (!failure) failure = attempt([&] { add(judge(subject)); });
        }
        if (const auto facts = pg::relation_facts(rollup.table); facts && failure) {
            pg::report(NOTICE, {fmt::format("rollup \"{}\" could not be checked completely", facts->name),
                                subject.with_texts ? *failure : ""});
        }
    }
    add(candidates());
    return all;
}

std::optional<std::string> attempt(const std::function<void()>& body) {
    struct Done {};
    try {
        pg::subtransaction([&] {
            const pg::ScratchMemory scratch;
            pg::with_settings({{"lock_timeout", "100ms"}}, body);
            throw Done{};
        });
    } catch (const Done&) {
        return std::nullopt;
    } catch (const pg::Error& error) {
        if (ERRCODE_TO_CATEGORY(error.sqlstate()) == ERRCODE_OPERATOR_INTERVENTION) throw;
        return error.what();
    }
    return std::nullopt;
}

std::vector<core::Strings> look_up(const std::string& sql) {
    pg::TextRows rows;
    pg::with_settings({{"search_path", "pg_catalog, pg_temp"}, {"standard_conforming_strings", "on"}},
                      [&] { rows = pg::execute(sql); });
    return core::each(rows, [](const auto& row) {
        return core::each(row, [](const pg::Text& value) { return value.value_or(""); });
    });
}

const Plan& plan_of(const std::string& sql) {
    const PlannedStmt* planned = nullptr;
    analyze::with_deparse_settings([&] {
        Query* query = catalog::parse_select(sql);
        planned = pg::call(
            [&] { return standard_planner(linitial_node(Query, QueryRewrite(query)), sql.c_str(), 0, nullptr); });
    });
    return *planned->planTree;
}

double estimated_rows(const std::vector<Oid>& tables) {
    double total = 0;
    for (const Oid oid : tables) {
        const pg::OpenRelation table(oid, AccessShareLock);
        if (table->rd_rel->relkind != RELKIND_RELATION) continue;
        // The planner takes a table that was never analysed for ten pages at least.
        const BlockNumber blocks = pg::call([&] { return RelationGetNumberOfBlocks(table.get()); });
        const auto [pages, rows] = pg::estimated_size(table.get());
        if (pages > 0) total += rows * blocks / pages;
    }
    return total;
}

std::string in_words(core::Duration time) {
    const double seconds = std::chrono::duration<double>(time).count();
    if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1000);
    if (seconds < 120) return fmt::format("{:.3g} s", seconds);
    if (seconds < 7200) return fmt::format("{:.3g} min", seconds / 60);
    return fmt::format("{:.1f} h", seconds / 3600);
}

std::string counted(int64 count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('h') ? "es" : "s");
}

std::string name_literal(Oid relation) { return pg::quote_text(pg::relation_sql(relation)); }

std::string clipped(const std::string& name, int bytes) {
    return name.substr(0, pg::call(pg_mbcliplen, name.c_str(), static_cast<int>(name.size()), bytes));
}

}  // namespace rollup::advise
