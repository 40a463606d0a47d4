#include "analyze/translate/threshold_indexes.h"

#include "analyze/translate/indexes.h"

namespace rollup::analyze {
namespace {

// The measure's finish, with each field that it names replaced by the field's own fill or merge.
std::string finished_from(const core::Aggregate& stage, const core::Expr& finish, std::string core::Part::Field::*how) {
    std::map<std::string, std::string> fields;
    for (const core::Part& part : stage.parts) {
        for (const core::Part::Field& field : part.fields) fields[core::name(field.column)] = "(" + field.*how + ")";
    }
    std::string sql;
    for (size_t at = 0; at < finish.sql.size();) {
        const size_t end =
            finish.sql.compare(at, 2, "_c") == 0 ? finish.sql.find_first_not_of("0123456789", at + 2) : at + 1;
        const std::string word = finish.sql.substr(at, end - at);
        sql += fields.contains(word) ? fields[word] : word;
        at += word.size();
    }
    return sql;
}

// Stores the finished measure as a part, so that it can be indexed. The map above the stage then only copies it.
void store_measure(Builder& builder, NodeId id, core::Computed& measure) {
    auto* stage = std::get_if<core::Aggregate>(&builder.plan.nodes[id].op);
    const auto rule = builder.rules.find(measure.column);
    if (stage == nullptr || stage->keys.empty() || rule == builder.rules.end()) return;
    const bool is_never_stale = core::follows_distinct_values(*rule->second);
    if (!is_never_stale && !core::ignores_copies(*rule->second)) return;
    const ColumnId column =
        builder.add_column(builder.type(measure.column), pg::collation_of(builder.reference(measure.column)));
    const auto value = [&](std::string core::Part::Field::*how) {
        return fmt::format("({})::{}", finished_from(*stage, measure.expression, how), builder.plan.type(column).sql);
    };
    // This part never makes a group stale. But "false", unlike an empty text, has it filled again with the parts that
    // do.
    stage->parts.push_back({.fields = {{column, value(&core::Part::Field::fill), value(&core::Part::Field::merge)}},
                            .folds = {},
                            .stale = is_never_stale ? "" : "false",
                            .reads = {},
                            .weighing = core::Weighing::by_sign,
                            .identity = "finished " + measure.expression.sql});
    builder.plan.nodes[id].columns.push_back(column);
    measure.expression = core::Expr::of(column);
}

// Follows a column down, through copies, to the map that finishes it.
void store_if_measure(Builder& builder, NodeId id, ColumnId column) {
    core::Node& node = builder.plan.nodes[id];
    if (!core::holds(node.columns, column) || core::is_stage(node.op)) return;
    if (const auto* all = std::get_if<core::Union>(&node.op)) {
        for (const core::Union::Branch& branch : all->branches) {
            const core::Expr& value = branch.values.at(column);
            if (value.is_column()) store_if_measure(builder, branch.input, value.columns[0]);
        }
        return;
    }
    if (auto* map = std::get_if<core::Map>(&node.op)) {
        column = map->original(column);
        const auto computed = std::ranges::find(map->computed, column, &core::Computed::column);
        if (computed != map->computed.end()) return store_measure(builder, map->input, *computed);
    }
    for (const NodeId input : builder.plan.inputs(id)) store_if_measure(builder, input, column);
}

// The source's column that a column of the rows is a copy of.
std::optional<ColumnId> in_source(const Builder& builder, NodeId rows, ColumnId column) {
    const auto source = column_of(builder.definition(builder.reference(column)));
    const bool is_source = source && builder.origin(*source).relation != InvalidOid;
    return is_source && builder.is_read_directly(rows, *source) ? source : std::nullopt;
}

std::optional<WantedIndex> missing_index(const Builder& builder, NodeId rows, const Columns& keys, ColumnId value) {
    const auto column = in_source(builder, rows, value);
    if (!column) return std::nullopt;
    const Builder::Origin& origin = builder.origin(*column);
    Columns wanted;
    for (const ColumnId searched : keys) {
        const auto key = in_source(builder, rows, searched);
        if (key && key != column && builder.origin(*key).relation == origin.relation && !core::holds(wanted, *key))
            wanted.push_back(*key);
    }
    if (is_indexed(origin, wanted.empty())) return std::nullopt;
    wanted.push_back(*column);
    return WantedIndex{origin.relation, "(" + builder.spell(wanted) + ")"};
}

}  // namespace

void serve_threshold(Builder& builder, NodeId join, NodeId rows, const Inequality& comparison) {
    Note note{builder.spell(pg::node(comparison.op)), core::Strategy::delta,
              "when " + builder.spell(comparison.bound) +
                  " moves, only the rows between its old and its new value change sides"};
    const Columns keys = std::get<core::Join>(builder.plan.nodes[join].op).searched;
    const auto& bucket = comparison.threshold.bucket;
    if (const auto column = bucket ? bucket->column : column_of(pg::without_relabel(comparison.value))) {
        if (keys.empty()) store_if_measure(builder, rows, *column);
        if (const auto index = missing_index(builder, rows, keys, *column)) {
            note.indexes = {*index};
            note.reason += "; no index finds just those: " + index->sql();
        }
    }
    builder.note(join, note);
}

}  // namespace rollup::analyze
