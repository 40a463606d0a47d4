#include "engine/sealed.h"

#include "catalog/seals.h"

namespace rollup::engine {

// Without a valid control row, nothing says whether the seals are those that were read last.
Sealed::Sealed(const catalog::Rollup& rollup, const std::optional<catalog::Control>& control) : rollup_(rollup) {
    if (!possible()) return;
    if (control && control->fingerprint) stamp_ = catalog::seals_stamp(rollup.definition.table, *control);
    is_sealed_ = {catalog::SealKind::sealed, rollup.keys};
    is_expired_ = {catalog::SealKind::expired, rollup.keys};
}

catalog::SealIndex& Sealed::index() {
    if (!index_ && stamp_ && rollup_.read_seals.first == *stamp_) index_ = rollup_.read_seals.second;
    if (index_) return *index_;
    index_ = std::make_shared<catalog::SealIndex>(rollup_.definition.table, rollup_.keys, rollup_.seals);
    if (stamp_) rollup_.read_seals = {*stamp_, index_};
    return *index_;
}

bool Sealed::holds(RowView row) { return possible() && index().holds(row.values, row.nulls, is_sealed_); }

bool Sealed::is_expired(RowView row) { return possible() && index().holds(row.values, row.nulls, is_expired_); }

catalog::SealCover Sealed::cover() { return possible() ? index().cover(is_sealed_) : catalog::SealCover{}; }

bool Sealed::lacks_groups(core::NodeId stage) {
    return possible() && rollup_.keys_of_stages.contains(stage) && index().has(catalog::SealKind::aged);
}

catalog::SealCover Sealed::cover(core::NodeId stage) {
    if (!lacks_groups(stage)) return {};
    const auto anywhere = [](core::ColumnId) { return 0; };
    return index().cover({catalog::SealKind::aged, places_of_keys(rollup_.keys_of_stages.at(stage), anywhere), true});
}

pg::Rows Sealed::still_kept(core::NodeId stage, const pg::Rows& rows,
                            const std::function<int(core::ColumnId)>& place_of, pg::Workspace& workspace) {
    if (rows.size() == 0 || !lacks_groups(stage)) return rows;
    const catalog::SealQuestion question{catalog::SealKind::aged,
                                         places_of_keys(rollup_.keys_of_stages.at(stage), place_of), true};
    return filtered(rows, workspace,
                    [&](TupleTableSlot* row) { return !index().holds(row->tts_values, row->tts_isnull, question); });
}

std::vector<int> places_of_keys(const core::KeyColumns& keys, const std::function<int(core::ColumnId)>& place_of) {
    return core::each(keys, [&](const std::optional<core::ColumnId>& column) {
        const int place = column ? place_of(*column) : -1;
        if (column && place < 0) throw std::logic_error("the rows of a stage lack one of its keys");
        return place;
    });
}

pg::Rows filtered(const pg::Rows& rows, pg::Workspace& workspace, const std::function<bool(TupleTableSlot*)>& keep) {
    const pg::Rows kept = workspace.make(rows.descriptor());
    rows.each([&](TupleTableSlot* row) {
        if (keep(row)) kept.add(row->tts_values, row->tts_isnull);
    });
    return kept;
}

}  // namespace rollup::engine
