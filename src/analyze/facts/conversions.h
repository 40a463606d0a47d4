// Values that are printed as text or read from it. Their types' output and input functions are calls that no node
// names.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

struct Conversion {
    enum Way {
        print,
        print_json,
        parse,
        try_parse,  // an error becomes a default
    };
    Way way;
    Oid type;
    bool is_timeless = false;  // the parsed text is known, or checked, to hold no word such as 'now'
};

// The conversions that the node itself makes. A ROW(...) without a named type counts as its fields.
std::vector<Conversion> conversions_of(Node* node);

// The type and all that it is made of, through arrays, domains, ranges and row types.
std::vector<Oid> types_within(Oid type);

// The function that to_json and its kin call in place of the type's output function, if there is one.
Oid json_cast_of(Oid type);

// Why the conversion's result may change with no write, or empty. Printing a row without a named type is accepted here,
// since its fields are unknown. If a query prints one, the survey checks the fields of all its unnamed rows.
std::string why_unwatched(const Conversion& conversion);

}  // namespace rollup::analyze
