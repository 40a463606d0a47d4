#include "citus/stand_in.h"

#include "analyze/analysis.h"
#include "analyze/facts/table_kinds.h"
#include "analyze/measures.h"
#include "board/announce.h"
#include "board/board.h"
#include "catalog/rights.h"
#include "catalog/rollup.h"
#include "catalog/seal_index.h"
#include "lifecycle/columns.h"
#include "pg/compat.h"
#include "pg/queries.h"
#include "pg/select.h"

namespace rollup::citus {
namespace {

catalog::ColumnSpecs part_columns(const StandInShard& shard) {
    catalog::ColumnSpecs columns = catalog::columns_of(find_stand_in_shard(shard));
    std::erase_if(columns, [](const catalog::ColumnSpec& column) { return !column.name.starts_with("_p"); });
    return columns;
}

std::string rows_function(const StandInShard& shard) {
    const core::Strings columns = core::each(part_columns(shard), [](const catalog::ColumnSpec& column) {
        return column.name + " " + lifecycle::type_clause(column);
    });
    return fmt::format("rollup.shard_rows({}, {}) live ({})", pg::quote_text(shard.prefix), shard.id,
                       core::commas(columns));
}

// Constants, since a cast would run a domain's checks.
void add_nulls(Query* query, std::span<const catalog::ColumnSpec> columns) {
    for (const catalog::ColumnSpec& column : columns)
        pg::add_target(query, pg::node(pg::call(makeNullConst, column.type, column.typmod, column.collation)));
}

Query* row_for_order(const StandInShard& shard) {
    const catalog::ColumnSpecs columns = catalog::columns_of(find_stand_in_shard(shard));
    Query* query = pg::select_from({});
    pg::add_target(query, pg::make_constant(INT8OID, Int64GetDatum(shard.id)));
    add_nulls(query, std::span(columns).subspan(1));
    return query;
}

Query* live_rows(const StandInShard& name) {
    const auto kept = Shard(name).kept();
    Query* query =
        catalog::parse_select(core::select({"*"}, kept ? pg::relation_sql(kept->live) : rows_function(name),
                                           fmt::format("rollup.may_read_shards({})", pg::quote_text(name.prefix))));
    if (kept) pg::call(pg::require_no_rights, query, linitial_node(RangeTblEntry, query->rtable));
    const catalog::ColumnSpecs columns = catalog::columns_of(find_stand_in_shard(name));
    const std::vector<TargetEntry*> parts = pg::items<TargetEntry>(std::exchange(query->targetList, NIL));
    add_nulls(query, std::span(columns).first(columns.size() - part_columns(name).size()));
    for (const TargetEntry* column : parts) pg::add_target(query, pg::node(column->expr));
    if (catalog::columns_of(query).size() == columns.size()) return query;
    pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE, {"the columns of the rollup are being changed", "", "Try again."});
}

// See gate_sql(). The reader needs no right to a reference table of which this reads nothing.
bool only_names_table(Query* level) {
    const auto* call = PG_AS(FuncExpr, level->jointree != nullptr ? level->jointree->quals : nullptr);
    return call != nullptr && level->commandType == CMD_SELECT && list_length(level->rtable) == 1 &&
           level->rowMarks == NIL && linitial_node(RangeTblEntry, level->rtable)->rtekind == RTE_RELATION &&
           pg::function_sql(call->funcid) == "rollup.is_answered" &&
           !pg::contains(level, [](Node* node, int) { return IsA(node, Var); });
}

void replace_in(Query* level) {
    for (int number = 1; number <= list_length(level->rtable); number++) {
        RangeTblEntry* entry = rt_fetch(number, level->rtable);
        // Citus gives a shard an alias in users' queries, and none when it copies it.
        if (entry->rtekind != RTE_RELATION || entry->alias == nullptr || number == level->resultRelation) continue;
        const auto shard = as_stand_in_shard(entry->relid);
        if (!shard && !only_names_table(level)) continue;
        const std::set<int> read = analyze::selected_attributes(level, entry);
        if (!read.empty() && *read.begin() <= 0) continue;
        Query* rows = !shard ? pg::select_from({}) : read.contains(1) ? row_for_order(*shard) : live_rows(*shard);
        if (!shard) entry->eref->colnames = NIL;
        pg::call(pg::require_no_rights, level, entry);
        pg::become_subquery(entry, rows);
        // As on one server, FOR UPDATE locks no row of a live view.
        level->rowMarks = pg::call(list_delete_ptr, level->rowMarks,
                                   static_cast<void*>(pg::call(get_parse_rowmark, level, static_cast<Index>(number))));
    }
}

// Makes the query read the live rows of the rollups above it.
void look_through(const Shard& shard, Query* query) {
    for (const Shard& above : shard.upstream()) {
        const Oid table = above.local(above.whole().table);
        pg::walk(query, [&](Node* node, int) {
            auto* entry = PG_AS(RangeTblEntry, node);
            if (entry != nullptr && entry->rtekind == RTE_RELATION && entry->relid == table)
                pg::become_subquery(
                    entry, catalog::parse_select("SELECT * FROM " + rows_function({above.whole().prefix, above.id()})));
            return true;
        });
    }
}

void add_unadopted_rows(const Shard& shard, const pg::Rows& result, pg::Workspace& workspace) {
    Query* query = shard.query();
    catalog::require_read_rights(analyze::survey(query), shard.whole().owner);
    const pg::Rows fresh = pg::run(
        {analyze::query_sql(query), pg::Planning::once, {}, [&](Query* planned) { look_through(shard, planned); }},
        workspace);
    const auto add = [&](TupleTableSlot* row) { result.add(row->tts_values, row->tts_isnull); };
    if (shard.is_part()) return fresh.each(add);
    const Oid table = shard.local(shard.whole().table);
    const std::vector<int> keys = analyze::key_columns(query);
    catalog::SealIndex seals(table, keys, shard.local(find_shared(shard.whole().prefix, mirror_suffix)));
    pg::Rows stored;
    pg::without_forced_row_security([&] {
        stored = pg::run({"TABLE " + pg::relation_sql(table), pg::Planning::once}, workspace);
    });
    for (const bool is_sealed : {true, false}) {
        (is_sealed ? stored : fresh).each([&](TupleTableSlot* row) {
            if (seals.holds(row->tts_values, row->tts_isnull, {catalog::SealKind::sealed, keys}) == is_sealed) add(row);
        });
    }
}

}  // namespace

