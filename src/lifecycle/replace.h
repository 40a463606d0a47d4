// Gives a rollup another query, and keeps what users have attached to it.
#pragma once

#include "catalog/definition.h"
#include "catalog/rollup.h"

namespace rollup::lifecycle {

// Returns false, and changes nothing, if the rollup already has this query and lineage. Otherwise a rebuild is pending.
// It takes two things from `options`: the lineage, and a switch to capture by triggers, since the new sources may not
// suit the WAL.
bool replace_query(Oid table, Query* query, const catalog::Options& options);

// Whether it is the rollup's query, by its meaning: layout, comments and aliases do not count.
bool has_query(const catalog::Definition& rollup, Query* query);

// Raises an error if with this query the rollup would read itself, also through others.
void require_no_cycle(const catalog::Definition& rollup, const Query* query);

// What the keys are made of, down to the names of the tables' columns. With seals, that must not change.
List* key_signature(const catalog::Definition& rollup);
void require_same_keys(const catalog::Definition& rollup, const List* signature);

struct SuspendedQuery {
    std::string sql;                          // for the safe search path
    std::vector<catalog::Captured> captured;  // what other transactions go on capturing
};

// Makes a rollup let go of every column that it reads. Nothing may use the rollup until resume_query() has given it its
// query again, analysed afresh.
SuspendedQuery suspend_query(Oid table);
void resume_query(Oid table, Query* query, const SuspendedQuery& suspended);

}  // namespace rollup::lifecycle
