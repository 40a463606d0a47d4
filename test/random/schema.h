#pragma once

#include "random/expression.h"
#include "support/connection.h"

namespace rollup::test {

struct Attribute {
    std::string name;
    Type type = Type::int4;
    /// The type as declared: it may be a domain, or have a modifier or a collation.
    std::string declared;
    bool nullable = true;
    /// A numeric with a scale, which takes no infinity and pads its values.
    bool fixed_scale = false;
    /// It holds single digits, and DDL changes its type at will. So only adaptable queries read it.
    bool retypable = false;
};

/// Besides its attributes, a table has the column `id`. Without a key, that repeats and whole rows may too.
struct Table {
    std::string name;
    bool has_key = true;
    std::vector<Attribute> attributes;
};

struct Schema {
    std::vector<Table> tables;
    /// The tables hold equal values in several spellings.
    bool lookalikes = false;
    /// The tables hold times so near the present that the clock passes them during the case.
    bool near_now = false;
    /// It is written and altered like the others, but no rollup reads it.
    Table bystander;

    std::vector<Table> all_tables() const;
};

Schema generate_schema(Dice& dice, bool with_clock);
Strings create_table(Dice& dice, const Table& table);
Scope columns_of(const Schema& schema, const Table& table, const std::string& alias);

/// A value as COPY would take it.
Cell random_cell(Dice& dice, const Schema& schema, const Attribute& attribute);
/// A value as SQL, which may also be a very long one.
std::string random_value(Dice& dice, const Schema& schema, const Attribute& attribute);

}  // namespace rollup::test
