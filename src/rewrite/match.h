// Makes one level of a query read a rollup's groups in place of the rows of its sources.
#pragma once

#include "catalog/rollup.h"
#include "rewrite/alternative.h"

namespace rollup::rewrite {

// Changes the level, or throws a Refusal and leaves it as it was. The use's parameters follow `last_parameter`.
Use answer_from(const catalog::Rollup& rollup, Query* level, int number, int last_parameter);

}  // namespace rollup::rewrite
