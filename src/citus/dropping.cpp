#include "citus/dropping.h"

#include "analyze/facts/table_kinds.h"
#include "board/announce.h"
#include "catalog/nodes.h"
#include "citus/charter.h"
#include "citus/cluster.h"
#include "worker/process.h"

namespace rollup::citus {
namespace {

// Whether a user's cascade is dropping the rollup. That user's connections hold locks on the nodes, for which a
// superuser's would wait for ever.
bool is_in_users_cascade(const catalog::Definition& rollup) {
    return !pg::relation_facts(rollup.view) && !has_changed_cluster() && !pg::call(superuser_arg, GetOuterUserId());
}

// Drops by a command, since Citus propagates only commands. It avoids SPI, which would free the sealed rows that a
// cascade has rescued.
void drop_by_command(const char* kind, std::vector<Oid> relations, DropBehavior behavior) {
    std::erase_if(relations, [](Oid relation) { return !pg::relation_facts(relation); });
    if (relations.empty()) return;
    const std::string sql = fmt::format("DROP {} {}{}", kind, core::commas(core::each(relations, pg::relation_sql)),
                                        behavior == DROP_CASCADE ? " CASCADE" : "");
    pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [&] {
        pg::call([&] {
            const char* text = pstrdup(sql.c_str());
            PlannedStmt* statement = makeNode(PlannedStmt);
            statement->commandType = CMD_UTILITY;
            statement->utilityStmt = linitial_node(RawStmt, raw_parser(text, RAW_PARSE_DEFAULT))->stmt;
            ProcessUtility(statement, text, false, PROCESS_UTILITY_QUERY, nullptr, nullptr, None_Receiver, nullptr);
            CommandCounterIncrement();
        });
    });
}

std::vector<Oid> shared_tables(const std::string& prefix) {
    return {find_shared(prefix, stand_in_suffix), find_shared(prefix, mirror_suffix)};
}

}  // namespace

// Locks the sources on all nodes, since their shards may lose their triggers.
void prepare_drop(const catalog::Definition& rollup) {
    if (is_restored(rollup) || is_in_users_cascade(rollup)) return;
    change_cluster([&] {
        lock_on_all_nodes(catalog::citus_tables_in(find_shared(rollup.prefix, charter_suffix)), "ACCESS EXCLUSIVE");
    });
}

void drop_shared(const std::vector<catalog::Definition>& rollups, DropBehavior behavior) {
    std::vector<Oid> views;
    std::vector<Oid> tables;
    bool as_user = false;
    for (const catalog::Definition& rollup : rollups) {
        if (!rollup.has_shards()) continue;
        as_user = !is_restored(rollup) && is_in_users_cascade(rollup);
        views.push_back(find_shared(rollup.prefix, charter_suffix));
        if (!as_user) std::ranges::copy(shared_tables(rollup.prefix), std::back_inserter(tables));
        if (rollup.spread == catalog::Spread::merged) continue;
        views.push_back(rollup.live);
        tables.push_back(rollup.table);
    }
    if (views.empty()) return;
    const auto drop_all = [&] {
        drop_by_command("VIEW", views, behavior);
        drop_by_command("TABLE", tables, behavior);
    };
    if (!as_user) return analyze::has_citus() ? change_cluster(drop_all) : catalog::own_ddl(drop_all);
    pg::with_settings({{"citus.multi_shard_modify_mode", "sequential"}},
                      [&] { catalog::own_ddl_as(GetOuterUserId(), drop_all); });
    board::announce(InvalidOid);
}

bool drop_leftovers() {
    const auto failure = worker::in_transaction([] {
        if (!analyze::has_citus()) return;
        for (const std::string& prefix : prefixes_with(stand_in_suffix)) {
            if (find_shared(prefix, charter_suffix) != InvalidOid || !catalog::hidden_relations(prefix).empty() ||
                !analyze::is_citus_table(find_shared(prefix, stand_in_suffix)) ||
                pg::execute("SELECT FROM pg_dist_local_group WHERE groupid = 0").empty())
                continue;
            change_cluster([&] { drop_by_command("TABLE", shared_tables(prefix), DROP_RESTRICT); });
        }
    });
    if (failure) pg::report(LOG, {"dropping the shards of a dropped rollup failed: " + *failure});
    return !failure;
}

}  // namespace rollup::citus
