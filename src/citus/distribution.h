// How Citus has distributed the tables that a query reads.
#pragma once

#include "analyze/facts/survey.h"

namespace rollup::citus {

struct TableLayout {
    enum Kind {
        distributed,  // by the hash of a column, with one copy of each shard
        reference,
        other,
    };
    Kind kind = other;
    int column = 0;
    int64 group = 0;  // of co-located tables
};

// A table that is not in it is the coordinator's own.
using Distribution = std::map<Oid, TableLayout>;

// What a query reads, with the Citus tables as sources.
analyze::Survey survey_on_shards(const Query* query);

Distribution distribution_of(const std::vector<Oid>& tables);

// The Citus tables that a query reads, also through views.
Distribution tables_in(const Query* query);

// Whether a query or an expression names one of the tables.
bool reads_any(void* tree, const Distribution& tables);

}  // namespace rollup::citus
