// What is known of the server's own functions and types. What is not listed here is not trusted, unless it is a
// function that is declared IMMUTABLE. sql/builtins.sql fails if the server has one that nobody has judged.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// A rollup keeps the values that these had when it was made, and runs under them.
inline constexpr std::array pinned_settings{
    "TimeZone",    "DateStyle",  "IntervalStyle", "timezone_abbreviations",     "extra_float_digits", "bytea_output",
    "lc_monetary", "lc_numeric", "lc_time",       "default_text_search_config", "xmlbinary",          "xmloption"};

// What a function's result depends on, besides its arguments.
enum class Behaviour {
    zone,         // TimeZone
    named_zone,   // what the name of a zone among its arguments stands for
    settings,     // any of the pinned settings
    prints,       // the output of its arguments' types
    prints_json,  // the same, or their casts to json
    parses,       // the input of its result's type
    json_path,    // what its second argument, a path, does with times
    now,          // the time of the transaction
    other_clock,  // a time that is not the same throughout the transaction
    fresh_value,  // nothing that could make a stored result out of date: it draws a new value, or has a side effect
};
std::optional<Behaviour> listed_behaviour(Oid function);

// What a type's text depends on, besides its value. Arrays, domains, ranges and row types go by their parts.
enum class TextForm {
    settings,     // the pinned settings at most
    clock_words,  // the same, except that 'now', 'today' and so on are read from the clock
    todays_zone,  // a text without an offset is read with the one that the zone has today
};
std::optional<TextForm> listed_text_form(Oid type);

}  // namespace rollup::analyze
