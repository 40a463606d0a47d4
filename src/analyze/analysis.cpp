#include "analyze/analysis.h"

#include "analyze/translate/array_ends.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/limits.h"
#include "analyze/translate/ordered_windows.h"
#include "analyze/translate/query.h"
#include "analyze/translate/spared_work.h"
#include "analyze/translate/thresholds.h"
#include "core/evaluation.h"
#include "core/fences.h"
#include "core/measure_table.h"
#include "core/rounds.h"
#include "core/stage_indexes.h"
#include "pg/catalog.h"
#include "pg/session.h"

namespace rollup::analyze {
namespace {

constexpr double max_statement_size = 1000;

// Constants are written in forms that read back the same under any rollup's settings.
const pg::Settings& deparse_settings() {
    static const auto& settings = *new pg::Settings{{"DateStyle", "ISO, YMD"},
                                                    {"IntervalStyle", "iso_8601"},
                                                    {"TimeZone", "UTC"},
                                                    {"extra_float_digits", "3"},
                                                    {"quote_all_identifiers", "off"},
                                                    {"standard_conforming_strings", "on"},
                                                    {"search_path", "pg_catalog, pg_temp"}};
    return settings;
}

std::vector<int> in_output(const core::Columns& output, const core::Columns& columns) {
    std::vector<int> result = core::positions(output, columns);
    std::ranges::sort(result);
    return result;
}

// A stage's columns have base types.
bool has_domains(const Builder& builder, const core::Columns& columns) {
    return std::ranges::any_of(
        columns, [&](ColumnId column) { return pg::call(get_typtype, builder.type(column)) == TYPTYPE_DOMAIN; });
}

void make_plan(Analysis& analysis, const Query* query, bool as_0_1, bool trusts_constraints) {
    Builder builder(analysis.survey);
    builder.trusts_constraints = trusts_constraints;
    builder.as_0_1 = as_0_1;
    Query* own = pg::copy(query);
    require_within_limits(own);
    if (!as_0_1) shorten_arrays(own);
    const Table result = translate(builder, own, nullptr);
    core::Plan& plan = builder.plan;
    plan.root = result.node;
    plan.output = result.columns;
    settle_ordered_windows(builder);
    if (const auto key = core::unique_subset(plan, plan.root, plan.output)) {
        analysis.unique_key = in_output(plan.output, *key);
    }
    if (core::statement_size(plan) > max_statement_size)
        throw Unsupported{"the query reads too many tables, counting those of a CTE once for each use"};
    plan.prune();
    if (!has_domains(builder, plan.output)) analysis.result_stage = core::result_stage(plan);
    // A plan that relies on constraints must be rebuilt when they change. That is worth it only if NAME can then serve
    // as the stage's table.
    const auto trusts = [](const auto& measure) { return measure.second->only_if_certain; };
    if (!analysis.result_stage && std::ranges::any_of(builder.rules, trusts))
        return make_plan(analysis, query, as_0_1, false);
    find_thresholds(builder);
    core::choose_stage_indexes(plan);
    core::place_fences(plan);
    builder.require_storable();
    if (core::has_step_apart(plan)) throw Unsupported{"the step of a recursion is too large"};
    require_some_work_spared(builder);
    if (!analysis.survey.moves_alone()) analysis.survey.unwatched = why_always_rerun(builder);
    if (const auto top = core::top_aggregate(plan))
        analysis.group_keys = in_output(plan.output, plan.layout(*top)->key);
    analysis.summary = summarize(builder, query);
    analysis.notes = builder.notes();
    analysis.notes.push_back({"result", core::Strategy::delta, "only the rows that changed are written"});
    analysis.plan = std::move(plan);
}

// Returns why there is no plan, or nothing.
std::optional<std::string> try_to_plan(Analysis& analysis, const Query* query, bool as_0_1) {
    const Survey& survey = analysis.survey;
    if (survey.is_wholly_unwatched || (as_0_1 && !survey.unwatched.empty())) return survey.unwatched;
    try {
        const auto plan = [&] { make_plan(analysis, query, as_0_1, !survey.calls_volatile); };
        IsInParallelMode() ? plan() : pg::subtransaction(plan);
    } catch (const Unsupported& unsupported) {
        analysis.unique_key.reset();
        analysis.result_stage.reset();
        return unsupported.reason;
    }
    return std::nullopt;
}

}  // namespace

bool Analysis::names_source(int source) const {
    if (!plan) return false;
    const auto scans_it = [&](NodeId scan) { return std::get<core::Scan>(plan->nodes[scan].op).source == source; };
    return std::ranges::any_of(plan->stages(), [&](NodeId stage) {
        const auto* rerun = std::get_if<core::Rerun>(&plan->nodes[stage].op);
        return rerun != nullptr && std::ranges::any_of(rerun->watched, scans_it);
    });
}

core::Nodes Analysis::hidden_stages() const {
    core::Nodes stages = plan ? plan->stages() : core::Nodes{};
    if (result_stage) std::erase(stages, result_stage->node);
    return stages;
}

std::set<int> Analysis::attributes(int source) const {
    return plan ? plan->attributes(source) : survey.reads.at(survey.sources.at(source).relation);
}

void with_deparse_settings(const std::function<void()>& body) { pg::with_settings(deparse_settings(), body); }

std::string query_sql(Query* query) {
    pg::Settings settings = deparse_settings();
    std::erase_if(settings, [](const auto& setting) {
        return setting.first == "search_path" || setting.first == "standard_conforming_strings";
    });
    std::string sql;
    pg::with_settings(settings, [&] { sql = pg::call(pg_get_querydef, pg::copy(query), false); });
    return sql;
}

std::string expression_sql(Node* expression, const std::function<std::string(size_t)>& name) {
    std::string sql;
    with_deparse_settings([&] {
        const Survey none;
        Builder builder(none);
        std::map<ColumnId, size_t> numbers;
        Node* bound = pg::rewrite(expression, [&](Node* node, int) -> Node* {
            const auto* var = PG_AS(Var, node);
            if (var == nullptr) return nullptr;
            auto found = std::ranges::find_if(
                numbers, [&](const auto& entry) { return entry.second == static_cast<size_t>(var->varattno); });
            if (found == numbers.end())
                found = numbers.emplace(builder.add_column(var->vartype, var->varcollid), var->varattno).first;
            return builder.reference(found->first);
        });
        sql = deparse(bound, [&](ColumnId column) { return name(numbers.at(column)); });
    });
    return sql;
}

std::string WantedIndex::sql() const { return fmt::format("CREATE INDEX ON {} {}", pg::relation_sql(table), columns); }

Analysis analyze(const Query* query, Vintage vintage) {
    Analysis analysis;
    with_deparse_settings([&] {
        analysis.survey = survey(query);
        const bool keeps_old_plan = vintage == Vintage::version_0_1_if_volatile && analysis.survey.calls_volatile;
        if (keeps_old_plan && !try_to_plan(analysis, query, true)) return;
        const auto why_full = try_to_plan(analysis, query, vintage == Vintage::version_0_1);
        if (!why_full) return;
        analysis.why_full = *why_full;
        // Without a plan, nothing stores the results of volatile calls, and nothing checks the rows for 'now'.
        if (analysis.survey.calls_volatile || analysis.survey.checks_clock_words) analysis.survey.unwatched = *why_full;
        analysis.notes = {{"query", core::Strategy::full, *why_full}};
    });
    return analysis;
}

}  // namespace rollup::analyze
