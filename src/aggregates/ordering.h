// Comparisons of values of any type. These are server calls.
#pragma once

#include "pg/values.h"

namespace rollup::aggregates {

// Refuses a type that has no order.
pg::ValueType ordered_type(Oid type, Oid collation);

// Each comparison gives -1 if a comes first, and 1 if b does.
int compare_in_order(const pg::ValueType& type, Datum a, Datum b);

// Some order in which only values that nothing can tell apart are equal, so not 1.0 and 1.00.
int compare_images(const pg::ValueType& type, NullableDatum a, NullableDatum b);

// Decides between the values of rows that tie, so that a result never depends on which row came first. It goes by the
// type's order if there is one, with text byte by byte, and then by the images. NULL comes last.
pg::ValueType tie_breaker(Oid type);
int break_tie(const pg::ValueType& breaker, NullableDatum a, NullableDatum b, bool descending);

}  // namespace rollup::aggregates
