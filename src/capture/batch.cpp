#include "capture/batch.h"

namespace rollup::capture {
namespace {

constexpr size_t page_payload = 8000;
constexpr size_t max_row_bytes = size_t{256} << 20U;

struct Header {
    int32 varlena_header;
    Oid delta;
    int32 columns;
};

struct HeaderColumn {
    int32 number;
    Oid type;
};

size_t flag_bytes(size_t columns) { return columns / 8 + 1; }

size_t aligned(size_t offset, char alignment) { return att_align_nominal(offset, alignment); }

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

void BatchWriter::begin(Oid delta, const BatchColumns& columns) {
    if (buffer_.size() > 4 * page_payload) buffer_ = {};
    size_ = last_row_ = 0;
    const Header header{0, delta, static_cast<int32>(columns.size())};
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
        } else if (VARATT_IS_EXTERNAL(DatumGetPointer(value)) &&
                   size_ - start + toast_datum_size(value) > max_row_bytes) {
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

bool unpack(Datum batch, Oid delta, const BatchColumns& columns, const pg::Rows& into) {
    return pg::call([&] {
        varlena* whole = PG_DETOAST_DATUM(batch);
        const char* bytes = reinterpret_cast<const char*>(whole);
        const auto* header = reinterpret_cast<const Header*>(bytes);
        const auto* described = reinterpret_cast<const HeaderColumn*>(header + 1);
        const size_t count = columns.size();
        if (header->delta != delta || header->columns != static_cast<int32>(count)) return false;
        for (size_t i = 0; i < count; i++) {
            if (described[i].number != columns[i].number || described[i].type != columns[i].type) return false;
        }

        std::array<Datum, MaxHeapAttributeNumber + 1> values;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        std::array<bool, MaxHeapAttributeNumber + 1> nulls;    // NOLINT(cppcoreguidelines-pro-type-member-init)
        nulls[count] = false;
        for (size_t at = sizeof(Header) + count * sizeof(HeaderColumn); at < VARSIZE(whole);) {
            const char* flags = bytes + at;
            at += flag_bytes(count);
            values[count] = Int32GetDatum((flags[0] & 1) != 0 ? 1 : -1);
            for (size_t i = 0; i < count; i++) {
                const BatchColumn& column = columns[i];
                nulls[i] = (flags[(i + 1) / 8] & (1 << ((i + 1) % 8))) != 0;
                if (nulls[i]) continue;
                if (column.by_value) {
                    Datum packed = 0;
                    memcpy(&packed, bytes + at, column.length);
                    values[i] = fetch_att(&packed, true, column.length);
                } else {
                    at = att_align_pointer(at, column.alignment, column.length, bytes + at);
                    values[i] = PointerGetDatum(bytes + at);
                }
                at += column.length > 0 ? column.length : VARSIZE_ANY(bytes + at);
            }
            tuplestore_putvalues(into.store(), into.descriptor(), values.data(), nulls.data());
        }
        if (PointerGetDatum(whole) != batch) pfree(whole);
        return true;
    });
}

Datum empty_batch() {
    void* header = pg::call(palloc0, sizeof(Header));
    SET_VARSIZE(header, sizeof(Header));
    return PointerGetDatum(header);
}

}  // namespace rollup::capture
