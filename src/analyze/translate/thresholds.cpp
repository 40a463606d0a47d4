#include "analyze/translate/thresholds.h"

namespace rollup::analyze {

void find_thresholds(Builder&) {}

}  // namespace rollup::analyze
