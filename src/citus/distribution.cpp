#include "citus/distribution.h"

#include "analyze/facts/table_kinds.h"
#include "pg/nodes.h"
#include "pg/restore.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace rollup::citus {

analyze::Survey survey_on_shards(const Query* query) {
    const pg::Restore leave(analyze::as_on_shards, true);
    return analyze::survey(query);
}

Distribution distribution_of(const std::vector<Oid>& tables) {
    Distribution found;
    if (tables.empty()) return found;
    pg::TextRows rows;
    pg::as_superuser([&] {
        rows = pg::execute_prepared(
            "SELECT logicalrelid::oid, partmethod::text || repmodel::text, colocationid,"
            " (SELECT attnum FROM pg_attribute WHERE attrelid = logicalrelid"
            "  AND attname = column_to_column_name(logicalrelid, partkey))"
            " FROM pg_dist_partition WHERE logicalrelid::oid = ANY ($1::oid[])",
            {pg::array_text(tables)});
    });
    for (const auto& row : rows) {
        const TableLayout::Kind kind = row[1] == "hs"   ? TableLayout::distributed
                                       : row[1] == "nt" ? TableLayout::reference
                                                        : TableLayout::other;
        found[std::stoul(row[0].value())] = {kind, std::stoi(row[3].value_or("0")), std::stoll(row[2].value())};
    }
    return found;
}

Distribution tables_in(const Query* query) {
    std::vector<Oid> tables;
    for (const auto& [relation, attributes] : analyze::survey(query).reads) {
        if (analyze::is_citus_table(relation)) tables.push_back(relation);
    }
    return distribution_of(tables);
}

bool reads_any(void* tree, const Distribution& tables) {
    return pg::contains(tree, [&](Node* node, int) {
        const auto* entry = PG_AS(RangeTblEntry, node);
        return entry != nullptr && entry->rtekind == RTE_RELATION && tables.contains(entry->relid);
    });
}

}  // namespace rollup::citus
