#include "analyze/translate/recursion.h"

#include "analyze/translate/deparse.h"
#include "analyze/translate/domain.h"
#include "analyze/translate/equality.h"
#include "analyze/translate/set_operations.h"
#include "core/rounds.h"

namespace rollup::analyze {
namespace {

// The stage's columns are the CTE's, then the outer values that it refers to, then the two of a CYCLE clause.
class RecursionBuilder {
public:
    RecursionBuilder(const Scope::Cte& cte, Query* query, std::optional<Table> domain)
        : builder_(cte.owner->builder()),
          owner_(*cte.owner),
          cte_(cte.definition),
          scope_(builder_, query, cte.owner),
          operation_(castNode(SetOperationStmt, query->setOperations)),
          domain_(std::move(domain)),
          width_(list_length(operation_->colTypes)) {}

    Table build() {
        if (cte_->search_clause != nullptr && !operation_->all) throw Unsupported{"SEARCH stands beside UNION"};
        add_columns();
        const Table first = read_operand(scope_, {domain_}, operation_->larg);
        const NodeId base = give(first, {"0::bigint"}, {"1::bigint"});

        core::Recurring recurring{level_, {}};
        const auto own = [&](ColumnId stored) {
            const ColumnId column =
                builder_.add_column(builder_.type(stored), pg::collation_of(builder_.reference(stored)));
            recurring.stored[column] = stored;
            return column;
        };
        before_ = core::each(columns_, own);
        const core::Expr level = core::Expr::of(own(level_));
        const core::Expr copies = operation_->all ? core::Expr::of(own(copies_)) : core::Expr{};
        const NodeId start = builder_.plan.add(std::move(recurring));
        const Table next = read_step(as_seen(start, before_));
        if (core::linear_step(builder_.plan, start, next.node).empty() ||
            !builder_.plan.provides(next.node).contains(level.columns[0]))
            throw Unsupported{"the recursive step combines several of its rows, as DISTINCT, a window or LIMIT does"};
        return add_stage({base, give(next, level, copies), columns_, level_});
    }

    [[nodiscard]] Columns carried(const Columns& all) const {
        return {all.begin() + width_, all.begin() + width_ + (domain_ ? std::ssize(domain_->columns) : 0)};
    }
    [[nodiscard]] Columns carried() const { return carried(columns_); }

private:
    void add_columns() {
        for (int i = 0; i < width_; i++) {
            columns_.push_back(
                builder_.add_column(list_nth_oid(operation_->colTypes, i), list_nth_oid(operation_->colCollations, i)));
        }
        for (const ColumnId column : domain_ ? domain_->columns : Columns{})
            columns_.push_back(
                builder_.add_column(builder_.type(column), pg::collation_of(builder_.reference(column))));
        if (const CTECycleClause* cycle = cte_->cycle_clause) {
            columns_.push_back(builder_.add_column(cycle->cycle_mark_type, cycle->cycle_mark_collation));
            columns_.push_back(builder_.add_column(BYTEAARRAYOID));
        }
        if (columns_.empty()) throw Unsupported{"the recursion has no columns"};
        level_ = builder_.add_column(INT8OID);
        copies_ = builder_.add_column(INT8OID);
    }

    Table read_step(const Table& start) {
        if (domain_) pass_outer_values();
        owner_.recurring.insert_or_assign(cte_->ctename, start);
        Table next = read_operand(scope_, {}, operation_->rarg);
        std::ranges::copy(carried(before_), std::back_inserter(next.columns));
        if (const CTECycleClause* cycle = cte_->cycle_clause) {
            auto* mark = reinterpret_cast<Expr*>(builder_.reference(before_.end()[-2]));
            builder_.filter(next.node, pg::node(pg::call(make_opclause, cycle->cycle_mark_neop, BOOLOID, false, mark,
                                                         reinterpret_cast<Expr*>(cycle->cycle_mark_value), InvalidOid,
                                                         cycle->cycle_mark_collation)));
        }
        return next;
    }

    // The step reads the outer values from the row that it starts from. Only the step's own WHERE and select list are
    // sure to see that row.
    void pass_outer_values() {
        const auto* leaf = PG_AS(RangeTblRef, operation_->rarg);
        Query* rest = leaf != nullptr ? pg::copy(scope_.entry(leaf->rtindex)->subquery) : nullptr;
        if (rest != nullptr) {
            rest->targetList = NIL;
            rest->jointree->quals = nullptr;
        }
        if (rest == nullptr || !columns_in(rest).empty() || !columns_in(scope_.query()->cteList).empty())
            throw Unsupported{"the FROM clause of a recursion's step refers to the query around it"};
        Query*& step = scope_.entry(leaf->rtindex)->subquery;
        step = castNode(Query, substituted(builder_, step, domain_.value().columns, carried(before_)));
    }

    // A half's rows under the stage's columns.
    NodeId give(const Table& half, const core::Expr& level, const core::Expr& copies) {
        core::Union::Branch branch{half.node, {{level_, level}}};
        if (operation_->all) branch.values[copies_] = copies;
        for (size_t i = 0; i < half.columns.size(); i++)
            branch.values[columns_[i]] = converted(builder_, half.columns[i], columns_[i]);
        if (cte_->cycle_clause != nullptr) mark_cycles(branch.values);
        return builder_.plan.add(core::Union{{branch}});
    }

