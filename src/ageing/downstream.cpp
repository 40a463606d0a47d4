// Each rollup that reads this one is computed twice, with and without the rows to be removed, so that its other pending
// changes cancel out. Only direct readers matter: if their tables stay the same, so do all further downstream.
//
// A group can change while its row does not: greatest(sum(units) - 100, 0) is 0 for 80 units as for 30, and HAVING may
// leave it no row. It would come out too low once more units arrive, so the aggregates behind the rows are compared
// too.
#include "ageing/downstream.h"

#include "ageing/closing.h"
#include "analyze/measures.h"
#include "catalog/nodes.h"
#include "catalog/rights.h"
#include "catalog/seal_table.h"
#include "catalog/triggers.h"
#include "engine/sealed.h"
#include "lifecycle/moving.h"
#include "live/overlay.h"
#include "pg/compat.h"
#include "pg/queries.h"

namespace rollup::ageing {
namespace {

// The sum of the hashes of some rows, whatever their order.
using Digest = uint64;

// Adds a condition wherever the query reads the relation, as a policy would. `make` gets the entry's level and number.
void restrict_reads(Query* query, Oid relation, const std::function<Node*(const Query*, int)>& make) {
    std::vector<std::pair<const Query*, int>> entries;
    pg::walk(query, [&](Node* node, int) {
        const auto* level = PG_AS(Query, node);
        for (int number = 1; level != nullptr && number <= list_length(level->rtable); number++) {
            const RangeTblEntry* entry = rt_fetch(number, level->rtable);
            if (entry->rtekind == RTE_RELATION && entry->relid == relation) entries.emplace_back(level, number);
        }
        return true;
    });
    for (const auto& [level, number] : entries) {
        RangeTblEntry* entry = rt_fetch(number, level->rtable);
        entry->securityQuals = pg::call(lappend, entry->securityQuals, static_cast<void*>(make(level, number)));
    }
}

// Takes the rows of a patch out of a table that the query reads.
void leave_out(Query* query, Oid table, const pg::Rows& removal) {
    ArrayBuildState* tids = pg::call(initArrayResult, TIDOID, CurrentMemoryContext, true);
    removal.each([&](TupleTableSlot* row) {
        pg::call(accumArrayResult, tids, row->tts_values[engine::patch_tid], false, TIDOID, tids->mcontext);
    });
    Node* gone = pg::make_constant(TIDARRAYOID, pg::call(makeArrayResult, tids, CurrentMemoryContext));
    restrict_reads(query, table, [&](const Query*, int number) {
        Var* tid = pg::call(makeVar, number, AttrNumber{SelfItemPointerAttributeNumber}, TIDOID, -1, InvalidOid, 0);
        return pg::parse_expression("place <> ALL (gone)", {{"place", pg::node(tid)}, {"gone", gone}});
    });
}

// The rows of a live view have no tids, so they are known by a hash of their keys.
std::string hash_of_keys(const catalog::Rollup& rollup) {
    const core::Strings keys = core::each(rollup.keys, [](int position) { return fmt::format("_o{}", position + 1); });
    return fmt::format(R"(hashtextextended(ROW({})::text COLLATE "C", 0))", core::commas(keys));
}

Node* removed_keys(const catalog::Rollup& rollup, const pg::Rows& removal, pg::Workspace& workspace) {
    ArrayBuildState* hashes = pg::call(initArrayResult, INT8OID, CurrentMemoryContext, true);
    workspace.publish("_removal_", removal);
    pg::run({core::select({hash_of_keys(rollup)}, "_removal_"), pg::Planning::once}, workspace)
        .each([&](TupleTableSlot* row) {
            pg::call(accumArrayResult, hashes, row->tts_values[0], false, INT8OID, hashes->mcontext);
        });
    return pg::make_constant(INT8ARRAYOID, pg::call(makeArrayResult, hashes, CurrentMemoryContext));
}

void leave_out_of_live(Query* query, const catalog::Rollup& rollup, Node* keys) {
    restrict_reads(query, rollup.definition.scan, [&](const Query* level, int number) {
        pg::NamedTrees trees{{"gone", keys}};
        for (const int position : rollup.keys)
            trees.emplace_back(fmt::format("_o{}", position + 1), pg::make_column(level, number, position + 1));
        return pg::parse_expression(hash_of_keys(rollup) + " <> ALL (gone)", trees);
    });
}

// The stages with the last aggregates, where their groups belong to some of the rollup's rows.
core::Nodes last_aggregates(const catalog::Rollup& rollup) {
    if (!rollup.analysis.plan) return {};
    const core::Plan& plan = *rollup.analysis.plan;
    core::Nodes found;
    core::Nodes reached{plan.root};
    for (size_t next = 0; next < reached.size(); next++) {
        const core::NodeId node = reached[next];
        if (std::holds_alternative<core::Aggregate>(plan.nodes[node].op)) {
            if (rollup.keys.empty() || rollup.keys_of_stages.contains(node)) found.push_back(node);
            continue;
        }
        for (const core::NodeId input : plan.inputs(node)) {
            if (!core::holds(reached, input)) reached.push_back(input);
        }
    }
    return found;
}

// Whether no seal reads a key that the stage lacks, such as a name that is joined later.
bool has_keys_of_seals(const catalog::Rollup& rollup, core::NodeId stage) {
    if (rollup.seals == InvalidOid || rollup.keys.empty()) return true;
    const std::vector<int> places =
        engine::places_of_keys(rollup.keys_of_stages.at(stage), [](core::ColumnId) { return 0; });
    const catalog::SealKeys keys(rollup.definition.table, rollup.keys);
    bool has_them = true;
    if (core::holds(places, -1)) {
        catalog::SealTable(rollup.seals).each([&](const catalog::SealRow& seal) {
            return has_them = catalog::keys_read(keys.parse(seal.condition())).are_among(places);
        });
    }
    return has_them;
}

// SQL for all groups of a query, without HAVING or LIMIT. The keys stay in place, and the bare aggregates replace the
// columns that are computed from them. Empty if the query's own rows already show all that.
std::string bare_groups_sql(Query* query) {
    if (!query->hasAggs) return "";
    pg::call(pg::flatten_group_keys, query);
    std::vector<Node*> aggregates;
    const auto collect = [&](Node* node, int depth) {
        if (depth == 0 && IsA(node, Aggref)) aggregates.push_back(node);
        return depth == 0;
    };
    const auto is_measure = [](Node* node, int) { return IsA(node, Aggref) || IsA(node, WindowFunc); };
    bool hides = query->havingQual != nullptr || query->limitCount != nullptr;
    pg::walk(query->havingQual, collect);
    for (TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
        const bool is_grouped = pg::call(get_sortgroupref_clause_noerr, target->ressortgroupref, query->groupClause);
        if (is_grouped || !pg::contains(target->expr, is_measure)) continue;
        hides = hides || target->resjunk || !IsA(target->expr, Aggref);
        pg::walk(target->expr, collect);
        target->expr = reinterpret_cast<Expr*>(pg::make_constant(BOOLOID, 0, true));
    }
    if (!hides) return "";
    for (Node* aggregate : aggregates) pg::add_target(query, aggregate);
    query->havingQual = query->limitCount = query->limitOffset = nullptr;
    query->sortClause = query->distinctClause = query->windowClause = NIL;
    return analyze::query_sql(query);
}

// Hashes some columns of rows.
class RowHasher {
public:
    RowHasher(TupleDesc descriptor, std::vector<int> places) : places_(std::move(places)) {
        for (const int place : places_) {
            const FormData_pg_attribute* column = TupleDescAttr(descriptor, place);
            types_.push_back(pg::call(pg::value_type, column->atttypid, column->attcollation));
        }
    }

