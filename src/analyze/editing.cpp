#include "analyze/editing.h"

#include "pg/nodes.h"

namespace rollup::analyze {
namespace {

Query* without_names(const Query* original) {
    Query* top = pg::copy(original);
    std::map<std::string, std::string> cte_names;
    const auto rename = [&](char*& name) {
        name = pg::call(pstrdup, cte_names.try_emplace(name, std::to_string(cte_names.size())).first->second.c_str());
    };
    pg::walk(top, [&](Node* node, int depth) {
        if (auto* entry = PG_AS(RangeTblEntry, node)) {
            entry->alias = entry->eref = entry->join_using_alias = nullptr;
            if (entry->ctename != nullptr) rename(entry->ctename);
        } else if (auto* join = PG_AS(JoinExpr, node)) {
            join->alias = join->join_using_alias = nullptr;
        } else if (auto* cte = PG_AS(CommonTableExpr, node)) {
            rename(cte->ctename);
            cte->aliascolnames = cte->ctecolnames = NIL;
        } else if (auto* target = PG_AS(TargetEntry, node); target != nullptr && (depth > 1 || target->resjunk)) {
            target->resname = nullptr;
        } else if (auto* query = PG_AS(Query, node)) {
            for (WindowClause* clause : pg::items<WindowClause>(query->windowClause)) {
                clause->name = clause->refname = nullptr;
                clause->copiedOrder = false;
            }
            query->stmt_len = 0;
            query->queryId = 0;
        }
        return true;
    });
    return top;
}

}  // namespace

void add_output(Query* query, Node* expression, const std::string& name) {
    std::vector<TargetEntry*> targets = pg::items<TargetEntry>(query->targetList);
    const auto first_hidden = std::ranges::find(targets, true, &TargetEntry::resjunk);
    targets.insert(first_hidden, pg::call([&] {
                       return makeTargetEntry(reinterpret_cast<Expr*>(expression), 0, pstrdup(name.c_str()), false);
                   }));
    for (size_t i = 0; i < targets.size(); i++) targets[i]->resno = static_cast<AttrNumber>(i + 1);
    query->targetList = pg::list_of(targets);
}

bool is_same_query(const Query* a, const Query* b) { return pg::call(equal, without_names(a), without_names(b)); }

std::vector<int> from_items(const Query* query) {
    std::vector<int> items;
    pg::walk(query->jointree, [&](Node* node, int) {
        if (const auto* item = PG_AS(RangeTblRef, node)) items.push_back(item->rtindex);
        return !IsA(node, Query);
    });
    return items;
}

Node* make_var(int item, int attribute, Oid type, Oid collation) {
    return pg::node(pg::call(makeVar, item, static_cast<AttrNumber>(attribute), type, -1, collation, 0));
}

}  // namespace rollup::analyze
