#include "ageing/buckets.h"

#include "analyze/measures.h"
#include "pg/compat.h"
#include "pg/queries.h"
#include "pg/select.h"
#include "pg/time_spans.h"

namespace rollup::ageing {
namespace {

// Where each row has its own zone, a bucket has ended only once it has in the westernmost zone, and may have begun as
// early as in the easternmost.
constexpr const char* easternmost = "UTC-14";
constexpr int64 east_to_west = 26 * USECS_PER_HOUR;

constexpr std::array<Oid, 5> truncations{F_DATE_TRUNC_TEXT_TIMESTAMP, F_DATE_TRUNC_TEXT_TIMESTAMPTZ,
                                         F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP,
                                         F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ};

// The argument of a call that names a zone, or null.
void* zone_of(const FuncExpr* call) {
    if (call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT) return lthird(call->args);
    return call->funcid == F_TIMEZONE_TEXT_TIMESTAMP || call->funcid == F_TIMEZONE_TEXT_TIMESTAMPTZ
               ? linitial(call->args)
               : nullptr;
}

// A cast to date makes buckets of a day. Other casts, and AT TIME ZONE, leave the buckets as they are.
bool only_converts(const FuncExpr* call) {
    const bool is_cast = call->funcformat == COERCE_EXPLICIT_CAST || call->funcformat == COERCE_IMPLICIT_CAST;
    if (is_cast) return call->funcresulttype == TIMESTAMPOID || call->funcresulttype == TIMESTAMPTZOID;
    return zone_of(call) != nullptr && !core::holds(truncations, call->funcid);
}

Node* cast_like(Node* value, Node* like) {
    return pg::parse_expression("moment::" + pg::type_sql(pg::call(getBaseType, pg::type_of(like))),
                                {{"moment", value}});
}

// For COALESCE, GREATEST, LEAST or CASE: the values that it chooses among. Empty for any other node.
std::vector<Node*> choices_of(const Node* node) {
    if (const auto* first = PG_AS(CoalesceExpr, node)) return pg::items<Node>(first->args);
    if (const auto* extreme = PG_AS(MinMaxExpr, node)) return pg::items<Node>(extreme->args);
    const auto* cases = PG_AS(CaseExpr, node);
    if (cases == nullptr) return {};
    std::vector<Node*> results{pg::node(cases->defresult)};
    for (CaseWhen* when : pg::items<CaseWhen>(cases->args)) results.push_back(pg::node(when->result));
    return results;
}

// The time that a node hands on, or moves within its day: the argument of min() or lag(), or the date of date + time.
Node* time_passed_by(const Node* node) {
    if (const auto* op = PG_AS(OpExpr, node))
        return op->opfuncid == F_DATETIME_PL ? static_cast<Node*>(linitial(op->args)) : nullptr;
    const auto* aggregate = PG_AS(Aggref, node);
    const auto* window = PG_AS(WindowFunc, node);
    Node* first = nullptr;
    if (aggregate != nullptr && aggregate->args != NIL)
        first = pg::node(linitial_node(TargetEntry, aggregate->args)->expr);
    if (window != nullptr && window->args != NIL) first = static_cast<Node*>(linitial(window->args));
    return first != nullptr && is_time(pg::type_of(first)) ? first : nullptr;
}

// The rollup whose rows a relation holds: as NAME, or as the foreign table behind the live view.
std::optional<catalog::Definition> rollup_shown_by(const RangeTblEntry* entry) {
    if (entry->rtekind != RTE_RELATION) return std::nullopt;
    if (entry->relkind != RELKIND_FOREIGN_TABLE) return catalog::find_definition(entry->relid);
    auto rollup = catalog::definition_of_hidden(entry->relid);
    return rollup && rollup->scan == entry->relid ? rollup : std::nullopt;
}

struct Bucket {
    bool is_known = false;
    std::optional<Datum> first_unfinished{};
};
Bucket bucket_at(const catalog::Rollup& rollup, int position, TimestampTz moment, bool is_truncated);

// Turns a key into an expression without columns, by putting a given moment in the place of its time.
class AtMoment {
public:
    explicit AtMoment(TimestampTz moment) : moment_(moment) {}

    bool has_many_zones = false;
    bool is_generated = false;  // the time comes from a function or a list, in steps that the query does not show
    bool is_bare = false;       // the key is a table's column as it is

