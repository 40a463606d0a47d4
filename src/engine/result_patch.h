// The last step of an evaluation: the patch to NAME. Sealed rows are left out of it.
#pragma once

#include "engine/sealed.h"

namespace rollup::engine {

struct ResultPatching {
    const catalog::Rollup& rollup;
    Sealed& sealed;
    pg::Workspace& workspace;
    bool in_place;  // whether a row that keeps its key is updated, or else goes and comes
};

// From the output's signed changes, by finding the stored row for each one that went.
pg::Rows patch_from_changes(const ResultPatching& how, const pg::Rows& changes);

// From the patch to the stage that NAME holds, which has found the rows already. It may update a row to what it was.
pg::Rows patch_from_stage(const ResultPatching& how, const pg::Rows& stage_patch);

}  // namespace rollup::engine
