#include "analyze/lineage/editing.h"

#include "analyze/translate/query.h"
#include "pg/compat.h"
#include "pg/nodes.h"
#include "pg/planner.h"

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

void set_targets(Query* query, const std::vector<TargetEntry*>& targets) {
    for (size_t i = 0; i < targets.size(); i++) targets[i]->resno = static_cast<AttrNumber>(i + 1);
    query->targetList = pg::list_of(targets);
}

// Afterwards no Var of this level names a join.
void read_past_joins(Query* query) {
    const auto flatten = [&]<typename T>(T*& tree) {
        tree = reinterpret_cast<T*>(pg::call(pg::without_join_aliases, query, pg::node(tree)));
    };
    flatten(query->targetList);
    flatten(query->jointree);
    flatten(query->havingQual);
    for (RangeTblEntry* entry : pg::items<RangeTblEntry>(query->rtable)) {
        if (!entry->lateral) continue;
        flatten(entry->subquery);
        flatten(entry->functions);
        flatten(entry->tablefunc);
        flatten(entry->values_lists);
    }
}

RangeTblEntry* with_all_columns(Query* query, Node* item) {
    auto* join = PG_AS(JoinExpr, item);
    if (join == nullptr) return rt_fetch(castNode(RangeTblRef, item)->rtindex, query->rtable);
    RangeTblEntry* entry = rt_fetch(join->rtindex, query->rtable);
    join->alias = join->join_using_alias = entry->alias = entry->join_using_alias = nullptr;
    join->usingClause = entry->joinaliasvars = entry->joinleftcols = entry->joinrightcols = entry->eref->colnames = NIL;
    join->isNatural = false;
    entry->joinmergedcols = 0;
    for (const auto& [side, numbers] :
         {std::pair(join->larg, &entry->joinleftcols), {join->rarg, &entry->joinrightcols}}) {
        int number = 0;
        for (Node* name : pg::items<Node>(with_all_columns(query, side)->eref->colnames)) {
            number++;
            if (*strVal(name) == '\0') continue;  // dropped
            *numbers = pg::call(lappend_int, *numbers, number);
            entry->eref->colnames = pg::call(lappend, entry->eref->colnames, static_cast<void*>(name));
            entry->joinaliasvars = pg::call(lappend, entry->joinaliasvars, nullptr);
        }
    }
    return entry;
}

bool is_barrier(Oid view) {
    const pg::OpenRelation relation(view, AccessShareLock);
    return RelationIsSecurityView(relation.get());
}

}  // namespace

void expand_views(Query* query) {
    constexpr int harmless_depth = 4;
    pg::walk(query, [](Node* node, int depth) {
        auto* entry = PG_AS(RangeTblEntry, node);
        if (entry != nullptr && entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_VIEW && entry->inFromCl) {
            Query* view = pg::view_query(entry->relid);
            // SQL has no word for a subquery's security barrier. Without one, the planner merges a chain of views, and
            // their expressions may grow exponentially. OFFSET 0 prevents that, but also keeps the key from an index.
            if (depth > harmless_depth && view->limitOffset == nullptr && is_barrier(entry->relid))
                view->limitOffset =
                    pg::node(pg::call(makeConst, INT8OID, -1, InvalidOid, 8, Int64GetDatum(0), false, FLOAT8PASSBYVAL));
            pg::become_subquery(entry, view);
            if (entry->alias == nullptr) entry->alias = pg::call(makeAlias, entry->eref->aliasname, NIL);
        }
        if (auto* level = PG_AS(Query, node)) pg::call(pg::flatten_group_keys, level);
        return true;
    });
}

void keep_copies(Query* query) {
    if (query->distinctClause == NIL || query->hasDistinctOn) return;
    if (!is_grouped(query) && !query->hasWindowFuncs && !query->hasTargetSRFs)
        query->groupClause = query->distinctClause;
    query->distinctClause = NIL;
}

void add_output(Query* query, Node* expression, const std::string& name) {
    std::vector<TargetEntry*> targets = pg::items<TargetEntry>(query->targetList);
    const auto first_hidden = std::ranges::find(targets, true, &TargetEntry::resjunk);
    targets.insert(first_hidden, pg::call([&] {
                       return makeTargetEntry(reinterpret_cast<Expr*>(expression), 0, pstrdup(name.c_str()), false);
                   }));
    set_targets(query, targets);
}

void hide_first_output(Query* query) {
    std::vector<TargetEntry*> targets = pg::items<TargetEntry>(query->targetList);
    targets.front()->resjunk = true;
    std::stable_partition(targets.begin(), targets.end(), std::not_fn(&TargetEntry::resjunk));
    set_targets(query, targets);
}

void open_joins(Query* top) {
    pg::walk(top, [](Node* node, int) {
        if (auto* var = PG_AS(Var, node))
            std::tie(var->varnosyn, var->varattnosyn) = std::pair(var->varno, var->varattno);
        if (auto* query = PG_AS(Query, node)) {
            read_past_joins(query);
            for (Node* item : pg::items<Node>(query->jointree->fromlist)) with_all_columns(query, item);
        }
        return true;
    });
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

Node* text_constant(const char* text) {
    return pg::call([&] {
        return pg::node(makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1, CStringGetTextDatum(text), false, false));
    });
}

Node* joined_by(const char* separator, std::vector<Node*> values) {
    if (values.empty()) return text_constant("");
    if (values.size() >= FUNC_MAX_ARGS) {
        const auto middle = values.begin() + std::ssize(values) / 2;
        values = {joined_by(separator, {values.begin(), middle}), joined_by(separator, {middle, values.end()})};
    }
    values.insert(values.begin(), text_constant(separator));
    return pg::node(pg::call(makeFuncExpr, F_CONCAT_WS, TEXTOID, pg::list_of(values), DEFAULT_COLLATION_OID,
                             DEFAULT_COLLATION_OID, COERCE_EXPLICIT_CALL));
}

Node* gathered(Node* ids) {
    Node* separator = text_constant(" ");
    return pg::call([&] {
        Aggref* call = makeNode(Aggref);
        call->aggfnoid = F_STRING_AGG_TEXT_TEXT;
        call->aggtype = TEXTOID;
        call->aggargtypes = list_make2_oid(TEXTOID, TEXTOID);
        call->args = list_make2(makeTargetEntry(reinterpret_cast<Expr*>(ids), 1, nullptr, false),
                                makeTargetEntry(reinterpret_cast<Expr*>(separator), 2, nullptr, false));
        call->aggkind = AGGKIND_NORMAL;
        return pg::node(call);
    });
}

Node* id_of_row(int item) {
    return joined_by(
        "/", {make_var(item, TableOidAttributeNumber, OIDOID), make_var(item, SelfItemPointerAttributeNumber, TIDOID)});
}

}  // namespace rollup::analyze