    struct Scope {
        std::vector<Query*> levels{};
        bool is_truncated = false;  // an outer call truncates the value, so any time will do here
        bool is_computed = false;   // some function takes the value
        std::string path{};         // the range table entries that lead here
    };

    // The moment can stand for only one of a row's times. In date_bin('30 days', at, signed_up) it would stand for
    // both, and every period would seem to have just begun.
    struct Traced {
        Node* value = nullptr;          // null if it is not known
        std::set<std::string> times{};  // a name for each of the row's times that it is made of
    };

    Traced of_column(Query* level, int number, Scope scope) {
        pg::call(pg::flatten_group_keys, level);
        scope.levels.push_back(level);
        Node* key = pg::node(pg::call(get_tle_by_resno, level->targetList, static_cast<AttrNumber>(number))->expr);
        if (level->setOperations == nullptr) return of(key, scope);
        if (!is_time(pg::type_of(key))) return {};
        std::vector<Traced> branches;
        for (const RangeTblEntry* entry : pg::items<RangeTblEntry>(level->rtable)) {
            if (entry->rtekind == RTE_SUBQUERY) branches.push_back(of_column(entry->subquery, number, scope));
        }
        return earliest(branches, key);
    }

private:
    [[nodiscard]] Node* now_as(Node* like) const {
        return cast_like(pg::make_constant(TIMESTAMPTZOID, TimestampTzGetDatum(moment_)), like);
    }

    // A bucket has ended only once it has ended for each way in which a row may get its key. The ways then count as one
    // time.
    static Traced earliest(const std::vector<Traced>& ways, Node* like) {
        Node* least = nullptr;
        std::string name;
        for (const Traced& way : ways) {
            if (way.value == nullptr) return way;
            Node* own = cast_like(way.value, like);
            least = least == nullptr ? own : pg::parse_expression("least(a, b)", {{"a", least}, {"b", own}});
            for (const std::string& time : way.times) name += time + "|";
        }
        return name.empty() ? Traced{least} : Traced{least, {name}};
    }

    Traced of_var(Var* var, Scope scope) {
        if (var->varlevelsup > 0 || var->varattno <= 0) return {};
        const RangeTblEntry* entry = rt_fetch(var->varno, scope.levels.back()->rtable);
        if (entry->rtekind == RTE_JOIN)
            return of(static_cast<Node*>(list_nth(entry->joinaliasvars, var->varattno - 1)), scope);
        scope.path += fmt::format("{}.", var->varno);
        if (Query* inner = analyze::query_behind(entry, scope.levels)) {
            scope.levels = analyze::levels_around(entry, scope.levels);
            return of_column(inner, var->varattno, scope);
        }
        if (!is_time(var->vartype)) return {};
        const std::set times{scope.path + std::to_string(var->varattno)};
        is_generated = is_generated || (entry->rtekind != RTE_RELATION && !scope.is_truncated);
        const auto shown = rollup_shown_by(entry);
        if (!shown) {
            is_bare = is_bare || !scope.is_computed;
            return {now_as(pg::node(var)), times};
        }
        const std::vector<int> attributes = pg::OpenRelation(entry->relid, AccessShareLock).attributes();
        const auto position = static_cast<int>(std::ranges::find(attributes, var->varattno) - attributes.begin());
        const auto [is_known, bucket] =
            bucket_at(*catalog::open_rollup(shown->table), position, moment_, scope.is_truncated);
        return {
            is_known ? pg::make_constant(pg::call(getBaseType, var->vartype), bucket.value_or(0), !bucket) : nullptr,
            times};
    }

    Traced of_arguments(Node* node, Scope scope) {
        const auto* call = PG_AS(FuncExpr, node);
        const void* zone = call != nullptr ? zone_of(call) : nullptr;
        scope.is_truncated = scope.is_truncated || (call != nullptr && core::holds(truncations, call->funcid));
        scope.is_computed = scope.is_computed || (call != nullptr && !only_converts(call));
        Traced result;
        bool is_known = true;
        const pg::Replacer replace = [&](Node* child, int) -> Node* {
            if (IsA(child, List) || IsA(child, CaseWhen)) return nullptr;
            Traced argument = of(child, scope);
            if (argument.value == nullptr && child == zone) {
                has_many_zones = true;
                return pg::make_constant(TEXTOID, pg::to_text(easternmost));
            }
            is_known = is_known && argument.value != nullptr;
            result.times.merge(argument.times);
            return argument.value != nullptr ? argument.value : child;
        };
        Node* value = pg::rewrite_children(node, replace, 0);
        if (is_known && result.times.size() <= 1) result.value = value;
        return result;
    }

