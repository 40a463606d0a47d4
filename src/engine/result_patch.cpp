#include "engine/result_patch.h"

#include "core/machine.h"

namespace rollup::engine {
namespace {

class PatchBuilder {
public:
    PatchBuilder(const OpenTable& table, pg::Workspace& workspace)
        : width_(table.width()), row_(width_ + patch_prefix) {
        std::vector<pg::Column> columns{{core::column::tid, TIDOID}, {core::column::keep, BOOLOID}};
        std::ranges::copy(table.columns(), std::back_inserter(columns));
        rows = workspace.make(pg::describe(columns));
    }

    // Without an id the row is new, and without values it goes.
    void add(ItemPointer tid, const RowView* row) const {
        row_.set(patch_tid, PointerGetDatum(tid), tid == nullptr);
        row_.set(patch_keep, BoolGetDatum(row != nullptr));
        for (int i = 0; i < width_; i++)
            row_.set(patch_prefix + i, row != nullptr ? row->values[i] : 0, row == nullptr || row->nulls[i]);
        rows.add(row_.values, row_.nulls);
    }

    pg::Rows rows;

private:
    int width_;
    pg::RowBuffer row_;
};

// Pairs each row that went with the one that takes its place.
class Sink {
public:
    Sink(OpenTable& table, const ResultPatching& how, TupleDesc changes)
        : table_(table),
          in_place_(how.in_place),
          went_(pg::call(MakeSingleTupleTableSlot, changes, &TTSOpsMinimalTuple)),
          patch_(table, how.workspace) {}

    void take(TupleTableSlot* change) {
        const RowView row = RowView::of(change);
        if (DatumGetInt32(change->tts_values[table_.width()]) < 0) {
            settle();
            // Copies of a row are adjacent, and one search finds them all.
            searching_ = searching_ && table_.stored().key.by_image && table_.same_image(went(), row);
            if (!searching_) pg::call([&] { slot_getallattrs(ExecCopySlot(went_, change)); });
            waiting_ = true;
        } else if (waiting_ && table_.same_image(went(), row)) {
            waiting_ = false;
        } else if (waiting_ && in_place_ && table_.same_image(went(), row, table_.key())) {
            patch_.add(find_went(), &row);
        } else {
            settle();
            patch_.add(nullptr, &row);
        }
    }

    pg::Rows finish() {
        settle();
        pg::call(ExecDropSingleTupleTableSlot, went_);
        return patch_.rows;
    }

private:
    [[nodiscard]] RowView went() const { return RowView::of(went_); }

    ItemPointer find_went() {
        if (!std::exchange(searching_, true)) table_.seek(went());
        waiting_ = false;
        if (!table_.next() || !table_.same_image(table_.row(), went()))
            throw Damaged{"a stored row was not as expected"};
        return table_.tid();
    }

    void settle() {
        if (waiting_) patch_.add(find_went(), nullptr);
    }

    OpenTable& table_;
    bool in_place_;
    TupleTableSlot* went_;
    bool waiting_ = false;    // for the row that may replace it
    bool searching_ = false;  // the table's search is for it
    PatchBuilder patch_;
};

}  // namespace

pg::Rows patch_from_changes(const ResultPatching& how, const pg::Rows& changes) {
    OpenTable table(how.rollup.result, AccessShareLock);
    table.require_types(changes.descriptor(), 0);
    Sink sink(table, how, changes.descriptor());
    changes.each([&](TupleTableSlot* change) {
        if (!how.sealed.holds(RowView::of(change))) sink.take(change);
    });
    const pg::Rows patch = sink.finish();
    table.close();
    return patch;
}

pg::Rows patch_from_stage(const ResultPatching& how, const pg::Rows& stage_patch) {
    const core::ResultStage& stage = how.rollup.analysis.result_stage.value();
    const std::vector<int> places =
        core::positions(how.rollup.analysis.plan.value().layout(stage.node).value().columns, stage.columns);
    OpenTable table(how.rollup.result, AccessShareLock);
    const PatchBuilder patch(table, how.workspace);
    for (int i = 0; i < table.width(); i++) table.require_type(i, stage_patch.descriptor(), patch_prefix + places[i]);
    const pg::RowBuffer values(table.width());
    const RowView row{values.values, values.nulls};
    stage_patch.each([&](TupleTableSlot* change) {
        const RowView group = RowView::of(change, patch_prefix);
        for (int i = 0; i < table.width(); i++) values.set(i, group.values[places[i]], group.nulls[places[i]]);
        // A sealed row no longer counts the rows of its group, so the changes need not fit it.
        if (how.sealed.holds(row)) return;
        const bool keep = is_kept(change);
        ItemPointer tid = tid_in(change);
        if (tid != nullptr && keep) {
            if (how.in_place) return patch.add(tid, &row);
            table.fetch(tid);
            if (table.same_image(table.row(), row)) return;
        }
        if (tid != nullptr) patch.add(tid, nullptr);
        if (keep) patch.add(nullptr, &row);
    });
    table.close();
    return patch.rows;
}

}  // namespace rollup::engine
