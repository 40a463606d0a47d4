#include "catalog/identity.h"

#include "catalog/relations.h"
#include "pg/catalog.h"
#include "pg/compat.h"
#include "pg/nodes.h"
#include "pg/spi.h"

namespace rollup::catalog {
namespace {

// In C, since the SQL command refuses a table that has a deferred constraint pending.
void set_identity(Oid table, char kind, const std::string& index = "") {
    own_ddl([&] {
        pg::call([&] {
            ReplicaIdentityStmt* identity = makeNode(ReplicaIdentityStmt);
            identity->identity_type = kind;
            identity->name = pstrdup(index.c_str());
            AlterTableCmd* step = makeNode(AlterTableCmd);
            step->subtype = AT_ReplicaIdentity;
            step->def = pg::node(identity);
            // It is no part of the user's command, if there is one.
            EventTriggerInhibitCommandCollection();
            AlterTableInternal(table, list_make1(step), false);
            EventTriggerUndoInhibitCommandCollection();
            CommandCounterIncrement();
        });
    });
}

// Raises the error that an update or a delete would get.
void check_identity(Oid table) {
    const pg::OpenRelation relation(table, AccessShareLock);
    for (const CmdType command : {CMD_UPDATE, CMD_DELETE}) pg::call(CheckCmdReplicaIdentity, relation.get(), command);
}

core::Strings identity_of(Oid table) {
    const pg::OpenRelation relation(table, AccessShareLock);
    if (relation->rd_rel->relreplident == REPLICA_IDENTITY_DEFAULT) return {"default"};
    const Oid index = pg::call(RelationGetReplicaIndex, relation.get());
    if (index == InvalidOid) return {"nothing"};
    return {"index", pg::relation_name(index)};
}

// A subscription finds the rows to change by the identity's index, or else by the primary key.
void require_key_for_subscriptions(Oid table) {
    if (pg::primary_key_index(pg::OpenRelation(table, AccessShareLock).get()) != InvalidOid) return;
    std::vector<Oid> tables = pg::ancestors(table);
    tables.push_back(table);
    pg::TextRows subscribed;
    pg::as_superuser([&] {
        subscribed = pg::execute_prepared("SELECT FROM pg_subscription_rel WHERE srrelid = ANY ($1::oid[])",
                                          {pg::array_text(tables)});
    });
    if (subscribed.empty()) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format("a rollup cannot capture subscribed table {} from the WAL", pg::relation_sql(table)),
              "Capture needs REPLICA IDENTITY FULL, and the subscription needs the index that is its identity now.",
              "Give the table a primary key, or use capture => 'trigger'."});
}

}  // namespace

core::Strings make_identity_full(Oid table) {
    core::Strings old = identity_of(table);
    if (old[0] == "index") require_key_for_subscriptions(table);
    set_identity(table, REPLICA_IDENTITY_FULL);
    require_publishable(table);
    pg::report(NOTICE, {fmt::format("table {} has REPLICA IDENTITY FULL while a rollup captures it from the WAL",
                                    pg::relation_sql(table)),
                        "Capture needs the old rows of updates and deletes."});
    return old;
}

void restore_identity(Oid table, const core::Strings& old) {
    const char kind = old[0] == "index"     ? REPLICA_IDENTITY_INDEX
                      : old[0] == "nothing" ? REPLICA_IDENTITY_NOTHING
                                            : REPLICA_IDENTITY_DEFAULT;
    try {
        pg::subtransaction([&] {
            set_identity(table, kind, old.back());
            check_identity(table);
        });
    } catch (const pg::Error& error) {
        constexpr std::array refusals{ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION, ERRCODE_FEATURE_NOT_SUPPORTED,
                                      ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE};
        if (!core::holds(refusals, ERRCODE_TO_CATEGORY(error.sqlstate()))) throw;
        pg::call([] { EventTriggerUndoInhibitCommandCollection(); });
        pg::report(NOTICE, {fmt::format("table {} keeps REPLICA IDENTITY FULL", pg::relation_sql(table)),
                            fmt::format("Its own identity no longer serves: {}.", error.what())});
    }
}

void require_publishable(Oid table) {
    const std::string name = pg::relation_sql(table);
    try {
        check_identity(table);
    } catch (const pg::Error& error) {
        if (error.sqlstate() != ERRCODE_INVALID_COLUMN_REFERENCE) throw;
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 {fmt::format("table {} cannot both be captured from the WAL and be in this publication", name),
                  fmt::format("Capture needs REPLICA IDENTITY FULL, with which updates and deletes would fail. {}",
                              error.data()->detail != nullptr ? error.data()->detail : ""),
                  "Publish all of its columns, or give its rollups capture => 'trigger'."});
    }
}

}  // namespace rollup::catalog
