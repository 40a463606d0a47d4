#include "rewrite/placing.h"

#include "analyze/translate/equality.h"
#include "analyze/translate/scope.h"
#include "pg/compat.h"
#include "pg/padding.h"
#include "pg/planner.h"
#include "pg/queries.h"
#include "pg/time_spans.h"
#include "rewrite/constraints.h"
#include "rewrite/harmless.h"
#include "rewrite/refusal.h"
#include "rewrite/rewrite.h"
#include "rewrite/time/steps.h"

namespace rollup::rewrite {
namespace {

// The range table index for a table that the query does not have.
constexpr int nowhere = PG_INT32_MAX;

Node* parsed(const std::string& text) { return static_cast<Node*>(pg::call(stringToNode, text.c_str())); }

// The parser relabels a domain's value as its base type when it is passed to a function, but not when it is cast. This
// adds the relabelling to casts, so that equal() finds the same time in both.
void relabel_times(void* tree) {
    pg::walk(tree, [](Node* node, int) {
        auto* cast = PG_AS(FuncExpr, node);
        if (cast == nullptr || list_length(cast->args) != 1 || !IsA(linitial(cast->args), Var)) return true;
        auto* column = static_cast<Expr*>(linitial(cast->args));
        const Oid base = pg::call(getBaseType, pg::type_of(pg::node(column)));
        if (cast->funcformat != COERCE_EXPLICIT_CALL && pg::is_point_in_time(base) &&
            base != pg::type_of(pg::node(column)))
            linitial(cast->args) = pg::call(makeRelabelType, column, base, -1, InvalidOid, COERCE_IMPLICIT_CAST);
        return true;
    });
}

// Collects the clauses that filter a table's rows on their way up to the first outer join that pads them.
class Ascent {
public:
    explicit Ascent(int place) : place_(place) {}

    bool finds_in(Node* tree) {
        if (const auto* reference = PG_AS(RangeTblRef, tree)) return reference->rtindex == place_;
        if (auto* list = PG_AS(FromExpr, tree)) {
            if (std::ranges::none_of(pg::items<Node>(list->fromlist), [&](Node* item) { return finds_in(item); }))
                return false;
            if (!is_over_) filters.push_back(&list->quals);
            return true;
        }
        auto* join = castNode(JoinExpr, tree);
        const bool is_left = finds_in(join->larg);
        if (!is_left && !finds_in(join->rarg)) return false;
        const bool pads = join->jointype == (is_left ? JOIN_RIGHT : JOIN_LEFT);
        if (!is_over_ && (pads || join->jointype == JOIN_INNER)) filters.push_back(&join->quals);
        is_over_ = is_over_ || pads || join->jointype == JOIN_FULL;
        return true;
    }

