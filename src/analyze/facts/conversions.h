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

// Those that the node itself makes. A row without a named type is taken apart if it is written out in place.
std::vector<Conversion> conversions_of(Node* node);

// The type and all that it is made of, through arrays, domains, ranges and row types.
std::vector<Oid> types_within(Oid type);

// The function that to_json and its kin call in place of the type's output function, if there is one.
Oid json_cast_of(Oid type);

// Why the result may change with no write, or empty. Printing a row without a named type passes, since its fields
// cannot be told from here: the survey checks every such row of a query that prints one.
std::string why_unwatched(const Conversion& conversion);

}  // namespace rollup::analyze
