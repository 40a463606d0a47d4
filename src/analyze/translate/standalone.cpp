#include "analyze/translate/standalone.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/deparse.h"
#include "pg/queries.h"

namespace rollup::analyze {
namespace {

class OuterCtes {
public:
    // Copies the definitions that a query refers to, and points it at the copies. It lies `below` levels under the
    // query that gets them.
    void gather(Query* query, Scope* outer, int below) {
        pg::call([] { check_stack_depth(); });
        pg::walk(query, [&](Node* node, int depth) {
            auto* entry = PG_AS(RangeTblEntry, node);
            if (entry == nullptr || entry->rtekind != RTE_CTE || static_cast<int>(entry->ctelevelsup) < depth)
                return true;
            take(outer->cte(entry->ctename, entry->ctelevelsup - depth), entry->self_reference);
            entry->ctelevelsup = depth - 1 + below;
            return true;
        });
    }

    std::vector<CommonTableExpr*> copies;
    bool is_faithful = true;

private:
    void take(const Scope::Cte& cte, bool from_its_step) {
        if (!seen_.insert(cte.definition).second) return;
        // A second run of a volatile CTE would give other rows than its other readers see.
        is_faithful = is_faithful && !from_its_step &&
                      (cte.definition->cterefcount == 1 || !has(cte.definition->ctequery, Purity::is_volatile));
        CommonTableExpr* copy = pg::copy(cte.definition);
        gather(castNode(Query, copy->ctequery), cte.owner, 1);
        copies.push_back(copy);
    }

    std::set<const CommonTableExpr*> seen_;
};

// USING has no syntax for an operator's schema. Under the safe search path it would compare citext as text.
bool hides_own_operator(Node* node) {
    const auto* join = PG_AS(JoinExpr, node);
    return join != nullptr && join->usingClause != NIL && pg::contains(join->quals, [](Node* inner, int) {
               return IsA(inner, OpExpr) && !pg::is_builtin(castNode(OpExpr, inner)->opno);
           });
}

// Whether a FROM item has a column with one of these names. The plan's columns are written unqualified, so it would
// shadow them.
bool shadows_any(Node* node, const core::Strings& names) {
    const auto* entry = PG_AS(RangeTblEntry, node);
    if (entry == nullptr) return false;
    const auto is_taken = [&](const std::string& name) {
        if (entry->rtekind == RTE_RELATION && pg::call(get_attnum, entry->relid, name.c_str()) != InvalidAttrNumber)
            return true;
        return std::ranges::any_of(pg::items<Node>(entry->eref->colnames),
                                   [&](Node* own) { return name == strVal(own); });
    };
    return std::ranges::any_of(names, is_taken);
}

}  // namespace

Query* make_select(const std::vector<Node*>& targets, RangeTblEntry* entry) {
    return pg::call([&] {
        Query* query = makeNode(Query);
        query->commandType = CMD_SELECT;
        query->jointree = makeFromExpr(NIL, nullptr);
        for (Node* target : targets) {
            const auto number = static_cast<AttrNumber>(list_length(query->targetList) + 1);
            query->targetList = lappend(query->targetList, makeTargetEntry(reinterpret_cast<Expr*>(target), number,
                                                                           psprintf("value%d", number), false));
        }
        if (entry == nullptr) return query;
        RangeTblRef* reference = makeNode(RangeTblRef);
        reference->rtindex = 1;
        query->rtable = list_make1(entry);
        query->jointree->fromlist = list_make1(reference);
        return query;
    });
}

Node* one_level_in(void* tree) {
    Node* copy = pg::copy(pg::node(tree));
    if (copy != nullptr) pg::call(IncrementVarSublevelsUp, copy, 1, 0);
    return copy;
}

Query* with_outer_ctes(const Query* query, Scope* outer) {
    Query* copy = pg::copy(query);
    OuterCtes ctes;
    ctes.gather(copy, outer, 0);
    std::ranges::copy(pg::items<CommonTableExpr>(copy->cteList), std::back_inserter(ctes.copies));
    std::set<std::string> names;
    for (const CommonTableExpr* cte : ctes.copies) {
        names.insert(cte->ctename);
        copy->hasRecursive = copy->hasRecursive || cte->cterecursive;
    }
    copy->cteList = pg::list_of(ctes.copies);
    return ctes.is_faithful && names.size() == ctes.copies.size() ? copy : nullptr;
}

std::optional<core::Expr> standalone_sql(Query* query) {
    const core::ColumnSet outside = columns_in(query);
    const Columns columns(outside.begin(), outside.end());
    const core::Strings names = core::names(columns);
    if (pg::contains(query, [&](Node* node, int) { return hides_own_operator(node) || shadows_any(node, names); }))
        return std::nullopt;
    return core::Expr{deparse(pg::make_subquery(pg::node(query)), core::name), columns};
}

}  // namespace rollup::analyze