    // The path of a CYCLE clause is an array of rows without a named type, so their images are stored in its place.
    void mark_cycles(std::map<ColumnId, core::Expr>& values) const {
        const CTECycleClause* cycle = cte_->cycle_clause;
        core::Strings fields;
        Columns reads;
        for (int i = 0; i < width_; i++) {
            if (!pg::call(list_member, cycle->cycle_col_list, list_nth(cte_->ctecolnames, i))) continue;
            if (!equality_is_identity(builder_.reference(columns_[i])))
                throw Unsupported{"CYCLE names a column whose equal values can differ, as 1.0 and 1.00 do"};
            fields.push_back(values.at(columns_[i]).sql);
            std::ranges::copy(values.at(columns_[i]).columns, std::back_inserter(reads));
        }
        const std::string place = core::image(fields);
        const std::string otherwise = Builder::render(cycle->cycle_mark_default).sql;
        core::Expr mark{otherwise};
        core::Expr path{"ARRAY[" + place + "]", reads};
        if (!before_.empty()) {
            reads.push_back(before_.back());
            const std::string so_far = core::name(before_.back());
            mark = {fmt::format("CASE WHEN {} = ANY ({}) THEN {} ELSE {} END", place, so_far,
                                Builder::render(cycle->cycle_mark_value).sql, otherwise),
                    reads};
            path = {so_far + " || " + path.sql, reads};
        }
        values[columns_.end()[-2]] = mark;
        values[columns_.back()] = path;
    }

    // The columns that a reference to the CTE has.
    Table as_seen(NodeId node, const Columns& all) {
        Table table{node, {all.begin(), all.begin() + width_}};
        const auto withhold = [&](Oid type, const char* reason) {
            table.columns.push_back(builder_.compute(table.node, type, {"NULL"}));
            builder_.withheld[table.columns.back()] = reason;
        };
        if (const CTESearchClause* search = cte_->search_clause)
            withhold(search->search_breadth_first ? RECORDOID : RECORDARRAYOID,
                     "the query reads the column of a SEARCH clause");
        if (cte_->cycle_clause != nullptr) {
            table.columns.push_back(all.end()[-2]);
            withhold(RECORDARRAYOID, "the query reads the path of a CYCLE clause");
        }
        return table;
    }

    Table add_stage(const core::Recursive& halves) {
        const auto count = [&] { return builder_.add_column(INT8OID); };
        NodeId node = 0;
        if (operation_->all) {
            node = builder_.plan.add(core::Recursion{halves, copies_, count()});
        } else {
            require_equality(builder_, columns_);
            for (const ColumnId column : columns_) {
                if (pg::call(lookup_type_cache, pg::call(getBaseType, builder_.type(column)), TYPECACHE_LT_OPR)
                        ->lt_opr == InvalidOid)
                    throw Unsupported{"a recursion with UNION has a column that cannot be sorted"};
            }
            node = builder_.plan.add(core::Closure{halves, count(), count(), count(), builder_.add_column(BOOLOID)});
        }
        builder_.note(node,
                      {"recursion " + pg::quote_name(cte_->ctename), core::Strategy::delta,
                       operation_->all
                           ? "a stage counts the rows of each round, and a change is followed round by round"
                           : "a stage counts the ways to each row, and a row that loses its support is derived again"});
        if (operation_->all)
            node = builder_.plan.add(
                core::Lateral{node, {"rollup.series(1, " + core::name(copies_) + ")", {copies_}}, {}});
        Table table = as_seen(node, columns_);
        table.order = core::Expr::of(level_);
        return table;
    }

    Builder& builder_;
    Scope& owner_;
    const CommonTableExpr* cte_;
    Scope scope_;
    const SetOperationStmt* operation_;
    std::optional<Table> domain_;
    int width_;
    Columns columns_;
    Columns before_;  // the same, of the row that the step starts from
    ColumnId level_ = 0;
    ColumnId copies_ = 0;
};

}  // namespace

Table read_recursion(const Scope::Cte& cte, Query* query) { return RecursionBuilder(cte, query, std::nullopt).build(); }

Table join_recursion(const Scope::Cte& cte, NodeId rows, Query* query, const OuterCondition& outer) {
    const Domain domain(cte.owner->builder(), rows, columns_in(query));
    RecursionBuilder recursion(cte, castNode(Query, domain.redirected(query)), domain.table());
    Table table = recursion.build();
    const Match match = domain.match(recursion.carried());
    table.node = join(*cte.owner, outer ? core::Join::left_outer : core::Join::inner, rows, table.node,
                      outer ? match.with(outer(table.columns)) : match);
    return table;
}

bool may_be_endless(const core::Plan& plan, NodeId node) {
    const auto is_endless = [](const core::Operator& op) {
        const auto* rerun = std::get_if<core::Rerun>(&op);
        return std::holds_alternative<core::Recurring>(op) || (rerun != nullptr && !rerun->one_row);
    };
    const auto reads_all = [](const core::Operator& op) {
        return std::holds_alternative<core::Rerun>(op) || std::holds_alternative<core::Aggregate>(op);
    };
    return plan.reaches(node, is_endless, reads_all);
}

bool may_stop_a_recursion(Node* expression) {
    const auto* link = PG_AS(SubLink, expression);
    const bool is_lazy = link != nullptr
                             ? link->subLinkType == EXISTS_SUBLINK || link->subLinkType == ANY_SUBLINK ||
                                   link->subLinkType == ALL_SUBLINK
                             : IsA(expression, CaseExpr) || IsA(expression, CoalesceExpr) || is_orclause(expression);
    return is_lazy && pg::contains(expression, [&](Node* node, int) {
               const auto* cte = PG_AS(CommonTableExpr, node);
               if (cte == nullptr || !cte->cterecursive || cte->cycle_clause != nullptr) return false;
               return castNode(SetOperationStmt, castNode(Query, cte->ctequery)->setOperations)->all &&
                      (!columns_in(cte->ctequery).empty() || (link != nullptr && link->subLinkType == EXISTS_SUBLINK));
           });
}

}  // namespace rollup::analyze