    Digest operator()(engine::RowView row) const {
        return pg::call([&] {
            Digest hash = 0;
            for (size_t i = 0; i < places_.size(); i++)
                hash = pg::hash_by_image(hash, types_[i], row.values[places_[i]], row.nulls[places_[i]]);
            // Hashed once more, or two changes could cancel out in the sum, as where two groups trade their values.
            return hash_bytes_extended(reinterpret_cast<const unsigned char*>(&hash), sizeof hash, 0);
        });
    }

private:
    std::vector<int> places_;
    std::vector<pg::ValueType> types_;
};

// Use it as the reader's owner.
class Reading {
public:
    Reading(const catalog::Rollup& reader, const catalog::Rollup& source, bool reads_live)
        : reader_(reader),
          source_(source),
          reads_live_(reads_live),
          sealed_(reader, catalog::read_control(reader.definition.table, GetActiveSnapshot())) {
        if (reader.analysis.survey.calls_volatile)
            ignored_ = analyze::volatile_columns(pg::view_query(reader.definition.query));
    }

    bool is_changed_by(const pg::Rows& removal) {
        const auto by_query = [&](const std::string& sql) {
            return !sql.empty() && of_query(sql, {}) != of_query(sql, removal);
        };
        const std::optional<bool> of_rows = by_patch(std::nullopt, removal);
        if (of_rows ? *of_rows : by_query("TABLE " + pg::relation_sql(reader_.definition.query))) return true;
        // Volatile calls differ from one run to the next, so their stages cannot be compared. If NAME is the stage, it
        // has been compared already.
        if (reader_.analysis.survey.calls_volatile || reader_.analysis.result_stage) return false;
        const core::Nodes stages = last_aggregates(reader_);
        bool is_known = !stages.empty();
        for (const core::NodeId stage : stages) {
            const std::optional<bool> of_stage = by_patch(stage, removal);
            if (of_stage == true && has_keys_of_seals(reader_, stage)) return true;
            is_known = is_known && of_stage == false;
        }
        return !is_known && by_query(bare_groups_sql(pg::view_query(reader_.definition.query)));
    }

private:
    using Stage = std::optional<core::NodeId>;  // nothing for NAME

