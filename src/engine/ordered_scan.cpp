// A row comparison cannot say "after (a, b)" where directions differ or values are NULL. So that is several searches,
// each begun only when the last has run out: a equal and b after, then a after, each followed by its NULLs.
#include "engine/ordered_scan.h"

#include "pg/compat.h"

namespace rollup::engine {

MemoryContext small_memory() {
    return pg::call([] { return AllocSetContextCreate(CurrentMemoryContext, "rollup order", ALLOCSET_SMALL_SIZES); });
}

RowOrder::RowOrder(const OpenTable& table)
    : keys_(table.key().size()), width_(table.width()), scratch_(small_memory()) {
    const auto add = [&](const catalog::IndexKey::Sorted& by) {
        const auto* attribute = TupleDescAttr(table.relation()->rd_att, by.attribute - 1);
        TypeCacheEntry* type = pg::call(lookup_type_cache, attribute->atttypid, TYPECACHE_CMP_PROC_FINFO);
        columns_.push_back(
            {table.position(by.attribute), attribute, &type->cmp_proc_finfo, by.descending, by.nulls_first});
    };
    for (const int attribute : table.stored().key.attributes) add({attribute, false, false});
    std::ranges::for_each(table.stored().key.order, add);
}

int RowOrder::compare(RowView a, RowView b, size_t first, size_t end) const {
    return pg::call_in(scratch_, [&] {
        MemoryContextReset(scratch_);
        for (const Column& column : std::span(columns_).subspan(first, end - first)) {
            const int i = column.position;
            if (a.nulls[i] != b.nulls[i]) return a.nulls[i] == column.nulls_first ? -1 : 1;
            if (a.nulls[i]) continue;
            const int sign = DatumGetInt32(
                FunctionCall2Coll(column.compare, column.attribute->attcollation, a.values[i], b.values[i]));
            if (sign != 0) return (sign < 0) != column.descending ? -1 : 1;
        }
        return 0;
    });
}

bool RowOrder::is_within(RowView row, RowView base, ScanDirection direction, FmgrInfo* in_range, Datum distance) const {
    const Column& column = columns_.at(keys_);
    const int i = column.position;
    if (row.nulls[i] || base.nulls[i]) return false;
    const bool downward = ScanDirectionIsForward(direction) == column.descending;
    return pg::call_in(scratch_, [&] {
        return DatumGetBool(FunctionCall5Coll(in_range, column.attribute->attcollation, row.values[i], base.values[i],
                                              distance, BoolGetDatum(downward), BoolGetDatum(!downward)));
    });
}

Place::Place(const RowOrder& order) : order_(order), row_(order.width()), memory_(small_memory()) {}

void Place::set(RowView row) {
    pg::call_in(memory_, [&] {
        MemoryContextReset(memory_);
        for (const RowOrder::Column& column : order_.columns()) {
            const int i = column.position;
            row_.set(i,
                     row.nulls[i] ? 0 : datumCopy(row.values[i], column.attribute->attbyval, column.attribute->attlen),
                     row.nulls[i]);
        }
        return true;
    });
}

OrderedScan::OrderedScan(OpenTable& table, const RowOrder& order, ScanDirection direction)
    : table_(table),
      order_(order),
      direction_(direction),
      index_(pg::call(index_open, table.index().index, AccessShareLock)),
      place_(order),
      scans_(order.columns().size()) {}

OrderedScan::Search OrderedScan::equal_in(size_t column) const {
    const bool is_null = place_.row().nulls[order_.columns()[column].position];
    return {column, BTEqualStrategyNumber, is_null ? SK_ISNULL | SK_SEARCHNULL : 0};
}

void OrderedScan::start(RowView place) {
    place_.set(place);
    scan_ = nullptr;
    searches_.clear();
    const bool forward = ScanDirectionIsForward(direction_);
    for (size_t i = order_.keys(); i < order_.columns().size(); i++) {
        const RowOrder::Column& column = order_.columns()[i];
        const bool nulls_come_last = forward != column.nulls_first;
        if (place.nulls[column.position]) {
            if (!nulls_come_last) searches_.push_back({i, BTEqualStrategyNumber, SK_ISNULL | SK_SEARCHNOTNULL});
            continue;
        }
        if (nulls_come_last) searches_.push_back({i, BTEqualStrategyNumber, SK_ISNULL | SK_SEARCHNULL});
        const StrategyNumber onward = forward != column.descending ? BTGreaterStrategyNumber : BTLessStrategyNumber;
        searches_.push_back({i, onward, 0});
    }
    if (forward) searches_.push_back(equal_in(order_.columns().size() - 1));
}

void OrderedScan::begin(const Search& search) {
    const int count = static_cast<int>(search.column) + 1;
    std::vector<ScanKeyData> keys(count);
    for (size_t i = 0; i <= search.column; i++) {
        const Search test = i < search.column ? equal_in(i) : search;
        const auto number = static_cast<AttrNumber>(i + 1);
        FmgrInfo& function = operators_[{i, test.strategy}];
        pg::call([&] {
            if (test.flags != 0) {
                return ScanKeyEntryInitialize(&keys[i], test.flags, number, InvalidStrategy, InvalidOid, InvalidOid,
                                              InvalidOid, 0);
            }
            if (function.fn_oid == InvalidOid) {
                const Oid type = index_->rd_opcintype[i];
                const Oid op =
                    get_opfamily_member(index_->rd_opfamily[i], type, type, static_cast<int16>(test.strategy));
                fmgr_info_cxt(get_opcode(op), &function, memory_);
            }
            ScanKeyEntryInitializeWithInfo(&keys[i], 0, number, test.strategy, InvalidOid, index_->rd_indcollation[i],
                                           &function, place_.row().values[order_.columns()[i].position]);
        });
    }
    scan_ = pg::call_in(memory_, [&] {
        IndexScanDesc& scan = scans_[search.column];
        if (scan == nullptr) scan = pg::begin_index_scan(table_.relation(), index_, GetActiveSnapshot(), count);
        index_rescan(scan, keys.data(), count, nullptr, 0);
        return scan;
    });
}

bool OrderedScan::next() {
    while (scan_ == nullptr || !table_.next_of(scan_, direction_)) {
        scan_ = nullptr;
        if (searches_.empty()) return false;
        begin(searches_.back());
        searches_.pop_back();
    }
    return true;
}

void OrderedScan::close() {
    pg::call([&] {
        for (IndexScanDesc scan : scans_) {
            if (scan != nullptr) index_endscan(scan);
        }
        index_close(index_, NoLock);
    });
}

}  // namespace rollup::engine
