#include "engine/lookups.h"

#include "pg/nodes.h"

extern "C" {
#include "catalog/index.h"
#include "utils/sortsupport.h"
}

namespace rollup::engine {
namespace {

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

    [[nodiscard]] RowView key_of(RowView probe) const {
        for (size_t i = 0; i < key_sources_.size(); i++)
            key_.set(table_.key()[i], probe.values[key_sources_[i]], probe.nulls[key_sources_[i]]);
        return {key_.values, key_.nulls};
    }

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

void look_up_all(OpenTable& table, const pg::Rows& probes, const std::vector<int>& key_sources, const Found& found) {
    const pg::ScratchMemory scratch;
    Lookups lookups(table, key_sources, found);
    probes.each([&](TupleTableSlot* probe) { lookups.add(probe); });
    lookups.flush();
}

}  // namespace rollup::engine