    std::vector<Node**> filters;

private:
    int place_;
    bool is_over_ = false;
};

std::optional<int> find_among(const std::vector<int>& tables, const analyze::FlatQuery& level,
                              const analyze::Source& source) {
    const auto found = std::ranges::find_if(tables, [&](int place) {
        const RangeTblEntry* entry = level.entry(place);
        return entry->relid == source.relation &&
               (entry->inh == source.with_children || !pg::relation_facts(source.relation).value().has_children);
    });
    return found != tables.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace

Placing::Placing(const catalog::Rollup& rollup, analyze::FlatQuery& level) : level_(level) {
    relabel_times(level.query);
    relabel_times(pg::list_of(level.conditions));
    const analyze::Summary& summary = rollup.analysis.summary.value();
    for (const int index : summary.sources) {
        const analyze::Source& source = rollup.analysis.survey.sources[index];
        std::optional<int> place = find_among(level.tables, level, source);
        if (!place) place = find_among(level.padded_tables, level, source);
        if (place) places[index] = *place;
    }
    // The groups can stand in one place only, and an outer join's condition may need a source in another.
    if (places.size() > 1 && level.has_outer_join) {
        const std::map<int, int> found = places;
        const auto serves_alone = [&](const auto& place) {
            places = {place};
            return !leave_out_missing(rollup);
        };
        if (std::ranges::none_of(found, serves_alone)) throw Refusal{"it has a join, and the query has an outer join"};
    } else if (const std::optional<Oid> needed = leave_out_missing(rollup)) {
        const std::string name = pg::relation_name(*needed);
        if (places.empty())
            throw Refusal{fmt::format(R"(the query does not group the rows of "{}" that it does)", name)};
        throw Refusal{fmt::format(R"(its join with "{}", which the query lacks, may lose or repeat rows)", name),
                      "A foreign key on NOT NULL columns, valid and not deferrable, would show that it does not."};
    }
    for (Node*& condition : conditions) condition = placed(condition);

    is_padded = core::holds(level.padded_tables, places.begin()->second);
    if (!is_padded) {
        filters = core::each(level.conditions, [&](Node* const& condition) { return const_cast<Node**>(&condition); });
        return;
    }
    if (std::ranges::any_of(pg::items<RangeTblEntry>(level.query->rtable), &RangeTblEntry::lateral))
        throw Refusal{"the query has LATERAL beside an outer join"};
    const int place = places.begin()->second;
    pg::forget_padding(level.query, place);
    for (Node* condition : level.conditions) pg::forget_padding(condition, place);
    Ascent ascent(place);
    ascent.finds_in(pg::node(level.query->jointree));
    filters = ascent.filters;
}

// Leaves out the sources that the query lacks, where foreign keys allow it. Returns a table that cannot be left out, if
// any. A table that refers to no other missing one is left out first.
std::optional<Oid> Placing::leave_out_missing(const catalog::Rollup& rollup) {
    const analyze::Summary& summary = rollup.analysis.summary.value();
    const std::vector<analyze::Source>& sources = rollup.analysis.survey.sources;
    conditions = core::each(summary.conditions, parsed);
    foreign_keys.clear();
    stand_ins_.clear();
    std::vector<int> missing = summary.sources;
    std::erase_if(missing, [&](int source) { return places.contains(source); });
    while (!missing.empty()) {
        std::optional<Reference> reference;
        const auto found = std::ranges::find_if(
            missing, [&](int source) { return (reference = take_reference(sources, source, conditions)).has_value(); });
        if (!reference) return sources[missing[0]].relation;
        missing.erase(found);
        foreign_keys.push_back(reference->constraint);
        for (const auto& [key, referring] : reference->columns) {
            if (key->vartype == referring->vartype && key->vartypmod == referring->vartypmod &&
                key->varcollid == referring->varcollid && analyze::equality_is_identity(pg::node(key)))
                stand_ins_[{key->varno, key->varattno}] = referring;
        }
    }
    return std::nullopt;
}

Node* Placing::placed(Node* tree) const {
    relabel_times(tree);
    return pg::rewrite(tree, [&](Node* node, int) -> Node* {
        if (!IsA(node, Var)) return nullptr;
        const Var* column = castNode(Var, node);
        while (stand_ins_.contains({column->varno, column->varattno}))
            column = stand_ins_.at({column->varno, column->varattno});
        Var* var = pg::copy(column);
        const auto place = places.find(column->varno - 1);
        var->varnosyn = var->varno = place != places.end() ? place->second : nowhere;
        return pg::node(var);
    });
}

Node* Placing::stored(const std::string& text) const { return placed(parsed(text)); }

Query* Placing::select_from(const std::set<int>& items) const {
    std::vector<RangeTblEntry*> entries;
    for (const int item : items) {
        while (std::ssize(entries) < item - 1) entries.push_back(pg::call([] { return pg::empty_entry(); }));
        entries.push_back(pg::copy(entry(item)));
    }
    Query* query = pg::select_from(entries);
    pg::call(pg::copy_permissions, query, level_.query);
    query->hasSubLinks = pg::contains(query, [](Node* node, int) { return IsA(node, SubLink); });
    return query;
}

bool Placing::is_source_column(Node* node, int depth) const {
    return analyze::is_own_var(node, depth) &&
           std::ranges::any_of(places, [&](const auto& place) { return place.second == castNode(Var, node)->varno; });
}

bool Placing::reads_source(Node* expression) const {
    return pg::contains(expression, [&](Node* node, int depth) { return is_source_column(node, depth); });
}

bool Placing::reads_left_out(Node* expression) {
    return pg::contains(expression,
                        [](Node* node, int) { return IsA(node, Var) && castNode(Var, node)->varno == nowhere; });
}

bool Placing::is_never_null(Node* expression) const {
    if (!is_source_column(expression, 0) || castNode(Var, expression)->varattno <= 0) return false;
    const RangeTblEntry* source = entry(castNode(Var, expression)->varno);
    const pg::OpenRelation table(source->relid, AccessShareLock);
    // A child table need not have its parent's constraint.
    return (!source->inh || !table->rd_rel->relhassubclass || source->relkind == RELKIND_PARTITIONED_TABLE) &&
           pg::is_not_null(table.get(), castNode(Var, expression)->varattno);
}

bool Placing::is_null_if_padded(Node* value) const { return !is_padded || (reads_source(value) && is_strict(value)); }

bool Placing::fails_if_padded(Node* condition) const {
    return !is_padded || !bms_is_empty(pg::call(find_nonnullable_rels, condition));
}

std::string Placing::spell(Node* expression) const {
    const auto is_foreign = [&](Node* node, int depth) {
        return IsA(node, SubLink) || (IsA(node, Var) && !is_source_column(node, depth));
    };
    if (!explains || pg::contains(expression, is_foreign)) return "an expression";
    core::Strings names;
    Node* numbered = pg::rewrite(expression, [&](Node* node, int) -> Node* {
        if (!IsA(node, Var)) return nullptr;
        Var* var = pg::copy(castNode(Var, node));
        names.emplace_back(pg::call(get_rte_attribute_name, entry(var->varno), var->varattno));
        var->varattno = static_cast<AttrNumber>(names.size());
        return pg::node(var);
    });
    return analyze::expression_sql(numbered, [&](size_t number) { return names.at(number - 1); });
}

}  // namespace rollup::rewrite
