// A reader is worked out twice, with and without the rows, so that what is pending for it anyway cancels out. Only
// direct readers matter: if their tables stay the same, so do all below them.
#include "ageing/downstream.h"

#include "ageing/closing.h"
#include "analyze/measures.h"
#include "catalog/rights.h"
#include "catalog/triggers.h"
#include "engine/sealed.h"
#include "lifecycle/moving.h"
#include "live/overlay.h"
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

// Use it as the reader's owner.
class Reading {
public:
    Reading(const catalog::Rollup& reader, const catalog::Rollup& source, bool reads_live)
        : reader_(reader), source_(source), reads_live_(reads_live) {
        for (const catalog::ColumnSpec& column : catalog::columns_of(reader.definition.table))
            types_.push_back(pg::call(pg::value_type, column.type, column.collation));
        if (reader.analysis.survey.calls_volatile)
            ignored_ = analyze::volatile_columns(pg::view_query(reader.definition.query));
    }

    [[nodiscard]] bool is_changed_by(const pg::Rows& removal) const {
        const std::optional<Digest> with = reads_live_ ? std::nullopt : of_patch({});
        const std::optional<Digest> without = with ? of_patch(removal) : std::nullopt;
        return without ? with != without : of_query({}) != of_query(removal);
    }

private:
    [[nodiscard]] Digest of_row(engine::RowView row) const {
        return pg::call([&] {
            Digest hash = 0;
            for (int i = 0; i < std::ssize(types_); i++) {
                if (!ignored_.contains(i)) hash = pg::hash_by_image(hash, types_[i], row.values[i], row.nulls[i]);
            }
            // Or two changes could cancel, as where two groups trade their values.
            return hash_bytes_extended(reinterpret_cast<const unsigned char*>(&hash), sizeof hash, 0);
        });
    }

    // Of what a refresh would add to the open rows, less what it would take away. Nothing if only the query can tell.
    [[nodiscard]] std::optional<Digest> of_patch(const pg::Rows& removal) const {
        live::Overlay overlay(CurrentMemoryContext);
        overlay.assume(source_.definition.table, removal);
        const std::optional<pg::Rows> patch = overlay.patch(reader_);
        Digest sum = 0;
        if (patch) {
            engine::OpenTable table(reader_.result, AccessShareLock);
            patch->each([&](TupleTableSlot* change) {
                if (engine::is_kept(change)) sum += of_row(engine::RowView::of(change, engine::patch_prefix));
                if (engine::tid_in(change) == nullptr) return;
                table.fetch(engine::tid_in(change));
                sum -= of_row(table.row());
            });
            table.close();
        }
        overlay.close();
        return patch ? std::optional(sum) : std::nullopt;
    }

    [[nodiscard]] Digest of_query(const pg::Rows& removal) const {
        pg::Workspace workspace;
        engine::Sealed sealed(reader_, catalog::read_control(reader_.definition.table, GetActiveSnapshot()));
        Node* keys = reads_live_ && removal.size() > 0 ? removed_keys(source_, removal, workspace) : nullptr;
        const auto adjust = [&](Query* query) {
            if (removal.size() > 0) leave_out(query, source_.definition.table, removal);
            if (keys != nullptr) leave_out_of_live(query, source_, keys);
        };
        Digest sum = 0;
        pg::run({"TABLE " + pg::relation_sql(reader_.definition.query), pg::Planning::once, {}, adjust}, workspace)
            .each([&](TupleTableSlot* row) {
                if (!sealed.holds(engine::RowView::of(row))) sum += of_row(engine::RowView::of(row));
            });
        workspace.close();
        return sum;
    }

    const catalog::Rollup& reader_;
    const catalog::Rollup& source_;
    bool reads_live_;
    std::vector<pg::ValueType> types_;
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
    // By their queries, since not all of them capture its changes.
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
