#include "catalog/pipeline.h"

#include "catalog/nodes.h"
#include "catalog/triggers.h"
#include "pg/catalog.h"

namespace rollup::catalog {

bool follows_along(const Definition& upstream) {
    return !upstream.options.paused && upstream.options.policy.kind != core::Policy::manual;
}

void Pipeline::add(const Definition& rollup, const Follow& follow) {
    pg::call([] { check_stack_depth(); });
    if (!rollups.emplace(rollup.table, rollup).second) return;
    std::vector<Oid>& sources = reads[rollup.table];
    sources = citus_tables_in(rollup.query);
    for (const Captured& captured : rollup.captured) {
        if (!rollup.has_shards() || pg::relation_name(captured.source.relation) != rollup.hidden_name(parts_suffix))
            sources.push_back(captured.source.relation);
    }
    for (const Oid source : sources) {
        if (rollups.contains(source)) continue;
        const auto upstream = find_definition(source);
        if (upstream && (!follow || follow(*upstream))) add(*upstream, follow);
    }
}

std::vector<Oid> Pipeline::order() const {
    if (auto sorted = core::refresh_order(reads)) return std::move(*sorted);
    pg::fail(ERRCODE_INVALID_RECURSION,
             {"rollups cannot read each other in a cycle", "", "The view rollup.dependencies shows what each reads."});
}

Pipeline pipeline_of(const Definition& rollup, const Follow& follow) {
    Pipeline pipeline;
    pipeline.add(rollup, follow);
    return pipeline;
}

std::vector<Definition> downstream_of(Oid table) {
    std::vector<Definition> found;
    std::set<Oid> seen{table};
    for (size_t next = 0;; table = found[next++].table) {
        for (Reader& reader : readers_of(table)) {
            if (seen.insert(reader.definition.table).second) found.push_back(std::move(reader.definition));
        }
        if (next == found.size()) return found;
    }
}

}  // namespace rollup::catalog
