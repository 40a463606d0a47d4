#include "log/batch.h"

namespace rollup::log {
namespace {

constexpr size_t page_payload = 8000;
constexpr size_t max_row_bytes = size_t{256} << 20U;

constexpr uint32 batch_format = 2;

// A batch of version 0.1 has no format, but goes on with the header. Its delta table's OID is above any format.
struct Prefix {
    int32 varlena_header;
    uint32 format;
};

struct Header {
    Oid delta;
    int32 columns;
};

struct HeaderColumn {
    int32 number;
    Oid type;
};

// Null for a format that this version does not know.
const Header* header_of(Datum batch) {
    const auto* prefix = reinterpret_cast<const Prefix*>(DatumGetPointer(batch));
    if (prefix->format >= FirstNormalObjectId) return reinterpret_cast<const Header*>(&prefix->format);
    return prefix->format == batch_format ? reinterpret_cast<const Header*>(prefix + 1) : nullptr;
}

size_t flag_bytes(size_t columns) { return columns / 8 + 1; }

size_t aligned(size_t offset, char alignment) { return att_align_nominal(offset, alignment); }

bool is_short(Datum value) {
    return VARATT_IS_SHORT(DatumGetPointer(value)) && !VARATT_IS_EXTERNAL(DatumGetPointer(value));
}

template <typename Integer>
Datum unaligned(const char* bytes) {
    Integer value = 0;
    memcpy(&value, bytes, sizeof value);
    return static_cast<Datum>(value);
}

Datum unaligned_value(const char* bytes, int length) {
    return length == sizeof(int64)   ? unaligned<int64>(bytes)
           : length == sizeof(int32) ? unaligned<int32>(bytes)
           : length == sizeof(int16) ? unaligned<int16>(bytes)
                                     : CharGetDatum(*bytes);
}

}  // namespace

BatchColumn batch_column(int number, Form_pg_attribute attribute) {
    return {static_cast<int16>(number), attribute->attnum,   attribute->atttypid,
            attribute->attlen,          attribute->attbyval, attribute->attalign};
}

bool differ(const BatchColumns& columns, RowValues a, RowValues b) {
    return std::ranges::any_of(columns, [&](const BatchColumn& column) {
        const int i = column.attribute - 1;
        if (a.nulls[i] || b.nulls[i]) return a.nulls[i] != b.nulls[i];
        return !datumIsEqual(a.values[i], b.values[i], column.by_value, column.length);
    });
}

char* BatchWriter::grow(size_t bytes) {
    if (size_ + bytes > buffer_.size()) buffer_.resize(size_ + bytes + page_payload);
    size_ += bytes;
    return buffer_.data() + size_ - bytes;
}

void BatchWriter::align(char alignment) {
    const size_t padding = aligned(size_, alignment) - size_;
    memset(grow(padding), 0, padding);
}

void BatchWriter::shrink() noexcept {
    if (buffer_.capacity() <= 4 * page_payload) return;
    std::vector<char>().swap(buffer_);
    size_ = 0;
}

void BatchWriter::begin(Oid delta, const BatchColumns& columns) {
    shrink();
    size_ = last_row_ = 0;
    const Prefix prefix{0, batch_format};
    memcpy(grow(sizeof prefix), &prefix, sizeof prefix);
    const Header header{delta, static_cast<int32>(columns.size())};
    memcpy(grow(sizeof header), &header, sizeof header);
    for (const BatchColumn& column : columns) {
        const HeaderColumn described{column.number, column.type};
        memcpy(grow(sizeof described), &described, sizeof described);
    }
}

void BatchWriter::add_varlena(Datum value, char alignment) {
    auto* stored = reinterpret_cast<varlena*>(DatumGetPointer(value));
    // The source's out-of-line values go with its row, so the batch needs its own copy.
    varlena* whole = VARATT_IS_EXTERNAL(stored) ? pg::call(detoast_external_attr, stored) : stored;
    if (!VARATT_IS_SHORT(whole)) align(alignment);
    memcpy(grow(VARSIZE_ANY(whole)), whole, VARSIZE_ANY(whole));
    if (whole != stored) pfree(whole);
}

bool BatchWriter::add(const BatchColumns& columns, RowValues row, bool came) {
    const size_t start = size_;
    memset(grow(flag_bytes(columns.size())), 0, flag_bytes(columns.size()));
    buffer_[start] = came ? 1 : 0;
    size_t bit = 0;
    for (const BatchColumn& column : columns) {
        bit++;
        const Datum value = row.values[column.attribute - 1];
        if (row.nulls[column.attribute - 1]) {
            buffer_[start + bit / 8] = static_cast<char>(buffer_[start + bit / 8] | (1 << (bit % 8)));
        } else if (column.by_value) {
            Datum packed = 0;
            store_att_byval(&packed, value, column.length);
            memcpy(grow(sizeof packed), &packed, sizeof packed);
            size_ -= sizeof packed - column.length;
        } else if (column.length > 0) {
            align(column.alignment);
            memcpy(grow(column.length), DatumGetPointer(value), column.length);
        } else if (!is_short(value) && size_ - start + pg::call(toast_datum_size, value) > max_row_bytes) {
            size_ = start;
            return false;
        } else {
            add_varlena(value, column.alignment);
        }
    }
    last_row_ = size_ - start;
    return true;
}

bool BatchWriter::is_full() const { return size_ + last_row_ > page_payload; }

Datum BatchWriter::finish() {
    SET_VARSIZE(buffer_.data(), size_);
    return PointerGetDatum(buffer_.data());
}

bool fits(Datum batch, Oid delta, const BatchColumns& columns) {
    const Header* header = header_of(batch);
    return header != nullptr && header->delta == delta && header->columns == static_cast<int32>(columns.size()) &&
           std::equal(
               columns.begin(), columns.end(), reinterpret_cast<const HeaderColumn*>(header + 1),
               [](const BatchColumn& a, const HeaderColumn& b) { return a.number == b.number && a.type == b.type; });
}

void BatchReader::prepare(TupleDesc rows) {
    count_ = rows->natts - 1;
    columns_ = static_cast<BatchColumn*>(palloc(sizeof(BatchColumn) * rows->natts));
    for (int i = 0; i < rows->natts; i++) columns_[i] = batch_column(0, TupleDescAttr(rows, i));
    stop();
}

void BatchReader::start(Datum batch) {
    bytes_ = DatumGetPointer(batch);
    at_ = reinterpret_cast<const char*>(header_of(batch) + 1) - bytes_ + count_ * sizeof(HeaderColumn);
    end_ = VARSIZE(bytes_);
}

bool BatchReader::next(Datum* values, bool* nulls) {
    if (at_ >= end_) return false;
    const char* flags = bytes_ + at_;
    // Stores to the caller's arrays could alias the members, which would then be read again for each value.
    const char* bytes = bytes_;
    const std::span columns(columns_, count_);
    size_t at = at_ + flag_bytes(columns.size());
    size_t bit = 0;
    for (const BatchColumn column : columns) {
        bit++;
        const bool is_null = *nulls++ = (flags[bit / 8] & (1 << (bit % 8))) != 0;
        Datum& value = *values++;
        if (is_null) continue;
        if (column.by_value) {
            value = unaligned_value(bytes + at, column.length);
            at += column.length;
            continue;
        }
        at = att_align_pointer(at, column.alignment, column.length, bytes + at);
        value = PointerGetDatum(bytes + at);
        at += column.length > 0 ? column.length : VARSIZE_ANY(bytes + at);
    }
    *values = Int32GetDatum((flags[0] & 1) != 0 ? 1 : -1);
    *nulls = false;
    at_ = at;
    return true;
}

Datum empty_batch() {
    void* header = pg::call(palloc0, sizeof(Prefix));
    SET_VARSIZE(header, sizeof(Prefix));
    return PointerGetDatum(header);
}

}  // namespace rollup::log
