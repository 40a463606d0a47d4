#include "analyze/translate/array_ends.h"

#include "analyze/translate/first_rows.h"
#include "pg/queries.h"

namespace rollup::analyze {
namespace {

// Finds out how the columns of subqueries and CTEs are read.
class ArrayReadings {
public:
    // Each includes those before it.
    enum Reading { first_element, both_ends, all_elements };
    std::map<TargetEntry*, Reading> found;

    bool visit(Node* node, int depth) {
        if (auto* query = PG_AS(Query, node)) {
            levels_.resize(depth);
            levels_.push_back(query);
        } else if (const auto* entry = PG_AS(RangeTblEntry, node)) {
            aliases_.insert(entry->joinaliasvars);
        } else if (const auto* var = PG_AS(Var, node)) {
            note(var, depth, all_elements);
        } else if (const auto* element = as_element(node); element != nullptr && IsA(element->refexpr, Var)) {
            auto* subscript = static_cast<Node*>(linitial(element->refupperindexpr));
            if (!is_one(subscript) && !pg::call(equal, array_measured_by(subscript), element->refexpr)) return true;
            note(castNode(Var, element->refexpr), depth, is_one(subscript) ? first_element : both_ends);
            return false;
        }
        // A join names all columns of its sides, whether or not they are read.
        return !aliases_.contains(node);
    }

private:
    [[nodiscard]] Query* subquery_of(const RangeTblEntry* entry, size_t level) const {
        if (entry->rtekind != RTE_CTE) return entry->rtekind == RTE_SUBQUERY ? entry->subquery : nullptr;
        for (CommonTableExpr* cte : pg::items<CommonTableExpr>(levels_.at(level - entry->ctelevelsup)->cteList)) {
            if (strcmp(cte->ctename, entry->ctename) == 0) return castNode(Query, cte->ctequery);
        }
        return nullptr;
    }

    void note(const Var* var, int depth, Reading reading) {
        const size_t level = depth - 1 - var->varlevelsup;
        const RangeTblEntry* entry = rt_fetch(var->varno, levels_.at(level)->rtable);
        if (entry->rtekind == RTE_JOIN) {
            pg::walk(var->varattno > 0 ? list_nth(entry->joinaliasvars, var->varattno - 1) : entry->joinaliasvars,
                     [&](Node* node, int) {
                         if (IsA(node, Var)) note(castNode(Var, node), static_cast<int>(level) + 1, all_elements);
                         return true;
                     });
        }
        const Query* subquery = subquery_of(entry, level);
        for (TargetEntry* target : pg::items<TargetEntry>(subquery != nullptr ? subquery->targetList : NIL)) {
            if (var->varattno == 0 || var->varattno == target->resno) found[target] = std::max(found[target], reading);
        }
    }

    std::vector<Query*> levels_;
    std::set<const void*> aliases_;
};

}  // namespace

void shorten_arrays(Query* query) {
    ArrayReadings readings;
    pg::walk(query, [&](Node* node, int depth) { return readings.visit(node, depth); });
    for (const auto& [target, reading] : readings.found) {
        const auto* call = PG_AS(Aggref, target->expr);
        // The subquery itself may sort or compare the arrays.
        if (reading == ArrayReadings::all_elements || target->ressortgroupref != 0 || call == nullptr ||
            call->aggfnoid != F_ARRAY_AGG_ANYNONARRAY || call->aggorder == NIL || call->agglevelsup != 0 ||
            pg::call(contain_volatile_functions, pg::node(target->expr)))
            continue;
        target->expr = reinterpret_cast<Expr*>(pg::parse_expression(
            reading == ArrayReadings::first_element ? "ARRAY[a[1]]" : "ARRAY[a[1], a[cardinality(a)]]",
            {{"a", pg::node(target->expr)}}));
    }
}

}  // namespace rollup::analyze
