// A batch: the signed rows that one command wrote to one source, packed into a single value.
//
//   header   the format number, the delta table, and each column's attribute number and type
//   rows     one bit for the sign and one for each NULL, then the other values as a heap tuple would hold them,
//            except that those passed by value are not aligned
//
// Only this file makes values of the type rollup.batch: its input function gives an empty one. A batch that does not
// fit the plan that reads it is never unpacked, and calls for a rebuild.
#pragma once

#include "pg/rows.h"

namespace rollup::log {

struct BatchColumn {
    int16 number;     // in the source
    int16 attribute;  // in the table that was written, which may be a partition
    Oid type;
    int16 length;
    bool by_value;
    char alignment;
};
using BatchColumns = std::vector<BatchColumn>;

BatchColumn batch_column(int number, Form_pg_attribute attribute);

// The values of a table's row, by attribute.
struct RowValues {
    const Datum* values;
    const bool* nulls;
};

// Whether an update changed any of the columns.
bool differ(const BatchColumns& columns, RowValues a, RowValues b);

// For a batch that keeps no values, and so never fills up.
inline constexpr int max_batch_changes = 1 << 20;

class BatchWriter {
public:
    void begin(Oid delta, const BatchColumns& columns);

    // Returns false, and adds nothing, for a row that is too large.
    bool add(const BatchColumns& columns, RowValues row, bool came);

    [[nodiscard]] bool has_begun() const { return size_ > 0; }

    // Whether one more row like the last might not fit into a page.
    [[nodiscard]] bool is_full() const;
    Datum finish();

    // Gives back the memory that a large row took. The batch must be begun again.
    void shrink() noexcept;

private:
    char* grow(size_t bytes);
    void align(char alignment);
    void add_varlena(Datum value, char alignment);

    std::vector<char> buffer_;
    size_t size_ = 0;
    size_t last_row_ = 0;
};

// Whether a batch, which is not toasted, was written for these columns.
bool fits(Datum batch, Oid delta, const BatchColumns& columns);

// Gives the rows of batches that fit, with the sign last. Its functions are server calls, and zero bytes are a reader.
class BatchReader {
public:
    void prepare(TupleDesc rows);
    void start(Datum batch);
    void stop() { at_ = end_ = 0; }
    bool next(Datum* values, bool* nulls);

private:
    BatchColumn* columns_;
    size_t count_;
    const char* bytes_;
    size_t at_;
    size_t end_;
};

Datum empty_batch();

}  // namespace rollup::log