    Traced of_choice(Node* node, const Scope& scope) {
        std::vector<Traced> ways = core::each(choices_of(node), [&](Node* choice) { return of(choice, scope); });
        // A constant stands in for a time that is missing.
        std::erase_if(ways, [](const Traced& way) { return way.value != nullptr && way.times.empty(); });
        return earliest(ways, node);
    }

    Traced of(Node* node, const Scope& scope) {
        pg::call([] { check_stack_depth(); });
        pg::check_interrupts();
        const bool reads_rows = IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, WindowFunc) ||
                                IsA(node, GroupingFunc) || IsA(node, Param) ||
                                (IsA(node, FuncExpr) && castNode(FuncExpr, node)->funcretset);
        Traced traced = IsA(node, Var) ? of_var(castNode(Var, node), scope)
                        : reads_rows   ? Traced{}
                                       : of_arguments(node, scope);
        if (traced.value != nullptr || !is_time(pg::type_of(node))) return traced;
        if (Node* passed = time_passed_by(node)) return earliest({of(passed, scope)}, node);
        if (!choices_of(node).empty()) return of_choice(node, scope);
        // A time that is built from text or numbers is treated like a time column. One that another column shifts, as a
        // customer's billing day does, cannot be traced.
        if (!traced.times.empty() || !(scope.is_truncated || IsA(node, CoerceViaIO))) return traced;
        return {now_as(node), {scope.path}};
    }

    TimestampTz moment_;
};

Bucket bucket_at(const catalog::Rollup& rollup, int position, TimestampTz moment, bool is_truncated) {
    AtMoment tracing(moment);
    const Const* bucket = nullptr;
    catalog::as_owner(rollup.definition, [&] {
        const auto key_by = [&](AtMoment& at) {
            return at.of_column(pg::view_query(rollup.definition.query), position + 1, {.is_truncated = is_truncated})
                .value;
        };
        Node* key = key_by(tracing);
        if (tracing.has_many_zones && !TIMESTAMP_NOT_FINITE(moment)) {
            AtMoment in_the_west(moment - east_to_west);
            key = key_by(in_the_west);
        }
        if (key != nullptr && !pg::call(contain_volatile_functions, key)) bucket = pg::evaluate(key, nullptr);
    });
    if (bucket == nullptr || bucket->constisnull) return {bucket != nullptr};
    // A bare column of a joined table may be a calendar's. Such a bucket lasts until the next one begins.
    const bool is_calendar = tracing.is_generated || (tracing.is_bare && rollup.sources.size() > 1);
    if (!is_calendar) return {true, bucket->constvalue};
    const std::string begun = time_sql(pg::call(getBaseType, bucket->consttype), bucket->constvalue);
    return {true, select_time(rollup, fmt::format("SELECT max({0}) FROM ONLY {1} WHERE {0} <= {2}",
                                                  rollup.result.names.at(position), rollup.result.sql, begun))};
}

}  // namespace

bool is_time(Oid type) { return pg::is_point_in_time(pg::call(getBaseType, type)); }

std::string time_sql(Oid type, Datum value) { return analyze::expression_sql(pg::make_constant(type, value), nullptr); }

std::optional<Datum> select_time(const catalog::Rollup& rollup, const std::string& sql) {
    std::optional<Datum> value;
    catalog::as_owner(rollup.definition, [&] {
        pg::without_forced_row_security([&] {
            pg::Workspace workspace;
            pg::run({sql, pg::Planning::once}, workspace).each([&](TupleTableSlot* row) {
                if (!row->tts_isnull[0]) value = row->tts_values[0];
            });
            workspace.close();
        });
    });
    return value;
}

std::optional<Datum> first_unfinished_bucket(const catalog::Rollup& rollup, int position, TimestampTz moment) {
    const Bucket bucket = bucket_at(rollup, position, moment, false);
    if (bucket.is_known) return bucket.first_unfinished;
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
             {fmt::format("cannot tell when the buckets of key {} of rollup \"{}\" end",
                          rollup.result.names.at(position), rollup.name()),
              "The key is not computed from a single date or time column.",
              "Make it with date_trunc() or date_bin(), or call rollup.seal() and rollup.expire() yourself."});
}

}  // namespace rollup::ageing
