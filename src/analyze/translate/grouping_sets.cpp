#include "analyze/translate/grouping_sets.h"

#include "analyze/translate/deparse.h"

namespace rollup::analyze {
namespace {

// (ARRAY[...])[index], for integers or booleans.
Node* pick(Oid type, const std::vector<Datum>& values, Node* index) {
    return pg::call([&] {
        const int width = type == BOOLOID ? 1 : 4;
        ArrayType* array = construct_array(const_cast<Datum*>(values.data()), static_cast<int>(values.size()), type,
                                           width, true, type == BOOLOID ? TYPALIGN_CHAR : TYPALIGN_INT);
        SubscriptingRef* element = makeNode(SubscriptingRef);
        element->refcontainertype = get_array_type(type);
        element->refelemtype = element->refrestype = type;
        element->reftypmod = -1;
        element->refupperindexpr = list_make1(index);
        element->refexpr = reinterpret_cast<Expr*>(
            makeConst(element->refcontainertype, -1, InvalidOid, -1, PointerGetDatum(array), false, false));
        return pg::node(element);
    });
}

}  // namespace

GroupingSets::GroupingSets(Builder& builder, const Query* query) : builder_(builder) {
    for (const List* set :
         pg::items<List>(pg::call(expand_grouping_sets, query->groupingSets, query->groupDistinct, -1))) {
        sets_.push_back(pg::items<int>(set));
    }
}

ColumnId GroupingSets::expand(NodeId& node) {
    set_ = builder_.add_column(INT4OID);
    node = builder_.plan.add(core::Lateral{node, {fmt::format("generate_series(1, {})", sets_.size())}, {set_}});
    return set_;
}

Node* GroupingSets::masked(Index key, Node* value) const {
    const auto lacks =
        core::each(sets_, [&](const auto& set) { return BoolGetDatum(!core::holds(set, static_cast<int>(key))); });
    if (!core::holds(lacks, BoolGetDatum(true))) return value;
    return make_case({{pick(BOOLOID, lacks, builder_.reference(set_)), make_null_like(value)}}, value);
}

Node* GroupingSets::grouping(const GroupingFunc* call, ColumnId set) const {
    const auto mask = [&](const std::vector<int>& keys) {
        int bits = 0;
        for (const int key : pg::items<int>(call->refs)) bits = bits * 2 + (core::holds(keys, key) ? 0 : 1);
        return Int32GetDatum(bits);
    };
    if (!any()) return pg::node(pg::call(makeConst, INT4OID, -1, InvalidOid, 4, Int32GetDatum(0), false, true));
    return pick(INT4OID, core::each(sets_, mask), builder_.reference(set));
}

std::vector<int> GroupingSets::empty_sets() const {
    std::vector<int> numbers;
    for (size_t i = 0; i < sets_.size(); i++) {
        if (sets_[i].empty()) numbers.push_back(static_cast<int>(i) + 1);
    }
    return numbers;
}

}  // namespace rollup::analyze
