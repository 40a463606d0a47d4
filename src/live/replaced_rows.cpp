#include "live/replaced_rows.h"

#include "engine/open_table.h"
#include "pg/session.h"

extern "C" {
#include "catalog/index.h"
}

namespace rollup::live {

ReplacedRows::ReplacedRows(const pg::Rows& patch) {
    patch.each([&](TupleTableSlot* change) {
        if (ItemPointer tid = engine::tid_in(change)) sorted_.push_back(itemptr_encode(tid));
    });
    std::ranges::sort(sorted_);
}

ReplacedRows::ReplacedRows(const pg::Rows& patch, pg::Workspace& workspace) {
    size_t count = 0;
    patch.each([&](TupleTableSlot* change) { count += engine::tid_in(change) != nullptr ? 1 : 0; });
    if (count * sizeof(uint64) <= static_cast<size_t>(work_mem) * 1024) {
        *this = ReplacedRows(patch);
        return;
    }
    // A store of their own: a statement that read the patch would move the scan's place in it.
    const pg::Rows ids = workspace.make(pg::describe({{core::column::tid, TIDOID}}));
    patch.each([&](TupleTableSlot* change) {
        if (engine::tid_in(change) != nullptr) ids.add(change->tts_values, change->tts_isnull);
    });
    workspace.publish("_replaced_", ids);
    is_published_ = true;
}

core::Strings ReplacedRows::conditions() const {
    if (!is_published_) return {};
    return {"NOT EXISTS (SELECT FROM _replaced_ replaced WHERE replaced._stored_tid = stored.ctid)"};
}

// Where the planner wrongly expects one stored row, it would read all the ids again for each.
void ReplacedRows::guide_planner() const {
    if (is_published_) pg::set("enable_nestloop", "off");
}

bool ReplacedRows::contains(Datum tid) const {
    return std::ranges::binary_search(sorted_, itemptr_encode(reinterpret_cast<ItemPointer>(DatumGetPointer(tid))));
}

}  // namespace rollup::live
