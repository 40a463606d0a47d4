#include "analyze/translate/ranks.h"

namespace rollup::analyze {

void bound_ranks(Builder&) {}

}  // namespace rollup::analyze
