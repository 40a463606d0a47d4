// The planner's half: finds the alternatives and plans them.
#include "analyze/facts/purity.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/time_spans.h"
#include "rewrite/branches.h"
#include "rewrite/candidates.h"
#include "rewrite/ctes.h"
#include "rewrite/match.h"
#include "rewrite/ragged.h"
#include "rewrite/refusal.h"
#include "rewrite/rewrite.h"

namespace rollup::rewrite {
namespace {

// Each alternative takes a run of the planner, so only the smallest rollups get one.
constexpr size_t most_alternatives = 4;

planner_hook_type next_planner = nullptr;

// A cached plan that passed over a rollup because of a setting has no alternative to switch to. It depends on this
// relation, which does not exist, and turning the setting on invalidates that in this session.
constexpr Oid settings_relation = 1;
bool depends_on_settings = false;

void plan_again_if_turned_on(PlannedStmt* plan) {
    plan->relationOids = pg::call(lappend_oid, plan->relationOids, settings_relation);
    depends_on_settings = true;
}

void on_setting(bool is_on, void*) {
    if (is_on && std::exchange(depends_on_settings, false)) plan_again(settings_relation);
}

class Search {
public:
    explicit Search(const Candidates& candidates) {
        std::multimap<BlockNumber, std::shared_ptr<const catalog::Rollup>> by_size;
        for (const auto& candidate : candidates) {
            const Oid table = candidate.first;
            note(table, attempt(table, [&] {
                     require_same_owner(table, candidate.second);
                     auto rollup = catalog::open_rollup(table);
                     require_fit(*rollup);
                     const pg::OpenRelation groups(rollup->table_of(rollup->analysis.summary.value().stage).relation,
                                                   AccessShareLock);
                     by_size.emplace(pg::call(RelationGetNumberOfBlocksInFork, groups.get(), MAIN_FORKNUM), rollup);
                 }));
        }
        for (const auto& [size, rollup] : by_size) rollups.push_back(rollup);
    }

    std::vector<std::shared_ptr<const catalog::Rollup>> rollups;  // the smallest first
    std::map<Oid, Refusal> refusals;                              // the first for each

    void note(Oid table, const std::optional<Refusal>& refusal) {
        if (refusal) refusals.emplace(table, *refusal);
    }

    // Answers each level from `preferred` if it can, and else from the smallest rollup that can. Nothing if
    // `preferred` answers none.
    std::vector<Use> answer(Query* query, const catalog::Rollup& preferred) {
        inline_ctes(query);
        std::vector<Use> uses;
        const std::vector<Query*> levels = grouping_levels(query);
        last_parameter_ = 0;
        pg::walk(query, [&](Node* node, int) {
            if (const auto* parameter = PG_AS(Param, node);
                parameter != nullptr && parameter->paramkind == PARAM_EXTERN)
                last_parameter_ = std::max(last_parameter_, parameter->paramid);
            return true;
        });
        for (int number = 0; number < std::ssize(levels); number++) {
            std::optional<Use> use = answer_level(levels[number], number, preferred);
            for (size_t i = 0; !use && levels.size() > 1 && i < rollups.size(); i++)
                use = answer_level(levels[number], number, *rollups[i]);
            if (use) uses.push_back(*use);
        }
        if (std::ranges::count(uses, preferred.definition.table, &Use::table) == 0) uses.clear();
        return uses;
    }

private:
    std::optional<Use> answer_level(Query* level, int number, const catalog::Rollup& rollup) {
        const Oid table = rollup.definition.table;
        if (refused_.contains({number, table})) return std::nullopt;
        std::optional<Use> use;
        note(table, attempt(table, [&] { use = answer_from(rollup, level, number, last_parameter_); }));
        if (use) {
            last_parameter_ = use->last_parameter;
        } else {
            refused_.emplace(number, table);
        }
        return use;
    }

    std::set<std::pair<int, Oid>> refused_;
    int last_parameter_ = 0;
};

struct Request {
    const char* text;
    int options;
    ParamListInfo parameters;

