#include "analyze/reaching_across.h"

#include "analyze/measures.h"
#include "pg/catalog.h"
#include "pg/compat.h"
#include "pg/nodes.h"
#include "pg/planner.h"

namespace rollup::analyze {
namespace {

using Levels = std::vector<Query*>;

// The columns of its own level that an expression reads, as the numbers of the entry and of the attribute.
using Reads = std::set<std::pair<int, int>>;

Reads reads_of(Query* level, Node* expression, int levels_down = 0) {
    Reads reads;
    pg::walk(expression, [&](Node* node, int depth) {
        const auto* var = PG_AS(Var, node);
        if (var == nullptr || static_cast<int>(var->varlevelsup) != depth + levels_down) return true;
        const RangeTblEntry* entry = rt_fetch(var->varno, level->rtable);
        if (entry->rtekind == RTE_JOIN && var->varattno > 0) {
            reads.merge(reads_of(level, static_cast<Node*>(list_nth(entry->joinaliasvars, var->varattno - 1))));
        } else {
            reads.emplace(var->varno, var->varattno);
        }
        return true;
    });
    return reads;
}

// Whether rows that agree in these expressions agree in the key.
bool fixes_key(Query* level, List* clauses, Node* key) {
    const auto is_listed = [&](Node* node) {
        return std::ranges::any_of(pg::items<SortGroupClause>(clauses), [&](SortGroupClause* clause) {
            return pg::call(equal, node, pg::call(get_sortgroupclause_expr, clause, level->targetList));
        });
    };
    bool fixed = true;
    pg::walk(key, [&](Node* node, int) {
        if (is_listed(node)) return false;
        fixed = fixed && !IsA(node, Var);
        return true;
    });
    return fixed;
}

bool is_in_every_set(Query* level, Node* key) {
    return std::ranges::all_of(
        pg::items<List>(pg::call(expand_grouping_sets, level->groupingSets, false, -1)), [&](List* set) {
            return fixes_key(level,
                             pg::list_of(core::each(pg::items<int>(set),
                                                    [&](int reference) {
                                                        return pg::call(get_sortgroupref_clause,
                                                                        static_cast<Index>(reference),
                                                                        level->groupClause);
                                                    })),
                             key);
        });
}

std::string in_clauses(Query* level, Node* key) {
    for (const WindowClause* window : pg::items<WindowClause>(level->hasWindowFuncs ? level->windowClause : NIL)) {
        const bool is_used = pg::contains(level->targetList, [&](Node* node, int depth) {
            return depth == 0 && IsA(node, WindowFunc) && castNode(WindowFunc, node)->winref == window->winref;
        });
        if (is_used && !fixes_key(level, window->partitionClause, key)) return "a window function";
    }
    if (level->limitCount != nullptr || level->limitOffset != nullptr) return "LIMIT";
    if (level->hasDistinctOn && !fixes_key(level, level->distinctClause, key)) return "DISTINCT ON";
    if (level->groupingSets != NIL && !is_in_every_set(level, key)) return "a subtotal";
    return level->hasRecursive ? "a recursion" : "";
}

class Reach {
public:
    std::string of_column(Query* level, int number, Levels levels) {
        pg::call([] { check_stack_depth(); });
        if (!seen_.emplace(level, number).second) return "";
        pg::call(pg::flatten_group_keys, level);
        levels.push_back(level);
        Node* key = pg::node(pg::call(get_tle_by_resno, level->targetList, static_cast<AttrNumber>(number))->expr);
        if (std::string found = in_clauses(level, key); !found.empty()) return found;
        Reads reads = reads_of(level, key);
        if (level->setOperations == nullptr && reads_again(levels, key, reads)) return "a subquery or a self-join";
        for (int entry = 1; level->setOperations != nullptr && entry <= list_length(level->rtable); entry++) {
            if (rt_fetch(entry, level->rtable)->rtekind == RTE_SUBQUERY) reads.emplace(entry, number);
        }
        for (const auto& [index, attribute] : reads) {
            const RangeTblEntry* entry = rt_fetch(index, level->rtable);
            Query* inner = attribute > 0 ? query_behind(entry, levels) : nullptr;
            if (inner == nullptr) continue;
            std::string found = of_column(inner, attribute, levels_around(entry, levels));
            if (!found.empty()) return found;
        }
        return "";
    }

private:
    void add_tables(std::set<Oid>& tables, const RangeTblEntry* entry, const Levels& levels) {
        if (Query* inner = query_behind(entry, levels)) return add_tables(tables, inner, levels_around(entry, levels));
        if (entry->rtekind == RTE_RELATION) tables.insert(entry->relid);
    }

