#include "catalog/seal_opening.h"

#include "pg/rows.h"

namespace rollup::catalog {
namespace {

List* terms_of(Node* tree) {
    return pg::call([&] { return make_ands_implicit(reinterpret_cast<Expr*>(eval_const_expressions(nullptr, tree))); });
}

}  // namespace

Opening::Opening(const SealKeys& keys, std::string condition)
    : keys_(keys),
      condition_(std::move(condition)),
      tree_(keys.parse(condition_)),
      terms_(terms_of(tree_)),
      read_(keys_read(tree_)),
      box_(keys.box_of(tree_)),
      compiled_(keys, {condition_}, "", CurrentMemoryContext) {}

Opening::Rest Opening::rest_of(const SealRow& seal) {
    if (const auto filing = seal.filing(); filing && keys_.fits(filing->place)) {
        const Box box = keys_.box_at(*filing);
        if (box_.misses(box)) return all;
        if (box_.exact && box_.contains(box)) return nothing;
        if (const auto opens = holds_throughout(box)) return *opens ? nothing : all;
        if (box_.exact && box.exact) return some;
    }
    List* sealing = terms_of(keys_.parse(seal.condition()));
    if (seal.condition() == condition_ || pg::call(predicate_implied_by, terms_, sealing, false)) return nothing;
    return pg::call(predicate_refuted_by, terms_, sealing, true) ? all : some;
}

// The condition's value, if the box fixes each key that the condition reads. Otherwise nothing.
std::optional<bool> Opening::holds_throughout(const Box& box) {
    const pg::RowBuffer row(static_cast<int>(box.extents.size()));
    std::vector<int> places(box.extents.size(), -1);
    for (const int key : read_.keys) {
        const std::optional<Datum> value = keys_.only_value(key, box.extents[key]);
        if (!value && box.extents[key].kind != Extent::null) return std::nullopt;
        row.set(key, value.value_or(0), !value);
        places[key] = key;
    }
    return compiled_.any_holds({row.values, row.nulls, places}, false);
}

}  // namespace rollup::catalog