    // A server call.
    PlannedStmt* plan(Query* query) const {
        return (next_planner != nullptr ? next_planner : standard_planner)(query, text, options, parameters);
    }
};

// A custom plan may rely on the parameters' values, as in "status = $1" or "date_trunc($1, at)", so they are put in as
// constants.
Query* with_known_parameters(const Query* query, ParamListInfo parameters) {
    if (parameters == nullptr) return pg::copy(query);
    PlannerGlobal values{};
    values.type = T_PlannerGlobal;
    values.boundParams = parameters;
    PlannerInfo planner{};
    planner.type = T_PlannerInfo;
    planner.glob = &values;
    Node* result = pg::rewrite(pg::copy(query), [&](Node* node, int) {
        return IsA(node, Param) ? pg::call(eval_const_expressions, &planner, node) : nullptr;
    });
    return castNode(Query, result);
}

// Whether the answer relies on the settings staying as they were when the execution started.
bool follows_settings(const Use& use) {
    const auto is_mutable = [](Node* tree) { return pg::call(contain_mutable_functions, tree); };
    return use.dependence != Dependence::none || std::ranges::any_of(use.splits, [&](const Split& split) {
               return split.is_surveyed() || std::ranges::any_of(split.bounds, is_mutable, &Split::Bound::comparison);
           });
}

bool may_change_settings(Query* query) {
    const auto may = [](Oid function) {
        return function == F_SET_CONFIG ||
               (!pg::is_builtin(function) && pg::call(func_volatile, function) == PROVOLATILE_VOLATILE);
    };
    return pg::contains(query, [&](Node* node, int) { return std::ranges::any_of(analyze::functions_of(node), may); });
}

// Gives the planner the edges that are known already, for its estimates. Returns whether any bucket may fail.
bool estimate_edges(const Use& use, ParamListInfo parameters) {
    const auto rollup = catalog::open_rollup(use.table);
    bool may_fail = false;
    for (const Split& split : use.splits) {
        const auto can_move = [](Node* tree) { return pg::call(contain_mutable_functions, tree); };
        may_fail = may_fail || split.is_surveyed() || !has_known_bounds(split) ||
                   std::ranges::any_of(split.bounds, can_move, &Split::Bound::comparison);
        if (!has_known_bounds(split)) continue;
        Splitting splitting(rollup->definition.options, split, parameters);
        splitting.find_edges();
        may_fail = may_fail || !splitting.failing().empty();
    }
    return may_fail;
}

void make_plans(Alternative& alternative, Query* query, PlannedStmt* own, Request request) {
    if (std::ranges::any_of(alternative.uses, follows_settings)) {
        if ((request.options & CURSOR_OPT_FAST_PLAN) != 0)
            throw Refusal{"the query is a cursor, and the settings may change while that is open"};
        if (may_change_settings(query)) throw Refusal{"the statement calls a function that may change the settings"};
    }
    query->queryId = 0;  // or pg_stat_statements would count two plans
    request.parameters = parameters_for(alternative.uses, request.parameters);
    bool has_splits = false;
    bool may_fail = false;
    for (Use& use : alternative.uses) {
        has_splits = has_splits || !use.splits.empty();
        may_fail = (!use.splits.empty() && estimate_edges(use, request.parameters)) || may_fail;
        for (Split& split : use.splits) {
            const Request plain{request.text, 0, request.parameters};
            for (Node** statement : split.statements())
                *statement = pg::node(pg::call([&] { return plain.plan(castNode(Query, *statement)); }));
        }
    }
    Query* whole = has_splits ? without_failing_buckets(query) : query;
    alternative.plan = pg::call([&] { return request.plan(whole); });
    // Compiling cannot be cancelled, and a seal's condition may be of any length.
    alternative.plan->jitFlags = 0;
    if (!disregards_cost && cost_of(alternative) >= own->planTree->total_cost * most_widening(alternative.uses))
        throw Refusal{"the source is cheaper to read"};
    if (!may_fail) return;
    alternative.ragged = pg::call([&] { return request.plan(query); });
    alternative.ragged->jitFlags = 0;
}

std::vector<Alternative> find_alternatives(Search& search, const Query* query, PlannedStmt* own,
                                           const Request& request) {
    std::vector<Alternative> alternatives;
    std::set<std::vector<Oid>> seen;
    for (const auto& rollup : search.rollups) {
        const Oid table = rollup->definition.table;
        if (seen.size() == most_alternatives) {
            search.note(table, Refusal{"smaller rollups can answer the query"});
            continue;
        }
        Query* changed = with_known_parameters(query, request.parameters);
        Alternative alternative{nullptr, search.answer(changed, *rollup)};
        if (alternative.uses.empty() ||
            !seen.insert(core::each(alternative.uses, [](const Use& use) { return use.table; })).second)
            continue;
        search.refusals.erase(table);
        search.note(table, attempt(table, [&] {
                        make_plans(alternative, changed, own, request);
                        alternatives.push_back(alternative);
                    }));
    }
    return alternatives;
}

bool is_surely_cheap(const PlannedStmt* own, const Query* query, const Request& request) {
    const Cost cost = own->planTree->total_cost;
    const auto is_unknown_time = [](Node* node, int) {
        return IsA(node, Param) && pg::is_point_in_time(pg::type_of(node));
    };
    return cost < 2 * cost_of_use &&
           (request.parameters != nullptr || !pg::contains(const_cast<Query*>(query), is_unknown_time));
}

void add_alternatives(PlannedStmt* own, const Query* query, const Candidates& candidates, const Request& request) {
    std::optional<Refusal> for_all;
    if (!enabled) {
        plan_again_if_turned_on(own);
        for_all = {"rollup.rewrite is off"};
    } else if (own->rowMarks != NIL || own->hasModifyingCTE) {
        for_all = {"the statement locks rows, or writes in WITH"};
    } else if (!disregards_cost && is_surely_cheap(own, query, request)) {
        plan_again_if_turned_on(own);
        for_all = {"the source is cheaper to read"};
    }
    if (for_all) {
        for (const auto& [table, source] : candidates) tell_refused(table, *for_all);
        return;
    }
    std::map<Oid, Refusal> refusals;
    // Without an alternative this is rolled back, so the reader keeps no lock on a rollup.
    attempt(InvalidOid, [&] {
        Search search(candidates);
        const std::vector<Alternative> alternatives = find_alternatives(search, query, own, request);
        refusals = search.refusals;
        if (alternatives.empty()) throw Refusal{};
        hide_in(own, alternatives);
    });
    if (!refusals.empty()) plan_again_if_turned_on(own);
    for (const auto& [table, refusal] : refusals) {
        tell_refused(table, refusal);
        own->transientPlan = own->transientPlan || refusal.is_passing;
    }
    // A change to a rollup's options or objects invalidates NAME.
    for (const auto& [table, source] : candidates) own->relationOids = pg::call(lappend_oid, own->relationOids, table);
}

bool reads_named_rows(Query* query) {
    return pg::contains(query, [](Node* node, int) {
        return IsA(node, RangeTblEntry) && castNode(RangeTblEntry, node)->rtekind == RTE_NAMEDTUPLESTORE;
    });
}

PlannedStmt* plan_query(Query* query, const char* text, int options, ParamListInfo parameters) {
    const Request request{text, options, parameters};
    if (!may_group(query) || !is_allowed_here()) return request.plan(query);
    PlannedStmt* plan = pg::boundary([&]() -> PlannedStmt* {
        const Candidates candidates = candidates_for(query);
        // An alternative runs with named rows of its own, in place of a trigger's transition tables.
        if (candidates.empty() || reads_named_rows(query)) return nullptr;
        const Query* untouched = pg::copy(query);
        PlannedStmt* own = pg::call([&] { return request.plan(query); });
        add_alternatives(own, untouched, candidates, request);
        return own;
    });
    return plan != nullptr ? plan : request.plan(query);
}

}  // namespace

void define_settings() {
    DefineCustomBoolVariable("rollup.rewrite", "Lets the planner answer queries from rollups.", nullptr, &enabled, true,
                             PGC_USERSET, GUC_EXPLAIN, nullptr, on_setting, nullptr);
    DefineCustomBoolVariable("rollup.rewrite_floats", "Answers sums and statistics of floats from rollups too.",
                             "Their last digits may then differ.", &rewrites_floats, false, PGC_USERSET, GUC_EXPLAIN,
                             nullptr, on_setting, nullptr);
    DefineCustomBoolVariable("rollup.explain_rewrite", "Says for each rollup on a query's tables why it is not used.",
                             nullptr, &explains, false, PGC_USERSET, 0, nullptr, nullptr, nullptr);
    DefineCustomBoolVariable("rollup.force_rewrite", "Answers from rollups even where the source is cheaper to read.",
                             nullptr, &disregards_cost, false, PGC_USERSET, GUC_EXPLAIN, nullptr, on_setting, nullptr);
}

void install_planner_hook() { next_planner = std::exchange(planner_hook, plan_query); }

bool can_be_answered(const Query* query) {
    Search search(candidates_for(pg::copy(query)));
    return std::ranges::any_of(search.rollups,
                               [&](const auto& rollup) { return !search.answer(pg::copy(query), *rollup).empty(); });
}

}  // namespace rollup::rewrite
