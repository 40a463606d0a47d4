#include "engine/unversioned_ddl.h"

namespace rollup::engine {
namespace {

bool is_family(const analyze::Source& source) {
    const auto facts = pg::relation_facts(source.relation);
    return source.with_children && facts && (facts->has_children || facts->kind == RELKIND_PARTITIONED_TABLE);
}

std::vector<Oid> descendants_under(Oid root, Snapshot snapshot) {
    std::vector<Oid> found;
    std::vector<Oid> parents{root};
    while (!parents.empty()) {
        const Oid parent = parents.back();
        parents.pop_back();
        const auto visit = [&](HeapTuple tuple) {
            const auto* edge = pg::row_of<Form_pg_inherits>(tuple);
            if (edge->inhdetachpending) return;
            found.push_back(edge->inhrelid);
            const auto facts = pg::relation_facts(edge->inhrelid);
            if (facts && facts->has_children) parents.push_back(edge->inhrelid);
        };
        pg::scan_catalog(InheritsRelationId, InheritsParentIndexId, {{Anum_pg_inherits_inhparent, parent}}, visit,
                         snapshot);
    }
    std::ranges::sort(found);
    return found;
}

bool shows_rows(Oid member, Snapshot snapshot) {
    return pg::call([&] {
        Relation table = try_relation_open(member, AccessShareLock);
        if (table == nullptr) return true;
        bool any = table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE;
        if (table->rd_rel->relkind == RELKIND_RELATION) {
            TupleTableSlot* row = table_slot_create(table, nullptr);
            TableScanDesc scan = table_beginscan(table, snapshot, 0, nullptr);
            any = table_scan_getnextslot(scan, ForwardScanDirection, row);
            table_endscan(scan);
            ExecDropSingleTupleTableSlot(row);
        }
        relation_close(table, NoLock);
        return any;
    });
}

bool sees_family(Oid root, Snapshot snapshot) {
    Snapshot latest = pg::call([] { return RegisterSnapshot(GetLatestSnapshot()); });
    const std::vector<Oid> then = descendants_under(root, snapshot);
    const std::vector<Oid> now = descendants_under(root, latest);
    pg::call(UnregisterSnapshot, latest);
    std::vector<Oid> joined;
    std::ranges::set_difference(now, then, std::back_inserter(joined));
    // Partitions are made all the time, and a new one has nothing to show.
    return std::ranges::includes(now, then) &&
           std::ranges::none_of(joined, [&](Oid member) { return shows_rows(member, snapshot); });
}

// Whether a field of the table's row in pg_class is what it was for the snapshot. Nothing if the table is gone.
std::optional<bool> is_unchanged(Oid table, Oid FormData_pg_class::*field, Snapshot snapshot) {
    const auto facts = pg::relation_facts(table);
    if (!facts) return std::nullopt;
    const TransactionId writer = facts->written_by;
    if (TransactionIdIsCurrentTransactionId(writer) || !pg::call(XidInMVCCSnapshot, writer, snapshot)) return true;
    const Oid now = pg::row_of<Form_pg_class>(pg::cached_row(RELOID, table))->*field;
    bool same = true;
    const auto compare = [&](HeapTuple tuple) { same = pg::row_of<Form_pg_class>(tuple)->*field == now; };
    pg::scan_catalog(RelationRelationId, ClassOidIndexId, {{Anum_pg_class_oid, table}}, compare, snapshot);
    return same;
}

bool sees_storage(Oid member, Snapshot snapshot) {
    return is_unchanged(member, &FormData_pg_class::relfilenode, snapshot).value_or(false);
}

// SET ACCESS METHOD leaves NAME or a stage empty for older snapshots. VACUUM FULL also makes a new file, but does not.
bool sees_stored_rows(const catalog::Rollup& rollup, Snapshot snapshot) {
    const auto sees = [&](const catalog::StoredTable& table) {
        return is_unchanged(table.relation, &FormData_pg_class::relam, snapshot).value_or(true);
    };
    return sees(rollup.result) &&
           std::ranges::all_of(rollup.stages, [&](const auto& stage) { return sees(stage.second); });
}

}  // namespace

bool has_families(const catalog::Definition& rollup) {
    return std::ranges::any_of(rollup.captured, is_family, &catalog::Captured::source);
}

bool has_members_of(const catalog::Rollup& rollup, Snapshot snapshot) {
    const std::set<Oid> known(rollup.members.begin(), rollup.members.end());
    const auto is_known = [&](Oid table) {
        const auto facts = pg::relation_facts(table);
        return known.contains(table) || (facts && facts->kind == RELKIND_PARTITIONED_TABLE);
    };
    for (size_t i = 0; i < rollup.sources.size(); i++) {
        const analyze::Source& source = rollup.analysis.survey.sources[i];
        if (!is_family(source)) continue;
        const std::vector<Oid> seen = descendants_under(source.relation, snapshot);
        const auto is_seen = [&](Oid member) {
            return member == source.relation || std::ranges::binary_search(seen, member) ||
                   !shows_rows(member, snapshot);
        };
        if (!std::ranges::all_of(seen, is_known) || !std::ranges::all_of(rollup.sources[i].members, is_seen))
            return false;
    }
    return true;
}

bool sees_unversioned_ddl(const catalog::Rollup& rollup, Snapshot snapshot) {
    return std::ranges::all_of(rollup.analysis.survey.sources,
                               [&](const analyze::Source& source) {
                                   return !is_family(source) || sees_family(source.relation, snapshot);
                               }) &&
           std::ranges::all_of(rollup.members, [&](Oid member) { return sees_storage(member, snapshot); }) &&
           sees_stored_rows(rollup, snapshot);
}

}  // namespace rollup::engine
