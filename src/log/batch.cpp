#include "log/batch.h"

#include "pg/nodes.h"

namespace rollup::log {
namespace {

constexpr size_t page_payload = 8000;
constexpr size_t max_row_bytes = size_t{256} << 20U;

constexpr uint32 batch_format = 2;

struct Header {
    int32 varlena_header;
    uint32 format;  // version 0.1 had the OID of its delta table here, which is above any format
    int32 columns;
};

struct HeaderColumn {
    Oid type;
    int16 length;
    uint16 number : 12;
    uint16 alignment : 2;
    uint16 by_value : 1;
    uint16 is_kept : 1;
};
static_assert(sizeof(HeaderColumn) == 8);

struct HeaderColumn01 {
    int32 number;
    Oid type;
};

constexpr std::string_view alignments = "csid";

const Header* header_of(Datum batch) {
    return VARSIZE(DatumGetPointer(batch)) >= sizeof(Header) ? reinterpret_cast<const Header*>(batch) : nullptr;
}

template <typename Column>
std::span<const Column> described_in(const Header* header) {
    return {reinterpret_cast<const Column*>(header + 1), static_cast<size_t>(header->columns)};
}

bool differs(const BatchColumn& column, RowValues a, RowValues b) {
    const int i = column.attribute - 1;
    if (a.nulls[i] || b.nulls[i]) return a.nulls[i] != b.nulls[i];
    return !datumIsEqual(a.values[i], b.values[i], column.by_value, column.length);
}

size_t flag_bytes(size_t columns) { return columns / 8 + 1; }

size_t aligned(size_t offset, char alignment) { return att_align_nominal(offset, alignment); }

bool is_short(Datum value) {
    return VARATT_IS_SHORT(DatumGetPointer(value)) && !VARATT_IS_EXTERNAL(DatumGetPointer(value));
}

// Decoding hands long values over by a pointer, for which toast_datum_size() has an assertion that never holds.
size_t size_of(Datum value) {
    if (!VARATT_IS_EXTERNAL_INDIRECT(DatumGetPointer(value))) return pg::call(toast_datum_size, value);
    varatt_indirect indirect{};
    memcpy(&indirect, VARDATA_EXTERNAL(DatumGetPointer(value)), sizeof indirect);
    return VARSIZE_ANY(indirect.pointer);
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

void rewrite(Datum batch, const BatchColumns& all, const BatchColumns& wanted, bool has_updates, BatchWriter& into) {
    const pg::ScratchMemory scratch;
    const pg::RowBuffer first(static_cast<int>(all.size()) + 1);
    const pg::RowBuffer second(static_cast<int>(all.size()) + 1);
    const RowValues row{first.values, first.nulls};
    const RowValues updated{second.values, second.nulls};
    BatchReader reader{};
    pg::call([&] { reader.prepare(all); });
    into.begin(wanted);
    for (reader.start(batch); reader.next(first.values, first.nulls);) {
        if (!has_updates) {
            into.add(wanted, Change::of(row, DatumGetInt32(first.values[all.size()]) > 0));
        } else if (reader.next(second.values, second.nulls) && differ(wanted, row, updated)) {
            into.add(wanted, {row, updated});
        }
    }
}

}  // namespace

BatchColumn batch_column(int number, Form_pg_attribute attribute) {
    return {static_cast<int16>(number), attribute->attnum,   attribute->atttypid,
            attribute->attlen,          attribute->attbyval, attribute->attalign};
}

bool differ(const BatchColumns& columns, RowValues a, RowValues b) {
    return std::ranges::any_of(columns, [&](const BatchColumn& column) { return differs(column, a, b); });
}

char* BatchWriter::reserve(size_t bytes) {
    if (size_ + bytes > buffer_.size()) [[unlikely]]
        buffer_.resize(size_ + bytes + page_payload);
    return buffer_.data();
}

char* BatchWriter::grow(size_t bytes) {
    char* end = reserve(bytes) + size_;
    size_ += bytes;
    return end;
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

void BatchWriter::begin(const BatchColumns& columns) {
    shrink();
    size_ = last_change_ = 0;
    rows_ = 0;
    const Header header{0, batch_format, static_cast<int32>(columns.size())};
    memcpy(grow(sizeof header), &header, sizeof header);
    for (const BatchColumn& column : columns) {
        const HeaderColumn described{column.type,
                                     column.length,
                                     static_cast<uint16>(column.number),
                                     static_cast<uint16>(alignments.find(column.alignment)),
                                     static_cast<uint16>(column.by_value),
                                     static_cast<uint16>(column.is_kept)};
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

bool BatchWriter::add_long_value(const BatchColumn& column, Datum value, size_t row_start) {
    if (column.length > 0) {
        align(column.alignment);
        memcpy(grow(column.length), DatumGetPointer(value), column.length);
        return true;
    }
    if (!is_short(value) && size_ - row_start + size_of(value) > max_row_bytes) return false;
    add_varlena(value, column.alignment);
    return true;
}

// Every writer comes here for every row. A store through a char pointer may alias any member, which would then be read
// again, so the place to write is kept in local variables, with room made beforehand for all small values.
bool BatchWriter::add_row(const BatchColumns& columns, RowValues row, bool came, RowValues before) {
    constexpr size_t small_value = 16;
    const size_t start = size_;
    const size_t flags = flag_bytes(columns.size());
    const size_t room = flags + columns.size() * small_value;
    char* bytes = reserve(room);
    size_t at = start + flags;
    bytes[start] = came ? 1 : 0;
    std::fill(bytes + start + 1, bytes + at, 0);
    size_t bit = 0;
    for (const BatchColumn column : columns) {
        bit++;
        const Datum value = row.values[column.attribute - 1];
        if (column.is_kept ? row.nulls[column.attribute - 1] : !before || !differs(column, before, row)) {
            bytes[start + bit / 8] = static_cast<char>(bytes[start + bit / 8] | (1 << (bit % 8)));
        } else if (!column.is_kept) {
            continue;
        } else if (column.by_value) {
            Datum packed = 0;
            store_att_byval(&packed, value, column.length);
            memcpy(bytes + at, &packed, sizeof packed);
            at += column.length;
        } else if (const char* pointer = DatumGetPointer(value);
                   column.length < 0 && is_short(value) && VARSIZE_SHORT(pointer) <= small_value) {
            at = std::copy_n(pointer, VARSIZE_SHORT(pointer), bytes + at) - bytes;
        } else {
            size_ = at;
            if (!add_long_value(column, value, start)) return false;
            bytes = reserve(room);
            at = size_;
        }
    }
    size_ = at;
    return true;
}

bool BatchWriter::add(const BatchColumns& columns, const Change& change) {
    const size_t start = size_;
    if ((change.went && !add_row(columns, change.went, false, {})) ||
        (change.came && !add_row(columns, change.came, true, change.went))) {
        size_ = start;
        return false;
    }
    rows_ += change.is_update() ? 2 : 1;
    last_change_ = size_ - start;
    return true;
}

bool BatchWriter::has_columns(const BatchColumns& columns) const {
    return size_ > 0 &&
           std::ranges::equal(columns, described_in<HeaderColumn>(reinterpret_cast<const Header*>(buffer_.data())),
                              [](const BatchColumn& a, const HeaderColumn& b) {
                                  return a.number == b.number && a.type == b.type && a.is_kept == (b.is_kept != 0);
                              });
}

bool BatchWriter::is_full() const { return size_ + last_change_ > page_payload; }

Datum BatchWriter::finish() {
    SET_VARSIZE(buffer_.data(), size_);
    return PointerGetDatum(buffer_.data());
}

bool fits(Datum batch, const BatchColumns& columns) {
    const Header* header = header_of(batch);
    return header != nullptr && header->format == batch_format &&
           std::ranges::equal(columns, described_in<HeaderColumn>(header),
                              [](const BatchColumn& a, const HeaderColumn& b) {
                                  return a.number == b.number && a.type == b.type && b.is_kept != 0;
                              });
}

bool narrow(Datum batch, bool has_updates, const std::set<int>& attributes, BatchWriter& into) {
    const Header* header = header_of(batch);
    if (header == nullptr || header->format != batch_format || header->columns <= std::ssize(attributes)) return false;
    BatchColumns all;
    for (const HeaderColumn& column : described_in<HeaderColumn>(header)) {
        all.push_back({static_cast<int16>(column.number), static_cast<int16>(all.size() + 1), column.type,
                       column.length, column.by_value != 0, alignments[column.alignment], column.is_kept != 0});
    }
    BatchColumns wanted = all;
    std::erase_if(wanted, [&](const BatchColumn& column) { return !attributes.contains(column.number); });
    if (wanted.size() < attributes.size()) return false;
    rewrite(batch, all, wanted, has_updates, into);
    return true;
}

bool convert_0_1(Datum batch, BatchWriter& into) {
    const Header* header = header_of(batch);
    if (header == nullptr || header->format < FirstNormalObjectId) return false;
    BatchColumns columns;
    for (const auto& [number, type] : described_in<HeaderColumn01>(header)) {
        BatchColumn column{static_cast<int16>(number), static_cast<int16>(columns.size() + 1), type, 0, false, 0};
        pg::call(get_typlenbyvalalign, type, &column.length, &column.by_value, &column.alignment);
        columns.push_back(column);
    }
    rewrite(batch, columns, columns, false, into);
    return true;
}

void BatchReader::prepare(TupleDesc rows) {
    count_ = rows->natts - 1;
    columns_ = static_cast<BatchColumn*>(palloc(sizeof(BatchColumn) * rows->natts));
    for (int i = 0; i < rows->natts; i++) columns_[i] = batch_column(0, TupleDescAttr(rows, i));
    stop();
}

void BatchReader::prepare(std::span<const BatchColumn> columns) {
    count_ = columns.size();
    columns_ = static_cast<BatchColumn*>(palloc(columns.size_bytes()));
    std::ranges::transform(columns, columns_, [](const BatchColumn& column) {
        return column.is_kept ? column : BatchColumn{0, 0, InvalidOid, 0, false, TYPALIGN_CHAR};
    });
    stop();
}

void BatchReader::start(Datum batch) {
    static_assert(sizeof(HeaderColumn) == sizeof(HeaderColumn01));
    bytes_ = DatumGetPointer(batch);
    at_ = sizeof(Header) + count_ * sizeof(HeaderColumn);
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
        at += column.length >= 0 ? column.length : VARSIZE_ANY(bytes + at);
    }
    *values = Int32GetDatum((flags[0] & 1) != 0 ? 1 : -1);
    *nulls = false;
    at_ = at;
    return true;
}

Oid batch_type() {
    return pg::call([] {
        return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("batch"),
                               ObjectIdGetDatum(get_namespace_oid("rollup", true)));
    });
}

Datum empty_batch() {
    void* header = pg::call(palloc0, VARHDRSZ);
    SET_VARSIZE(header, VARHDRSZ);
    return PointerGetDatum(header);
}

}  // namespace rollup::log
