#include "rewrite/time/steps.h"

#include "core/sql.h"
#include "pg/catalog.h"
#include "pg/queries.h"
#include "pg/time_spans.h"
#include "rewrite/arithmetic.h"
#include "rewrite/time/grains.h"
#include "rewrite/time/zones.h"

namespace rollup::rewrite {
namespace {

// One call of an expression: the argument that it rises with, and the steps that it is made of.
struct Link {
    Node* input;
    Steps steps;
};

Node* hole(Oid type) {
    return pg::call([&] {
        CaseTestExpr* input = makeNode(CaseTestExpr);
        input->typeId = type;
        input->typeMod = -1;
        return pg::node(input);
    });
}

Node* call_of(Oid function, const std::vector<Node*>& arguments) {
    return pg::node(pg::call(makeFuncExpr, function, pg::call(get_func_rettype, function), pg::list_of(arguments),
                             InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

// The server adds months and days on the local clock, each by itself, and the rest to the instant.
Steps shifted(const Interval& by, bool has_zone) {
    Steps steps;
    const auto add = [&](Oid function, Oid type, const Interval& amount, Step::Breaks breaks) {
        auto* stored = static_cast<Interval*>(pg::call(palloc, sizeof(Interval)));
        *stored = amount;
        steps.push_back(
            {call_of(function, {hole(type), pg::make_constant(INTERVALOID, PointerGetDatum(stored))}), breaks});
    };
    const auto on_local_clock = [&](const Interval& amount, Step::Breaks breaks) {
        if (has_zone) steps.push_back({call_of(F_TIMESTAMP_TIMESTAMPTZ, {hole(TIMESTAMPTZOID)}), Step::at_jumps});
        add(F_TIMESTAMP_PL_INTERVAL, TIMESTAMPOID, amount, breaks);
        if (has_zone) steps.push_back({call_of(F_TIMESTAMPTZ_TIMESTAMP, {hole(TIMESTAMPOID)}), Step::at_local_jumps});
    };
    // 30 January at 23:00 lands after 31 January at 01:00.
    if (by.month != 0) on_local_clock({0, 0, by.month}, Step::at_midnights);
    if (by.day != 0) on_local_clock({0, by.day, 0}, Step::never);
    add(has_zone ? F_TIMESTAMPTZ_PL_INTERVAL : F_TIMESTAMP_PL_INTERVAL, has_zone ? TIMESTAMPTZOID : TIMESTAMPOID,
        {by.time, 0, 0}, Step::never);
    return steps;
}

class Linker {
public:
    explicit Linker(Node* node) : call_(called_by(node)) {}

    std::optional<Link> link() {
        if (!call_ || call_->arguments.empty()) return std::nullopt;
        const std::vector<Node*>& arguments = call_->arguments;
        switch (call_->function) {
            case F_DATE_TIMESTAMPTZ:
                return step(0, {nullptr, Step::at_jumps, "", true});
            case F_TIMESTAMP_TIMESTAMPTZ:
                return step(0, {nullptr, Step::at_jumps});
            case F_TIMESTAMPTZ_TIMESTAMP:
                return step(0, {nullptr, Step::at_local_jumps});
            case F_TIMEZONE_TEXT_TIMESTAMPTZ:
                return in_zone(arguments[0], {nullptr, Step::at_jumps});
            case F_TIMEZONE_TEXT_TIMESTAMP:
                return in_zone(arguments[0], {nullptr, Step::at_local_jumps});
            case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
                return step(1, {nullptr, Step::at_jumps, "", true});
            case F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT:
                return in_zone(arguments[2], {nullptr, Step::at_jumps, "", true});
            case F_DATE_TRUNC_TEXT_TIMESTAMP:
            case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP:
            case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ:
                return step(1, {nullptr, Step::never, "", true});
            case F_DATE_TIMESTAMP:
                return step(0, {nullptr, Step::never, "", true});
            case F_TIMEZONE_INTERVAL_TIMESTAMP:
            case F_TIMEZONE_INTERVAL_TIMESTAMPTZ:
                return step(1, {nullptr});
            case F_TIMESTAMP_DATE:
            case F_TIMESTAMPTZ_DATE:
            case F_TIMESTAMP_TIMESTAMP_INT4:
            case F_TIMESTAMPTZ_TIMESTAMPTZ_INT4:
            case F_TO_TIMESTAMP_FLOAT8:
            case F_DATE_PLI:
            case F_DATE_MII:
            case F_DATE_MI:
            case F_DATE_PL_INTERVAL:
            case F_DATE_MI_INTERVAL:
            case F_TIMESTAMP_MI:
            case F_TIMESTAMPTZ_MI:
                return step(0, {nullptr});
            case F_TIMESTAMP_PL_INTERVAL:
            case F_TIMESTAMPTZ_PL_INTERVAL:
                return shift(false);
            case F_TIMESTAMP_MI_INTERVAL:
            case F_TIMESTAMPTZ_MI_INTERVAL:
                return shift(true);
            case F_EXTRACT_TEXT_DATE:
            case F_EXTRACT_TEXT_TIMESTAMP:
            case F_EXTRACT_TEXT_TIMESTAMPTZ:
            case F_EXTRACT_TEXT_INTERVAL:
            case F_DATE_PART_TEXT_DATE:
            case F_DATE_PART_TEXT_TIMESTAMP:
            case F_DATE_PART_TEXT_TIMESTAMPTZ:
            case F_DATE_PART_TEXT_INTERVAL:
                return is_epoch(arguments[0]) ? step(1, {nullptr}) : std::nullopt;
            // The local time is what the comparison converts.
            case F_TIMESTAMP_GE_TIMESTAMPTZ:
            case F_TIMESTAMP_GT_TIMESTAMPTZ:
                return step(0, {nullptr, Step::at_local_jumps, "", true});
            default:
                return on_numbers();
        }
    }

private:
    static bool is_epoch(Node* field) { return pg_strcasecmp(constant_text(field).value_or("").c_str(), "epoch") == 0; }

    // All other arguments must be constants.
    [[nodiscard]] std::optional<Link> step(size_t place, Step step) const {
        std::vector<Node*> arguments = call_.value().arguments;
        Node* input = std::exchange(arguments[place], hole(pg::type_of(arguments[place])));
        for (Node*& argument : arguments) {
            if (IsA(argument, CaseTestExpr)) continue;
            argument = pg::node(folded(argument));
            if (argument == nullptr) return std::nullopt;
        }
        step.call = call_of(call_.value().function, arguments);
        return Link{input, {step}};
    }

    [[nodiscard]] std::optional<Link> in_zone(Node* name, Step rising) const {
        rising.zone = constant_text(name).value_or("");
        return !rising.zone.empty() && find_zone(rising.zone) != nullptr ? step(1, rising) : std::nullopt;
    }

    [[nodiscard]] std::optional<Link> shift(bool is_back) const {
        const std::vector<Node*>& arguments = call_.value().arguments;
        const Const* amount = folded(arguments[1]);
        if (amount == nullptr) return std::nullopt;
        const Datum by = pg::call(
            [&] { return is_back ? DirectFunctionCall1(interval_um, amount->constvalue) : amount->constvalue; });
        return Link{arguments[0], shifted(*DatumGetIntervalP(by), pg::type_of(arguments[0]) == TIMESTAMPTZOID)};
    }

    [[nodiscard]] std::optional<Link> on_numbers() const {
        const Called& call = call_.value();
        const Arithmetic kind = arithmetic_of(call);
        const size_t place = folded(call.arguments[0]) != nullptr && call.arguments.size() == 2 ? 1 : 0;
        const auto by_positive = [&] { return is_positive(folded(call.arguments[1 - place])); };
        switch (kind) {
            case Arithmetic::widening:
            case Arithmetic::to_float:
                return step(0, {nullptr});
            case Arithmetic::rounding:
            case Arithmetic::at_least:
                return step(0, {nullptr, Step::never, "", true});
            case Arithmetic::plus:
                return step(place, {nullptr});
            case Arithmetic::minus:
                return step(0, {nullptr});
            case Arithmetic::times:
                return by_positive() ? step(place, {nullptr}) : std::nullopt;
            case Arithmetic::divided:
            case Arithmetic::divided_whole:
                return by_positive() ? step(0, {nullptr, Step::never, "", kind == Arithmetic::divided_whole})
                                     : std::nullopt;
            default:
                return std::nullopt;
        }
    }

    std::optional<Called> call_;
};

}  // namespace

std::optional<Steps> steps_of(Node* expression, Node* time) {
    Steps steps;
    while (!pg::call(equal, expression, time)) {
        const std::optional<Link> link = Linker(expression).link();
        if (!link) return std::nullopt;
        steps.insert(steps.begin(), link->steps.begin(), link->steps.end());
        expression = link->input;
    }
    return steps;
}

// Once a time has been turned into a number it may have been scaled, so a later break may span any number of days.
bool rises_over_days(const Steps& steps) {
    bool was_number = false;
    return std::ranges::all_of(steps, [&](const Step& step) {
        const bool rises = step.breaks == Step::never || (step.breaks != Step::at_midnights && !was_number);
        was_number = was_number || !pg::is_point_in_time(pg::type_of(step.call));
        return rises;
    });
}

Node* time_of(Node* key) {
    const Oid type = pg::type_of(key);
    if (!pg::is_point_in_time(type) && !is_number(type)) return nullptr;
    Node* time = nullptr;
    for (auto link = Linker(key).link(); link; link = Linker(link->input).link()) {
        if (pg::is_point_in_time(pg::type_of(link->input))) time = link->input;
    }
    return time != nullptr && rises_over_days(steps_of(key, time).value()) ? time : nullptr;
}

Node* truncation_behind(Node* call) {
    const std::optional<Grain> grain = grain_kept_by(call) ? std::nullopt : grain_read_by(call);
    if (!grain) return nullptr;
    const Oid type = pg::type_of(grain->time);
    Node* local = type == TIMESTAMPOID
                      ? grain->time
                      : call_of(type == DATEOID ? F_TIMESTAMP_DATE : F_TIMESTAMP_TIMESTAMPTZ, {grain->time});
    return call_of(F_DATE_TRUNC_TEXT_TIMESTAMP, {pg::make_constant(TEXTOID, pg::to_text(name_of(grain->unit))), local});
}

std::optional<Rising> rising_forms(const OpExpr* comparison, bool is_flipped) {
    if (list_length(comparison->args) != 2 || !pg::is_builtin(comparison->opno)) return std::nullopt;
    auto* left = static_cast<Node*>(list_nth(comparison->args, is_flipped ? 1 : 0));
    auto* right = static_cast<Node*>(list_nth(comparison->args, is_flipped ? 0 : 1));
    const Oid type = pg::type_of(left);
    const Oid op = is_flipped ? pg::call(get_commutator, comparison->opno) : comparison->opno;
    if (op == InvalidOid || (!pg::is_point_in_time(type) && !is_number(type))) return std::nullopt;
    const Oid family = pg::call(lookup_type_cache, type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    const auto with = [&](int strategy) -> Node* {
        const Oid member =
            pg::call(get_opfamily_member, family, type, pg::type_of(right), static_cast<int16>(strategy));
        if (member == InvalidOid) return nullptr;
        return pg::node(pg::call(make_opclause, member, BOOLOID, false, reinterpret_cast<Expr*>(left),
                                 reinterpret_cast<Expr*>(right), InvalidOid, InvalidOid));
    };
    Rising forms{with(BTGreaterEqualStrategyNumber), with(BTGreaterStrategyNumber),
                 pg::call(get_op_opfamily_strategy, op, family)};
    if (forms.strategy == InvalidStrategy) {
        forms.strategy = pg::call(get_op_opfamily_strategy, pg::call(get_negator, op), family);
        forms.is_negated = true;
    }
    return forms.strategy != InvalidStrategy && forms.at_least != nullptr ? std::optional(forms) : std::nullopt;
}

}  // namespace rollup::rewrite
