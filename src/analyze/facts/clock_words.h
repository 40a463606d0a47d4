// The input functions of dates and times read 'now', 'today', 'tomorrow' and 'yesterday' from the clock.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// Whether the expression's text can hold none of those words, whatever the row. It knows texts that are put together
// from constants, numbers and times, such as year || '-01-01' or to_char(at, 'YYYY-MM-01').
bool lacks_clock_words(Node* text);

// Whether the node casts a row's text, which may hold such a word, to a date or a time. Rows hardly ever hold one, so
// the cast counts as pure, and the plan checks each text.
bool needs_clock_check(Node* node);

// The expression with those casts made to fail on such a word. The rollup then runs its query, and counts as moving
// with the clock for as long as the row is there.
Node* with_clock_checks(Node* expression);

// Set to derive a plan as version 0.1 did, for its fingerprint.
inline bool plans_as_0_1 = false;

}  // namespace rollup::analyze
