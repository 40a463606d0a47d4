// Percentiles and the mode of sorted values, each of which stands for some copies. The results are those of the
// server's own aggregates on all the copies. These are server calls.
#pragma once

#include "pg/server.h"

namespace rollup::aggregates {

struct Elements {
    Oid type;
    int16 length;
    bool by_value;
    char alignment;
    Datum* values;
    bool* nulls;
    int count;
};
Elements elements_of(ArrayType* array);

// Rows in order, which are counted from 0.
class SortedRows {
public:
    [[nodiscard]] virtual Datum at(int64 row) = 0;

    Oid type = InvalidOid;
    int64 total = 0;

protected:
    ~SortedRows() = default;
};

class CountedValues final : public SortedRows {
public:
    // Without counts, there is one copy of each value.
    CountedValues(ArrayType* values, ArrayType* counts);

    [[nodiscard]] Datum at(int64 row) override;
    [[nodiscard]] int64 rows_before(int place) const { return place > 0 ? ends_[place - 1] : 0; }

    // The most common value. A tie goes to the first, or with `prefers_last` to the last.
    [[nodiscard]] Datum commonest(Oid collation, bool prefers_last) const;

    const Elements all;

private:
    int64* ends_;
};

// Each gives an array in the shape of the fractions. With no rows, its elements are NULL.
Datum discrete_percentiles(SortedRows& rows, ArrayType* fractions);
Datum continuous_percentiles(SortedRows& rows, ArrayType* fractions);

}  // namespace rollup::aggregates
