// The constraints that the rewrite relies on. A join along a foreign key loses no row and repeats none, so a query
// without it has the same groups.
#pragma once

#include "analyze/facts/survey.h"

namespace rollup::rewrite {

struct Reference {
    Oid constraint;
    std::vector<std::pair<Var*, Var*>> columns;  // each of the key, and the one that refers to it
};

// If the conditions read the source for nothing but such a join, takes those out. Their Vars are the summary's.
std::optional<Reference> take_reference(const std::vector<analyze::Source>& sources, int source,
                                        std::vector<Node*>& conditions);

// Throws a Refusal unless the snapshot is sure to show no row that breaks the constraint.
void require_enforced(Oid constraint, Snapshot snapshot);

// The same for the NOT NULL constraints of a table.
void require_not_null_seen(Oid table, Snapshot snapshot);

}  // namespace rollup::rewrite
