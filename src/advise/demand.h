// What a rollup on one table must hold to answer an aggregate query, whatever the query's constants.
#pragma once

#include "analyze/facts/survey.h"
#include "core/sql.h"

namespace rollup::advise {

// The buckets of each grain are made of whole buckets of the grain before it.
enum class Grain { minute, hour, day, month };
const char* to_string(Grain grain);

struct Demand {
    analyze::Source source{};

    struct Key {
        std::string name;
        bool is_grouped_by = false;  // and not just filtered by
        int day_of = 0;              // the attribute, if the key is a time cast to a date
    };
    std::map<std::string, Key> keys;  // by their SQL

    struct Bucket {
        Grain grain = Grain::day;
        bool is_guessed = false;  // the text has lost the query's unit or bounds, which were constants
        bool is_ragged = false;   // a bound falls inside a bucket, whose rows an index must find
    };
    std::map<int, Bucket> buckets;  // by the attribute of the time

    std::map<std::string, std::string> measures;  // from SQL to name

    void add_bucket(int attribute, Bucket bucket);
    void add(const Demand& other);

    [[nodiscard]] std::string query() const;
};

// For one level of a query. Nothing if no rollup on a single table could answer it.
std::optional<Demand> demand_of(const Query* level);

// How many rows the rollup would have. With `grouped_only`, how many the query can return.
double estimated_groups(const Demand& demand, bool grouped_only = false);

}  // namespace rollup::advise
