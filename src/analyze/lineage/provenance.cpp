#include "analyze/lineage/provenance.h"

#include "analyze/lineage/editing.h"
#include "analyze/translate/buckets.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/lateral.h"
#include "analyze/translate/query.h"
#include "pg/compat.h"

namespace rollup::analyze {
namespace {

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

[[noreturn]] void refuse_drill(const char* what) {
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, {fmt::format("cannot find the rows behind a query with {}", what)});
}

bool is_barrier(Oid view) {
    const pg::OpenRelation relation(view, AccessShareLock);
    return RelationIsSecurityView(relation.get());
}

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
        if (query->distinctClause != NIL && !query->hasDistinctOn) {
            // Each copy of a row has other rows behind it.
            if (!is_grouped(query) && !query->hasWindowFuncs && !query->hasTargetSRFs)
                query->groupClause = query->distinctClause;
            query->distinctClause = NIL;
        }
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
        if (entry->rtekind == RTE_RELATION) {
            return joined_by("/", {make_var(item, TableOidAttributeNumber, OIDOID),
                                   make_var(item, SelfItemPointerAttributeNumber, TIDOID)});
        }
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
