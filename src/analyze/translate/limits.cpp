#include "analyze/translate/limits.h"

#include "analyze/translate/builder.h"
#include "pg/catalog.h"
#include "pg/nodes.h"

namespace rollup::analyze {
namespace {

constexpr int max_joined = 100;
constexpr int max_tables = 500;
constexpr int max_depth = 100;

void require_at_most(int count, int limit, const char* what) {
    if (count > limit) throw Unsupported{fmt::format("the query has more than {} {}", limit, what)};
}

void measure(Query* query, int above, int& tables) {
    pg::walk(query, [&](Node* node, int depth) {
        if (const auto* level = PG_AS(Query, node)) {
            require_at_most(above + depth, max_depth, "levels of nesting");
            const auto in_from = [](const RangeTblEntry* entry) {
                return entry->inFromCl && entry->rtekind != RTE_JOIN;
            };
            require_at_most(static_cast<int>(std::ranges::count_if(pg::items<RangeTblEntry>(level->rtable), in_from)),
                            max_joined, "tables in one FROM clause");
        }
        const auto* entry = PG_AS(RangeTblEntry, node);
        if (entry == nullptr || entry->rtekind != RTE_RELATION || !entry->inFromCl) return true;
        require_at_most(++tables, max_tables, "references to tables and views");
        if (entry->relkind == RELKIND_VIEW) measure(pg::view_query(entry->relid), above + depth, tables);
        return true;
    });
}

}  // namespace

void require_within_limits(Query* query) {
    int tables = 0;
    measure(query, 0, tables);
}

}  // namespace rollup::analyze
