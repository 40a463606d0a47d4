#include "analyze/translate/frames.h"

#include "analyze/translate/lower.h"

namespace rollup::analyze {
namespace {

using core::OrderedWindow;

// The name of a function of the server's own, or else nothing.
std::string builtin_name(const WindowCall& call) {
    return pg::is_builtin(call.function->winfnoid) ? pg::call(get_func_name, call.function->winfnoid) : "";
}

bool is_one_of(const std::string& name, std::initializer_list<std::string_view> list) {
    return core::holds(list, name);
}

std::optional<core::Ranking> ranking_of(const WindowCall& call) {
    const std::string name = call.function->winagg ? "" : builtin_name(call);
    if (name == "row_number") return core::Ranking::row_number;
    if (name == "rank") return core::Ranking::rank;
    return name == "dense_rank" ? std::optional(core::Ranking::dense_rank) : std::nullopt;
}

bool is_shift(const WindowCall& call) { return is_one_of(builtin_name(call), {"lag", "lead"}); }

bool has_option(const WindowCall& call, int option) { return (call.window->frameOptions & option) != 0; }

Const* known_value(Node* expression) {
    if (needs_lowering(expression)) return nullptr;
    auto* value = PG_AS(Const, pg::call(eval_const_expressions, nullptr, expression));
    return value != nullptr && !value->constisnull ? value : nullptr;
}

// Adding days or months does not keep times in order: a month after January 30 at noon is later than a month after
// January 31 at dawn, and days differ in length. The server never moves the edge of a frame back, so there it depends
// on earlier rows. This is SQL for an interval that covers all that, or empty.
std::string calendar_slack(const Interval* offset, Oid in_range) {
    const bool zoned = in_range == F_IN_RANGE_TIMESTAMPTZ_TIMESTAMPTZ_INTERVAL_BOOL_BOOL;
    core::Strings terms;
    if (offset->month != 0 && (zoned || in_range == F_IN_RANGE_TIMESTAMP_TIMESTAMP_INTERVAL_BOOL_BOOL))
        terms.emplace_back("interval '96 hours'");
    if (zoned && (offset->month != 0 || offset->day != 0)) {
        terms.emplace_back(
            "CASE WHEN current_setting('TimeZone') IN ('UTC', 'Etc/UTC', 'GMT') THEN interval '0' "
            "ELSE interval '25 hours' END");
    }
    return fmt::format("{}", fmt::join(terms, " + "));
}

struct Reaches {
    core::Reach back{};
    core::Reach ahead{};
};

// False if the offset is not known, or is one that the server will refuse.
bool add_offset(Reaches& reaches, const WindowCall& call, Node* offset, Oid in_range, bool preceding) {
    Const* value = known_value(offset);
    if (value == nullptr) return false;
    core::Reach& side = preceding ? reaches.back : reaches.ahead;
    if (!has_option(call, FRAMEOPTION_RANGE)) {
        const int64 count = DatumGetInt64(value->constvalue);
        side.widen(has_option(call, FRAMEOPTION_ROWS) ? core::Reach{.rows = count} : core::Reach{.groups = count});
        return count >= 0;
    }
    std::string distance = Builder::render(pg::node(value)).sql;
    if (value->consttype == INTERVALOID) {
        const Interval* span = DatumGetIntervalP(value->constvalue);
        if (span->month < 0 || span->day < 0 || span->time < 0) return false;
        if (const std::string slack = calendar_slack(span, in_range); !slack.empty()) {
            distance += " + " + slack;
            reaches.back.distances.push_back({slack, in_range});
        }
    }
    side.distances.push_back({distance, in_range});
    return true;
}

std::optional<Reaches> reaches_of(const WindowCall& call) {
    Reaches reaches;
    if (ranking_of(call)) return reaches;
    if (is_shift(call)) {
        const Const* offset = call.arguments.size() > 1 ? known_value(call.arguments[1]) : nullptr;
        if (call.arguments.size() > 1 && offset == nullptr) return std::nullopt;
        const int64 rows = offset != nullptr ? DatumGetInt32(offset->constvalue) : 1;
        ((rows > 0) == (builtin_name(call) == "lag") ? reaches.back : reaches.ahead).rows = std::abs(rows);
        return reaches;
    }
    const bool reads_its_frame =
        call.function->winagg || is_one_of(builtin_name(call), {"first_value", "last_value", "nth_value"});
    if (!reads_its_frame || has_option(call, FRAMEOPTION_END_UNBOUNDED_FOLLOWING)) return std::nullopt;
    const WindowClause* window = call.window;
    if (has_option(call, FRAMEOPTION_START_OFFSET) &&
        !add_offset(reaches, call, window->startOffset, window->startInRangeFunc,
                    has_option(call, FRAMEOPTION_START_OFFSET_PRECEDING)))
        return std::nullopt;
    if (has_option(call, FRAMEOPTION_END_OFFSET) &&
        !add_offset(reaches, call, window->endOffset, window->endInRangeFunc,
                    has_option(call, FRAMEOPTION_END_OFFSET_PRECEDING)))
        return std::nullopt;
    return reaches;
}

bool reads_from_start(const WindowCall& call) {
    return !ranking_of(call) && !is_shift(call) && has_option(call, FRAMEOPTION_START_UNBOUNDED_PRECEDING);
}

// A function that goes on from its result for the earlier rows, if it is given that in the place of a first value.
// So floats are added in the very order in which the query adds them.
struct Running {
    std::string function;
    std::string value;
    Oid type;
    Oid collation = InvalidOid;
    std::string more_arguments{};
};

// The call's result from some of those, which `finish` names as {0}, {1} and so on.
struct Resumption {
    std::vector<Running> totals;
    std::string finish = "{0}";
};

std::optional<Resumption> resumption_of(const WindowCall& call) {
    const std::string name = builtin_name(call);
    const std::string value = call.arguments.empty() ? "1" : Builder::render(call.arguments[0]).sql;
    const Running count{"count", value, INT8OID};
    const Oid type = call.function->wintype;
    if (name == "count") return Resumption{{count}};
    if (is_one_of(name, {"sum", "min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or", "bit_xor",
                         "string_agg", "first_value", "last_value", "range_intersect_agg"})) {
        const std::string more = call.arguments.size() > 1 ? ", " + Builder::render(call.arguments[1]).sql : "";
        return Resumption{{{name, value, type, call.function->wincollid, more}}};
    }
    const std::string cast = fmt::format("({})::{}", value, pg::type_sql(type));
    // The server's own sum for an average starts from 0, and so is never -0.
    if (name == "avg")
        return Resumption{{{"sum", cast, type}, count}, type == FLOAT8OID ? "(0 + {0}) / {1}" : "{0} / {1}"};
    const bool is_variance = is_one_of(name, {"variance", "var_samp", "var_pop"});
    if (type != NUMERICOID || !(is_variance || is_one_of(name, {"stddev", "stddev_samp", "stddev_pop"})))
        return std::nullopt;
    const std::string variance =
        fmt::format("rollup.numeric_variance({{0}}, {}, {{1}}, {{2}})", name.ends_with("_pop") ? 0 : 1);
    return Resumption{{count, {"sum", cast, type}, {"sum", cast + " * " + cast, type}},
                      is_variance ? variance : "rollup.root(" + variance + ")"};
}

// A state is a function whose frame goes from the start to the row's last peer, so that any of the peers can be a seed.
class Functions {
public:
    Functions(Builder& builder, bool has_ties) : builder_(builder), has_ties_(has_ties) {}