    // Whether its open rows would change. Nothing if only the query can tell.
    std::optional<bool> by_patch(Stage stage, const pg::Rows& removal) {
        const std::optional<Digest> with = reads_live_ ? std::nullopt : of_patch(stage, {});
        const std::optional<Digest> without = with ? of_patch(stage, removal) : std::nullopt;
        return without ? std::optional(with != without) : std::nullopt;
    }

    [[nodiscard]] RowHasher hasher_of_result(TupleDesc descriptor) const {
        std::vector<int> places;
        for (int place = 0; place < descriptor->natts; place++) {
            if (!ignored_.contains(place)) places.push_back(place);
        }
        return {descriptor, places};
    }

    // The digest of the open rows that a refresh would add, less that of those which it would delete.
    std::optional<Digest> of_patch(Stage stage, const pg::Rows& removal) {
        live::Overlay overlay(CurrentMemoryContext);
        overlay.assume(source_.definition.table, removal);
        if (stage) overlay.stop_at(reader_.definition.table, *stage);
        const std::optional<pg::Rows> patch = overlay.patch(reader_);
        const std::optional<Digest> sum = patch ? std::optional(of_changes(stage, *patch)) : std::nullopt;
        overlay.close();
        return sum;
    }

    Digest of_changes(Stage stage, const pg::Rows& patch) {
        engine::OpenTable table(stage ? reader_.stages.at(*stage) : reader_.result, AccessShareLock);
        TupleDesc descriptor = pg::describe(table.columns());
        core::Columns stored;
        if (stage) stored = reader_.analysis.plan.value().layout(*stage).value().columns;
        // A stage also has columns that nothing above it reads, such as the number of rows behind a max().
        const RowHasher hash =
            stage ? RowHasher(descriptor, core::positions(stored, reader_.analysis.plan.value().nodes[*stage].columns))
                  : hasher_of_result(descriptor);
        const pg::RowBuffer keys(static_cast<int>(reader_.result.names.size()));
        // A patch to NAME has no sealed rows.
        const auto if_open = [&](engine::RowView row) -> Digest {
            for (size_t key = 0; stage && key < reader_.keys.size(); key++) {
                const std::optional<core::ColumnId>& column = reader_.keys_of_stages.at(*stage)[key];
                const int place = column ? core::positions(stored, {*column}).at(0) : 0;
                keys.set(reader_.keys[key], row.values[place], !column || row.nulls[place]);
            }
            return stage && sealed_.holds({keys.values, keys.nulls}) ? 0 : hash(row);
        };
        Digest sum = 0;
        patch.each([&](TupleTableSlot* change) {
            if (engine::is_kept(change)) sum += if_open(engine::RowView::of(change, engine::patch_prefix));
            if (engine::tid_in(change) == nullptr) return;
            table.fetch(engine::tid_in(change));
            sum -= if_open(table.row());
        });
        table.close();
        return sum;
    }

