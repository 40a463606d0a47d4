#include "analyze/translate/frames.h"

#include "analyze/translate/lower.h"
#include "analyze/translate/resumption.h"

namespace rollup::analyze {
namespace {

using core::OrderedWindow;

std::optional<core::Ranking> ranking_of(const WindowCall& call) {
    if (call.is({"row_number"})) return core::Ranking::row_number;
    if (call.is({"rank"})) return core::Ranking::rank;
    return call.is({"dense_rank"}) ? std::optional(core::Ranking::dense_rank) : std::nullopt;
}

bool is_shift(const WindowCall& call) { return call.is({"lag", "lead"}); }

bool has_option(const WindowCall& call, int option) { return (call.window->frameOptions & option) != 0; }

// Adding days or months does not keep times in order: a month after January 30 at noon is later than a month after
// January 31 at dawn, and days differ in length. The server never moves the edge of a frame back, so in such cases a
// frame depends on earlier rows. Returns SQL for an interval by which to widen the frame to cover that, or empty.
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
        ((rows > 0) == call.is({"lag"}) ? reaches.back : reaches.ahead).rows = std::abs(rows);
        return reaches;
    }
    const bool reads_its_frame = call.function->winagg || call.is({"first_value", "last_value", "nth_value"});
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

    ColumnId state(const Running& total, const std::string& filter, const Columns& reads) {
        const auto [found, is_new] = states_.try_emplace(total.fresh(filter, over_peers_));
        if (!is_new) return found->second;
        const ColumnId column = found->second = builder_.add_column(total.type, total.collation);
        list.push_back({column, {found->first, reads}, {}, {}, total.resumed(column, filter, over_peers_), {column}});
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
        const bool is_state = !how.finish && has_option(call, FRAMEOPTION_END_CURRENT_ROW) &&
                              !has_option(call, FRAMEOPTION_EXCLUSION) &&
                              !(has_ties_ && has_option(call, FRAMEOPTION_ROWS));
        if (is_state) states_.try_emplace(how.totals[0].fresh(call.filter, over_peers_), call.column);
        core::Strings values;
        for (const Running& total : how.totals) {
            function.states.push_back(state(total, call.filter, call.call.columns));
            values.push_back(total.resumed(function.states.back(), call.filter, over(call)));
        }
        function.resumed = how.finish ? how.finish(values) : values[0];
    }

    Builder& builder_;
    bool has_ties_;
    std::string over_peers_ = fmt::format(" OVER {}", OrderedWindow::peers);
    std::map<std::string, ColumnId> states_;  // by their SQL
};

}  // namespace

bool WindowCall::is(std::initializer_list<std::string_view> names) const {
    return pg::is_builtin(function->winfnoid) && core::holds(names, pg::call(get_func_name, function->winfnoid));
}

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
