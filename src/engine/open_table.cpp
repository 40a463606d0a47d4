#include "engine/open_table.h"

#include "pg/compat.h"

namespace rollup::engine {

OpenTable::OpenTable(const catalog::StoredTable& stored, LOCKMODE lock)
    : stored_(stored),
      relation_(pg::call(table_open, stored.relation, lock)),
      slot_(pg::call(table_slot_create, relation_, nullptr)),
      row_(static_cast<int>(stored.attributes.size())) {
    for (const int number : stored.attributes) {
        if (number > relation_->rd_att->natts) throw Damaged{"a table was altered"};
        const auto* attribute = TupleDescAttr(relation_->rd_att, number - 1);
        types_.push_back(pg::call(pg::value_type, attribute->atttypid, attribute->attcollation));
    }
    key_ = core::each(stored.key.attributes, [&](int attribute) { return position(attribute); });
}

void OpenTable::close() {
    pg::call([&] {
        if (index_scan_ != nullptr) index_endscan(index_scan_);
        if (index_ != nullptr) index_close(index_, NoLock);
        if (table_scan_ != nullptr) table_endscan(table_scan_);
        ExecDropSingleTupleTableSlot(slot_);
        table_close(relation_, NoLock);
    });
}

int OpenTable::position(int attribute) const {
    return static_cast<int>(std::ranges::find(stored_.attributes, attribute) - stored_.attributes.begin());
}

std::vector<pg::Column> OpenTable::columns() const {
    return core::each(stored_.attributes, [&](int number) {
        const auto* attribute = TupleDescAttr(relation_->rd_att, number - 1);
        return pg::Column{NameStr(attribute->attname), attribute->atttypid, attribute->attcollation};
    });
}

void OpenTable::require_type(int position, TupleDesc rows, int column) const {
    const Oid given = column < rows->natts ? TupleDescAttr(rows, column)->atttypid : InvalidOid;
    const Oid wanted = types_[position].type->type_id;
    if (given == wanted || (given != InvalidOid && pg::call(IsBinaryCoercible, given, wanted))) return;
    pg::fail(ERRCODE_DATATYPE_MISMATCH, {fmt::format("column {} of {} is not of the type that the rollup's query gives",
                                                     stored_.names[position], stored_.sql)});
}

void OpenTable::require_types(TupleDesc rows, int first) const {
    for (int i = 0; i < width(); i++) require_type(i, rows, first + i);
}

bool OpenTable::same_image(RowView a, RowView b) const {
    return pg::call([&] {
        for (int i = 0; i < width(); i++) {
            if (!pg::same_image(types_[i], a.values[i], a.nulls[i], b.values[i], b.nulls[i])) return false;
        }
        return true;
    });
}

bool OpenTable::same_image(RowView a, RowView b, const std::vector<int>& positions) const {
    return pg::call([&] {
        return std::ranges::all_of(positions, [&](int i) {
            return pg::same_image(types_[i], a.values[i], a.nulls[i], b.values[i], b.nulls[i]);
        });
    });
}

catalog::KeyIndex OpenTable::index() const {
    const catalog::KeyIndex& known = stored_.index.value();
    if (known.index == InvalidOid || list_member_oid(pg::call(RelationGetIndexList, relation_), known.index))
        return known;
    // REINDEX CONCURRENTLY may have replaced it before the table was locked.
    const auto successor = catalog::find_index(stored_.relation, stored_.key);
    if (!successor) throw Damaged{"an index was dropped"};
    return *successor;
}

void OpenTable::begin_search() {
    const catalog::KeyIndex found = index();
    plain_ = core::each(found.columns.plain, [&](int attribute) { return position(attribute); });
    hashed_ = core::each(found.columns.hashed, [&](int attribute) { return position(attribute); });
    std::ranges::copy_if(key_, std::back_inserter(rechecked_), [&](int i) { return !core::holds(plain_, i); });
    scan_keys_.resize(plain_.size() + (hashed_.empty() ? 0 : 1));
    pg::call_in(memory_, [&] {
        if (found.index == InvalidOid)
            return (table_scan_ = table_beginscan(relation_, GetActiveSnapshot(), 0, nullptr)) != nullptr;
        index_ = index_open(found.index, AccessShareLock);
        for (size_t i = 0; i < scan_keys_.size(); i++) {
            const Oid type = index_->rd_opcintype[i];
            const Oid equals = get_opfamily_member(index_->rd_opfamily[i], type, type, BTEqualStrategyNumber);
            ScanKeyEntryInitialize(&scan_keys_[i], 0, static_cast<AttrNumber>(i + 1), BTEqualStrategyNumber, InvalidOid,
                                   index_->rd_indcollation[i], get_opcode(equals), 0);
        }
        index_scan_ = pg::begin_index_scan(relation_, index_, GetActiveSnapshot(), static_cast<int>(scan_keys_.size()));
        return true;
    });
}

void OpenTable::seek(RowView probe) {
    if (index_scan_ == nullptr && table_scan_ == nullptr) begin_search();
    probe_ = probe;
    pg::call([&] {
        if (table_scan_ != nullptr) return table_rescan(table_scan_, nullptr);
        for (size_t i = 0; i < plain_.size(); i++) {
            scan_keys_[i].sk_argument = probe.values[plain_[i]];
            scan_keys_[i].sk_flags = probe.nulls[plain_[i]] ? SK_ISNULL | SK_SEARCHNULL : 0;
        }
        const auto add = stored_.key.by_image ? pg::hash_by_image : pg::hash_by_equality;
        uint64 hash = 0;
        for (const int i : hashed_) hash = add(hash, types_[i], probe.values[i], probe.nulls[i]);
        if (!hashed_.empty()) scan_keys_.back().sk_argument = UInt64GetDatum(hash);
        // The scan keeps what it allocates here, and the caller's memory may last for one row only.
        MemoryContext outer = MemoryContextSwitchTo(memory_);
        index_rescan(index_scan_, scan_keys_.data(), static_cast<int>(scan_keys_.size()), nullptr, 0);
        MemoryContextSwitchTo(outer);
    });
}

void OpenTable::load() {
    slot_getallattrs(slot_);
    for (int i = 0; i < width(); i++) {
        row_.set(i, slot_->tts_values[stored_.attributes[i] - 1], slot_->tts_isnull[stored_.attributes[i] - 1]);
    }
}

// A server call, for what the index does not tell.
bool OpenTable::has_key_of(RowView probe) const {
    const auto same = stored_.key.by_image ? pg::same_image : pg::same_value;
    return std::ranges::all_of(rechecked_, [&](int i) {
        return same(types_[i], row_.values[i], row_.nulls[i], probe.values[i], probe.nulls[i]);
    });
}

ItemPointer OpenTable::next_entry() {
    return pg::call_in(memory_, [&] {
        CHECK_FOR_INTERRUPTS();
        return index_getnext_tid(index_scan_, ForwardScanDirection);
    });
}

bool OpenTable::follow_entry(ItemPointer entry, RowView probe) {
    return pg::call([&] {
        CHECK_FOR_INTERRUPTS();
        bool has_more = false;
        if (!table_index_fetch_tuple(index_scan_->xs_heapfetch, entry, index_scan_->xs_snapshot, slot_, &has_more,
                                     nullptr))
            return false;
        load();
        return has_key_of(probe);
    });
}

bool OpenTable::next() {
    return pg::call([&] {
        for (;;) {
            CHECK_FOR_INTERRUPTS();
            MemoryContext outer = MemoryContextSwitchTo(memory_);
            const bool found = table_scan_ != nullptr ? table_scan_getnextslot(table_scan_, ForwardScanDirection, slot_)
                                                      : index_getnext_slot(index_scan_, ForwardScanDirection, slot_);
            MemoryContextSwitchTo(outer);
            if (!found) return false;
            load();
            if (has_key_of(probe_)) return true;
        }
    });
}

bool OpenTable::next_of(IndexScanDesc scan, ScanDirection direction) {
    return pg::call_in(memory_, [&] {
        CHECK_FOR_INTERRUPTS();
        if (!index_getnext_slot(scan, direction, slot_)) return false;
        load();
        return true;
    });
}

void OpenTable::fetch(ItemPointer tid) {
    const bool found = pg::call([&] {
        if (!table_tuple_fetch_row_version(relation_, tid, GetActiveSnapshot(), slot_)) return false;
        load();
        return true;
    });
    if (!found) throw Damaged{"a stored row has gone"};
}

}  // namespace rollup::engine
