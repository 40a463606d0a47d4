#include "catalog/seal_table.h"

#include "pg/compat.h"
#include "pg/nodes.h"
#include "pg/rows.h"

namespace rollup::catalog {
namespace {

enum SealField { at_predicate, at_condition, at_time, at_kind, at_place, at_low, at_high, at_exact };

ScanKeyData place_key(StrategyNumber strategy, RegProcedure test, const std::string& place) {
    ScanKeyData key{};
    pg::call(ScanKeyInit, &key, AttrNumber{1}, strategy, test, pg::to_text(place));
    return key;
}

// Sorts after every place with the heading, and before all later headings.
std::string end_of(std::string_view heading) { return std::string(heading) + ';'; }

Oid seal_index_of(Oid relation) {
    const auto found = find_index(relation, seal_index_key());
    return found && found->columns.hashed.empty() ? found->index : InvalidOid;
}

}  // namespace

ColumnSpecs seal_columns() {
    return {{"predicate", TEXTOID},
            {"condition", TEXTOID},
            {"sealed_at", TIMESTAMPTZOID},
            {"kind", TEXTOID},
            {"place", TEXTOID, -1, C_COLLATION_OID},
            {"low", INT8OID},
            {"high", INT8OID},
            {"exact", BOOLOID}};
}

IndexKey seal_index_key() { return {{at_place + 1, at_high + 1}}; }

std::string SealRow::predicate() const {
    return slot_->tts_isnull[at_predicate] ? "" : pg::to_string(slot_->tts_values[at_predicate]);
}

std::string SealRow::condition() const {
    return slot_->tts_isnull[at_condition] ? "true" : pg::to_string(slot_->tts_values[at_condition]);
}

TimestampTz SealRow::sealed_at() const {
    return slot_->tts_isnull[at_time] ? 0 : DatumGetTimestampTz(slot_->tts_values[at_time]);
}

SealKind SealRow::kind() const {
    const std::string word = is_wide_ && !slot_->tts_isnull[at_kind] ? pg::to_string(slot_->tts_values[at_kind]) : "";
    return word == to_string(SealKind::expired) ? SealKind::expired
           : word == to_string(SealKind::aged)  ? SealKind::aged
                                                : SealKind::sealed;
}

std::optional<Filing> SealRow::filing() const {
    if (!is_wide_ || slot_->tts_isnull[at_place]) return std::nullopt;
    const auto number = [&](SealField field, int64 otherwise) {
        return slot_->tts_isnull[field] ? otherwise : DatumGetInt64(slot_->tts_values[field]);
    };
    return Filing{pg::to_string(slot_->tts_values[at_place]), number(at_low, PG_INT64_MIN),
                  number(at_high, PG_INT64_MAX),
                  !slot_->tts_isnull[at_exact] && DatumGetBool(slot_->tts_values[at_exact])};
}

std::string SealRow::tid() const { return tid_text(slot_->tts_tid); }

SealTable::SealTable(Oid relation) : relation_(relation) {
    const pg::OpenRelation table(relation, AccessShareLock);
    const ColumnSpecs wanted = seal_columns();
    int fitting = 0;
    while (fitting < std::min<int>(table->rd_att->natts, std::ssize(wanted)) &&
           table.attribute(fitting + 1)->atttypid == wanted[fitting].type)
        fitting++;
    if (fitting < static_cast<int>(seal_columns_0_1)) {
        pg::fail(ERRCODE_INVALID_TABLE_DEFINITION,
                 {fmt::format("the columns of {} are not those of a table of seals", pg::relation_sql(relation)), "",
                  "Undo the change."});
    }
    is_wide_ = fitting == std::ssize(wanted) && table.attribute(at_place + 1)->attcollation == C_COLLATION_OID;
    if (is_wide_) index_ = seal_index_of(relation);
}

BlockNumber SealTable::pages() const {
    return pg::call(RelationGetNumberOfBlocksInFork, pg::OpenRelation(relation_, AccessShareLock).get(), MAIN_FORKNUM);
}

void SealTable::read(Relation table, const std::function<bool(TupleTableSlot*)>& next, const Visit& visit) const {
    MemoryContext lasting = CurrentMemoryContext;
    TupleTableSlot* slot = pg::call(table_slot_create, table, nullptr);
    const auto advance = [&] {
        CHECK_FOR_INTERRUPTS();
        if (!next(slot)) return false;
        slot_getallattrs(slot);
        return true;
    };
    {
        const pg::ScratchMemory scratch;
        while (pg::call_in(lasting, advance) && visit(SealRow(slot, is_wide_)))
            MemoryContextReset(CurrentMemoryContext);
    }
    pg::call(ExecDropSingleTupleTableSlot, slot);
}

void SealTable::each(const Visit& visit) const {
    const pg::OpenRelation table(relation_, AccessShareLock);
    TableScanDesc scan = pg::call([&] { return table_beginscan(table.get(), GetActiveSnapshot(), 0, nullptr); });
    read(
        table.get(), [&](TupleTableSlot* slot) { return table_scan_getnextslot(scan, ForwardScanDirection, slot); },
        visit);
    pg::call(table_endscan, scan);
}

void SealTable::search(std::span<ScanKeyData> keys, const Visit& visit) {
    const pg::ScratchMemory scratch;
    const pg::OpenRelation table(relation_, AccessShareLock);
    // REINDEX CONCURRENTLY may have replaced it before the table was locked.
    if (!list_member_oid(pg::call(RelationGetIndexList, table.get()), index_)) index_ = seal_index_of(relation_);
    if (!is_indexed()) {
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 {fmt::format("the index of {} was dropped", pg::relation_sql(relation_)), "", "Try again."});
    }
    const pg::OpenRelation index(index_, AccessShareLock);
    const auto count = static_cast<int>(keys.size());
    IndexScanDesc scan = pg::call(pg::begin_index_scan, table.get(), index.get(), GetActiveSnapshot(), count);
    pg::call(index_rescan, scan, keys.data(), count, nullptr, 0);
    read(
        table.get(), [&](TupleTableSlot* slot) { return index_getnext_slot(scan, ForwardScanDirection, slot); }, visit);
    pg::call(index_endscan, scan);
}

