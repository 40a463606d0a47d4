// Tells sealed rows from open ones, at a cost that hardly grows with the number of seals.
#pragma once

#include "catalog/control.h"
#include "engine/open_table.h"

namespace rollup::engine {

class SealIndex;

// The seals under the active snapshot. They are read when the first row is tested. Use it as the owner.
class Sealed {
public:
    Sealed(const catalog::Rollup& rollup, const std::optional<catalog::Control>& control);

    [[nodiscard]] bool possible() const { return rollup_.seals != InvalidOid; }
    bool holds(RowView row);

private:
    const catalog::Rollup& rollup_;
    TimestampTz stamp_;
    std::shared_ptr<SealIndex> index_;
};

}  // namespace rollup::engine
