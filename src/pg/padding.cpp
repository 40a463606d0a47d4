#include "pg/padding.h"

#include "pg/nodes.h"

namespace rollup::pg {
namespace {

// `entered` is 1 if the tree is the query itself.
void set_joins(void* tree, int entered, int index, [[maybe_unused]] const Bitmapset* joins) {
    walk(tree, [&](Node* node, int depth) {
        auto* var = PG_AS(Var, node);
        if (var == nullptr || var->varno != index || static_cast<int>(var->varlevelsup) != depth - entered) return true;
#if PG_VERSION_NUM >= 160000
        var->varnullingrels = call(bms_copy, joins);
#endif
        return true;
    });
}

// The joins of a FROM item that pad the entry, or nothing if it is not in there. It marks their conditions.
std::optional<Bitmapset*> mark_item(Node* item, int index) {
    if (const auto* reference = PG_AS(RangeTblRef, item))
        return reference->rtindex == index ? std::optional<Bitmapset*>(nullptr) : std::nullopt;
    if (const auto* list = PG_AS(FromExpr, item)) {
        for (Node* member : items<Node>(list->fromlist)) {
            if (const auto joins = mark_item(member, index)) {
                set_joins(list->quals, 0, index, *joins);
                return joins;
            }
        }
        return std::nullopt;
    }
    const auto* join = castNode(JoinExpr, item);
    const auto left = mark_item(join->larg, index);
    const auto below = left ? left : mark_item(join->rarg, index);
    if (!below) return std::nullopt;
    set_joins(join->quals, 0, index, *below);
    const bool pads = join->jointype == JOIN_FULL || join->jointype == (left ? JOIN_RIGHT : JOIN_LEFT);
    return pads ? call(bms_add_member, *below, join->rtindex) : *below;
}

}  // namespace

void forget_padding(Query* query, int index) { set_joins(query, 1, index, nullptr); }

void forget_padding(Node* expression, int index) { set_joins(expression, 0, index, nullptr); }

void mark_padding(Query* query, int index) {
    FromExpr* from = std::exchange(query->jointree, nullptr);
    set_joins(query, 1, index, mark_item(node(from), index).value());
    query->jointree = from;
}

}  // namespace rollup::pg
