#include "analyze/translate/rerun.h"

#include "analyze/facts/purity.h"
#include "analyze/facts/table_kinds.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/domain.h"
#include "analyze/translate/feeding.h"
#include "analyze/translate/lower.h"
#include "analyze/translate/query.h"
#include "analyze/translate/standalone.h"
#include "pg/compat.h"

namespace rollup::analyze {
namespace {

void watch(Builder& builder, core::Rerun& rerun, const Source& source, const std::set<int>& attributes) {
    core::Scan scan{builder.survey().source_index(source)};
    const pg::OpenRelation table(source.relation, AccessShareLock);
    for (const int number : attributes) {
        const auto* attribute = table.attribute(number);
        rerun.watched_columns.push_back(builder.add_column(attribute->atttypid, attribute->attcollation));
        scan.attributes[rerun.watched_columns.back()] = number;
    }
    rerun.watched.push_back(builder.plan.add(std::move(scan)));
}

// A stage for the query, which must stand alone, and that watches nothing yet.
core::Rerun stage_for(Builder& builder, Query* query, const Excuse& excuse) {
    const auto item = standalone_sql(query);
    if (!item) throw Unsupported{excuse.reason};
    const Columns columns = core::each(visible_targets(query), [&](Node* target) {
        return builder.add_column(pg::type_of(target), pg::collation_of(target));
    });
    return {builder.plan.add(core::Unit{}), {}, *item, columns};
}

void watch_all(Builder& builder, core::Rerun& rerun, const Survey& part) {
    rerun.always = part.moves_alone() || part.calls_volatile || part.checks_clock_words;
    for (const Source& source : part.sources) watch(builder, rerun, source, part.reads.at(source.relation));
    for (const Oid view : part.views) rerun.views += pg::call(pg_get_querydef, pg::view_query(view), false);
}

NodeId add_rerun(Builder& builder, const core::Rerun& rerun, const Excuse& excuse) {
    const NodeId node = builder.plan.add(rerun);
    builder.reasons[node] = excuse.reason;
    builder.note(node, {excuse.subject, core::Strategy::recompute,
                        fmt::format("it is run again and compared {}: {}",
                                    rerun.always ? "at each refresh" : "when what it reads changes", excuse.reason)});
    return node;
}

// Whether the query's author may rely on the order of its rows.
bool has_natural_order(Query* query) {
    const auto reads_relation = [](Node* node, int) {
        return IsA(node, RangeTblEntry) && castNode(RangeTblEntry, node)->rtekind == RTE_RELATION;
    };
    return query->sortClause != NIL || query->hasRecursive || !pg::contains(query, reads_relation);
}

Table rerun_beside(Builder& builder, Scope* outer, std::optional<NodeId> rows, const Query* part, bool one_row,
                   const OuterCondition& condition, const Excuse& excuse) {
    Query* query = builder.as_0_1 ? nullptr : with_outer_ctes(part, outer);
    const core::ColumnSet outside = columns_in(query);
    if (query == nullptr || !std::ranges::includes(rows ? builder.plan.provides(*rows) : core::ColumnSet{}, outside))
        throw Unsupported{excuse.reason};
    std::optional<Domain> domain;
    if (!outside.empty()) {
        // The server would call a volatile function for each outer row, but the stage would only for each distinct
        // value.
        if (survey(query).calls_volatile) throw Unsupported{excuse.reason};
        domain.emplace(builder, rows.value(), outside, "values for " + excuse.subject);
        query = castNode(Query, domain->redirected(query));
    }
    const bool is_ordered = !one_row && has_natural_order(query);
    const std::vector<core::Rerun::Fed> fed = feed_subqueries(builder, query);
    core::Rerun rerun = stage_for(builder, query, excuse);
    rerun.fed = fed;
    watch_all(builder, rerun, survey(query));
    rerun.one_row = one_row;
    if (domain) std::tie(rerun.input, rerun.keys) = std::pair(domain->table().node, domain->table().columns);
    Table table{0, rerun.columns};
    if (is_ordered) {
        table.order = core::Expr::of(rerun.columns.emplace_back(builder.add_column(INT8OID)));
        rerun.item.sql = core::nested(core::select({"*", "row_number() OVER ()"}, rerun.item.sql + " sorted"));
    }
    table.node = add_rerun(builder, rerun, excuse);
    if (!rows) return table;

    if (!domain && !condition) {
        table.node = builder.plan.add(core::Join{core::Join::inner, *rows, {table.node, {"true"}}, one_row});
        return table;
    }
    Scope none(builder, nullptr, outer);
    const Match match = domain ? domain->match(rerun.keys) : Match{};
    table.node = join(outer != nullptr ? *outer : none, condition ? core::Join::left_outer : core::Join::inner, *rows,
                      table.node, condition ? match.with(condition(table.columns)) : match);
    if (!condition) std::get<core::Join>(builder.plan.nodes[table.node].op).domain = rerun.input;
    return table;
}

}  // namespace

Table rerun_query(Builder& builder, Scope* outer, std::optional<NodeId> rows, const Query* query,
                  const OuterCondition& condition, const Excuse& excuse) {
    return rerun_beside(builder, outer, rows, query, false, condition, excuse);
}

Table rerun_entry(Scope& scope, std::optional<NodeId> rows, const RangeTblEntry* entry, const OuterCondition& condition,
                  const std::string& reason) {
    if (entry->rtekind == RTE_VALUES) throw Unsupported{reason};
    const Excuse excuse{pg::quote_name(entry->eref->aliasname), reason};
    if (entry->rtekind == RTE_SUBQUERY)
        return rerun_query(scope.builder(), &scope, rows, castNode(Query, scope.bind(entry->subquery)), condition,
                           excuse);
    RangeTblEntry* own = pg::copy(entry);
    own->ctelevelsup++;
    own->functions = reinterpret_cast<List*>(one_level_in(scope.bind(own->functions)));
    own->tablefunc = reinterpret_cast<TableFunc*>(one_level_in(scope.bind(own->tablefunc)));
    Query* query = make_select(pg::items<Node>(pg::call(pg::columns_of_entry, own)), own);
    return rerun_query(scope.builder(), &scope, rows, query, condition, excuse);
}

NodeId rerun_relation(Scope& scope, int index, const std::string& reason) {
    Builder& builder = scope.builder();
    RangeTblEntry* entry = scope.entry(index);
    const auto reads_more = [](Node* node, int) { return IsA(node, Var) || IsA(node, SubLink); };
    if (builder.as_0_1 || pg::contains(entry->tablesample, reads_more)) throw Unsupported{reason};
    const std::set<int> attributes = selected_attributes(scope.query(), entry);
    const std::vector<Node*> targets = core::each(attributes, [&](int attribute) {
        return pg::call([&] {
            if (attribute == 0) return pg::node(makeWholeRowVar(entry, 1, 0, false));
            Oid type = InvalidOid;
            int32 typmod = -1;
            Oid collation = InvalidOid;
            get_atttypetypmodcoll(entry->relid, static_cast<AttrNumber>(attribute), &type, &typmod, &collation);
            return pg::node(makeVar(1, static_cast<AttrNumber>(attribute), type, typmod, collation, 0));
        });
    });
    const Excuse excuse{pg::quote_name(pg::relation_name(entry->relid)), reason};
    core::Rerun rerun = stage_for(builder, make_select(targets, pg::copy(entry)), excuse);
    auto column = rerun.columns.begin();
    for (const int attribute : attributes) scope.define(index, attribute, *column++);

    if (entry->relkind == RELKIND_VIEW) {
        Query* definition = pg::view_query(entry->relid);
        Survey part = survey(definition);
        part.views.push_back(entry->relid);
        watch_all(builder, rerun, part);
        scope.reads_sorted_rows = scope.reads_sorted_rows || has_natural_order(definition);
    } else if (const Source source{entry->relid, entry->inh}; core::holds(builder.survey().sources, source)) {
        watch(builder, rerun, source, builder.survey().reads.at(entry->relid));
    }
    return add_rerun(builder, rerun, excuse);
}

void narrow_rerun(Builder& builder, NodeId relation, std::vector<Node*>& conditions) {
    auto& rerun = std::get<core::Rerun>(builder.plan.nodes[relation].op);
    if (!rerun.always) return;
    const auto own = std::stable_partition(conditions.begin(), conditions.end(), std::not_fn(only_moves));
    if (own != conditions.end()) rerun.condition.sql = deparse(make_and({own, conditions.end()}), core::name);
    conditions.erase(own, conditions.end());
}

Node* rerun_value(Builder& builder, Scope* scope, NodeId& rows, Node* expression, const Excuse& excuse) {
    const Table table =
        rerun_beside(builder, scope, rows, make_select({one_level_in(expression)}), true, nullptr, excuse);
    rows = table.node;
    return builder.reference(table.columns[0]);
}

Table rerun_constant(Builder& builder, Node* expression, const Excuse& excuse) {
    return rerun_beside(builder, nullptr, std::nullopt, make_select({expression}), true, nullptr, excuse);
}

void require_watched(const Builder& builder, const RangeTblEntry* relation) {
    const auto& unwatched = builder.survey().unwatched_relations;
    if (relation->tablesample != nullptr) throw Unsupported{purity_of(pg::node(relation->tablesample)).reason};
    if (unwatched.contains(relation->relid)) throw Unsupported{unwatched.at(relation->relid)};
    if (relation->relkind != RELKIND_VIEW) return;
    // What lies behind a live view means nothing to the user, and has no part that could be watched.
    for (const RangeTblEntry* read : pg::items<RangeTblEntry>(pg::view_query(relation->relid)->rtable)) {
        if (read->rtekind == RTE_RELATION && is_live_scan(read->relid) && unwatched.contains(read->relid))
            throw Unsupported{unwatched.at(read->relid)};
    }
    // A view is read with its owner's rights to lock rows and to read what is no source, and with its owner's user
    // mappings.
    const bool is_anothers = pg::relation_facts(relation->relid).value().owner != GetUserId();
    const auto locks = [](Node* node, int) { return IsA(node, Query) && castNode(Query, node)->rowMarks != NIL; };
    if (is_anothers && pg::contains(pg::view_query(relation->relid), locks)) throw Unsupported{"the query locks rows"};
    const Survey part = unwatched.empty() ? Survey{} : survey(pg::view_query(relation->relid));
    if (!part.unwatched_relations.empty() && (is_anothers || part.watches_nothing()))
        throw Unsupported{part.unwatched_relations.begin()->second};
}

void require_something_watched(const Builder& builder, Scope* outer, const Query* query) {
    const Query* whole = builder.survey().unwatched_relations.empty() ? nullptr : with_outer_ctes(query, outer);
    if (whole == nullptr) return;
    const Survey part = survey(whole);
    if (!part.unwatched_relations.empty() && part.watches_nothing())
        throw Unsupported{part.unwatched_relations.begin()->second};
}

}  // namespace rollup::analyze
