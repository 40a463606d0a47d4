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

    // Itself, with its partitions or children where they count. Those are locked.
    [[nodiscard]] std::vector<Oid> tables(LOCKMODE lock = AccessShareLock) const;
};

struct Survey {
    std::vector<Source> sources;
    std::vector<Oid> views;
    std::map<Oid, std::set<int>> reads;  // the attributes read, of every relation

    // Why the result may change with no write to a source, or empty.
    std::string unwatched;
    std::map<Oid, std::string> unwatched_relations;  // the same, for each that is to blame
    bool is_wholly_unwatched = false;                // it is not known which part is to blame
    bool reads_clock = false;
    bool checks_clock_words = false;  // see clock_words.h
    bool calls_volatile = false;
    bool reads_unlogged = false;  // a crash empties such a table with no trigger

    // Users' functions and types, and what the result depends on in them: bodies and fields.
    std::set<Oid> functions;
    std::set<Oid> types;
    std::set<Oid> also_depends_on;  // relations: row types, and the partitions and children of sources
    std::string meaning;            // stored rollups are recognised by its hash, so its text must not change
    std::string more_meaning;       // what that leaves out of the types that are printed or parsed. Mostly empty

    [[nodiscard]] bool moves_alone() const { return reads_clock || !unwatched.empty(); }
    [[nodiscard]] bool watches_nothing() const;
    [[nodiscard]] int source_index(const Source& source) const;
};

Survey survey(const Query* query);

// The attributes that a query reads of one of its relations. 0 stands for the whole row.
std::set<int> selected_attributes(const Query* query, RangeTblEntry* entry);

}  // namespace rollup::analyze
