#include "analyze/measures.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/aggregates.h"
#include "analyze/translate/annexes.h"
#include "analyze/translate/query.h"
#include "pg/compat.h"

namespace rollup::analyze {
namespace {

// The output columns whose expressions pass the test, when they are traced down to the tables.
std::set<int> columns_where(const Query* query, const std::function<bool(Node*)>& test) {
    Query* copy = pg::copy(query);
    Known known;
    std::set<int> columns;
    for (int column = 0; column < static_cast<int>(visible_targets(copy).size()); column++) {
        if (test(trace(known, copy, column + 1, {}, true).expression)) columns.insert(column);
    }
    return columns;
}

}  // namespace

std::vector<int> key_columns(const Query* query) {
    Query* copy = pg::copy(query);
    Known known;
    std::vector<int> keys;
    for (int column = 0; column < static_cast<int>(visible_targets(copy).size()); column++) {
        const auto is_measure = [](Node* node, int) { return IsA(node, Aggref) || IsA(node, WindowFunc); };
        if (!pg::contains(trace(known, copy, column + 1, {}).expression, is_measure)) keys.push_back(column);
    }
    return keys;
}

std::set<int> volatile_columns(const Query* query) {
    return columns_where(query, [](Node* expression) { return has(expression, Purity::is_volatile); });
}

std::set<int> estimated_columns(const Query* query) {
    return columns_where(query, [](Node* expression) {
        return pg::contains(expression,
                            [](Node* node, int) { return IsA(node, Aggref) && is_estimate(castNode(Aggref, node)); });
    });
}

bool has_volatile_rows(const Query* query) {
    return pg::contains(pg::copy(query), [](Node* node, int) {
        const auto* target = PG_AS(TargetEntry, node);
        if (auto* level = PG_AS(Query, node)) {
            pg::call(pg::flatten_group_keys, level);
            return has(level->jointree, Purity::is_volatile) || has(level->havingQual, Purity::is_volatile);
        }
        if (const auto* entry = PG_AS(RangeTblEntry, node)) {
            return entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_VIEW && entry->inFromCl &&
                   has_volatile_rows(pg::view_query(entry->relid));
        }
        return target != nullptr && target->ressortgroupref != 0 && has(node, Purity::is_volatile);
    });
}

List* key_signature(const Query* query) {
    Query* copy = pg::copy(query);
    Known known;
    std::vector<Node*> signature;
    for (const int column : key_columns(query)) {
        const TargetEntry* target = list_nth_node(TargetEntry, copy->targetList, column);
        signature.insert(signature.end(), {pg::node(pg::call(makeString, target->resname)),
                                           trace(known, copy, column + 1, {}, true).expression});
    }
    // Keys that are not selected make groups too.
    while (!is_grouped(copy) && reads_one_item(copy) &&
           llast_node(RangeTblEntry, copy->rtable)->rtekind == RTE_SUBQUERY) {
        copy = llast_node(RangeTblEntry, copy->rtable)->subquery;
    }
    for (SortGroupClause* clause : pg::items<SortGroupClause>(copy->groupClause)) {
        const TargetEntry* target = pg::call(get_sortgroupclause_tle, clause, copy->targetList);
        if (target->resjunk) signature.push_back(trace(known, copy, target->resno, {}, true).expression);
    }
    return pg::list_of(signature);
}

}  // namespace rollup::analyze
