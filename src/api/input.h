// Reads what users type: names, queries and options.
#pragma once

#include "catalog/definition.h"

namespace rollup::api {

struct NewName {
    Oid schema;
    std::string name;
};

// Both raise an error unless the user may create a table by this name. They do not check that it is free.
NewName parse_name(const std::string& text);
NewName check_name(RangeVar* name);
void require_free(const NewName& name);
void require_free_live_name(const NewName& name);

// One SELECT, analysed under the user's settings.
Query* parse_query(const std::string& text);

// Raises an error unless a table can have the columns of the query.
void require_storable(const Query* query);

// These take a word from Arguments::word().
void set_refresh(catalog::Options& options, const std::string& word);
void set_capture(catalog::Options& options, const std::string& word);

void require_consistent(const catalog::Options& options);

[[noreturn]] void refuse_word(const char* option, const std::string& word, const std::string& hint);

}  // namespace rollup::api