    void add(const WindowCall& call) {
        const Reaches reaches = reaches_of(call).value();
        OrderedWindow::Function function{
            call.column, {call.call.sql + over(call), call.call.columns}, reaches.back, reaches.ahead};
        function.ranking = ranking_of(call);
        if (function.ranking) resume_rank(function);
        if (reads_from_start(call)) resume(function, call);
        list.push_back(std::move(function));
    }

    std::vector<OrderedWindow::Function> list;

private:
    static std::string over(const WindowCall& call) {
        if (const auto ranking = ranking_of(call))
            return fmt::format(" OVER {}",
                               ranking == core::Ranking::row_number ? OrderedWindow::rows : OrderedWindow::peers);
        if (is_shift(call)) return fmt::format(" OVER {}", OrderedWindow::rows);
        return fmt::format(" OVER ({}{})",
                           has_option(call, FRAMEOPTION_ROWS) ? OrderedWindow::rows : OrderedWindow::peers, call.frame);
    }

    static std::string over_for_state() { return fmt::format(" OVER ({})", OrderedWindow::peers); }

    static std::string fresh(const Running& total, const std::string& filter) {
        return fmt::format("{}({}{}){}{}", total.function, total.value, total.more_arguments,
                           filter.empty() ? "" : " FILTER (WHERE " + filter + ")", over_for_state());
    }

