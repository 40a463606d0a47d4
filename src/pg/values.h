// Images and hashes of values of any type. These are server calls.
#pragma once

#include "pg/server.h"

namespace rollup::pg {

struct ValueType {
    TypeCacheEntry* type;  // of the base type
    Oid collation;
};
ValueType value_type(Oid type, Oid collation);

// The value's bytes, whether or not it is compressed or stored out of line.
void append_image(StringInfo image, const ValueType& type, Datum value, bool is_null);

// Combines the value's hash with `hash`. Equal values hash alike, and a type with no hash function adds nothing.
uint64 hash_by_equality(uint64 hash, const ValueType& type, Datum value, bool is_null);
uint64 hash_by_image(uint64 hash, const ValueType& type, Datum value, bool is_null);

bool same_image(const ValueType& type, Datum a, bool a_is_null, Datum b, bool b_is_null);
bool same_value(const ValueType& type, Datum a, bool a_is_null, Datum b, bool b_is_null);

}  // namespace rollup::pg
