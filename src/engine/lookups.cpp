#include "engine/lookups.h"

#include "pg/nodes.h"
#include "pg/row_counter.h"

extern "C" {
#include "utils/sortsupport.h"
}

namespace rollup::engine {
namespace {

// Fewer are looked up as they come, which also marks the index entries of dead rows.
constexpr int64 many_probes = 64;

// The table's columns, of which only the key's are set.
RowView key_in(const pg::RowBuffer& buffer, const OpenTable& table, const std::vector<int>& sources, RowView probe) {
    for (size_t i = 0; i < sources.size(); i++)
        buffer.set(table.key()[i], probe.values[sources[i]], probe.nulls[sources[i]]);
    return {buffer.values, buffer.nulls};
}

void look_up_each(OpenTable& table, const pg::Rows& probes, const ProbedKey& key, const Found& found) {
    const pg::RowBuffer buffer(table.width());
    probes.each([&](TupleTableSlot* slot) {
        pg::RowCounter::add(1);
        const RowView probe = RowView::of(slot);
        const RowView stored = table.row();
        table.seek(key_in(buffer, table, key.sources, probe));
        bool has_row = false;
        for (; !(has_row && key.is_unique) && table.next(); has_row = true) found(probe, &stored, table.tid());
        if (!has_row) found(probe, nullptr, nullptr);
    });
}

// For a unique key.
class Lookups {
public:
    Lookups(OpenTable& table, const std::vector<int>& key_sources, const Found& found)
        : table_(table), key_sources_(key_sources), found_(found), key_(table.width()) {
        for (const int attribute : table.index().columns.plain) {
            const auto place = std::ranges::find(table.key(), table.position(attribute)) - table.key().begin();
            const auto* column = TupleDescAttr(table.relation()->rd_att, attribute - 1);
            SortSupportData& order = order_.emplace_back();
            order.ssup_cxt = CurrentMemoryContext;
            order.ssup_collation = column->attcollation;
            order.ssup_attno = static_cast<AttrNumber>(key_sources.at(place));
            pg::call([&] {
                PrepareSortSupportFromOrderingOp(
                    lookup_type_cache(getBaseType(column->atttypid), TYPECACHE_LT_OPR)->lt_opr, &order);
            });
        }
    }

    void add(const TupleTableSlot* probe) {
        probes_.push_back(pg::call_in(memory_, [&] {
            const int width = probe->tts_tupleDescriptor->natts;
            auto* values = static_cast<Datum*>(palloc((sizeof(Datum) + sizeof(bool)) * width));
            bool* nulls = std::copy_n(probe->tts_isnull, width, reinterpret_cast<bool*>(values + width)) - width;
            for (int i = 0; i < width; i++) {
                const auto* column = TupleDescAttr(probe->tts_tupleDescriptor, i);
                values[i] = nulls[i] ? 0 : datumCopy(probe->tts_values[i], column->attbyval, column->attlen);
            }
            return RowView{values, nulls};
        }));
        if (probes_.size() % 256 == 0 && MemoryContextMemAllocated(memory_, false) > Size{1024} * work_mem) flush();
    }

    void flush() {
        pg::call([&] { qsort_interruptible(probes_.data(), probes_.size(), sizeof(RowView), compare, this); });
        std::vector<std::pair<int64, size_t>> places;
        for (size_t probe = 0; probe < probes_.size(); probe++) {
            pg::RowCounter::add(1);
            table_.seek(key_of(probes_[probe]));
            while (ItemPointer tid = table_.next_entry()) places.emplace_back(itemptr_encode(tid), probe);
        }
        std::ranges::sort(places);
        std::vector<bool> has_row(probes_.size());
        for (const auto& [place, probe] : places) {
            ItemPointerData tid;
            itemptr_decode(&tid, place);
            if (has_row[probe] || !table_.follow_entry(&tid, key_of(probes_[probe]))) continue;
            has_row[probe] = true;
            const RowView stored = table_.row();
            found_(probes_[probe], &stored, table_.tid());
        }
        for (size_t probe = 0; probe < probes_.size(); probe++) {
            if (!has_row[probe]) found_(probes_[probe], nullptr, nullptr);
        }
        probes_.clear();
        MemoryContextReset(memory_);
    }

private:
    // A server call.
    static int compare(const void* first, const void* second, void* self) {
        const auto& a = *static_cast<const RowView*>(first);
        const auto& b = *static_cast<const RowView*>(second);
        for (SortSupportData& order : static_cast<Lookups*>(self)->order_) {
            const int i = order.ssup_attno;
            if (const int result = ApplySortComparator(a.values[i], a.nulls[i], b.values[i], b.nulls[i], &order))
                return result;
        }
        return 0;
    }

    [[nodiscard]] RowView key_of(RowView probe) const { return key_in(key_, table_, key_sources_, probe); }

    OpenTable& table_;
    const std::vector<int>& key_sources_;
    const Found& found_;
    pg::RowBuffer key_;
    MemoryContext memory_ =
        pg::call([] { return AllocSetContextCreate(CurrentMemoryContext, "rollup lookups", ALLOCSET_DEFAULT_SIZES); });
    std::vector<SortSupportData> order_;
    std::vector<RowView> probes_;
};

}  // namespace

void look_up_all(OpenTable& table, const pg::Rows& probes, const ProbedKey& key, const Found& found) {
    pg::RowCounter::expect(probes.size());
    if (!key.is_unique || probes.size() < many_probes || table.index().index == InvalidOid)
        return look_up_each(table, probes, key, found);
    const pg::ScratchMemory scratch;
    Lookups lookups(table, key.sources, found);
    probes.each([&](TupleTableSlot* probe) { lookups.add(probe); });
    lookups.flush();
}

}  // namespace rollup::engine
