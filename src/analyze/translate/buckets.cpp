#include "analyze/translate/buckets.h"

#include "analyze/translate/indexes.h"
#include "pg/time_spans.h"

namespace rollup::analyze {
namespace {

// An expression and bounds on its value. Each step goes from a function's result to its argument.
struct Bounded {
    Node* value;
    std::string low;
    std::string high;
};

using Convert = std::function<std::string(const std::string&)>;

std::string last_before(const std::string& start, const std::string& length) {
    return fmt::format("({} + {} - interval '1 microsecond')", start, length);
}

// Converts bounds between local and absolute time. Near a change of offset, a local time may occur twice or never, so
// the offsets of two days before and after are tried as well.
Bounded across_zone(Node* value, const Bounded& outer, const Convert& convert) {
    const auto extreme = [&](const char* function, const std::string& time) {
        return fmt::format("{}({} + interval '48 hours', {}, {} - interval '48 hours')", function,
                           convert(time + " - interval '48 hours'"), convert(time),
                           convert(time + " + interval '48 hours'"));
    };
    return {value, extreme("least", outer.low), extreme("greatest", outer.high)};
}

Convert cast_to(const char* type) {
    return [type](const std::string& time) { return fmt::format("({})::{}", time, type); };
}

Convert in_zone(Node* zone) {
    return [name = Builder::render(zone).sql](const std::string& time) {
        return fmt::format("timezone({}, {})", name, time);
    };
}

std::optional<std::string> unit_length(const Node* unit, bool& within_day) {
    const auto* constant = reinterpret_cast<const Const*>(unit);
    if (!IsA(unit, Const) || constant->constisnull) return std::nullopt;
    const std::string word = pg::to_string(constant->constvalue);
    const int code = pg::call([&] { return pg::time_unit(word); });
    const std::map<int, const char*> lengths{
        {DTK_MILLISEC, "1 ms"}, {DTK_SECOND, "1 second"}, {DTK_MINUTE, "1 minute"},  {DTK_HOUR, "1 hour"},
        {DTK_DAY, "1 day"},     {DTK_WEEK, "7 days"},     {DTK_MONTH, "1 month"},    {DTK_QUARTER, "3 months"},
        {DTK_YEAR, "1 year"},   {DTK_DECADE, "10 years"}, {DTK_CENTURY, "100 years"}};
    within_day = code == DTK_MILLISEC || code == DTK_SECOND || code == DTK_MINUTE || code == DTK_HOUR;
    if (!lengths.contains(code)) return std::nullopt;
    return fmt::format("interval '{}'", lengths.at(code));
}

std::optional<Bounded> through_trunc(Oid function, const std::vector<Node*>& arguments, const Bounded& outer) {
    bool within_day = false;
    const auto length = unit_length(arguments[0], within_day);
    if (!length) return std::nullopt;
    if (within_day || function == F_DATE_TRUNC_TEXT_TIMESTAMP) {
        return Bounded{arguments[1], outer.low, last_before(outer.high, *length)};
    }
    const bool has_zone = arguments.size() == 3;
    if (has_zone && !IsA(arguments[2], Const)) return std::nullopt;
    const Convert to_local = has_zone ? in_zone(arguments[2]) : cast_to("timestamp");
    const auto start = [&](const std::string& time) {
        return fmt::format("date_trunc({}, {})", Builder::render(arguments[0]).sql, to_local(time));
    };
    return across_zone(arguments[1], {nullptr, start(outer.low), last_before(start(outer.high), *length)},
                       has_zone ? to_local : cast_to("timestamptz"));
}

std::optional<Bounded> through_shift(const OpExpr* op, const Bounded& outer) {
    const bool adds = op->opfuncid == F_TIMESTAMP_PL_INTERVAL || op->opfuncid == F_TIMESTAMPTZ_PL_INTERVAL;
    if (!adds && op->opfuncid != F_TIMESTAMP_MI_INTERVAL && op->opfuncid != F_TIMESTAMPTZ_MI_INTERVAL)
        return std::nullopt;
    auto* shift = PG_AS(Const, static_cast<Node*>(lsecond(op->args)));
    if (shift == nullptr || shift->constisnull) return std::nullopt;
    const Interval* by = DatumGetIntervalP(shift->constvalue);
    if (by->month != 0 && (by->day != 0 || by->time != 0)) return std::nullopt;
    // Months and local days vary in length, so going back by as much does not always return to the start.
    const char* slack = by->month != 0                                       ? "5 days"
                        : by->day != 0 && op->opresulttype == TIMESTAMPTZOID ? "26 hours"
                                                                             : "0";
    const std::string back = (adds ? "- " : "+ ") + Builder::render(pg::node(shift)).sql;
    return Bounded{static_cast<Node*>(linitial(op->args)),
                   fmt::format("({} {} - interval '{}')", outer.low, back, slack),
                   fmt::format("({} {} + interval '{}')", outer.high, back, slack)};
}

std::optional<Bounded> step(const Bounded& outer) {
    if (const auto* op = PG_AS(OpExpr, outer.value)) return through_shift(op, outer);
    if (const auto* relabel = PG_AS(RelabelType, outer.value))
        return Bounded{pg::node(relabel->arg), outer.low, outer.high};
    const auto* call = PG_AS(FuncExpr, outer.value);
    if (call == nullptr) return std::nullopt;
    const std::vector<Node*> arguments = pg::items<Node>(call->args);
    const auto whole_days = [&] {
        return Bounded{arguments[0], outer.low + "::timestamp",
                       last_before(outer.high + "::timestamp", "interval '1 day'")};
    };
    switch (call->funcid) {
        case F_DATE_TRUNC_TEXT_TIMESTAMP:
        case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
        case F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT:
            return through_trunc(call->funcid, arguments, outer);
        case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP:
        case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ:
            if (!IsA(arguments[0], Const)) return std::nullopt;
            return Bounded{arguments[1], outer.low,
                           last_before(outer.high, fmt::format("make_interval(secs => extract(epoch FROM {}))",
                                                               Builder::render(arguments[0]).sql))};
        case F_DATE_TIMESTAMP:
            return whole_days();
        case F_DATE_TIMESTAMPTZ:
            return across_zone(arguments[0], whole_days(), cast_to("timestamptz"));
        case F_TIMESTAMP_DATE:
        case F_TIMESTAMPTZ_DATE:
            return Bounded{arguments[0], "(" + outer.low + "::date - 1)", outer.high + "::date"};
        case F_TIMESTAMP_TIMESTAMPTZ:
            return across_zone(arguments[0], outer, cast_to("timestamptz"));
        case F_TIMESTAMPTZ_TIMESTAMP:
            return across_zone(arguments[0], outer, cast_to("timestamp"));
        case F_TIMEZONE_TEXT_TIMESTAMP:
        case F_TIMEZONE_TEXT_TIMESTAMPTZ:
        case F_TIMEZONE_INTERVAL_TIMESTAMP:
        case F_TIMEZONE_INTERVAL_TIMESTAMPTZ:
            if (!IsA(arguments[0], Const)) return std::nullopt;
            return across_zone(arguments[1], outer, in_zone(arguments[0]));
        default:
            return std::nullopt;
    }
}

// Whether the column is a key of an aggregate stage, or a copy of one. The stage's table has an index on its keys, and
// lacks the columns that they were computed from.
bool is_stage_key(const Builder& builder, std::optional<ColumnId> column) {
    const auto has_it = [&](const core::Node& node) {
        const auto* stage = std::get_if<core::Aggregate>(&node.op);
        return stage != nullptr && core::holds(stage->keys, column);
    };
    while (column && std::ranges::none_of(builder.plan.nodes, has_it))
        column = column_of(builder.origin(*column).definition);
    return column.has_value();
}

}  // namespace

std::optional<core::Bucket> find_range(const Builder& builder, NodeId input, Node* value, const std::string& low,
                                       const std::string& high) {
    // Each change of zone triples the text of the bounds.
    constexpr int max_steps = 5;
    std::optional<Bounded> bounded = Bounded{builder.definition(value), low, high};
    for (int steps = 0; steps < max_steps; steps++) {
        bounded = step(*bounded);
        if (!bounded) break;
        if (!is_stage_key(builder, column_of(bounded->value))) bounded->value = builder.definition(bounded->value);
        const auto column = column_of(bounded->value);
        if (!column) continue;
        if (!pg::is_point_in_time(pg::call(getBaseType, builder.type(*column))) ||
            !builder.plan.provides(input).contains(*column))
            break;
        return core::Bucket{0, *column, bounded->low, bounded->high};
    }
    return std::nullopt;
}

std::vector<core::Bucket> find_buckets(const Builder& builder, NodeId input, const Columns& keys) {
    std::vector<core::Bucket> buckets;
    for (const ColumnId key : keys) {
        if (auto bucket = find_range(builder, input, builder.reference(key), core::name(key), core::name(key))) {
            bucket->key = key;
            buckets.push_back(*bucket);
        }
    }
    return buckets;
}

std::vector<core::Bucket> ranges_of_joined_buckets(const Builder& builder, const std::vector<Node*>& conditions,
                                                   NodeId left, NodeId right) {
    std::vector<core::Bucket> ranges;
    const auto add = [&](Node* bucket, Node* value, NodeId own, NodeId other) {
        const Oid type = pg::type_of(bucket);
        // Local times and instants do not convert back and forth.
        const bool converts = type == pg::type_of(value) || type == DATEOID || pg::type_of(value) == DATEOID;
        if (!converts || columns_in(value).empty() ||
            !std::ranges::includes(builder.plan.provides(other), columns_in(value)))
            return;
        const std::string bound = "(" + Builder::render(value).sql + ")::" + pg::type_sql(type);
        const auto range = find_range(builder, own, bucket, bound, bound);
        if (range && builder.is_read_directly(own, range->column)) ranges.push_back(*range);
    };
    const auto is_point_in_time = [](Node* side) { return pg::is_point_in_time(pg::type_of(side)); };
    for (Node* condition : builder.as_0_1 ? std::vector<Node*>{} : conditions) {
        const auto* op = PG_AS(OpExpr, condition);
        if (op == nullptr || pg::operator_sql(op->opno) != "=") continue;
        const std::vector<Node*> sides = pg::items<Node>(op->args);
        if (!std::ranges::all_of(sides, is_point_in_time)) continue;
        for (const auto& [bucket, value] : {std::pair(sides[0], sides[1]), std::pair(sides[1], sides[0])}) {
            add(bucket, value, left, right);
            add(bucket, value, right, left);
        }
    }
    return ranges;
}

std::vector<core::Bucket> indexed(const Builder& builder, std::vector<core::Bucket> buckets) {
    for (core::Bucket& bucket : buckets)
        bucket.indexed = is_stage_key(builder, bucket.column) || is_indexed(builder.origin(bucket.column), false);
    return buckets;
}

}  // namespace rollup::analyze
