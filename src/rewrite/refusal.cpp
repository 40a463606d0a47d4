#include "rewrite/refusal.h"

#include "catalog/rights.h"
#include "pg/catalog.h"
#include "pg/compat.h"
#include "rewrite/rewrite.h"

namespace rollup::rewrite {

std::optional<Refusal> attempt(Oid table, const std::function<void()>& body) {
    try {
        pg::subtransaction([&] {
            pg::with_settings({{"lock_timeout", "1"}}, body);
            // A lock timeout that fired just as the lock was granted must be raised here, and not later in the user's
            // query.
            pg::check_interrupts();
        });
    } catch (const Refusal& refusal) {
        return refusal;
    } catch (const pg::Error& error) {
        const int category = ERRCODE_TO_CATEGORY(error.sqlstate());
        if (category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_TRANSACTION_ROLLBACK) throw;
        if (error.sqlstate() == ERRCODE_LOCK_NOT_AVAILABLE) return Refusal{"another session has locked it", "", true};
        // The message may quote values that the reader has no right to see.
        const bool may_see = explains && pg::relation_facts(table) && pg::call(pg::owns_relation, table, GetUserId());
        return Refusal{may_see ? fmt::format("reading it failed: {}", error.what()) : "reading it failed"};
    }
    return std::nullopt;
}

bool is_allowed_here() {
    return !InSecurityRestrictedOperation() && !IsInParallelMode() && !HistoricSnapshotActive() && !IsBinaryUpgrade;
}

// Whoever owns a rollup can change its rows, and its functions would run in the reader's session.
void require_same_owner(Oid table, Oid source) {
    const auto rollup = pg::relation_facts(table);
    if (!rollup || rollup->owner != pg::relation_facts(source).value().owner)
        throw Refusal{fmt::format(R"("{}" has another owner)", pg::relation_name(source)),
                      "Give the rollup to that role, with ALTER TABLE ... OWNER TO."};
}

void require_fit(const catalog::Rollup& rollup) {
    const catalog::Definition& definition = rollup.definition;
    if (!definition.options.rewrite) throw Refusal{"its option rewrite is false", "Change that with rollup.alter."};
    if (!rollup.analysis.plan) throw Refusal{"it is refreshed in full", "rollup.explain says why."};
    if (rollup.analysis.survey.reads_clock) throw Refusal{"its query reads the clock"};
    if (!rollup.analysis.survey.unwatched.empty()) throw Refusal{rollup.analysis.survey.unwatched};
    if (rollup.analysis.survey.calls_volatile) throw Refusal{"its query calls a volatile function"};
    if (!rollup.analysis.summary) throw Refusal{"its query is not one GROUP BY over tables and inner joins"};
    if (!rollup.defect.empty()) throw Refusal{"it must be built again: " + rollup.defect};
    if (!rollup.indexed) throw Refusal{"one of its indexes is missing"};
    for (const analyze::Source& source : rollup.analysis.survey.sources) {
        require_same_owner(definition.table, source.relation);
        if (catalog::is_filtered(source.relation, definition.owner))
            throw Refusal{
                fmt::format(R"(row security on "{}" is forced on its owner)", pg::relation_name(source.relation))};
    }
}

void plan_again(Oid relation) {
    SharedInvalidationMessage message{};
    message.rc = {SHAREDINVALRELCACHE_ID, MyDatabaseId, relation};
    LocalExecuteInvalidationMessage(&message);
}

void tell_used(Oid table) {
    if (explains) pg::report(NOTICE, {fmt::format(R"(rollup "{}" is used)", pg::relation_name(table))});
}

void tell_refused(Oid table, const Refusal& refusal) {
    if (!explains) return;
    if (const auto facts = pg::relation_facts(table))
        pg::report(NOTICE, {fmt::format(R"(rollup "{}" is not used because {})", facts->name, refusal.reason), "",
                            refusal.hint});
}

}  // namespace rollup::rewrite
