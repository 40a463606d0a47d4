#include "analyze/lineage/provenance.h"

#include "analyze/lineage/editing.h"
#include "analyze/translate/buckets.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/lateral.h"
#include "analyze/translate/query.h"
#include "pg/nodes.h"

namespace rollup::analyze {
namespace {

[[noreturn]] void refuse_drill(const char* what) {
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, {fmt::format("cannot find the rows behind a query with {}", what)});
}

class Annotator {
public:
    void annotate(Query* query) {
        pg::call([] { check_stack_depth(); });
        levels_.push_back(query);
        Node* ids = query->setOperations != nullptr
                        ? annotate_branches(query, query->setOperations)
                        : joined_by(" ", core::each(from_items(query), [&](int item) { return ids_of(query, item); }));
        if (!is_grouped(query)) ids = joined_by(" ", behind_values(query, ids));
        levels_.pop_back();
        keep_copies(query);
        add_output(query, is_grouped(query) ? gathered(ids) : ids, behind_column);
    }

private:
    static Node* last_column(RangeTblEntry* entry, int item) {
        entry->eref->colnames =
            pg::call([&] { return lappend(entry->eref->colnames, makeString(pstrdup(behind_column))); });
        return make_var(item, list_length(entry->eref->colnames), TEXTOID);
    }

    // A subquery in the select list is run a second time, for the rows behind its value.
    std::vector<Node*> behind_values(Query* query, Node* own) {
        std::vector<Node*> ids{own};
        pg::walk(query->targetList, [&](Node* node, int) {
            const auto* value = PG_AS(SubLink, node);
            if (value == nullptr || value->subLinkType != EXPR_SUBLINK) return value == nullptr;
            SubLink* again = pg::copy(value);
            auto* inner = castNode(Query, again->subselect);
            if (inner->setOperations != nullptr || !reads_tables(inner)) return false;
            annotate(inner);
            hide_first_output(inner);
            ids.push_back(pg::node(again));
            return false;
        });
        return ids;
    }

    Node* annotate_branches(Query* query, Node* tree) {
        if (const auto* leaf = PG_AS(RangeTblRef, tree)) return ids_of(query, leaf->rtindex);
        auto* operation = castNode(SetOperationStmt, tree);
        if (operation->op != SETOP_UNION) refuse_drill("INTERSECT or EXCEPT");
        operation->all = true;
        Node* first = annotate_branches(query, operation->larg);
        annotate_branches(query, operation->rarg);
        return first;
    }

    void annotate_cte(const RangeTblEntry* entry) {
        const std::vector<Query*> here = levels_;
        levels_.resize(levels_.size() - entry->ctelevelsup);
        for (CommonTableExpr* cte : pg::items<CommonTableExpr>(levels_.back()->cteList)) {
            if (strcmp(cte->ctename, entry->ctename) != 0 || !annotated_.insert(cte).second) continue;
            if (cte->cterecursive) refuse_drill("recursion");
            annotate(castNode(Query, cte->ctequery));
        }
        levels_ = here;
    }

    Node* ids_of(Query* query, int item) {
        RangeTblEntry* entry = rt_fetch(item, query->rtable);
        if (entry->rtekind == RTE_RELATION) return id_of_row(item);
        if (entry->rtekind == RTE_CTE) {
            annotate_cte(entry);
        } else if (entry->rtekind == RTE_SUBQUERY) {
            annotate(entry->subquery);
        } else {
            return text_constant("");
        }
        return last_column(entry, item);
    }

    std::vector<Query*> levels_;
    std::set<CommonTableExpr*> annotated_;
};

Node* compare(const char* op, Node* column, int parameter, Oid type) {
    return pg::call([&] {
        Param* bound = makeNode(Param);
        *bound = {.xpr = bound->xpr,
                  .paramkind = PARAM_EXTERN,
                  .paramid = parameter,
                  .paramtype = type,
                  .paramtypmod = -1,
                  .paramcollid = InvalidOid,
                  .location = -1};
        return pg::node(make_op(make_parsestate(nullptr), list_make1(makeString(pstrdup(op))), column, pg::node(bound),
                                nullptr, -1));
    });
}

}  // namespace

Provenance::Provenance(const Query* query) : query_(pg::copy(query)) { expand_views(query_); }

std::optional<Provenance::Range> Provenance::range_of(int column, const std::string& value) {
    // Leaving rows out must change no row that stays.
    Query* level = query_;
    Node* expression = nullptr;
    for (;;) {
        if (level->limitCount != nullptr || level->limitOffset != nullptr || level->hasDistinctOn ||
            level->hasWindowFuncs || level->groupingSets != NIL || level->setOperations != nullptr) {
            return std::nullopt;
        }
        expression = visible_targets(level).at(column);
        const auto* var = PG_AS(Var, expression);
        if (var == nullptr || var->varlevelsup > 0 || var->varattno <= 0 ||
            rt_fetch(var->varno, level->rtable)->rtekind != RTE_SUBQUERY)
            break;
        column = var->varattno - 1;
        level = rt_fetch(var->varno, level->rtable)->subquery;
    }

    const Survey none;
    Builder builder(none);
    core::Scan scan{0};
    std::map<ColumnId, Node*> vars;
    Node* bound = pg::rewrite(expression, [&](Node* node, int) -> Node* {
        if (!IsA(node, Var)) return nullptr;
        const ColumnId id = builder.add_column(pg::type_of(node), pg::collation_of(node));
        scan.attributes[id] = 0;
        vars[id] = node;
        return builder.reference(id);
    });
    const auto range = find_range(builder, builder.plan.add(scan), bound, value, value);
    return range ? std::optional(Range{level, vars.at(range->column), range->low, range->high}) : std::nullopt;
}

void Provenance::narrow(const Range& range, int low_parameter, Oid low_type, Oid high_type) {
    std::vector<Node*> terms = pg::conjuncts(range.level->jointree->quals);
    terms.insert(terms.end(), {compare(">=", range.column, low_parameter, low_type),
                               compare("<=", range.column, low_parameter + 1, high_type)});
    range.level->jointree->quals = make_and(terms);
}

std::string Provenance::sql() {
    Annotator().annotate(query_);
    open_joins(query_);
    return query_sql(query_);
}

}  // namespace rollup::analyze
