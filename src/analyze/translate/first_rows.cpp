#include "analyze/translate/first_rows.h"

#include "analyze/translate/aggregates.h"
#include "pg/queries.h"

namespace rollup::analyze {
namespace {

bool can_be_stored(const SortedBy& field) {
    return pg::call(get_typtype, pg::type_of(field.expression)) != TYPTYPE_PSEUDO;
}

bool can_be_sorted(const SortedBy& field) {
    return pg::call(lookup_type_cache, pg::type_of(field.expression), TYPECACHE_CMP_PROC)->cmp_proc != InvalidOid;
}

// In a comparison of rows, a NULL field is greater than any other.
void add_sort_key(std::vector<SortedBy>& fields, Node* key, core::Direction direction) {
    const auto* row = PG_AS(RowExpr, key);
    if (row == nullptr || row->row_typeid != RECORDOID) return fields.push_back({key, direction});
    for (Node* field : pg::items<Node>(row->args))
        add_sort_key(fields, field, {direction.descending, direction.descending});
}

std::vector<SortedBy> if_usable(const std::vector<SortedBy>& fields) {
    const bool is_usable = fields.size() > 1 && std::ranges::all_of(fields, can_be_stored) &&
                           std::all_of(fields.begin() + 1, fields.end(), can_be_sorted);
    return is_usable ? fields : std::vector<SortedBy>{};
}

std::vector<SortedBy> by_order_clause(const Aggref* call) {
    std::vector<SortedBy> fields{{arguments_of(call)[0], {}}};
    for (SortGroupClause* clause : pg::items<SortGroupClause>(call->aggorder)) {
        Node* key = pg::call(get_sortgroupclause_expr, clause, call->args);
        const std::optional<bool> descending = is_descending(key, clause);
        if (!descending) return {};
        add_sort_key(fields, key, {*descending, clause->nulls_first});
    }
    return if_usable(fields);
}

const Aggref* as_array_agg(Node* node) {
    const auto* call = PG_AS(Aggref, node);
    return call != nullptr && call->aggfnoid == F_ARRAY_AGG_ANYNONARRAY && call->agglevelsup == 0 ? call : nullptr;
}

bool is_one(Node* node) {
    const auto* value = PG_AS(Const, node);
    return value != nullptr && value->consttype == INT4OID && !value->constisnull &&
           DatumGetInt32(value->constvalue) == 1;
}

// Whether the subscript is the number of the array's elements.
bool is_length(Node* subscript, const Aggref* array, const std::function<bool(Node*)>& is_never_null) {
    const auto* function = PG_AS(FuncExpr, subscript);
    if (function == nullptr) return false;
    const std::vector<Node*> arguments = pg::items<Node>(function->args);
    const auto has_same_rows = [&](const Aggref* other) {
        return other != nullptr && other->agglevelsup == 0 && other->aggdistinct == NIL && array->aggdistinct == NIL &&
               pg::call(equal, other->aggfilter, array->aggfilter);
    };
    if (function->funcid == F_INT4_INT8) {
        const auto* count = PG_AS(Aggref, arguments[0]);
        if (!has_same_rows(count) || count->aggfnoid != F_COUNT_ANY)
            return has_same_rows(count) && count->aggfnoid == F_COUNT_;
        return is_one(arguments_of(count)[0]) || is_never_null(arguments_of(count)[0]);
    }
    const bool measures =
        function->funcid == F_CARDINALITY ||
        ((function->funcid == F_ARRAY_LENGTH || function->funcid == F_ARRAY_UPPER) && is_one(arguments[1]));
    return measures && (pg::call(equal, arguments[0], array) || has_same_rows(as_array_agg(arguments[0])));
}

}  // namespace

std::vector<SortedBy> value_and_sort_keys(const Aggref* call) {
    const std::string name = pg::call(get_func_name, call->aggfnoid);
    if (name == "head") return by_order_clause(call);
    const std::vector<Node*> arguments = arguments_of(call);
    if (arguments.size() != 2 || (name != "first" && name != "last")) return {};
    std::vector<SortedBy> fields{{arguments[0], {name == "last"}}};
    add_sort_key(fields, arguments[1], {name == "last", name == "last"});
    return if_usable(fields);
}

Aggref* make_head(const std::vector<SortedBy>& fields) {
    pg::NamedTrees trees{{"x", fields[0].expression}};
    core::Strings order;
    for (const auto& [key, direction] : std::span(fields).subspan(1)) {
        trees.emplace_back(fmt::format("key{}", order.size()), key);
        order.push_back(fmt::format("{} {} NULLS {}", trees.back().first, direction.descending ? "DESC" : "ASC",
                                    direction.nulls_first ? "FIRST" : "LAST"));
    }
    return castNode(Aggref, pg::parse_expression("rollup.head(x ORDER BY " + core::commas(order) + ")", trees));
}

Aggref* as_head(Node* node, const std::function<bool(Node*)>& is_never_null) {
    const auto* element = PG_AS(SubscriptingRef, node);
    if (element == nullptr || element->reflowerindexpr != NIL || list_length(element->refupperindexpr) != 1)
        return nullptr;
    const Aggref* array = as_array_agg(pg::node(element->refexpr));
    auto* subscript = static_cast<Node*>(linitial(element->refupperindexpr));
    if (array == nullptr || (!is_one(subscript) && !is_length(subscript, array, is_never_null))) return nullptr;
    std::vector<SortedBy> fields = by_order_clause(array);
    if (fields.empty()) return nullptr;
    if (!is_one(subscript)) {
        for (auto& [key, direction] : fields) direction = {!direction.descending, !direction.nulls_first};
    }
    Aggref* head = make_head(fields);
    head->aggfilter = pg::copy(array->aggfilter);
    return head;
}

std::optional<Advice> plan_refill(const Builder& builder, const core::Aggregate& stage, core::Part& part,
                                  const Aggref* call) {
    const auto [first_key, direction] = value_and_sort_keys(call).at(1);
    const auto column = column_of(first_key);
    if (!column) return std::nullopt;
    // A bucket of the very column is a range of it.
    Columns keys = stage.keys;
    for (const core::Bucket& bucket : stage.buckets) {
        if (bucket.column == column_of(builder.definition(first_key))) std::erase(keys, bucket.key);
    }
    const core::SortKey key{*column, direction.descending, direction.nulls_first};
    // An index can be read backwards, so one serves both ends.
    const core::SortKey ascending{key.column, false, key.nulls_first != key.descending};
    std::optional<Advice> advice = order_advice(builder, stage.input, keys, {ascending});
    if (advice && advice->indexes.empty()) core::refill_by(part, key);
    return advice;
}

}  // namespace rollup::analyze
