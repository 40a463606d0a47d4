// Reads a numeric as it is on disk, a format that outlasts every upgrade of the server. That spares a copy.
#pragma once

#include "pg/server.h"

namespace rollup::pg {

// The classes of a tally. Those from 0 up are a numeric's scale, or the position of a set bit.
inline constexpr int64 not_a_number = -1;
inline constexpr int64 plus_infinity = -2;
inline constexpr int64 minus_infinity = -3;

class StoredNumeric {
public:
    explicit StoredNumeric(Datum value) {
        auto* packed = reinterpret_cast<varlena*>(DatumGetPointer(value));
        if (VARATT_IS_COMPRESSED(packed) || VARATT_IS_EXTERNAL(packed)) packed = pg_detoast_datum_packed(packed);
        bytes_ = VARDATA_ANY(packed);
        words_ = static_cast<int>(VARSIZE_ANY_EXHDR(packed) / sizeof(uint16));
    }

    [[nodiscard]] int64 tally_class() const {
        const uint16 header = word(0);
        if (header >= 0xC000)
            return header == 0xC000 ? not_a_number : header == 0xD000 ? plus_infinity : minus_infinity;
        return header >= 0x8000 ? (header & 0x1F80) >> 7 : header & 0x3FFF;
    }

    static constexpr int unit_digits = 8;

    // Adds the value in units of 1e-8, if it is a whole number of those and below 1e16.
    bool add_to(int128& units, bool negated) const {
        constexpr int base = 10000;
        const uint16 header = word(0);
        if ((header & 0xC000) != 0x8000) return false;
        const int weight = (header & 0x3F) - (header & 0x40);
        const int places = weight + 1 + unit_digits / 4;
        if (weight > 3 || words_ - 1 > places) return false;
        // Four words fit 64 bits, whose arithmetic is quicker.
        int64 head = 0;
        int i = 1;
        for (; i <= std::min(places, 4); i++) head = head * base + (i < words_ ? word(i) : 0);
        int128 total = head;
        for (; i <= places; i++) total = total * base + (i < words_ ? word(i) : 0);
        units += ((header & 0x2000) != 0) != negated ? -total : total;
        return true;
    }

private:
    [[nodiscard]] uint16 word(int index) const {
        uint16 value = 0;
        memcpy(&value, bytes_ + index * sizeof value, sizeof value);
        return value;
    }

    const char* bytes_;
    int words_;
};

// Converts a total from StoredNumeric::add_to() to a numeric. A server call.
inline Datum numeric_of_units(int128 units) {
    constexpr int digits = 18;
    constexpr int64 split = 1'000'000'000'000'000'000;
    Datum total = 0;
    for (int scale = StoredNumeric::unit_digits; total == 0 || units != 0; scale -= digits, units /= split) {
        const Datum piece = NumericGetDatum(int64_div_fast_to_numeric(static_cast<int64>(units % split), scale));
        total = total == 0 ? piece : DirectFunctionCall2(numeric_add, total, piece);
    }
    return total;
}

}  // namespace rollup::pg
