// How the rewrite gives up without harming the query.
#pragma once

#include "catalog/rollup.h"

namespace rollup::rewrite {

// The reason completes "the rollup was not used because".
struct Refusal {
    std::string reason;
    std::string hint{};
    bool is_passing = false;  // another try may succeed with no change to any object
};

// Runs `body` in a subtransaction that does not wait for locks. If it fails or throws a Refusal, all that it did is
// undone, its locks too. Only a cancel or a doomed transaction gets through.
std::optional<Refusal> attempt(Oid table, const std::function<void()>& body);

// Whether the rewrite may run here at all. It never runs in the extension's own statements, which are
// security-restricted operations.
bool is_allowed_here();

// These throw a Refusal if the rollup may answer no query. The first needs no look at the rollup's own query.
void require_same_owner(Oid table, Oid source);
void require_fit(const catalog::Rollup& rollup);

// Invalidates this session's plans that depend on the relation. A server call.
void plan_again(Oid relation);

// For rollup.explain_rewrite.
void tell_used(Oid table);
void tell_refused(Oid table, const Refusal& refusal);

}  // namespace rollup::rewrite
