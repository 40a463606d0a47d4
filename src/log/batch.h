// A batch: the signed rows that one command wrote to one source, packed into a single value.
//
//   header   the format number, and for each column its attribute number, its type and how its values are laid out
//   rows     one bit for the sign and one for each NULL, then the other values as a heap tuple would hold them,
//            except that those passed by value are not aligned
//
// A batch of updates holds nothing else, and has each as the row that went and then the row that came.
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
    // False if only rollups that are refreshed in full read it. The two rows of an update then just differ in its NULL
    // bit if it has changed.
    bool is_kept = true;
};
using BatchColumns = std::vector<BatchColumn>;

BatchColumn batch_column(int number, Form_pg_attribute attribute);

// The values of a table's row, by attribute.
struct RowValues {
    const Datum* values = nullptr;  // null for no row
    const bool* nulls = nullptr;

    static RowValues of(const TupleTableSlot* row) {
        return row != nullptr ? RowValues{row->tts_values, row->tts_isnull} : RowValues{};
    }
    explicit operator bool() const { return values != nullptr; }
};

// An insert, a delete, or with both rows an update.
struct Change {
    RowValues went;
    RowValues came;

    static Change of(RowValues row, bool came) { return came ? Change{{}, row} : Change{row, {}}; }
    [[nodiscard]] bool is_update() const { return went && came; }
};

inline constexpr const char* too_large = "a changed row was too large to keep";

// Whether an update changed any of the columns.
bool differ(const BatchColumns& columns, RowValues a, RowValues b);

class BatchWriter {
public:
    void begin(const BatchColumns& columns);
    // Returns false, and adds nothing, if a row is too large.
    bool add(const BatchColumns& columns, const Change& change);

    [[nodiscard]] bool has_columns(const BatchColumns& columns) const;
    [[nodiscard]] int rows() const { return rows_; }
    // Whether one more change like the last might not fit into a page.
    [[nodiscard]] bool is_full() const;
    Datum finish();
    // Gives back the memory that a large row took. The batch must be begun again.
    void shrink() noexcept;

private:
    // Returns the start of the buffer, which has room for that many more.
    char* reserve(size_t bytes);
    char* grow(size_t bytes);
    void align(char alignment);
    void add_varlena(Datum value, char alignment);
    bool add_long_value(const BatchColumn& column, Datum value, size_t row_start);
    bool add_row(const BatchColumns& columns, RowValues row, bool came, RowValues before);

    std::vector<char> buffer_;
    size_t size_ = 0;
    size_t last_change_ = 0;
    int rows_ = 0;
};

// Whether a batch, which is not toasted, holds the values of just these columns.
bool fits(Datum batch, const BatchColumns& columns);

// Writes a batch again with only some attributes, and without the updates that changed none of them. Returns false,
// and does nothing, if it has just those attributes or lacks one.
bool narrow(Datum batch, bool has_updates, const std::set<int>& attributes, BatchWriter& into);

// Writes a batch of version 0.1 again in the present format. Returns false, and does nothing, for any other.
bool convert_0_1(Datum batch, BatchWriter& into);

// Gives the rows of batches, with the sign last. Its functions are server calls, and zero bytes are a reader.
class BatchReader {
public:
    void prepare(TupleDesc rows);
    void prepare(std::span<const BatchColumn> columns);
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

Oid batch_type();
Datum empty_batch();

}  // namespace rollup::log