    void add_tables(std::set<Oid>& tables, Query* level, Levels levels) {
        pg::call([] { check_stack_depth(); });
        const auto [known, is_new] = tables_.try_emplace(level);
        levels.push_back(level);
        if (is_new) {
            for (const RangeTblEntry* entry : pg::items<RangeTblEntry>(level->rtable)) {
                if (entry->inFromCl || entry->rtekind == RTE_SUBQUERY) add_tables(known->second, entry, levels);
            }
            for (const SubLink* link : sublinks_of(level))
                add_tables(known->second, castNode(Query, link->subselect), levels);
        }
        tables.insert(known->second.begin(), known->second.end());
    }

    static std::vector<SubLink*> sublinks_of(Query* level) {
        std::vector<SubLink*> links;
        pg::walk(pg::list_of(std::vector{pg::node(level->targetList), pg::node(level->jointree), level->havingQual}),
                 [&](Node* node, int) {
                     if (IsA(node, SubLink)) links.push_back(castNode(SubLink, node));
                     return !IsA(node, Query);
                 });
        return links;
    }

    // Whether `tree` has an equality between the key, or one of its columns, and a similar expression that passes
    // `other`.
    static bool is_tied(Query* level, void* tree, Node* key, const Reads& own,
                        const std::function<bool(Node*, int)>& other) {
        return pg::contains(tree, [&](Node* node, int depth) {
            const auto* op = PG_AS(OpExpr, node);
            if (op == nullptr || list_length(op->args) != 2 || pg::operator_sql(op->opno) != "=") return false;
            const auto ties = [&](void* mine, void* theirs) {
                Node* side = pg::without_relabel(static_cast<Node*>(mine));
                const auto shifts = [](Node* inner, int) { return IsA(inner, OpExpr); };
                return reads_of(level, side, depth) == own && (IsA(side, Var) || nodeTag(side) == nodeTag(key)) &&
                       (!pg::contains(theirs, shifts) || pg::contains(side, shifts)) &&
                       other(static_cast<Node*>(theirs), depth);
            };
            return ties(linitial(op->args), lsecond(op->args)) || ties(lsecond(op->args), linitial(op->args));
        });
    }

    // Whether the level reads the tables behind the key once more, for other values of it.
    bool reads_again(const Levels& levels, Node* key, const Reads& own) {
        Query* level = levels.back();
        std::set<Oid> behind;
        std::set<int> entries;
        for (const auto& [index, attribute] : own) {
            if (entries.insert(index).second) add_tables(behind, rt_fetch(index, level->rtable), levels);
        }
        const auto shares_tables = [&](auto* reader) {
            std::set<Oid> tables;
            add_tables(tables, reader, levels);
            return std::ranges::any_of(tables, [&](Oid table) { return behind.contains(table); });
        };
        const auto is_inside = [](Node* side, int depth) {
            return depth > 0 && pg::contains(side, [](Node* node, int) {
                       return IsA(node, Var) && castNode(Var, node)->varlevelsup == 0;
                   });
        };
        for (int index = 1; index <= list_length(level->rtable); index++) {
            RangeTblEntry* entry = rt_fetch(index, level->rtable);
            if (entries.contains(index) || !entry->inFromCl || !shares_tables(entry)) continue;
            const auto is_of_entry = [&](Node* side, int depth) {
                return core::holds(
                    core::each(reads_of(level, side, depth), [](const auto& read) { return read.first; }), index);
            };
            if (!is_tied(level, level->jointree, key, own, is_of_entry) &&
                !(entry->rtekind == RTE_SUBQUERY &&
                  is_tied(level, pg::list_of(std::vector{entry->subquery}), key, own, is_inside)))
                return true;
        }
        return std::ranges::any_of(sublinks_of(level), [&](SubLink* link) {
            return shares_tables(castNode(Query, link->subselect)) && !is_tied(level, link, key, own, is_inside);
        });
    }

    std::set<std::pair<Query*, int>> seen_;
    std::map<Query*, std::set<Oid>> tables_;
};

}  // namespace

std::string what_reaches_across(const Query* query, int column) {
    return Reach().of_column(pg::copy(query), column + 1, {});
}

}  // namespace rollup::analyze
