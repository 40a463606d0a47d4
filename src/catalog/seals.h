// A rollup's seals and expiries: predicates on its keys, in a hidden table that dumps hold (seal_table.h). A group is
// sealed if any is true of it. Whoever changes them holds the rollup's lock.
#pragma once

#include "catalog/control.h"
#include "catalog/rollup.h"
#include "catalog/seal_keys.h"

namespace rollup::catalog {

inline constexpr const char* seals_suffix = "seals";

// InvalidOid until there has been a seal.
Oid find_seals_table(const Definition& rollup);

// Under the active snapshot.
bool has_seals(const Definition& rollup);

// A FROM item for the sealed rows of NAME as it is now, or empty if there are no seals. It needs no analysis of the
// query: `keys` are the positions of the key columns, as Rollup::keys has them.
std::string sealed_rows(const Definition& rollup, const std::vector<int>& keys);

// Checks a user's predicate, and returns it as a condition.
std::string to_condition(const Rollup& rollup, const std::string& predicate);

// A FROM item for those rows of a relation with the rollup's columns for which a condition holds.
std::string rows_where(const Rollup& rollup, const std::string& relation, const std::string& condition);

// Makes the table if there is none, and returns it. Files the seals that came from version 0.1, or whose keys were
// retyped.
Oid ensure_seals_table(const Rollup& rollup);

// Raises an error unless every seal still makes sense for the keys' types.
void require_readable_seals(const Rollup& rollup);

// False while a restore has yet to make the table's index.
bool has_seals_index(const Rollup& rollup);

struct Seal {
    SealKind kind;
    std::string predicate;  // as the user wrote it
    std::string condition;  // from to_condition()
};

// Only writes the seal: ageing/closing.h removes rows. An aged or expired seal replaces the seals in the same place
// whose range lies within its own.
void add_seal(const Rollup& rollup, const Seal& seal);

// Adds the rows of another table of seals, which need not be filed.
void copy_seals(const Rollup& rollup, Oid from);

// Whether such a seal would add nothing to one of its kind, under the active snapshot.
bool is_covered(const Rollup& rollup, const Seal& seal);

// These take the groups that match, or all groups, out of every seal and expiry. The rollup must then be rebuilt.
// `opened` is the predicate as a condition.
void remove_seals(const Rollup& rollup, const std::string& predicate, const std::string& opened);
void remove_all_seals(const Definition& rollup);

// Two snapshots that give the same stamp see the same seals. Each new stamp leaves a dead version of the control row,
// so a transaction that has changed the seals many times stops writing stamps. In that transaction is_sealing_in_bulk()
// is true, and seals_stamp() returns nothing.
std::optional<TimestampTz> seals_stamp(Oid table, const Control& control);
bool is_sealing_in_bulk(Oid table);

}  // namespace rollup::catalog
