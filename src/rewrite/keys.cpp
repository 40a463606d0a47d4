#include "rewrite/keys.h"

#include "analyze/translate/scope.h"
#include "pg/compat.h"
#include "rewrite/grains.h"
#include "rewrite/ranges.h"
#include "rewrite/refusal.h"
#include "rewrite/rewrite.h"
#include "rewrite/sameness.h"
#include "rewrite/stored_groups.h"

namespace rollup::rewrite {

Node* conformed(Node* value, Node* original) {
    Node* result = pg::call([&]() -> Node* {
        if (getBaseType(exprType(value)) != getBaseType(exprType(original))) return nullptr;
        return applyRelabelType(value, exprType(original), exprTypmod(original), exprCollation(original),
                                COERCE_IMPLICIT_CAST, -1, false);
    });
    if (result == nullptr) throw Refusal{"it would give a value of another type"};
    return result;
}

Keys::Keys(const catalog::Rollup& rollup, const analyze::FlatQuery& level, std::map<int, int> places)
    : use{rollup.definition.table, rollup.fingerprint}, rollup_(&rollup), level_(&level), places_(std::move(places)) {
    for (const auto& [column, text] : rollup.analysis.summary.value().keys) {
        Node* expression = stored(text);
        if (reads_source(expression)) keys_.push_back({column, expression, has_one_spelling(expression)});
    }
    std::ranges::stable_sort(keys_, {}, [](const Key& key) {
        const auto grain = grain_kept_by(key.expression);
        return grain ? grain->unit : Grain::bin;
    });
}

Node* Keys::stored(const std::string& text) const {
    auto* tree = static_cast<Node*>(pg::call(stringToNode, text.c_str()));
    pg::walk(tree, [&](Node* node, int) {
        if (auto* var = PG_AS(Var, node)) var->varnosyn = var->varno = places_.at(var->varno - 1);
        return true;
    });
    return tree;
}

void Keys::rely_on(Node* expression) { use.dependence = std::max(use.dependence, dependence_of(expression)); }

bool Keys::is_source_column(Node* node, int depth) const {
    return analyze::is_own_var(node, depth) &&
           std::ranges::any_of(places_, [&](const auto& place) { return place.second == castNode(Var, node)->varno; });
}

bool Keys::reads_source(Node* expression) const {
    return pg::contains(expression, [&](Node* node, int depth) { return is_source_column(node, depth); });
}

const Keys::Key* Keys::find(Node* expression) const {
    const auto found = std::ranges::find_if(keys_, [&](const Key& key) {
        return nodeTag(key.expression) == nodeTag(expression) && pg::call(equal, key.expression, expression);
    });
    return found != keys_.end() ? &*found : nullptr;
}

Node* Keys::column(core::ColumnId id, Node* like, int depth) {
    if (!core::holds(use.columns, id)) use.columns.push_back(id);
    const auto number = static_cast<AttrNumber>(core::positions(use.columns, {id})[0] + 1);
    return pg::node(pg::call(makeVar, place(), number, pg::type_of(like), pg::call(exprTypmod, like),
                             pg::collation_of(like), depth));
}

Node* Keys::column_of(const Key& key, int depth) {
    rely_on(key.expression);
    return column(key.column, key.expression, depth);
}

Node* Keys::over_groups(const std::string& sql) {
    return pg::rewrite(parse_over_groups(*rollup_, sql), [&](Node* node, int) {
        return IsA(node, Var) ? column(castNode(Var, node)->varattno, node, 0) : nullptr;
    });
}

// A stage stores a domain as its base type, and has no modifiers. They are put back inside the subquery: outside, the
// planner would merge such a cast with the next, and a grouping set would no longer know its key.
Query* Keys::groups() const {
    Query* query = groups_query(*rollup_, use);
    auto* both = castNode(SetOperationStmt, query->setOperations);
    for (const Key& key : keys_) {
        for (const int position : core::positions(use.columns, {key.column})) {
            for (const RangeTblEntry* branch : pg::items<RangeTblEntry>(query->rtable)) {
                auto* target = list_nth_node(TargetEntry, branch->subquery->targetList, position);
                target->expr = reinterpret_cast<Expr*>(conformed(pg::node(target->expr), key.expression));
            }
            auto* output = castNode(Var, list_nth_node(TargetEntry, query->targetList, position)->expr);
            output->vartype = lfirst_oid(list_nth_cell(both->colTypes, position)) = pg::type_of(key.expression);
            output->vartypmod = lfirst_int(list_nth_cell(both->colTypmods, position)) =
                pg::call(exprTypmod, key.expression);
            output->varcollid = lfirst_oid(list_nth_cell(both->colCollations, position)) =
                pg::collation_of(key.expression);
        }
    }
    return query;
}

// A key with several spellings can still be compared, by the operators that made its groups.
Node* Keys::compared(Node* comparison, Oid op, Oid collation) {
    const List* sides =
        IsA(comparison, OpExpr) ? castNode(OpExpr, comparison)->args : castNode(ScalarArrayOpExpr, comparison)->args;
    for (Node* side : pg::items<Node>(sides)) {
        Node* value = pg::without_relabel(side);
        const Key* key = find(value);
        if (key == nullptr || key->has_one_spelling || collation != pg::collation_of(value)) continue;
        const Oid type = pg::call(getBaseType, pg::type_of(value));
        if (!pg::call(op_in_opfamily, op, pg::call(lookup_type_cache, type, TYPECACHE_BTREE_OPFAMILY)->btree_opf))
            break;
        return pg::rewrite_children(
            comparison, [&](Node* node, int depth) { return node == value ? column_of(*key) : replace(node, depth); },
            0);
    }
    return nullptr;
}

Node* Keys::null_test(NullTest* test) {
    for (const Key& key : keys_) {
        if (test->argisrow || !is_bucket_of(key.expression, pg::node(test->arg))) continue;
        NullTest* result = pg::copy(test);
        result->arg = reinterpret_cast<Expr*>(column_of(key));
        return pg::node(result);
    }
    return nullptr;
}

Node* Keys::range(const OpExpr* comparison) {
    if (list_length(comparison->args) != 2) return nullptr;
    std::vector<Node*> sides = pg::items<Node>(comparison->args);
    Oid op = comparison->opno;
    if (!reads_source(sides[0])) {
        std::swap(sides[0], sides[1]);
        op = pg::call(get_commutator, op);
    }
    Node* time = pg::without_relabel(sides[0]);
    for (const Key& key : keys_) {
        if (op == InvalidOid || !is_bucket_of(key.expression, time)) continue;
        if (Keys(*this).try_translate(time)) break;
        if (const auto found = range_on_key(time, op, sides[1], key.expression, column_of(key))) {
            use.edges.push_back(found->edge);
            return found->condition;
        }
    }
    return nullptr;
}

Node* Keys::bucket(Node* call) {
    const std::optional<Grain> coarse = grain_read_by(call);
    if (!coarse) return nullptr;
    for (const Key& key : keys_) {
        const std::optional<Grain> fine = grain_kept_by(key.expression);
        if (!fine) continue;
        const Use before = use;
        if (Node* result = coarsened(call, *coarse, column_of(key), *fine, time_zone_of(rollup_->definition.options))) {
            // Whether a bin lies in one day rests on the zone, though the bin itself does not.
            if (fine->unit == Grain::bin)
                use.dependence = std::max(use.dependence, std::min(dependence_of(call), Dependence::time_zone));
            return result;
        }
        use = before;
    }
    return nullptr;
}

Node* Keys::replace(Node* node, int depth) {
    const auto* aggregate = PG_AS(Aggref, node);
    const auto* grouping = PG_AS(GroupingFunc, node);
    if ((aggregate != nullptr && static_cast<int>(aggregate->agglevelsup) == depth) ||
        (grouping != nullptr && static_cast<int>(grouping->agglevelsup) == depth && depth > 0))
        throw Refusal{"a subquery holds an aggregate of the query around it"};
    if (is_source_column(node, depth)) {
        Var own = *castNode(Var, node);
        own.varlevelsup = 0;
        const Key* key = find(pg::node(&own));
        if (key == nullptr)
            throw Refusal{fmt::format("its keys do not tell {} as the query uses it", spell(pg::node(&own)))};
        if (!key->has_one_spelling)
            throw Refusal{fmt::format("equal values of {} can print differently", spell(pg::node(&own)))};
        return column_of(*key, depth);
    }
    if (depth > 0) return nullptr;
    if (const Key* key = find(node); key != nullptr && key->has_one_spelling) return column_of(*key);
    if (auto* test = PG_AS(NullTest, node)) return null_test(test);
    if (const auto* any = PG_AS(ScalarArrayOpExpr, node)) return compared(node, any->opno, any->inputcollid);
    const auto* op = PG_AS(OpExpr, node);
    if (op == nullptr) return bucket(node);
    Node* result = compared(node, op->opno, op->inputcollid);
    return result != nullptr ? result : range(op);
}

Node* Keys::translate(Node* expression) {
    return pg::rewrite(expression, [&](Node* node, int depth) { return replace(node, depth); });
}

std::optional<Node*> Keys::try_translate(Node* expression) {
    const Use before = use;
    try {
        return translate(expression);
    } catch (const Refusal&) {
        use = before;
        return std::nullopt;
    }
}

bool Keys::are_all_among(const std::vector<Node*>& expressions) const {
    return std::ranges::all_of(keys_, [&](const Key& key) {
        return std::ranges::any_of(expressions, [&](Node* other) { return pg::call(equal, key.expression, other); });
    });
}

bool Keys::is_never_null(Node* expression) const {
    if (!is_source_column(expression, 0) || castNode(Var, expression)->varattno <= 0) return false;
    const RangeTblEntry* entry = level_->entry(castNode(Var, expression)->varno);
    const pg::OpenRelation table(entry->relid, AccessShareLock);
    // A child table need not have its parent's constraint.
    return (!entry->inh || !table->rd_rel->relhassubclass || entry->relkind == RELKIND_PARTITIONED_TABLE) &&
           pg::is_not_null(table.get(), castNode(Var, expression)->varattno);
}

std::string Keys::spell(Node* expression) const {
    const auto is_foreign = [&](Node* node, int depth) {
        return IsA(node, SubLink) || (IsA(node, Var) && !is_source_column(node, depth));
    };
    if (!explains || pg::contains(expression, is_foreign)) return "an expression";
    core::Strings names;
    Node* numbered = pg::rewrite(expression, [&](Node* node, int) -> Node* {
        if (!IsA(node, Var)) return nullptr;
        Var* var = pg::copy(castNode(Var, node));
        names.emplace_back(pg::call(get_rte_attribute_name, level_->entry(var->varno), var->varattno));
        var->varattno = static_cast<AttrNumber>(names.size());
        return pg::node(var);
    });
    return analyze::expression_sql(numbered, [&](size_t number) { return names.at(number - 1); });
}

}  // namespace rollup::rewrite
