#include "log/horizon_search.h"

namespace rollup::log {

void HorizonSearch::begin_range() {
    ScanKeyData key;
    if (range_ < horizon_.running.size()) {
        ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_XID8EQ, UInt64GetDatum(horizon_.running[range_]));
    } else {
        ScanKeyInit(&key, 1, BTGreaterEqualStrategyNumber, F_XID8GE, UInt64GetDatum(horizon_.first_unseen));
    }
    index_rescan(search_, &key, 1, nullptr, 0);
}

size_t HorizonSearch::fill() {
    size_t count = 0;
    while (count < lot_.size() && range_ <= horizon_.running.size()) {
        if (!std::exchange(is_begun_, true)) begin_range();
        if (const ItemPointerData* place = index_getnext_tid(search_, ForwardScanDirection)) {
            lot_[count++] = *place;
        } else {
            range_++;
            is_begun_ = false;
        }
    }
    return count;
}

std::span<ItemPointerData> HorizonSearch::next_lot() {
    constexpr size_t largest_lot = 8192;
    lot_.resize(std::min(lot_.size() * 8 + 16, largest_lot));
    const std::span lot = std::span(lot_).first(pg::call([&] { return fill(); }));
    std::ranges::sort(lot, {}, [](const ItemPointerData& place) {
        return std::pair(ItemPointerGetBlockNumberNoCheck(&place), place.ip_posid);
    });
    return lot;
}

}  // namespace rollup::log
