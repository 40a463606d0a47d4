#include "log/search.h"

#include "catalog/own_tables.h"
#include "pg/compat.h"

namespace rollup::log {
namespace {

constexpr int search_keys = 4;

// A server call. Any valid index on those columns will do for reading, since all are filled.
Relation open_index(Relation table) {
    constexpr std::array<int16, 3> columns{field::stream + 1, field::writer + 1, field::number + 1};
    List* indexes = RelationGetIndexList(table);
    for (int i = 0; i < list_length(indexes); i++) {
        Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);
        const auto* form = index->rd_index;
        if (index->rd_rel->relam == BTREE_AM_OID && form->indisvalid &&
            std::ranges::equal(std::span(form->indkey.values, form->indnatts), columns) &&
            heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr)) {
            return index;
        }
        index_close(index, NoLock);
    }
    return nullptr;
}

}  // namespace

Search::Search(LOCKMODE lock)
    : table_(pg::call(table_open, catalog::own_table("log"), lock)),
      index_(pg::call(open_index, table_)),
      row_(pg::call(table_slot_create, table_, nullptr)) {
    if (index_ == nullptr) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 {"the table rollup.log has lost its index", "",
                  "Run CREATE INDEX log_index ON rollup.log (stream, writer, number)."});
    }
}

// A server call.
void Search::begin(int64 stream, const core::WriterRange& range) {
    // The number narrows the search only after an equality on the writer.
    const bool is_one = range.first == range.last;
    std::array<ScanKeyData, search_keys> keys{};
    ScanKeyInit(keys.data(), 1, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(stream));
    ScanKeyInit(&keys[1], 2, is_one ? BTEqualStrategyNumber : BTGreaterEqualStrategyNumber,
                is_one ? F_XID8EQ : F_XID8GE, UInt64GetDatum(range.first));
    ScanKeyInit(&keys[2], 2, BTLessEqualStrategyNumber, F_XID8LE, UInt64GetDatum(range.last));
    if (is_one) {
        ScanKeyInit(&keys[3], 3, BTGreaterStrategyNumber, F_INT8GT, Int64GetDatum(range.after));
    } else {
        keys[3] = keys[2];
    }
    index_rescan(scan_, keys.data(), search_keys, nullptr, 0);
}

// A server call. It finds a few at first and then more at a time, and puts each lot in the order of the pages:
// concurrent writers fill different ones, so the index's own order would change pages with every row.
size_t Search::find_more() {
    size_t count = 0;
    while (count < places_.size()) {
        const ItemPointerData* place = index_getnext_tid(scan_, ForwardScanDirection);
        if (place == nullptr) break;
        places_[count++] = *place;
    }
    std::ranges::sort(std::span(places_).first(count), {}, [](const ItemPointerData& place) {
        return std::pair(ItemPointerGetBlockNumberNoCheck(&place), place.ip_posid);
    });
    return count;
}

bool Search::fetch(ItemPointerData& place, Snapshot snapshot) {
    return pg::call([&] {
        CHECK_FOR_INTERRUPTS();
        bool has_more = false;
        if (!table_index_fetch_tuple(scan_->xs_heapfetch, &place, snapshot, row_, &has_more, nullptr)) return false;
        slot_getallattrs(row_);
        return true;
    });
}

bool Search::each(int64 stream, const std::vector<core::WriterRange>& ranges, Snapshot snapshot,
                  const std::function<bool(const Entry&)>& visit) {
    constexpr size_t first_lot = 16;
    constexpr size_t largest_lot = 8192;
    if (scan_ == nullptr) scan_ = pg::call(pg::begin_index_scan, table_, index_, snapshot, search_keys);
    for (const core::WriterRange& range : ranges) {
        pg::call([&] { begin(stream, range); });
        for (size_t lot = first_lot;; lot = std::min(lot * 8, largest_lot)) {
            places_.resize(lot);
            const size_t found = pg::call([&] { return find_more(); });
            for (ItemPointerData& place : std::span(places_).first(found)) {
                if (fetch(place, snapshot) && !visit(entry_in(row_))) return false;
            }
            if (found < lot) break;
        }
    }
    return true;
}

void Search::remove() const { pg::call(simple_heap_delete, table_, &row_->tts_tid); }

void Search::close() {
    pg::call([&] {
        if (scan_ != nullptr) index_endscan(scan_);
        ExecDropSingleTupleTableSlot(row_);
        index_close(index_, NoLock);
        table_close(table_, NoLock);
    });
}

}  // namespace rollup::log
