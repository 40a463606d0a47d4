#include "rewrite/keys.h"

#include "analyze/translate/deparse.h"
#include "pg/restore.h"
#include "rewrite/refusal.h"
#include "rewrite/sameness.h"
#include "rewrite/time/grains.h"

namespace rollup::rewrite {

Keys::Keys(Groups& groups) : groups(groups), placing_(*groups.placing) {
    add_keys(groups.summary().keys, every_stage);
    std::ranges::stable_sort(keys_, {}, [](const Key& key) {
        const auto grain = grain_kept_by(key.expression);
        return grain ? grain->unit : Grain::bin;
    });
}

void Keys::add_keys(const std::vector<analyze::Summary::Key>& keys, int stage) {
    for (const auto& [column, text] : keys) {
        Node* expression = placing_.stored(text);
        const bool is_left_out = Placing::reads_left_out(expression);
        if (!is_left_out && !placing_.reads_source(expression)) continue;
        if (is_left_out || !placing_.is_null_if_padded(expression)) {
            has_other_keys_ = true;
            continue;
        }
        keys_.push_back({column, expression, has_one_spelling(expression), stage,
                         stage == every_stage ? time_of(expression) : nullptr});
    }
}

Keys Keys::with_values_of(int stage) const {
    Keys more = *this;
    more.add_keys(groups.summary().counted.at(stage - 1).values, stage);
    return more;
}

Keys Keys::without_terms() const {
    Keys fewer = *this;
    fewer.splitting_ = Splitting::by_bounds;
    return fewer;
}

const Key* Keys::find(Node* expression) const {
    const auto found = std::ranges::find_if(keys_, [&](const Key& key) {
        return nodeTag(key.expression) == nodeTag(expression) && pg::call(equal, key.expression, expression);
    });
    return found != keys_.end() ? &*found : nullptr;
}

// The finest bucket of a time that the expression reads.
const Key* Keys::bucket_in(Node* expression) const {
    const auto found = std::ranges::find_if(keys_, [&](const Key& key) {
        return key.time != nullptr && pg::contains(expression, [&](Node* node, int depth) {
                   return depth == 0 && nodeTag(node) == nodeTag(key.time) && pg::call(equal, node, key.time);
               });
    });
    return found != keys_.end() ? &*found : nullptr;
}

Node* Keys::column_of(const Key& key, int depth) {
    groups.rely_on(key.expression);
    return groups.add({Groups::stored_column(key.column, key.expression), key.expression, key.stage}, depth);
}

void Keys::refuse(Node* column) const {
    const std::string name = placing_.spell(column);
    if (find(column) != nullptr)
        throw Refusal{fmt::format("equal values of {} can print differently, as 1.0 and 1.00 do", name),
                      "Such a key can still be compared in WHERE."};
    const auto reading = std::ranges::find_if(keys_, [&](const Key& key) {
        return pg::contains(key.expression, [&](Node* node, int) { return pg::call(equal, node, column); });
    });
    if (reading == keys_.end())
        throw Refusal{fmt::format("the query needs column {}, which is not among its keys", name),
                      fmt::format("Add {} to the rollup's GROUP BY.", name)};
    throw Refusal{fmt::format("the query needs column {} in more detail than its key {} keeps", name,
                              placing_.spell(reading->expression)),
                  reading->time != nullptr ? "Create a rollup that groups by a smaller unit of time."
                                           : fmt::format("Add {} to the rollup's GROUP BY.", name)};
}

// A key whose equal values can be spelled differently can still be compared, by an operator of the family that formed
// its groups.
Node* Keys::compared(Node* comparison, Oid op, Oid collation) {
    const List* sides =
        IsA(comparison, OpExpr) ? castNode(OpExpr, comparison)->args : castNode(ScalarArrayOpExpr, comparison)->args;
    for (Node* side : pg::items<Node>(sides)) {
        Node* value = pg::without_relabel(side);
        const Key* key = find(value);
        if (key == nullptr || key->has_one_spelling || collation != pg::collation_of(value)) continue;
        const Oid type = pg::call(getBaseType, pg::type_of(value));
        if (!pg::call(op_in_opfamily, op, pg::call(lookup_type_cache, type, TYPECACHE_BTREE_OPFAMILY)->btree_opf))
            break;
        return pg::rewrite_children(
            comparison, [&](Node* node, int depth) { return node == value ? column_of(*key) : replace(node, depth); },
            0);
    }
    return nullptr;
}

// A bucket is NULL exactly when its time is. The column that is added says whether there is a value. In a padded row it
// is NULL, which counts as not true.
Node* Keys::null_test(NullTest* test) {
    Node* value = pg::node(test->arg);
    const Key* key = find(value);
    if (test->argisrow || (key != nullptr && key->has_one_spelling)) return nullptr;
    if (key == nullptr) key = bucket_in(value);
    if (key != nullptr && key->expression != value && find(value) == nullptr && !steps_of(value, key->time))
        key = nullptr;
    if (key == nullptr && !placing_.is_never_null(value)) return nullptr;
    const auto is_there = [](Node* some) { return analyze::make_not(analyze::make_is_null(some)); };
    if (key != nullptr) groups.rely_on(key->time != nullptr ? key->time : key->expression);
    Node* present =
        key == nullptr
            ? groups.add({analyze::make_bool(true), analyze::make_bool(true)})
            : groups.add({is_there(Groups::stored_column(key->column, key->expression)), is_there(value), key->stage});
    return groups.build(test->nulltesttype == IS_NULL ? "x IS NOT TRUE" : "x IS TRUE", {{"x", present}});
}

Node* Keys::coarser(Node* call) {
    const std::optional<Grain> coarse = grain_read_by(call);
    if (!coarse) return nullptr;
    for (const Key& key : keys_) {
        const std::optional<Grain> fine = grain_kept_by(key.expression);
        if (!fine) continue;
        Node* result = groups.attempt([&] {
            return coarsened(call, *coarse, column_of(key), *fine, time_zone_of(groups.rollup->definition.options));
        });
        if (result == nullptr) continue;
        // Whether a bin lies within one day depends on the zone, though the bin itself does not.
        if (fine->unit == Grain::bin)
            groups.use.dependence =
                std::max(groups.use.dependence, std::min(dependence_of(call), Dependence::time_zone));
        return result;
    }
    return nullptr;
}

// Translates what can be read from every bucket alike, and so needs no splitting when the query starts.
Node* Keys::whole(Node* node) {
    if (const Key* key = find(node); key != nullptr && key->has_one_spelling) return column_of(*key);
    if (auto* test = PG_AS(NullTest, node)) return null_test(test);
    if (const auto* any = PG_AS(ScalarArrayOpExpr, node)) return compared(node, any->opno, any->inputcollid);
    if (const auto* op = PG_AS(OpExpr, node)) return compared(node, op->opno, op->inputcollid);
    return coarser(node);
}

Node* Keys::split(Node* node, const Key& bucket) {
    // First tries without splitting. That is rejected if it depends on TimeZone and the session's differs from the
    // rollup's, since the keys would then be read in the wrong zone.
    Node* result = groups.attempt([&]() -> Node* {
        const pg::Restore unsplit(splitting_, Splitting::never);
        const Dependence before = std::exchange(groups.use.dependence, Dependence::none);
        Node* turned = translate(node);
        if (differing_setting(groups.rollup->definition.options, groups.use.dependence) == "TimeZone") return nullptr;
        groups.use.dependence = std::max(groups.use.dependence, before);
        return turned;
    });
    const auto* op = PG_AS(OpExpr, node);
    if (result == nullptr && op != nullptr) result = over_bound(groups, bucket, op);
    if (result != nullptr || splitting_ != Splitting::by_terms) return result;
    if (pg::type_of(node) != BOOLOID) return over_member(groups, bucket, node);
    return op != nullptr ? over_calendar(groups, bucket, op) : nullptr;
}

Node* Keys::replace(Node* node, int depth) {
    const auto* aggregate = PG_AS(Aggref, node);
    const auto* grouping = PG_AS(GroupingFunc, node);
    if ((aggregate != nullptr && static_cast<int>(aggregate->agglevelsup) == depth) ||
        (grouping != nullptr && static_cast<int>(grouping->agglevelsup) == depth && depth > 0))
        throw Refusal{"a subquery holds an aggregate of the query around it"};
    if (placing_.is_source_column(node, depth)) {
        Var own = *castNode(Var, node);
        own.varlevelsup = 0;
        const Key* key = find(pg::node(&own));
        if (key == nullptr || !key->has_one_spelling) refuse(pg::node(&own));
        return column_of(*key, depth);
    }
    if (depth > 0) return nullptr;
    const bool may_split = splitting_ != Splitting::never && (IsA(node, OpExpr) || IsA(node, FuncExpr));
    const Key* bucket = may_split ? bucket_in(node) : nullptr;
    Node* result = bucket != nullptr ? split(node, *bucket) : nullptr;
    return result != nullptr ? result : whole(node);
}

Node* Keys::translate(Node* expression) {
    return pg::rewrite(expression, [&](Node* node, int depth) { return replace(node, depth); });
}

Node* Keys::try_translate(Node* expression) {
    return groups.attempt([&] { return translate(expression); });
}

Node* Keys::try_equal(Node* expression) {
    const Key* key = find(expression);
    return key != nullptr && !key->has_one_spelling ? column_of(*key) : try_translate(expression);
}

bool Keys::are_all_among(const std::vector<Node*>& expressions) const {
    return !has_other_keys_ && std::ranges::all_of(keys_, [&](const Key& key) {
        return std::ranges::any_of(expressions, [&](Node* other) { return pg::call(equal, key.expression, other); });
    });
}

}  // namespace rollup::rewrite