    // The statement has the reader's keys where NAME has them.
    Digest of_query(const std::string& sql, const pg::Rows& removal) {
        pg::Workspace workspace;
        Node* keys = reads_live_ && removal.size() > 0 ? removed_keys(source_, removal, workspace) : nullptr;
        const auto adjust = [&](Query* query) {
            if (removal.size() > 0) leave_out(query, source_.definition.table, removal);
            if (keys != nullptr) leave_out_of_live(query, source_, keys);
        };
        const pg::Rows rows = pg::run({sql, pg::Planning::once, {}, adjust}, workspace);
        const RowHasher hash = hasher_of_result(rows.descriptor());
        Digest sum = 0;
        rows.each([&](TupleTableSlot* row) {
            if (!sealed_.holds(engine::RowView::of(row))) sum += hash(engine::RowView::of(row));
        });
        workspace.close();
        return sum;
    }

    const catalog::Rollup& reader_;
    const catalog::Rollup& source_;
    bool reads_live_;
    engine::Sealed sealed_;
    std::set<int> ignored_;
};

void require_current_seals(Oid reader) {
    if (!IsolationUsesXactSnapshot()) return;
    const auto stamp = [&](Snapshot snapshot) {
        return catalog::read_control(reader, snapshot).value_or(catalog::Control{}).seals_changed_at;
    };
    pg::with_latest([&](Snapshot latest) {
        if (stamp(latest) == stamp(GetActiveSnapshot())) return;
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 {fmt::format("the seals of rollup \"{}\" have changed since this transaction's snapshot",
                              pg::relation_name(reader)),
                  "", "Try again."});
    });
}

}  // namespace

Oid reader_in_the_way(const catalog::Rollup& rollup, const std::string& condition) {
    if (rollup.definition.spread == catalog::Spread::sharded)
        return catalog::nodes->reader_in_the_way(rollup.definition, condition);
    // Readers are found by their queries, since not all of them capture its changes.
    const auto of_live = lifecycle::rollups_reading(rollup.definition.live);
    auto readers = lifecycle::rollups_reading(rollup.definition.table);
    readers.insert(of_live.begin(), of_live.end());
    for (const catalog::Reader& each : catalog::readers_of(rollup.definition.table))
        readers.emplace(each.definition.table, each.definition);
    if (readers.empty()) return InvalidOid;
    pg::Workspace workspace;
    const pg::Rows removal = removal_of(rollup, condition, workspace);
    Oid found = InvalidOid;
    for (const auto& each : readers) {
        if (found != InvalidOid || removal.size() == 0) break;
        const auto reader = catalog::open_rollup(each.first);
        require_current_seals(reader->definition.table);
        catalog::require_read_rights(reader->analysis.survey, reader->definition.owner);
        catalog::discreetly(reader->definition, [&] {
            catalog::as_owner(reader->definition, [&] {
                if (Reading(*reader, rollup, of_live.contains(each.first)).is_changed_by(removal)) found = each.first;
            });
        });
    }
    workspace.close();
    return found;
}

}  // namespace rollup::ageing
