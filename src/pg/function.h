// The C++ side of the functions that the shim exports.
#pragma once

#include "pg/error.h"
#include "shim/entry_points.h"

// Defines an entry point whose body is ordinary C++.
#define ROLLUP_FUNCTION(name)                                             \
    static Datum name##_body(FunctionCallInfo fcinfo);                    \
    Datum rollup_entry_##name(FunctionCallInfo fcinfo) {                  \
        return rollup::pg::boundary([&] { return name##_body(fcinfo); }); \
    }                                                                     \
    static Datum name##_body([[maybe_unused]] FunctionCallInfo fcinfo)

// Defines one that is written as C is: it calls the server directly, and holds nothing with a destructor.
#define ROLLUP_PLAIN_FUNCTION(name) Datum rollup_entry_##name([[maybe_unused]] FunctionCallInfo fcinfo)
