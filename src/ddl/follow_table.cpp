#include "ddl/follow_table.h"

#include "catalog/nodes.h"
#include "lifecycle/cron.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/rescue.h"
#include "pg/spi.h"

namespace rollup::ddl {
namespace {

void alter(Oid relation, const std::string& action) {
    catalog::own_ddl([&] { pg::execute("ALTER TABLE " + pg::relation_sql(relation) + " " + action); });
}

void follow_owner(const catalog::Definition& rollup, Oid owner) {
    std::vector<Oid> objects = catalog::hidden_relations(rollup.prefix);
    objects.push_back(rollup.live);
    for (const Oid object : objects) {
        if (pg::relation_facts(object).value().owner == rollup.owner)
            alter(object, "OWNER TO " + pg::quote_name(pg::call(GetUserNameFromId, owner, false)));
    }
    lifecycle::remove_cron_job(rollup);
    const catalog::Definition now = catalog::get_definition(rollup.table);
    lifecycle::sync_cron_job(now);
    if (now.has_shards()) catalog::nodes->follow(now);
}

void follow_name(Oid live, const pg::RelationFacts& before, const pg::RelationFacts& now) {
    if (now.schema != before.schema && pg::relation_facts(live).value().schema != now.schema) {
        alter(live, "SET SCHEMA " + pg::quote_name(pg::call(get_namespace_name, now.schema)));
    }
    const std::string name = now.name + std::string(lifecycle::live_suffix);
    if (now.name == before.name || pg::relation_name(live) == name) return;
    if (name.size() >= NAMEDATALEN) {
        pg::fail(ERRCODE_NAME_TOO_LONG, {fmt::format("the name \"{}\" is too long for a rollup", now.name),
                                         "It must leave room for \"_live\"."});
    }
    alter(live, "RENAME TO " + pg::quote_name(name));
}

// dbt renames the table that it replaces, commits, and then drops it under the new name. The rename is the last step at
// which an error still saves the sealed rows.
void refuse_dbt_backup(const catalog::Definition& rollup, const pg::RelationFacts& before,
                       const pg::RelationFacts& now) {
    if (now.name == before.name || !now.name.ends_with("__dbt_backup") || !lifecycle::is_sealing(rollup)) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format(R"(cannot rename rollup "{}", which has seals, to "{}")", before.name, now.name),
              "dbt drops the table that it gives this name, and the sealed rows may be the only copy.",
              "Copy the rows that you need, and drop the rollup with rollup.drop()."});
}

}  // namespace

void follow_table(const catalog::Definition& before, const pg::RelationFacts& table_before) {
    const auto now = pg::relation_facts(before.table);
    const auto live = pg::relation_facts(before.live);
    // A definition could name any view as its live view, so that is altered only if it has the same owner.
    if (!now || !live || live->kind != RELKIND_VIEW || (live->owner != before.owner && live->owner != now->owner))
        return;
    if (now->owner != before.owner) follow_owner(before, now->owner);
    if (now->persistence != RELPERSISTENCE_PERMANENT) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                 {fmt::format("rollup \"{}\" cannot be unlogged", now->name), "A crash would empty it."});
    }
    catalog::require_same_columns(before);
    refuse_dbt_backup(before, table_before, *now);
    if (before.spread != catalog::Spread::shard) follow_name(before.live, table_before, *now);
    const catalog::ColumnSpecs stored = catalog::columns_of(before.table);
    const catalog::ColumnSpecs shown = catalog::columns_of(before.live);
    for (size_t i = 0; i < std::min(stored.size(), shown.size()); i++) {
        if (stored[i].name == shown[i].name) continue;
        // Citus would not rename the live view's column on the nodes.
        if (before.spread == catalog::Spread::sharded) catalog::require_no_shards(before, "rename a column");
        alter(before.live, "RENAME " + pg::quote_name(shown[i].name) + " TO " + pg::quote_name(stored[i].name));
        if (shown[i].name != before.retention.key) continue;
        catalog::Definition renamed = catalog::get_definition(before.table);
        renamed.retention.key = stored[i].name;
        catalog::write_definition(renamed);
    }
}

}  // namespace rollup::ddl