void replace_stand_ins(Query* query) {
    if (!board::has_board() || !analyze::has_citus()) return;
    std::vector<Query*> levels;
    pg::walk(query, [&](Node* node, int) {
        if (auto* level = PG_AS(Query, node)) levels.push_back(level);
        return true;
    });
    std::ranges::for_each(levels, replace_in);
}

void require_answered(Oid stand_in) {
    if (!board::has_board()) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 {"this node cannot keep rollups: the library is not preloaded", "",
                  "Add rollup to its shared_preload_libraries, after citus, and restart it."});
    }
    if (analyze::is_citus_table(stand_in)) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {"the rollup was restored without its shards", "", "Call rollup.refresh() once the restore has ended."});
}

// Citus does not take a view's grants to a new node, so those on NAME count too.
void require_reader(const std::string& prefix) {
    const auto charter = read_charter(prefix);
    const auto may_select = [](Oid relation) {
        return relation != InvalidOid &&
               pg::call(pg_class_aclcheck, relation, GetUserId(), AclMode{ACL_SELECT}) == ACLCHECK_OK;
    };
    if (charter && (pg::call(has_privs_of_role, GetUserId(), charter->rollup.owner) ||
                    may_select(charter->rollup.live) || may_select(charter->rollup.table)))
        return;
    pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, {"permission denied for the shards of the rollup", "",
                                              "Grant SELECT on the rollup and on its live view."});
}

void add_live_rows(const Shard& shard, const pg::Rows& result) {
    require_reader(shard.whole().prefix);
    if (!shard.is_part() && catalog::is_filtered(shard.whole().table, GetUserId())) {
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 {"a shard of the rollup has just moved, and cannot apply row security yet", "", "Try again."});
    }
    const catalog::ColumnSpecs columns = part_columns({shard.whole().prefix, shard.id()});
    for (int i = 0; i < std::max<int>(result.descriptor()->natts, std::ssize(columns)); i++) {
        if (result.descriptor()->natts != std::ssize(columns) ||
            TupleDescAttr(result.descriptor(), i)->atttypid != columns[i].type)
            pg::fail(ERRCODE_DATATYPE_MISMATCH, {"the columns are not those of the rollup's shards"});
    }
    pg::Workspace workspace;
    catalog::as_owner(shard.whole(), [&] {
        const auto kept = shard.kept();
        if (!kept) {
            board::announce_now(InvalidOid);
            return add_unadopted_rows(shard, result, workspace);
        }
        pg::run({"TABLE " + pg::relation_sql(kept->live), pg::Planning::once}, workspace)
            .each([&](TupleTableSlot* row) { result.add(row->tts_values, row->tts_isnull); });
    });
    workspace.close();
}

}  // namespace rollup::citus
