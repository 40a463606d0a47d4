// Everything that a query reads and calls, through views and functions, whatever its shape.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// A table whose changes are captured.
struct Source {
    Oid relation;
    bool with_children;

    bool operator==(const Source&) const = default;

    [[nodiscard]] std::string sql() const;  // for FROM

    // The relation, with its partitions or children where they count. It locks them all.
    [[nodiscard]] std::vector<Oid> tables(LOCKMODE lock = AccessShareLock) const;
};

struct Survey {
    std::vector<Source> sources;
    std::vector<Oid> views;
    std::map<Oid, std::set<int>> reads;  // the attributes read, of every relation

    // Why the result may change with no write to a source, or empty.
    std::string unwatched;
    std::map<Oid, std::string> unwatched_relations;  // the same, for each relation that is to blame
    bool is_wholly_unwatched = false;                // it is not known which part is to blame
    bool reads_clock = false;
    bool checks_clock_words = false;  // see clock_words.h
    bool calls_volatile = false;
    bool reads_unlogged = false;  // a crash empties such a table with no trigger

    // The users' functions and types whose bodies and fields the result depends on.
    std::set<Oid> functions;
    std::set<Oid> types;
    std::set<Oid> also_depends_on;  // relations: row types, and the partitions and children of sources
    // A text of the bodies, fields and labels that the result depends on. Its hash is part of the stored fingerprint,
    // so its format must not change.
    std::string meaning;
    // The same for the types that are printed or parsed, as far as `meaning` leaves them out. Usually empty.
    std::string more_meaning;

    [[nodiscard]] bool moves_alone() const { return reads_clock || !unwatched.empty(); }
    [[nodiscard]] bool watches_nothing() const;
    [[nodiscard]] int source_index(const Source& source) const;
};

Survey survey(const Query* query);

// The attributes that a query reads of one of its relations. 0 stands for the whole row.
std::set<int> selected_attributes(const Query* query, RangeTblEntry* entry);

}  // namespace rollup::analyze
