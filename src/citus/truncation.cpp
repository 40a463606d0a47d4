#include "citus/truncation.h"

#include "ageing/closing.h"
#include "ageing/opening.h"
#include "analyze/facts/table_kinds.h"
#include "catalog/nodes.h"
#include "catalog/rights.h"
#include "citus/sealing.h"
#include "pg/nodes.h"

namespace rollup::citus {

bool truncate_rollups(const TruncateStmt* command, const std::function<void(TruncateStmt*)>& run) {
    if (!analyze::has_citus()) return false;
    std::set<Oid> listed;
    std::vector<RangeVar*> others;
    catalog::Pipeline pipeline;
    for (const RangeVar* name : pg::items<RangeVar>(command->relations)) {
        const Oid table = *listed.insert(pg::find_relation(name)).first;
        const auto rollup = catalog::find_definition(table);
        rollup && rollup->has_shards() ? pipeline.add(*rollup, [](const auto&) { return false; })
                                       : others.push_back(pg::copy(name));
    }
    if (pipeline.rollups.empty()) return false;
    for (const auto& [table, sources] : pipeline.reads) {
        catalog::require_owner(table);
        for (const Oid source : sources) {
            if (listed.contains(source)) continue;
            pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                     {fmt::format(R"(cannot truncate rollup "{}" without its source "{}")", pg::relation_name(table),
                                  pg::relation_name(source)),
                      "", "List all of its sources in the same TRUNCATE, which then removes its seals too."});
        }
        catalog::lock_rollup(table);
    }
    TruncateStmt* rest = pg::copy(command);
    rest->relations = pg::list_of(others);
    // One connection to each node, so that the refreshes see all that the TRUNCATE has done.
    pg::with_settings({{"citus.multi_shard_modify_mode", "sequential"}}, [&] { run(rest); });
    for (const Oid table : pipeline.order()) {
        const auto open =
            pipeline.rollups.at(table).spread == catalog::Spread::sharded ? open_groups : ageing::open_groups;
        ageing::with_latest_snapshot([&] { open(table, "true", "true", true); });
    }
    return true;
}

}  // namespace rollup::citus
