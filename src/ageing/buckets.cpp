#include "ageing/buckets.h"

#include "analyze/measures.h"
#include "pg/compat.h"
#include "pg/queries.h"
#include "pg/select.h"

namespace rollup::ageing {
namespace {

// Where each row has its own zone, a bucket must have ended in the westernmost, and may have begun in the easternmost.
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

Node* cast_like(Node* value, Node* like) {
    return pg::parse_expression("moment::" + pg::type_sql(pg::call(getBaseType, pg::type_of(like))),
                                {{"moment", value}});
}

// Makes an expression without columns of a key. Each function returns null where it cannot.
class AtMoment {
public:
    explicit AtMoment(TimestampTz moment) : moment_(moment) {}

    bool has_many_zones = false;
    bool is_generated = false;  // the time comes from a function or a list, in steps that the query does not show
    bool is_bare = false;       // the key is a table's column as it is

    struct Scope {
        std::vector<Query*> levels;
        bool is_truncated = false;  // further out, so that any time will do here
        bool is_computed = false;   // some function takes the value
    };

    Node* of_column(Query* level, int number, Scope scope) {
        pg::call([] { check_stack_depth(); });
        pg::check_interrupts();
        pg::call(pg::flatten_group_keys, level);
        scope.levels.push_back(level);
        Node* key = pg::node(pg::call(get_tle_by_resno, level->targetList, static_cast<AttrNumber>(number))->expr);
        if (level->setOperations == nullptr) return of(key, scope);
        if (!is_time(pg::type_of(key))) return nullptr;
        Node* least = nullptr;
        for (const RangeTblEntry* entry : pg::items<RangeTblEntry>(level->rtable)) {
            if (entry->rtekind != RTE_SUBQUERY) continue;
            Node* own = of_column(entry->subquery, number, scope);
            if (own == nullptr) return nullptr;
            own = cast_like(own, key);
            least = least == nullptr ? own : pg::parse_expression("least(a, b)", {{"a", least}, {"b", own}});
        }
        return least;
    }

private:
    [[nodiscard]] Node* now_as(Node* like) const {
        return cast_like(pg::make_constant(TIMESTAMPTZOID, TimestampTzGetDatum(moment_)), like);
    }

    Node* of_var(Var* var, const Scope& scope) {
        if (var->varlevelsup > 0 || var->varattno <= 0) return nullptr;
        const RangeTblEntry* entry = rt_fetch(var->varno, scope.levels.back()->rtable);
        if (entry->rtekind == RTE_JOIN)
            return of(static_cast<Node*>(list_nth(entry->joinaliasvars, var->varattno - 1)), scope);
        if (Query* inner = analyze::query_behind(entry, scope.levels))
            return of_column(inner, var->varattno,
                             {analyze::levels_around(entry, scope.levels), scope.is_truncated, scope.is_computed});
        if (!is_time(var->vartype)) return nullptr;
        is_generated = is_generated || (entry->rtekind != RTE_RELATION && !scope.is_truncated);
        if (entry->rtekind != RTE_RELATION || !catalog::find_definition(entry->relid)) {
            is_bare = is_bare || !scope.is_computed;
            return now_as(pg::node(var));
        }

        const auto upstream = catalog::open_rollup(entry->relid);
        const std::vector<int>& attributes = upstream->result.attributes;
        const auto position = static_cast<int>(std::ranges::find(attributes, var->varattno) - attributes.begin());
        if (!core::holds(upstream->keys, position)) return now_as(pg::node(var));
        const std::optional<Datum> bucket = first_unfinished_bucket(*upstream, position, moment_);
        return pg::make_constant(pg::call(getBaseType, var->vartype), bucket.value_or(0), !bucket);
    }

    Node* of_arguments(Node* node, Scope scope) {
        const auto* call = PG_AS(FuncExpr, node);
        const void* zone = call != nullptr ? zone_of(call) : nullptr;
        scope.is_truncated = scope.is_truncated || (call != nullptr && core::holds(truncations, call->funcid));
        scope.is_computed = scope.is_computed || call != nullptr;
        bool is_known = true;
        const pg::Replacer replace = [&](Node* child, int) -> Node* {
            if (IsA(child, List) || IsA(child, CaseWhen)) return nullptr;
            Node* value = of(child, scope);
            if (value == nullptr && child == zone) {
                has_many_zones = true;
                return pg::make_constant(TEXTOID, pg::to_text(easternmost));
            }
            is_known = is_known && value != nullptr;
            return value != nullptr ? value : child;
        };
        Node* result = pg::rewrite_children(node, replace, 0);
        return is_known ? result : nullptr;
    }

    Node* of(Node* node, const Scope& scope) {
        const bool reads_rows = IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, WindowFunc) ||
                                IsA(node, GroupingFunc) || IsA(node, Param) ||
                                (IsA(node, FuncExpr) && castNode(FuncExpr, node)->funcretset);
        Node* value = IsA(node, Var) ? of_var(castNode(Var, node), scope)
                      : reads_rows   ? nullptr
                                     : of_arguments(node, scope);
        // A time that is read from text is one like any other.
        if (value != nullptr || !(scope.is_truncated || IsA(node, CoerceViaIO))) return value;
        return is_time(pg::type_of(node)) ? now_as(node) : nullptr;
    }

    TimestampTz moment_;
};

}  // namespace

bool is_time(Oid type) {
    return core::holds(std::array<Oid, 3>{DATEOID, TIMESTAMPOID, TIMESTAMPTZOID}, pg::call(getBaseType, type));
}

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
    const std::string& name = rollup.result.names.at(position);
    AtMoment tracing(moment);
    Node* key = nullptr;
    const Const* bucket = nullptr;
    catalog::as_owner(rollup.definition, [&] {
        key = tracing.of_column(pg::view_query(rollup.definition.query), position + 1, {});
        if (tracing.has_many_zones && !TIMESTAMP_NOT_FINITE(moment))
            key = AtMoment(moment - east_to_west).of_column(pg::view_query(rollup.definition.query), position + 1, {});
        if (key != nullptr && !pg::call(contain_volatile_functions, key)) bucket = pg::evaluate(key, nullptr);
    });
    if (bucket == nullptr) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                 {fmt::format("cannot tell when the buckets of key {} of rollup \"{}\" end", name, rollup.name()),
                  "The key is not made from a time alone.",
                  "Make it with date_trunc() or date_bin(), or call rollup.seal() and rollup.expire() yourself."});
    }
    if (bucket->constisnull) return std::nullopt;
    // A bare column of a joined table may be a calendar's. Such a bucket lasts until the next one begins.
    const bool is_calendar = tracing.is_generated || (tracing.is_bare && rollup.sources.size() > 1);
    if (!is_calendar) return bucket->constvalue;
    return select_time(rollup, fmt::format("SELECT max({0}) FROM ONLY {1} WHERE {0} <= {2}", name, rollup.result.sql,
                                           time_sql(pg::call(getBaseType, bucket->consttype), bucket->constvalue)));
}

}  // namespace rollup::ageing
