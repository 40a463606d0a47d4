// Searches a delta table's index for the places where pending rows may be.
#pragma once

#include "catalog/control.h"

namespace rollup::log {

class HorizonSearch {
public:
    HorizonSearch(IndexScanDesc search, const catalog::Horizon& horizon) : search_(search), horizon_(horizon) {}

    // A few at first and then more at a time, or none at the end. Each lot is in the order of the pages: concurrent
    // writers fill different ones, so the index's own order would change pages with every row.
    std::span<ItemPointerData> next_lot();

private:
    void begin_range();
    size_t fill();

    IndexScanDesc search_;
    const catalog::Horizon& horizon_;
    size_t range_ = 0;  // there is one for each writer that was running, and a last one for all later writers
    bool is_begun_ = false;
    std::vector<ItemPointerData> lot_;
};

}  // namespace rollup::log
