#include "refresh/advance.h"

#include "catalog/shape.h"
#include "core/evaluation.h"
#include "refresh/changes.h"
#include "refresh/sealed.h"
#include "refresh/writer.h"

namespace rollup::refresh {
namespace {

// Turns the output's signed changes into a patch, by finding the stored row for each one that went.
class Sink {
public:
    Sink(Table& table, pg::Workspace& workspace, TupleDesc changes, bool in_place)
        : table_(table),
          in_place_(in_place),
          went_(pg::call(MakeSingleTupleTableSlot, changes, &TTSOpsMinimalTuple)),
          row_(table.width() + patch_prefix) {
        std::vector<pg::Column> columns{{core::column::row_id, TIDOID}, {core::column::keep, BOOLOID}};
        std::ranges::copy(table.columns(), std::back_inserter(columns));
        patch_ = workspace.make(pg::describe(columns));
    }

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
            emit(find_went(), &row);
        } else {
            settle();
            emit(nullptr, &row);
        }
    }

    pg::Rows finish() {
        settle();
        pg::call(ExecDropSingleTupleTableSlot, went_);
        return patch_;
    }

private:
    [[nodiscard]] RowView went() const { return RowView::of(went_); }

    ItemPointer find_went() {
        if (!std::exchange(searching_, true)) table_.seek(went());
        waiting_ = false;
        if (!table_.next() || !table_.same_image(table_.row(), went()))
            throw Damaged{"a stored row was not as expected"};
        return table_.row_id();
    }

    void settle() {
        if (waiting_) emit(find_went(), nullptr);
    }

    void emit(ItemPointer row_id, const RowView* row) const {
        row_.set(patch_row_id, PointerGetDatum(row_id), row_id == nullptr);
        row_.set(patch_keep, BoolGetDatum(row != nullptr));
        for (int i = 0; i < table_.width(); i++) {
            row_.set(patch_prefix + i, row != nullptr ? row->values[i] : 0, row == nullptr || row->nulls[i]);
        }
        patch_.add(row_.values, row_.nulls);
    }

    Table& table_;
    bool in_place_;
    TupleTableSlot* went_;
    bool waiting_ = false;    // for the row that may replace it
    bool searching_ = false;  // the table's search is for it
    pg::RowBuffer row_;
    pg::Rows patch_;
};

// Adds what an upstream refresh would capture to the source's changes.
SourceOverlay take_in(const UpstreamPatch& upstream, const Advance& request, pg::Rows& own) {
    MoreChanges changes(request.rollup.definition.captured[upstream.source], own, request.workspace);
    Table table(*upstream.table, AccessShareLock);
    const std::vector<int> positions = core::each(request.rollup.definition.captured[upstream.source].attributes,
                                                  [&](int a) { return table.position(a); });
    const SourceOverlay overlay{request.workspace.make(pg::describe({{core::column::row_id, TIDOID}})),
                                request.workspace.make(changes.descriptor())};
    const pg::RowBuffer row(static_cast<int>(positions.size()) + 1);
    const auto add = [&](RowView from, int sign) {
        int next = 0;
        for (const int i : positions) row.set(next++, from.values[i], from.nulls[i]);
        row.set(next, Int32GetDatum(sign));
        changes.add({row.values, row.nulls}, sign > 0);
    };
    upstream.patch.each([&](TupleTableSlot* change) {
        if (!change->tts_isnull[patch_row_id]) {
            table.fetch(reinterpret_cast<ItemPointer>(DatumGetPointer(change->tts_values[patch_row_id])));
            add(table.row(), -1);
            overlay.replaced.add(change->tts_values, change->tts_isnull);
        }
        if (!DatumGetBool(change->tts_values[patch_keep])) return;
        add(RowView::of(change, patch_prefix), 1);
        overlay.added.add(row.values, row.nulls);
    });
    table.close();
    own = changes.finish();
    return overlay;
}

Advanced attempt(const Advance& request, const std::map<int, pg::Rows>& changes,
                 const std::map<int, SourceOverlay>& overlays, bool careful) {
    const analyze::Analysis& analysis = request.rollup.analysis;
    const core::Plan& plan = analysis.plan.value();
    Machine machine(request.rollup, request.workspace, request.effect, request.parameters);
    machine.set_changes(changes);
    for (const auto& [source, rows] : overlays) machine.overlay_source(source, rows);
    core::Evaluation evaluation(plan, machine, {careful, request.only_groups});
    const core::Columns key =
        core::each(analysis.unique_key.value_or(std::vector<int>{}), [&](int i) { return plan.output[i]; });
    const std::optional<std::string> query = evaluation.advance(key, analysis.unique_key.has_value());
    if (!query) return {{}, evaluation.recomputed()};

    const pg::Rows output = machine.select(*query, pg::Planning::cached);
    Table table(request.rollup.result, AccessShareLock);
    table.require_types(output.descriptor(), 0);
    // Updates in place can trip over each other in a user's unique index.
    Sink sink(table, request.workspace, output.descriptor(), analysis.unique_key && !careful);
    Sealed sealed(request.rollup, request.backlog.control);
    output.each([&](TupleTableSlot* change) {
        if (!sealed.holds(RowView::of(change))) sink.take(change);
    });
    const pg::Rows patch = sink.finish();
    table.close();
    if (request.effect == Effect::write) apply(request.rollup.result, patch);
    return {patch, evaluation.recomputed()};
}

}  // namespace

bool may_be_spurious(const pg::Error& error) {
    constexpr std::array categories{
        ERRCODE_DATA_EXCEPTION,        ERRCODE_CARDINALITY_VIOLATION,      ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION,
        ERRCODE_PLPGSQL_ERROR,         ERRCODE_EXTERNAL_ROUTINE_EXCEPTION, ERRCODE_SQL_ROUTINE_EXCEPTION,
        ERRCODE_PROGRAM_LIMIT_EXCEEDED};
    return core::holds(categories, ERRCODE_TO_CATEGORY(error.sqlstate()));
}

Advanced advance(const Advance& request) {
    Advanced result;
    // Compiling takes longer than most refreshes do. And a join must be free to start from the changes.
    pg::set("jit", "off");
    if (request.rollup.sources.size() > 1) {
        pg::set("join_collapse_limit", "10");
        pg::set("from_collapse_limit", "10");
    }
    try {
        auto changes = unpack_changes(request.rollup, request.backlog, GetActiveSnapshot(), request.workspace);
        std::map<int, SourceOverlay> overlays;
        for (const UpstreamPatch& upstream : request.upstream)
            overlays[upstream.source] = take_in(upstream, request, changes[upstream.source]);
        for (const bool careful : {false, true}) {
            try {
                pg::subtransaction([&] {
                    pg::with_snapshot(GetActiveSnapshot(),
                                      [&] { result = attempt(request, changes, overlays, careful); });
                });
                break;
            } catch (const pg::Error& error) {
                if (!may_be_spurious(error)) throw;
                result.failure = fmt::format("applying the changes failed: {}", error.what());
                result.sqlstate = error.sqlstate();
                if (careful && request.rollup.analysis.remembers()) throw;
            }
        }
        if (request.effect == Effect::overlay && !catalog::sees_present_shape(request.rollup, GetActiveSnapshot()))
            result.failure = "a source was altered after the snapshot";
    } catch (const Damaged& damaged) {
        result.failure = damaged.reason;
    }
    return result;
}

}  // namespace rollup::refresh
