#include "rewrite/ctes.h"

#include "analyze/translate/query.h"

namespace rollup::rewrite {
namespace {

bool can_inline(const CommonTableExpr* cte) {
    const auto* query = castNode(Query, cte->ctequery);
    return cte->cterefcount == 1 && !cte->cterecursive && cte->ctematerialized != CTEMaterializeAlways &&
           query->commandType == CMD_SELECT && query->rowMarks == NIL && analyze::is_plain(query) &&
           !pg::call(contain_volatile_functions, cte->ctequery);
}

}  // namespace

void inline_cte(Query* owner, CommonTableExpr* cte) {
    owner->cteList = pg::call(list_delete_ptr, owner->cteList, static_cast<void*>(cte));
    pg::walk(owner, [&](Node* node, int depth) {
        auto* entry = PG_AS(RangeTblEntry, node);
        if (entry == nullptr || entry->rtekind != RTE_CTE || static_cast<int>(entry->ctelevelsup) != depth - 1 ||
            strcmp(entry->ctename, cte->ctename) != 0)
            return true;
        entry->rtekind = RTE_SUBQUERY;
        entry->subquery = pg::copy(castNode(Query, cte->ctequery));
        entry->ctename = nullptr;
        entry->ctelevelsup = 0;
        entry->coltypes = entry->coltypmods = entry->colcollations = NIL;
        if (depth > 1) pg::call(IncrementVarSublevelsUp, pg::node(entry->subquery), depth - 1, 1);
        return true;
    });
}

void inline_ctes(Query* query) {
    pg::walk(query, [](Node* node, int) {
        auto* owner = PG_AS(Query, node);
        if (owner == nullptr || owner->hasRecursive) return true;
        for (CommonTableExpr* cte : pg::items<CommonTableExpr>(owner->cteList)) {
            if (can_inline(cte)) inline_cte(owner, cte);
        }
        return true;
    });
}

}  // namespace rollup::rewrite
