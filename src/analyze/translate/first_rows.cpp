#include "analyze/translate/first_rows.h"

#include "analyze/translate/aggregates.h"
#include "analyze/translate/deparse.h"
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

// Whether the subscript is the number of the array's elements.
bool is_length(Node* subscript, const Aggref* array, const std::function<bool(Node*)>& is_never_null) {
    const auto has_same_rows = [&](const Aggref* other) {
        return other != nullptr && other->agglevelsup == 0 && other->aggdistinct == NIL && array->aggdistinct == NIL &&
               pg::call(equal, other->aggfilter, array->aggfilter);
    };
    if (Node* measured = array_measured_by(subscript))
        return pg::call(equal, measured, array) || has_same_rows(as_array_agg(measured));
    const auto* cast = PG_AS(FuncExpr, subscript);
    const auto* count = cast != nullptr && cast->funcid == F_INT4_INT8 ? PG_AS(Aggref, linitial(cast->args)) : nullptr;
    if (count == nullptr || !has_same_rows(count)) return false;
    if (count->aggfnoid != F_COUNT_ANY) return count->aggfnoid == F_COUNT_;
    return is_one(arguments_of(count)[0]) || is_never_null(arguments_of(count)[0]);
}

// The array in array_remove(array, NULL), or null.
Node* array_rid_of_nulls(Node* node) {
    const auto* call = PG_AS(FuncExpr, node);
    const auto* removed =
        call != nullptr && call->funcid == F_ARRAY_REMOVE ? PG_AS(Const, lsecond(call->args)) : nullptr;
    return removed != nullptr && removed->constisnull ? static_cast<Node*>(linitial(call->args)) : nullptr;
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

const SubscriptingRef* as_element(Node* node) {
    const auto* element = PG_AS(SubscriptingRef, node);
    const bool is_plain =
        element != nullptr && element->reflowerindexpr == NIL && list_length(element->refupperindexpr) == 1;
    return is_plain ? element : nullptr;
}

bool is_one(Node* node) {
    const auto* value = PG_AS(Const, node);
    return value != nullptr && value->consttype == INT4OID && !value->constisnull &&
           DatumGetInt32(value->constvalue) == 1;
}

Node* array_measured_by(Node* subscript) {
    const auto* call = PG_AS(FuncExpr, subscript);
    if (call == nullptr) return nullptr;
    const std::vector<Node*> arguments = pg::items<Node>(call->args);
    const bool takes_dimension = call->funcid == F_ARRAY_LENGTH || call->funcid == F_ARRAY_UPPER;
    return call->funcid == F_CARDINALITY || (takes_dimension && is_one(arguments[1])) ? arguments[0] : nullptr;
}

Aggref* as_head(Node* node, const std::function<bool(Node*)>& is_never_null) {
    const SubscriptingRef* element = as_element(node);
    if (element == nullptr) return nullptr;
    Node* with_nulls = array_rid_of_nulls(pg::node(element->refexpr));
    const Aggref* array = as_array_agg(with_nulls != nullptr ? with_nulls : pg::node(element->refexpr));
    if (array == nullptr) return nullptr;
    auto* subscript = static_cast<Node*>(linitial(element->refupperindexpr));
    const bool is_last = with_nulls != nullptr ? pg::call(equal, array_measured_by(subscript), element->refexpr)
                                               : is_length(subscript, array, is_never_null);
    std::vector<SortedBy> fields = by_order_clause(array);
    if (fields.empty() || (!is_last && !is_one(subscript))) return nullptr;
    if (is_last) {
        for (auto& [key, direction] : fields) direction = {!direction.descending, !direction.nulls_first};
    }
    Node* filter = pg::copy(pg::node(array->aggfilter));
    if (with_nulls != nullptr) {
        // IS NOT NULL would look into the fields of a row.
        Node* present = pg::parse_expression("x IS DISTINCT FROM NULL", {{"x", fields[0].expression}});
        filter = filter != nullptr ? make_case({{filter, present}}, make_bool(false)) : present;
    }
    Aggref* head = make_head(fields);
    head->aggfilter = reinterpret_cast<Expr*>(filter);
    return head;
}

std::optional<Advice> plan_refill(const Builder& builder, const core::Aggregate& stage, core::Part& part,
                                  const Aggref* call) {
    const auto [first_key, direction] = value_and_sort_keys(call).at(1);
    const auto column = column_of(first_key);
    if (!column) return std::nullopt;
    // A key that is a bucket of the sort column becomes a range on that column, so the index need not hold it.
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