core::Strings SealTable::all_headings() {
    core::Strings found;
    for (size_t known = 0; is_indexed() && known == found.size(); known++) {
        std::array from{place_key(BTGreaterStrategyNumber, F_TEXT_GT, known == 0 ? "" : end_of(found.back()))};
        search(from, [&](const SealRow& row) {
            found.emplace_back(heading_of(row.filing().value().place));
            return false;
        });
    }
    return found;
}

core::Strings SealTable::headings(const SealKeys& keys) {
    core::Strings found = all_headings();
    std::erase_if(found, [&](const std::string& heading) { return !keys.fits(heading + ':'); });
    return found;
}

void SealTable::each_unfiled(const SealKeys& keys, const Visit& visit) {
    if (!is_indexed()) return each(visit);
    std::array is_null{ScanKeyData{}};
    pg::call([&] {
        ScanKeyEntryInitialize(is_null.data(), SK_ISNULL | SK_SEARCHNULL, 1, InvalidStrategy, InvalidOid, InvalidOid,
                               InvalidOid, 0);
    });
    search(is_null, visit);
    for (const std::string& heading : all_headings()) {
        if (!keys.fits(heading + ':')) each_under(heading, visit);
    }
}

void SealTable::each_under(const std::string& heading, const Visit& visit) {
    std::array range{place_key(BTGreaterEqualStrategyNumber, F_TEXT_GE, heading + ':'),
                     place_key(BTLessStrategyNumber, F_TEXT_LT, end_of(heading))};
    search(range, visit);
}

void SealTable::each_at(const std::string& place, int64 high, const Visit& visit) {
    std::array keys{place_key(BTEqualStrategyNumber, F_TEXTEQ, place), ScanKeyData{}};
    pg::call([&] { ScanKeyInit(&keys[1], 2, BTGreaterEqualStrategyNumber, F_INT8GE, Int64GetDatum(high)); });
    search(keys, visit);
}

std::string tid_text(const ItemPointerData& tid) {
    return fmt::format("({},{})", ItemPointerGetBlockNumber(&tid), ItemPointerGetOffsetNumber(&tid));
}

std::string tid_array(const core::Strings& tids) {
    return tids.empty() ? "'{}'::tid[]" : fmt::format(R"('{{"{}"}}'::tid[])", fmt::join(tids, R"(",")"));
}

}  // namespace rollup::catalog
