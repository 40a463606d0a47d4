#pragma once

#include "random/dice.h"
#include "random/text.h"

namespace rollup::test {

enum class Type {
    int4,
    int2,
    int8,
    numeric,
    float4,
    float8,
    money,
    interval,
    text,
    citext,
    boolean,
    date,
    timestamp,
    timestamptz,
    uuid,
    bytea,
    array,
    jsonb,
    bit,
    mood,
    json,
};

struct TypeInfo {
    Type type;
    const char* name;
    /// Few values, so that groups and joins meet. Floats are small multiples of 1/4, and sum exactly in any order.
    Strings common;
    Strings extreme;
    /// Other spellings of common values. All values above are in normal form.
    Strings lookalikes;
    /// Turns any spelling into the normal form. Empty where equal values always print alike.
    std::string normalize;
    /// SQL for values that are too long to write out.
    Strings large;
};

const TypeInfo& info(Type type);
/// Favours the types that most measures take.
Type random_type(Dice& dice);
inline bool has_equality(Type type) { return type != Type::json; }
std::string constant(Type type, const std::string& value);

/// Creates the schema `lib`, with the types and functions that the generated SQL uses.
std::string library_sql(bool sketches);

}  // namespace rollup::test
