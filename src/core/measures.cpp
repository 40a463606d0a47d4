#include "core/measures.h"

#include <fmt/args.h>

#include "core/measure_table.h"

namespace rollup::core {
namespace {

// Values for the placeholders of a template. They are put in once and never read as templates themselves.
class Placeholders {
public:
    void set(const char* key, const std::string& value) { store_.push_back(fmt::arg(key, value)); }
    void add(const std::string& value) { store_.push_back(value); }
    std::string operator()(std::string_view pattern) const { return fmt::vformat(pattern, store_); }

private:
    fmt::dynamic_format_arg_store<fmt::format_context> store_;
};

std::string filter_clause(Strings conditions) {
    std::erase(conditions, "");
    return conditions.empty() ? "" : " FILTER (WHERE " + all_of(conditions) + ")";
}

void set_row_placeholders(Placeholders& with, const PartUse& use, const Call& call) {
    with.set("a", call.arguments.empty() ? "" : call.arguments[0].sql);
    with.set("b", call.arguments.size() < 2 ? "" : call.arguments[1].sql);
    with.set("type", call.result.sql);
    with.set("schema", call.schema);
    with.set("call", call.whole);
    with.set("inputs", image(call.inputs));
    with.set("x", with(use.x));
    with.set("y", with(use.y));
    // The user's FILTER may be what keeps the arguments from raising an error, so it comes first.
    std::string wanted = with(use.only);
    if (!call.filter.sql.empty()) {
        wanted = wanted.empty() ? call.filter.sql : fmt::format("CASE WHEN {} THEN {} END", call.filter.sql, wanted);
    }
    with.set("wanted", wanted);
    with.set("all", filter_clause({wanted}));
    with.set("added", filter_clause({"_sign > 0", wanted}));
    with.set("removed", filter_clause({"_sign < 0", wanted}));
}

const Part& add_part(Plan& plan, Aggregate& stage, const PartUse& use, const Call& call) {
    const parts::Rule& rule = *use.rule;
    Placeholders with;
    set_row_placeholders(with, use, call);
    if (&rule == &parts::leading_rows) {
        Part part =
            leading_part(plan, call.leading, {with("{wanted}"), with("{all}"), with("{added}"), with("{removed}")});
        part.reads = call.reads;
        return stage.parts.emplace_back(std::move(part));
    }
    const std::string first_fill = with(rule.fields[0].fill);
    for (const Part& part : stage.parts) {
        if (part.fields[0].fill == first_fill) return part;
    }

    Part part{{}, {}, "", call.reads, rule.holistic, rule.weighing};
    const bool is_whole_call = std::string_view(rule.fields[0].fill).starts_with("{call}");
    part.identity = rule.name + with(is_whole_call ? "({call}){all}" : "({x}, {y}){all}");
    const bool is_plain = std::string_view(use.x) == "{a}" && *use.only == '\0' && call.arguments.size() == 1;
    if (is_plain && call.arguments[0].is_column() && !holds(call.filter.columns, call.arguments[0].columns[0]))
        part.argument = call.arguments[0].columns[0];
    for (const auto& field : rule.fields) {
        if (field.type == nullptr) break;
        const bool like_result = std::string_view(field.type).starts_with("{type}");
        const ColumnId column = plan.add(Column{{with(field.type), like_result ? call.result.collation : ""}});
        with.set(std::array{"o0", "o1"}.at(part.fields.size()), column::old + name(column));
        with.set(std::array{"n0", "n1"}.at(part.fields.size()), name(column));
        part.fields.push_back({column, with(field.fill), ""});
    }
    for (const char* fold : rule.folds) {
        if (fold == nullptr) break;
        const std::string alias = fmt::format("_d{}{}", part.folds.size(), name(part.fields[0].column));
        with.set(std::array{"d0", "d1", "d2"}.at(part.folds.size()), alias);
        part.folds.push_back({alias, with(fold)});
    }
    for (size_t i = 0; i < part.fields.size(); i++) part.fields[i].merge = with(rule.fields.at(i).merge);
    part.stale = with(rule.stale);
    return stage.parts.emplace_back(std::move(part));
}

std::string name_of(const PartUse& use) { return commas({use.rule->fields[0].fill, use.x, use.y, use.only}); }

// A part that the finish does not name is pruned with the other unread columns.
bool is_finished_from(const MeasureRule& rule, const PartUse& use) {
    return rule.finish.find(fmt::format("{{{}}}", &use - rule.parts.data())) != std::string::npos;
}

std::string finish(const MeasureRule& rule, const Columns& columns, const Type& result,
                   const char* (*value_of)(const parts::Rule*)) {
    Placeholders with;
    size_t next = 0;
    for (const PartUse& use : rule.parts) {
        const bool is_read = is_finished_from(rule, use);
        with.add(is_read ? "(" + fmt::format(fmt::runtime(value_of(use.rule)), name(columns.at(next++))) + ")" : "");
    }
    with.set("type", result.sql);
    return "(" + with(rule.finish) + ")::" + result.sql;
}

}  // namespace

const MeasureRule& recompute_rule() { return measure_table().back(); }

std::vector<const MeasureRule*> find_rules(const Call& call) {
    const std::string word = " " + call.known_as + " ";
    std::vector<const MeasureRule*> rules;
    for (const MeasureRule& rule : measure_table()) {
        if ((rule.operands & call.operand) != 0 && (call.is_certain || !rule.only_if_certain) &&
            rule.names.find(word) != std::string_view::npos)
            rules.push_back(&rule);
    }
    if (rules.empty()) rules.push_back(&recompute_rule());
    return rules;
}

const MeasureRule& find_rule(const Call& call) {
    const std::vector<const MeasureRule*> rules = find_rules(call);
    return **std::ranges::find(rules, false, &MeasureRule::is_by_product);
}

MeasureFacts facts_of(const MeasureRule& rule) {
    return {&rule == &recompute_rule() ? Strategy::recompute : Strategy::delta, std::string(rule.how), rule.additive,
            rule.reroll};
}

bool follows_distinct_values(const MeasureRule& rule) {
    return std::ranges::all_of(rule.parts, [](const PartUse& use) { return *use.rule->stale == '\0'; });
}

bool ignores_copies(const MeasureRule& rule) { return rule.how == by_leaders || rule.how == by_extreme; }

bool picks_a_row(const MeasureRule& rule) { return rule.parts[0].rule == &parts::leading_rows; }

Aggregate make_aggregate(Plan& plan, NodeId input, Columns keys) {
    Aggregate stage{input, std::move(keys), {}};
    stage.total = stage.keys.empty();
    add_part(plan, stage, {&parts::rows}, Call{});
    return stage;
}

Expr add_measure(Plan& plan, Aggregate& stage, const MeasureRule& rule, const Call& call) {
    Placeholders with;
    Expr measure;
    for (const PartUse& use : rule.parts) {
        const ColumnId column = add_part(plan, stage, use, call).fields[0].column;
        if (is_finished_from(rule, use)) measure.columns.push_back(column);
        with.add(name(column));
    }
    with.set("type", call.result.sql);
    measure.sql = with(rule.finish);
    return measure;
}

Strings part_names(const MeasureRule& rule) {
    Strings result;
    for (const PartUse& use : rule.parts) {
        if (is_finished_from(rule, use)) result.push_back(name_of(use));
    }
    return result;
}

std::string name_of_row_count() { return name_of({&parts::rows}); }

bool combines(const MeasureRule& rule) {
    return std::ranges::all_of(rule.parts, [](const PartUse& use) { return combination(use.rule) != nullptr; });
}

bool sums_floats(const MeasureRule& rule) {
    return std::ranges::count(rule.parts, &parts::float_products, &PartUse::rule) > 0;
}

std::string combined(const MeasureRule& rule, const Columns& columns, const Type& result) {
    return finish(rule, columns, result, combination);
}

std::string finished(const MeasureRule& rule, const Columns& columns, const Type& result) {
    return finish(rule, columns, result, [](const parts::Rule*) { return "{0}"; });
}

}  // namespace rollup::core
