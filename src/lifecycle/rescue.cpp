#include "lifecycle/rescue.h"

#include "analyze/facts/conversions.h"
#include "analyze/facts/table_kinds.h"
#include "analyze/measures.h"
#include "catalog/nodes.h"
#include "catalog/seals.h"
#include "lifecycle/columns.h"
#include "pg/commands.h"
#include "pg/giving_way.h"
#include "pg/select.h"
#include "pg/spi.h"

namespace rollup::lifecycle {
namespace {

bool is_doomed_type(Oid type) {
    return std::ranges::any_of(analyze::types_within(type),
                               [](Oid inner) { return pg::is_being_dropped(TypeRelationId, inner); });
}

// The column, without any type or collation that the running command is about to drop.
catalog::ColumnSpec lasting(catalog::ColumnSpec column) {
    if (is_doomed_type(column.type)) column.type = pg::call(getBaseTypeAndTypmod, column.type, &column.typmod);
    if (is_doomed_type(column.type)) return {column.name, TEXTOID};
    if (pg::is_being_dropped(CollationRelationId, column.collation)) column.collation = InvalidOid;
    return column;
}

// Reads over one connection to each node. Citus refuses to drop a view in a transaction that has used several.
void as_reading_owner(const catalog::Definition& rollup, const std::function<void()>& body) {
    catalog::as_owner(rollup, [&] {
        if (analyze::is_citus_table(rollup.table)) {
            pg::set("citus.multi_shard_modify_mode", "sequential");
            // With round-robin, a node would pick the sealed rows, under its own settings.
            pg::set("citus.task_assignment_policy", "greedy");
        }
        pg::without_forced_row_security(body);
    });
}

// Raises an error if the sealed rows cannot be read now. During ALTER TABLE, Citus treats each query as the check of a
// constraint, and returns no rows.
void require_answers(const catalog::Definition& rollup) {
    bool answers = rollup.spread != catalog::Spread::sharded || !is_sealing(rollup);
    if (answers) return;
    as_reading_owner(rollup, [&] {
        answers = !pg::execute("SELECT count(*) FROM " + pg::relation_sql(rollup.table) + " WHERE false").empty();
    });
    if (!answers) catalog::require_no_shards(rollup, "keep sealed rows during this command");
}

// NAME_sealed, then NAME_sealed1 and so on, as the server names what it makes.
std::string free_sealed_name(const pg::RelationFacts& table) {
    for (int number = 0;; number++) {
        const std::string suffix = number == 0 ? "sealed" : fmt::format("sealed{}", number);
        const char* name = pg::call(makeObjectName, table.name.c_str(), nullptr, suffix.c_str());
        const bool is_type = pg::call(
            [&] { return SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name), ObjectIdGetDatum(table.schema)); });
        if (!is_type && pg::find_relation(table.schema, name) == InvalidOid) return name;
    }
}

}  // namespace

bool is_sealing(const catalog::Definition& rollup) {
    if (!rollup.retention.key.empty()) return true;
    const Oid seals = catalog::find_seals_table(rollup);
    if (seals == InvalidOid) return false;
    pg::call(LockRelationOid, seals, AccessShareLock);
    bool found = false;
    pg::with_latest([&](Snapshot latest) { pg::with_snapshot(latest, [&] { found = catalog::has_seals(rollup); }); });
    return found;
}

Rescue::Rescue(const catalog::Definition& rollup) : rollup_(rollup) {
    // This waits for a seal that is being made.
    pg::lock_out_writers(rollup.table, AccessExclusiveLock);
    if (catalog::find_seals_table(rollup) == InvalidOid) return;
    require_answers(rollup);
    columns_ = core::each(catalog::columns_of(rollup.table), lasting);
    pg::call([] { CommandCounterIncrement(); });
    pg::with_latest([&](Snapshot latest) {
        pg::with_snapshot(latest, [&] {
            const Query* query = pg::view_query(rollup.query);
            has_open_rows_ = query == nullptr;
            try {
                if (query != nullptr)
                    pg::subtransaction([&] { read(catalog::sealed_rows(rollup, analyze::key_columns(query))); });
            } catch (const pg::Error& error) {
                if (ERRCODE_TO_CATEGORY(error.sqlstate()) == ERRCODE_OPERATOR_INTERVENTION ||
                    error.sqlstate() == ERRCODE_T_R_DEADLOCK_DETECTED)
                    throw;
                has_open_rows_ = true;
            }
            if (has_open_rows_) read("ONLY " + pg::relation_sql(rollup.table));
        });
    });
}

void Rescue::read(const std::string& from) {
    if (from.empty()) return;
    core::Strings aliases;
    core::Strings list;
    for (const catalog::ColumnSpec& column : columns_) {
        aliases.push_back(fmt::format("_c{}", aliases.size()));
        list.push_back(aliases.back() + "::" + pg::type_sql(column.type));
    }
    const std::string sql =
        core::select(list, from + " kept" + (list.empty() ? "" : " (" + core::commas(aliases) + ")"));
    as_reading_owner(rollup_, [&] { rows_ = pg::run({sql, pg::Planning::once}, workspace_); });
}

void Rescue::keep() const {
    if (rows_.size() == 0) return;
    const pg::RelationFacts facts = pg::relation_facts(rollup_.table).value();
    const Oid kept =
        catalog::make_relation(facts.schema, free_sealed_name(facts), facts.owner, RELKIND_RELATION, columns_);
    {
        const pg::OpenRelation table(kept, RowExclusiveLock);
        rows_.each([&](TupleTableSlot* row) {
            pg::call([&] {
                simple_heap_insert(table.get(), heap_form_tuple(table->rd_att, row->tts_values, row->tts_isnull));
            });
        });
    }
    const std::string name = pg::relation_sql(kept);
    // Tools that show no warnings find the table by this text.
    const std::string comment = "the sealed rows of the dropped rollup " + pg::relation_sql(rollup_.table);
    pg::call(CreateComments, kept, RelationRelationId, 0, comment.c_str());
    const bool has_row_security = pg::OpenRelation(rollup_.table, NoLock)->rd_rel->relrowsecurity;
    catalog::own_ddl([&] {
        // No guard protects this table, so a right to write the rollup must not come along.
        copy_grants(rollup_.table, kept, "SELECT");
        if (has_row_security) pg::execute("ALTER TABLE " + name + " ENABLE ROW LEVEL SECURITY");
    });
    core::Strings details;
    if (has_open_rows_) details.emplace_back("Its seals could not be evaluated, so the table has the open rows too.");
    if (has_row_security) details.emplace_back("The table has row security, and no policies yet.");
    pg::report(WARNING,
               {fmt::format("the sealed rows of rollup {} are kept in table {}", pg::relation_sql(rollup_.table), name),
                fmt::to_string(fmt::join(details, " ")),
                "They may be the only copy. Drop the table if you do not need them."});
}

}  // namespace rollup::lifecycle
