#include "rewrite/constraints.h"

#include "core/sql.h"
#include "pg/catalog.h"
#include "pg/compat.h"
#include "pg/nodes.h"
#include "rewrite/refusal.h"

namespace rollup::rewrite {
namespace {

struct Equality {
    Var* key;
    Var* referring;
    Oid op;  // with the key on its left
};

bool is_deterministic(Oid collation) {
    return collation == InvalidOid || pg::call(get_collation_isdeterministic, collation);
}

std::optional<Equality> as_equality(Node* condition, int key_table) {
    const auto* op = PG_AS(OpExpr, condition);
    if (op == nullptr || list_length(op->args) != 2 || pg::call(get_mergejoin_opfamilies, op->opno) == NIL)
        return std::nullopt;
    const std::vector<Node*> sides = pg::items<Node>(op->args);
    Equality found{PG_AS(Var, pg::without_relabel(sides[0])), PG_AS(Var, pg::without_relabel(sides[1])), op->opno};
    if (found.key == nullptr || found.referring == nullptr || !is_deterministic(op->inputcollid) ||
        !is_deterministic(found.key->varcollid) || !is_deterministic(found.referring->varcollid))
        return std::nullopt;
    if (found.key->varno != key_table) found = {found.referring, found.key, pg::call(get_commutator, op->opno)};
    return found.referring->varno != key_table ? std::optional(found) : std::nullopt;
}

// A constraint covers all partitions of a table, and none of the tables that inherit from it.
bool is_covered(const analyze::Source& source) {
    const pg::RelationFacts facts = pg::relation_facts(source.relation).value();
    return facts.kind == RELKIND_PARTITIONED_TABLE ? source.with_children
                                                   : !source.with_children || !facts.has_children;
}

bool is_sound(Oid constraint) {
    const auto* row = pg::row_of<Form_pg_constraint>(pg::cached_row(CONSTROID, constraint));
    return row->convalidated && !row->condeferrable && row->conparentid == InvalidOid;
}

bool is_newer(HeapTuple row, Snapshot snapshot) {
    const TransactionId written_by = HeapTupleHeaderGetXmin(row->t_data);
    return !TransactionIdIsCurrentTransactionId(written_by) && pg::call(XidInMVCCSnapshot, written_by, snapshot);
}

bool has_columns(const ForeignKeyCacheInfo& foreign, const std::vector<Equality>& equalities, Relation table) {
    if (foreign.nkeys != std::ssize(equalities)) return false;
    for (int i = 0; i < foreign.nkeys; i++) {
        const auto is_it = [&](const Equality& equality) {
            return equality.referring->varattno == foreign.conkey[i] && equality.key->varattno == foreign.confkey[i] &&
                   equality.op == foreign.conpfeqop[i];
        };
        if (std::ranges::none_of(equalities, is_it) || !pg::is_not_null(table, foreign.conkey[i])) return false;
    }
    return true;
}

}  // namespace

std::optional<Reference> take_reference(const std::vector<analyze::Source>& sources, int source,
                                        std::vector<Node*>& conditions) {
    const auto reads_it = [&](Node* condition) {
        return pg::contains(
            condition, [&](Node* node, int) { return IsA(node, Var) && castNode(Var, node)->varno == source + 1; });
    };
    std::vector<Equality> equalities;
    for (Node* condition : conditions) {
        if (!reads_it(condition)) continue;
        const std::optional<Equality> equality = as_equality(condition, source + 1);
        if (!equality || (!equalities.empty() && equalities[0].referring->varno != equality->referring->varno))
            return std::nullopt;
        equalities.push_back(*equality);
    }
    if (equalities.empty()) return std::nullopt;
    const analyze::Source& referring = sources.at(equalities[0].referring->varno - 1);
    if (!is_covered(sources[source]) || !is_covered(referring)) return std::nullopt;

    const pg::OpenRelation table(referring.relation, AccessShareLock);
    for (const auto* foreign : pg::items<ForeignKeyCacheInfo>(pg::copy(pg::call(RelationGetFKeyList, table.get())))) {
        if (foreign->confrelid != sources[source].relation || !has_columns(*foreign, equalities, table.get()) ||
            !is_sound(foreign->conoid))
            continue;
        std::erase_if(conditions, reads_it);
        return Reference{foreign->conoid, core::each(equalities, [](const Equality& equality) {
                             return std::pair(equality.key, equality.referring);
                         })};
    }
    return std::nullopt;
}

void require_not_null_seen(Oid table, Snapshot snapshot) {
    const auto require_seen = [&](HeapTuple row) {
        if (row != nullptr && is_newer(row, snapshot)) throw Refusal{"a source was altered after the snapshot"};
    };
    const pg::OpenRelation source(table, AccessShareLock);
    for (const int attribute : source.attributes()) {
        if (source.attribute(attribute)->attnotnull)
            require_seen(pg::call(SearchSysCacheCopyAttNum, table, static_cast<int16>(attribute)));
    }
    if (pg::not_null_may_be_invalid) {
        pg::scan_catalog(ConstraintRelationId, ConstraintRelidTypidNameIndexId, {{Anum_pg_constraint_conrelid, table}},
                         require_seen);
    }
}

void require_enforced(Oid constraint, Snapshot snapshot) {
    HeapTuple tuple = pg::cached_row(CONSTROID, constraint);
    if (tuple == nullptr || !is_sound(constraint)) throw Refusal{"it has changed since the query was planned"};
    const auto* row = pg::row_of<Form_pg_constraint>(tuple);
    const auto refuse = [&](std::string_view why) {
        throw Refusal{fmt::format(R"(it relies on foreign key "{}", {})", NameStr(row->conname), why)};
    };
    if (is_newer(tuple, snapshot)) refuse("which is newer than the snapshot");
    // The foreign key checks this transaction's writes against the latest rows, and not against the snapshot's.
    if (IsolationUsesXactSnapshot() && GetTopTransactionIdIfAny() != InvalidTransactionId)
        refuse("which may not hold in this snapshot, since the transaction has written");
    for (const Oid root : {row->conrelid, row->confrelid}) {
        for (const Oid table : pg::family(root, NoLock)) {
            if (pg::call(AfterTriggerPendingOnRel, table)) refuse("whose checks have yet to run");
        }
    }
    pg::scan_catalog(TriggerRelationId, TriggerConstraintIndexId, {{Anum_pg_trigger_tgconstraint, constraint}},
                     [&](HeapTuple trigger) {
                         const char mode = pg::row_of<Form_pg_trigger>(trigger)->tgenabled;
                         if (mode == TRIGGER_DISABLED || mode == TRIGGER_FIRES_ON_REPLICA)
                             refuse("whose triggers are disabled");
                     });
}

}  // namespace rollup::rewrite
