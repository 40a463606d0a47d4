#include "analyze/translate/feeding.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/query.h"
#include "analyze/translate/recursion.h"
#include "analyze/translate/standalone.h"
#include "pg/compat.h"

namespace rollup::analyze {
namespace {

// A limit on the work: a subquery is planned again, with all below it, for each level above it that has no rule.
constexpr size_t most_nodes_for_feeding = 3000;

// Whether some of the node's rows come from a stage, so that reading them is cheaper than running the subquery.
bool has_summary(const core::Plan& plan, NodeId node) {
    const auto is_summary = [](const core::Operator& op) {
        const auto* rerun = std::get_if<core::Rerun>(&op);
        return rerun != nullptr ? !rerun->fed.empty() : core::is_stage(op);
    };
    return plan.reaches(node, is_summary, core::is_stage);
}

bool refers_outside(Query* query) {
    return pg::contains(query, [](Node* node, int depth) {
        return column_of(node) || (IsA(node, Var) && static_cast<int>(castNode(Var, node)->varlevelsup) >= depth);
    });
}

class Feeder {
public:
    explicit Feeder(Builder& builder) : builder_(builder) {}

    void feed_all_in(Query* query, Scope* outer) {
        pg::call([] { check_stack_depth(); });
        // The planned part and the part that is run again would each evaluate a volatile CTE, and get different
        // results.
        if (has(query->cteList, Purity::is_volatile)) return;
        Scope scope(builder_, pg::copy(query), outer);
        for (CommonTableExpr* cte : pg::items<CommonTableExpr>(query->cteList)) {
            if (!cte->cterecursive) cte->ctequery = pg::node(fed_or_searched(castNode(Query, cte->ctequery), scope));
        }
        for (RangeTblEntry* entry : pg::items<RangeTblEntry>(query->rtable)) {
            if (entry->rtekind == RTE_SUBQUERY) entry->subquery = fed_or_searched(entry->subquery, scope);
            if (entry->rtekind != RTE_RELATION || entry->relkind != RELKIND_VIEW || !entry->inFromCl) continue;
            // Such a view stays: its whole row has the view's type, and what cannot be watched must be read with its
            // owner's rights.
            if (selected_attributes(query, entry).contains(0) || !builder_.survey().unwatched_relations.empty())
                continue;
            if (Query* rows = feed(pg::view_query(entry->relid), scope)) {
                entry->alias = entry->eref;
                pg::become_subquery(entry, rows);
            }
        }
    }

    std::vector<core::Rerun::Fed> fed;

private:
    Query* fed_or_searched(Query* subquery, Scope& scope) {
        if (refers_outside(subquery)) return subquery;
        if (Query* rows = feed(subquery, scope)) return rows;
        feed_all_in(subquery, &scope);
        return subquery;
    }

    // A query that reads the planned rows of one a level below, or null.
    Query* feed(Query* subquery, Scope& scope) {
        const auto keeps_type = [](Node* target) {
            return pg::call(get_typtype, pg::type_of(target)) != TYPTYPE_PSEUDO;
        };
        // The stored rows would be sorted again, and those from one set-returning call would lose their order.
        if (subquery->hasTargetSRFs) return nullptr;
        if (builder_.plan.nodes.size() > most_nodes_for_feeding ||
            !std::ranges::all_of(visible_targets(subquery), keeps_type))
            return nullptr;
        try {
            const Table table = translate(builder_, pg::copy(subquery), &scope);
            if (!has_summary(builder_.plan, table.node) || may_be_endless(builder_.plan, table.node) ||
                table.order.sql == "true")
                return nullptr;
            fed.push_back({table.node, fmt::format("_fed_{}_{}_", table.node, fed.size()), table.columns, table.order});
            return reading(fed.back(), subquery);
        } catch (const Unsupported&) {
            return nullptr;
        }
    }

    [[nodiscard]] Query* reading(const core::Rerun::Fed& rows, const Query* original) const {
        auto* entry = pg::call([] { return makeNode(RangeTblEntry); });
        entry->rtekind = RTE_CTE;
        entry->inFromCl = true;
        entry->ctename = pg::call(pstrdup, rows.name.c_str());
        entry->eref = pg::call(makeAlias, entry->ctename, NIL);
        Columns distinct;
        const std::vector<Node*> targets = core::each(rows.columns, [&](ColumnId column) {
            if (!core::holds(distinct, column)) distinct.push_back(column);
            const auto number = static_cast<AttrNumber>(core::positions(distinct, {column})[0] + 1);
            return pg::node(pg::call(makeVar, 1, number, builder_.type(column), -1,
                                     pg::collation_of(builder_.reference(column)), 0));
        });
        for (const ColumnId column : distinct) {
            const std::string name = core::name(column);
            const Oid type = builder_.type(column);
            pg::call([&] {
                entry->eref->colnames = lappend(entry->eref->colnames, makeString(pstrdup(name.c_str())));
                entry->coltypes = lappend_oid(entry->coltypes, type);
                entry->coltypmods = lappend_int(entry->coltypmods, -1);
                entry->colcollations = lappend_oid(entry->colcollations, InvalidOid);
            });
        }
        Query* query = make_select(targets, entry);
        for (TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
            // A stage's columns have base types.
            if (pg::call(get_typtype, pg::type_of(pg::node(target->expr))) == TYPTYPE_DOMAIN)
                target->expr = reinterpret_cast<Expr*>(make_domain_cast(pg::node(target->expr)));
            target->resname = list_nth_node(TargetEntry, original->targetList, target->resno - 1)->resname;
        }
        return query;
    }

    Builder& builder_;
};

}  // namespace

std::vector<core::Rerun::Fed> feed_subqueries(Builder& builder, Query* query) {
    Feeder feeder(builder);
    feeder.feed_all_in(query, nullptr);
    return feeder.fed;
}

}  // namespace rollup::analyze
