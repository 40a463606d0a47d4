// The input functions of dates and times read 'now', 'today', 'tomorrow' and 'yesterday' from the clock.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// Whether the expression's text can hold none of them, whatever the row. It knows texts that are put together from
// constants, numbers and times, such as year || '-01-01' or to_char(at, 'YYYY-MM-01').
bool lacks_clock_words(Node* text);

}  // namespace rollup::analyze
