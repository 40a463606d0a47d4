#include "refresh/rebuild.h"

#include "core/evaluation.h"
#include "engine/advance.h"
#include "engine/sealed.h"
#include "engine/writer.h"
#include "lifecycle/lifecycle.h"
#include "log/entry.h"
#include "pg/spi.h"
#include "pg/time_spans.h"
#include "refresh/progress.h"
#include "catalog/nodes.h"

namespace rollup::refresh {
namespace {

bool is_empty(Oid relation) {
    const pg::OpenRelation table(relation, RowExclusiveLock);
    return pg::call(RelationGetNumberOfBlocksInFork, table.get(), MAIN_FORKNUM) == 0;
}

// Changes mostly fall on groups that are close in time. Stored side by side, those share pages however long the
// history.
std::string in_time_order(const std::string& query, const catalog::StoredTable& stored) {
    const pg::OpenRelation table(stored.relation, AccessShareLock);
    for (const int attribute : stored.key.attributes) {
        if (!pg::is_point_in_time(table.attribute(attribute)->atttypid)) continue;
        const auto place = std::ranges::find(stored.attributes, attribute) - stored.attributes.begin();
        // The fence keeps the planner from sorting the whole input for the sake of that order.
        return fmt::format("{}\nORDER BY {}", core::select({"*"}, core::nested(query + "\nOFFSET 0", "groups")),
                           place + 1);
    }
    return query;
}

// A data-only restore adds its row beside the one that the table had for the group, such as the total of no rows.
bool has_younger_copy(const engine::OpenTable& table, engine::OpenTable& others) {
    const auto age = [](const engine::OpenTable& at) {
        bool is_null = false;
        const Datum writer = pg::call(slot_getsysattr, at.slot(), int{MinTransactionIdAttributeNumber}, &is_null);
        const ItemPointerData& place = at.slot()->tts_tid;
        return std::tuple(log::full_id(DatumGetTransactionId(writer)), ItemPointerGetBlockNumber(&place),
                          ItemPointerGetOffsetNumber(&place));
    };
    for (others.seek(table.row()); others.next();) {
        if (age(others) > age(table)) return true;
    }
    return false;
}

pg::Rows sparing_sealed(const pg::Rows& patch, const catalog::StoredTable& stored, engine::Sealed& sealed,
                        bool one_copy, pg::Workspace& workspace) {
    engine::OpenTable table(stored, AccessShareLock);
    engine::OpenTable others(stored, AccessShareLock);
    const pg::Rows kept = engine::filtered(patch, workspace, [&](TupleTableSlot* row) {
        if (engine::tid_in(row) == nullptr) return true;
        table.fetch(engine::tid_in(row));
        return !sealed.holds(table.row()) || sealed.is_expired(table.row()) ||
               (one_copy && has_younger_copy(table, others));
    });
    others.close();
    table.close();
    return kept;
}

pg::Rows reading_all(const std::string& sql, pg::Workspace& workspace) {
    pg::Rows rows;
    pg::without_forced_row_security([&] { rows = pg::run({sql, pg::Planning::once}, workspace); });
    return rows;
}

pg::Rows patch_towards(const pg::Rows& rows, const catalog::StoredTable& table,
                       const std::optional<std::vector<int>>& key, bool may_repeat_keys, pg::Workspace& workspace) {
    core::Strings columns;
    while (columns.size() < table.names.size()) columns.push_back(fmt::format("_o{}", columns.size() + 1));
    workspace.publish("_rows_", rows);
    const std::string aliases = columns.empty() ? "" : " (" + core::commas(columns) + ")";
    return reading_all(
        core::difference(
            core::select({core::as("ctid", core::column::tid), "*"}, "ONLY " + table.sql + " stored" + aliases),
            core::select({"*"}, "_rows_ fresh" + aliases), columns,
            key ? std::optional(core::each(*key, [&](int i) { return columns[i]; })) : std::nullopt, may_repeat_keys),
        workspace);
}

int64 rows_after(const pg::Rows& patch, const catalog::StoredTable& table, pg::Workspace& workspace) {
    int64 count = 0;
    reading_all("SELECT count(*) FROM ONLY " + table.sql, workspace).each([&](TupleTableSlot* row) {
        count = DatumGetInt64(row->tts_values[0]);
    });
    patch.each([&](TupleTableSlot* row) {
        count += (engine::is_kept(row) ? 1 : 0) - (engine::tid_in(row) != nullptr ? 1 : 0);
    });
    return count;
}

bool is_unique(const std::vector<int>& key, const pg::Rows& rows, pg::Workspace& workspace) {
    core::Strings columns;
    while (std::ssize(columns) < rows.descriptor()->natts) columns.push_back(fmt::format("_o{}", columns.size() + 1));
    workspace.publish("_rows_", rows);
    const std::string repeated = core::select({}, "_rows_ fresh (" + core::commas(columns) + ")") +
                                 core::group_by({core::image(core::each(key, [&](int i) { return columns[i]; }))});
    return reading_all(repeated + " HAVING count(*) > 1 LIMIT 1", workspace).size() == 0;
}

// Makes the table hold the query's rows. `key` is a unique key, as positions. Without a plan it only may be one.
int64 replace_rows(const catalog::Rollup& rollup, const catalog::StoredTable& table, const std::string& query,
                   std::optional<std::vector<int>> key, bool may_repeat_keys) {
    pg::Workspace workspace;
    Progress::enter(Phase::running_query);
    pg::Rows rows = pg::run({query, pg::Planning::parallel, engine::clock_parameters(0)}, workspace);
    Progress::enter(Phase::writing_rows);
    // Only NAME is frozen. A stage goes on following a sealed group, unless it has given it up.
    engine::Sealed sealed(rollup, std::nullopt);
    const bool has_seals = &table == &rollup.result && sealed.possible();
    if (has_seals)
        rows = engine::filtered(rows, workspace,
                                [&](TupleTableSlot* row) { return !sealed.holds(engine::RowView::of(row)); });
    for (const auto& [stage, stored] : rollup.stages) {
        if (&stored != &table) continue;
        const core::Columns columns = rollup.analysis.plan.value().layout(stage).value().columns;
        const auto place_of = [&](core::ColumnId column) { return core::positions(columns, {column}).at(0); };
        rows = sealed.still_kept(stage, rows, place_of, workspace);
    }
    int64 written = rows.size();
    if (is_empty(table.relation)) {
        engine::insert_all(table, rows);
    } else {
        if (key && !rollup.analysis.plan && !is_unique(*key, rows, workspace)) key.reset();
        pg::Rows patch = patch_towards(rows, table, key, may_repeat_keys || !rollup.analysis.plan, workspace);
        // Whatever has gone wrong before, a key that is there twice must not outlast a full refresh.
        if (key && rows_after(patch, table, workspace) != rows.size())
            patch = patch_towards(rows, table, std::nullopt, false, workspace);
        // After a replaced query, sealed rows may be alike in a key that is new.
        const auto is_group_key = [&](int position) { return core::holds(rollup.keys, position); };
        const bool one_copy = may_repeat_keys && rollup.analysis.plan && key && table.index &&
                              key->size() == rollup.keys.size() && std::ranges::all_of(*key, is_group_key);
        written = engine::apply(table, has_seals ? sparing_sealed(patch, table, sealed, one_copy, workspace) : patch);
    }
    workspace.close();
    // An index is built much faster than it is filled row by row.
    Progress::enter(Phase::building_indexes);
    lifecycle::ensure_indexes(table);
    // The next stage is planned right away, and needs to know what it joins.
    if (rollup.analysis.plan && rollup.analysis.plan->stages().size() > 1 && &table != &rollup.result && written > 0) {
        pg::as_superuser([&] { pg::execute("ANALYZE (SKIP_LOCKED) " + table.sql); });
    }
    return written;
}

int64 rebuild_by_stages(const catalog::Rollup& rollup, bool trust_keys, bool may_repeat_keys) {
    const core::Plan& plan = rollup.analysis.plan.value();
    pg::Workspace unused;
    engine::ServerMachine machine(rollup, unused, engine::Effect::write, {});
    core::Evaluation evaluation(plan, machine);
    const auto placed = [&](core::NodeId stage, const catalog::StoredTable& table, const std::string& query) {
        const bool is_first_fill =
            std::holds_alternative<core::Aggregate>(plan.nodes[stage].op) && is_empty(table.relation);
        return is_first_fill ? in_time_order(query, table) : query;
    };
    for (const auto& [stage, table] : rollup.stages) {
        const core::Layout layout = plan.layout(stage).value();
        replace_rows(
            rollup, table, placed(stage, table, evaluation.fill(stage)),
            layout.unique && trust_keys ? std::optional(core::positions(layout.columns, layout.key)) : std::nullopt,
            may_repeat_keys);
    }
    unused.close();
    const std::string output = evaluation.output(rollup.analysis.result_stage);
    return replace_rows(rollup, rollup.result,
                        placed(core::top_aggregate(plan).value_or(plan.root), rollup.result, output),
                        trust_keys ? rollup.analysis.unique_key : std::nullopt, may_repeat_keys);
}

int64 rebuild_by_query(const catalog::Rollup& rollup, bool pairs_keys, bool may_repeat_keys) {
    return replace_rows(rollup, rollup.result, "TABLE " + pg::relation_sql(catalog::planned_query(rollup.definition)),
                        pairs_keys ? std::optional(rollup.keys) : std::nullopt, may_repeat_keys);
}

// Finding out whether the keys are unique takes a pass over the rows, which only a trigger is worth.
bool should_update_in_place(const catalog::Rollup& rollup) {
    return rollup.keys.size() < rollup.result.names.size() && engine::has_update_trigger(rollup.definition.table);
}

}  // namespace

Rebuilt rebuild(const catalog::Rollup& rollup, bool may_repeat_keys) {
    Rebuilt result;
    // The second try writes no update in place, which a user's unique index may refuse.
    for (const bool in_place : {true, false}) {
        if (!rollup.analysis.plan && !(in_place && should_update_in_place(rollup))) break;
        try {
            pg::subtransaction([&] {
                pg::with_snapshot(GetActiveSnapshot(), [&] {
                    result.rows_written = rollup.analysis.plan ? rebuild_by_stages(rollup, in_place, may_repeat_keys)
                                                               : rebuild_by_query(rollup, true, may_repeat_keys);
                });
            });
            return result;
        } catch (const pg::Error& error) {
            // A stage may compute what the query itself never gets to, such as a group that no row joins.
            if (error.sqlstate() == ERRCODE_PROGRAM_LIMIT_EXCEEDED || !engine::may_be_spurious(error, rollup)) throw;
            if (rollup.analysis.remembers()) throw;
            if (error.sqlstate() != ERRCODE_UNIQUE_VIOLATION) break;
        }
    }
    result.stages_valid = !rollup.analysis.plan;
    result.rows_written = rebuild_by_query(rollup, false, may_repeat_keys);
    return result;
}

}  // namespace rollup::refresh
