// A rollup's seals: predicates on its keys, in a hidden table that dumps hold. A group is sealed if any is true of it.
#pragma once

#include "catalog/rollup.h"

namespace rollup::catalog {

inline constexpr const char* seals_suffix = "seals";

struct Seal {
    std::string predicate;  // as the user wrote it
    std::string condition;  // the same over _k1, _k2 and so on, which no rename changes
    TimestampTz sealed_at;
};

// Under the active snapshot.
std::vector<Seal> read_seals(const Definition& rollup, Oid seals_table);
Oid find_seals_table(const Definition& rollup);

void add_seal(const Rollup& rollup, const std::string& predicate);

// Takes the groups that match out of every seal.
void remove_seals(const Rollup& rollup, const std::string& predicate);
void remove_all_seals(const Definition& rollup);

// Checks a user's predicate, and returns it as a condition.
std::string to_condition(const Rollup& rollup, const std::string& predicate);

// A condition as a tree whose Vars count the keys from 1. Call it as the owner.
Node* parse_condition(const Rollup& rollup, const std::string& condition);

// A FROM item for those rows of a relation with the rollup's columns for which a condition holds.
std::string rows_where(const Rollup& rollup, const std::string& relation, const std::string& condition);
std::string rows_where(size_t width, const std::vector<int>& keys, const std::string& relation,
                       const std::string& condition);

// A FROM item for the sealed rows of NAME, or empty if there are no seals. It analyses no query, and evaluates no seal.
std::string sealed_rows(const Definition& rollup, const std::vector<int>& keys);

// The condition for being sealed.
std::string any_seal(const std::vector<Seal>& seals);

}  // namespace rollup::catalog
