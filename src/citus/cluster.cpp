#include "citus/cluster.h"

#include "analyze/analysis.h"
#include "board/board.h"
#include "catalog/relations.h"
#include "core/sql.h"

namespace rollup::citus {
namespace {

// The transaction and the role of the first call of change_cluster() that has not been rolled back.
TransactionId changing_transaction = InvalidTransactionId;
Oid changing_role = InvalidOid;

Oid cluster_role() {
    if (pg::call(superuser_arg, GetOuterUserId())) return GetOuterUserId();
    pg::TextRows rows;
    pg::as_superuser([&] { rows = pg::execute("SELECT extowner FROM pg_extension WHERE extname = 'citus'"); });
    return rows.empty() ? BOOTSTRAP_SUPERUSERID : std::stoul(rows[0][0].value());
}

[[noreturn]] void refuse_node(const std::string& node, const std::string& lack, const std::string& hint) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format("{} cannot keep rollups: {}", node, lack), "", hint});
}

void require_ready_nodes() {
    constexpr const char* preload = "Add rollup to its shared_preload_libraries, after citus, and restart it.";
    if (!board::has_board()) refuse_node("the coordinator", "the library is not preloaded", preload);
    const std::string version =
        pg::execute("SELECT extversion FROM pg_extension WHERE extname = 'rollup'").at(0)[0].value();
    // Until the library is loaded, pg_settings does not show its settings.
    const std::string question = fmt::format(
        "SELECT coalesce((SELECT CASE WHEN (default_version, coalesce(installed_version, default_version)) <> ({0}, "
        "{0})"
        " THEN format('it has version %s, and the coordinator %s', coalesce(nullif(installed_version, {0}), "
        "default_version), {0})"
        " WHEN NOT EXISTS (SELECT FROM pg_settings WHERE name = 'rollup.max_workers') THEN 'the library is not "
        "preloaded'"
        " ELSE '' END FROM pg_available_extensions WHERE name = 'rollup'), 'the extension is not installed')",
        pg::quote_text(version));
    for (const auto& row : pg::execute(fmt::format(
             "SELECT nodename || ':' || nodeport, success, result, hasmetadata FROM run_command_on_workers({})"
             " JOIN pg_dist_node USING (nodename, nodeport) ORDER BY 1",
             pg::quote_text(question)))) {
        const std::string node = "node " + row[0].value();
        const std::string answer = row[2].value_or("");
        if (row[1] != "t")
            pg::fail(ERRCODE_CONNECTION_FAILURE,
                     {node + " does not answer", answer, "Start it, or remove it from the cluster."});
        if (answer.ends_with("preloaded")) refuse_node(node, answer, preload);
        if (!answer.empty())
            refuse_node(node, answer,
                        "Install the same version of rollup on every node, and run ALTER EXTENSION rollup UPDATE.");
        if (row[3] != "t")
            refuse_node(node, "it lacks Citus's metadata", "Run SELECT start_metadata_sync_to_all_nodes().");
    }
}

}  // namespace

void change_cluster(const std::function<void()>& body) {
    changing_role = cluster_role();
    if (!has_changed_cluster()) changing_transaction = pg::call([] { return GetCurrentTransactionId(); });
    pg::call(set_config_option, "citus.multi_shard_modify_mode", "sequential", PGC_USERSET, PGC_S_SESSION,
             GUC_ACTION_LOCAL, true, 0, false);
    catalog::own_ddl_as(changing_role, [&] {
        pg::set("client_min_messages", "warning");
        analyze::with_deparse_settings(body);
    });
}

bool has_changed_cluster() { return TransactionIdIsCurrentTransactionId(changing_transaction); }

Oid sending_role() { return has_changed_cluster() ? changing_role : GetUserId(); }

void lock_on_all_nodes(const std::vector<Oid>& tables, const char* mode) {
    if (!tables.empty())
        pg::execute(fmt::format("LOCK {} IN {} MODE", core::commas(core::each(tables, pg::relation_sql)), mode));
}

void prepare_nodes() {
    require_ready_nodes();
    // An extension that was created before Citus is unknown to the nodes. Citus propagates this command even though the
    // extension exists.
    if (pg::execute("SELECT FROM pg_dist_object o, pg_extension e WHERE (classid, objid, extname) ="
                    " (e.tableoid, e.oid, 'rollup')")
            .empty())
        pg::execute("CREATE EXTENSION IF NOT EXISTS rollup");
}

std::vector<Placement> placements_of(Oid table) {
    pg::TextRows rows;
    pg::as_superuser([&] {
        rows = pg::execute_prepared(
            "SELECT shardid, nodename, nodeport FROM pg_dist_shard JOIN pg_dist_placement USING (shardid)"
            " JOIN pg_dist_node USING (groupid) WHERE logicalrelid = $1::oid AND noderole = 'primary' ORDER BY 1",
            {std::to_string(table)});
    });
    return core::each(rows, [](const auto& row) {
        return Placement{std::stoll(row[0].value()), row[1].value(), std::stoi(row[2].value())};
    });
}

}  // namespace rollup::citus