    static std::string resumed(const Running& total, ColumnId state, const std::string& filter,
                               const std::string& over) {
        const bool counts = total.function == "count";
        const std::string sql = fmt::format(
            "{}(CASE WHEN {} THEN {}{} ELSE {} END{}){}{}", counts ? "sum" : total.function, OrderedWindow::seed,
            core::column::old, core::name(state), counts ? "num_nonnulls(" + total.value + ")" : total.value,
            total.more_arguments,
            filter.empty() ? "" : fmt::format(" FILTER (WHERE {} OR ({}))", OrderedWindow::seed, filter), over);
        if (counts) return "coalesce(" + sql + ", 0)::bigint";
        return total.type == INT8OID ? "(" + sql + ")::bigint" : sql;
    }

    ColumnId state(const Running& total, const std::string& filter, const Columns& reads) {
        const auto [found, is_new] = states_.try_emplace(fresh(total, filter));
        if (!is_new) return found->second;
        const ColumnId column = found->second = builder_.add_column(total.type, total.collation);
        list.push_back(
            {column, {found->first, reads}, {}, {}, resumed(total, column, filter, over_for_state()), {column}});
        return column;
    }

    void resume_rank(OrderedWindow::Function& function) {
        const bool is_state = !has_ties_ || function.ranking == core::Ranking::dense_rank;
        function.states = {is_state ? function.column : state({"count", "1", INT8OID}, "", {})};
        function.resumed =
            fmt::format("{} + coalesce(max({}{} - 1) FILTER (WHERE {}) OVER ({} ROWS UNBOUNDED PRECEDING), 0)",
                        function.expression.sql, core::column::old, core::name(function.states[0]), OrderedWindow::seed,
                        OrderedWindow::rows);
    }

    void resume(OrderedWindow::Function& function, const WindowCall& call) {
        const Resumption how = resumption_of(call).value();
        const bool is_state = how.totals.size() == 1 && has_option(call, FRAMEOPTION_END_CURRENT_ROW) &&
                              !has_option(call, FRAMEOPTION_EXCLUSION) &&
                              !(has_ties_ && has_option(call, FRAMEOPTION_ROWS));
        if (is_state) states_.try_emplace(fresh(how.totals[0], call.filter), call.column);
        core::Strings values;
        for (const Running& total : how.totals) {
            function.states.push_back(state(total, call.filter, call.call.columns));
            values.push_back(resumed(total, function.states.back(), call.filter, over(call)));
        }
        values.resize(3);
        function.resumed = fmt::format(fmt::runtime(how.finish), values[0], values[1], values[2]);
    }

    Builder& builder_;
    bool has_ties_;
    std::map<std::string, ColumnId> states_;  // by their SQL
};

}  // namespace

bool has_limited_reach(const WindowCall& call) {
    return reaches_of(call) && (!reads_from_start(call) || resumption_of(call));
}

std::vector<OrderedWindow::Function> ordered_functions(Builder& builder, const std::vector<WindowCall>& calls,
                                                       bool has_ties) {
    Functions functions(builder, has_ties);
    for (const WindowCall& call : calls) functions.add(call);
    return functions.list;
}

}  // namespace rollup::analyze
