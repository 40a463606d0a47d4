#include "pg/nodes.h"

#include "pg/compat.h"

namespace rollup::pg {
namespace {

// An exception from a callback must not cross the server's frames. It waits here until they have returned.
template <typename Callback>
struct Traversal {
    const Callback& callback;
    int depth;
    std::exception_ptr thrown{};

    auto invoke(Node* node) -> decltype(callback(node, 0)) {
        if (thrown) return {};
        try {
            check_interrupts();
            return callback(node, depth);
        } catch (...) {
            thrown = std::current_exception();
        }
        return {};
    }

    void finish() const {
        if (thrown) std::rethrow_exception(thrown);
    }
};

bool walk_node(Node* node, void* context) {
    auto& traversal = *static_cast<Traversal<Visitor>*>(context);
    if (node == nullptr || !traversal.invoke(node) || IsA(node, RangeTblEntry)) return false;
    if (!IsA(node, Query)) return expression_tree_walker(node, callback(walk_node), context);
    traversal.depth++;
    query_tree_walker(castNode(Query, node), callback(walk_node), context, QTW_EXAMINE_RTES_BEFORE);
    traversal.depth--;
    return false;
}

Node* rewrite_node(Node* node, void* context);

Node* rewrite_below(Node* node, void* context) {
    auto& traversal = *static_cast<Traversal<Replacer>*>(context);
    if (!IsA(node, Query)) return expression_tree_mutator(node, callback(rewrite_node), context);
    traversal.depth++;
    Query* query = query_tree_mutator(castNode(Query, node), callback(rewrite_node), context, 0);
    traversal.depth--;
    return pg::node(query);
}

Node* rewrite_node(Node* node, void* context) {
    if (node == nullptr) return nullptr;
    Node* replacement = static_cast<Traversal<Replacer>*>(context)->invoke(node);
    return replacement != nullptr ? replacement : rewrite_below(node, context);
}

Node* run_rewrite(Mutator start, Node* tree, const Replacer& replace, int depth) {
    Traversal<Replacer> traversal{replace, depth};
    Node* result = call(start, tree, static_cast<void*>(&traversal));
    traversal.finish();
    return result;
}

}  // namespace

void walk(void* tree, const Visitor& visit) {
    Traversal<Visitor> traversal{visit, 0};
    call(walk_node, node(tree), static_cast<void*>(&traversal));
    traversal.finish();
}

bool contains(void* tree, const std::function<bool(Node* node, int depth)>& test) {
    bool found = false;
    walk(tree, [&](Node* node, int depth) {
        found = found || test(node, depth);
        return !found;
    });
    return found;
}

Node* rewrite(void* tree, const Replacer& replace) { return run_rewrite(rewrite_node, node(tree), replace, 0); }

Node* rewrite_children(Node* parent, const Replacer& replace, int depth) {
    return run_rewrite(rewrite_below, parent, replace, depth);
}

std::vector<Node*> conjuncts(Node* condition) {
    if (condition == nullptr) return {};
    if (!is_andclause(condition)) return {condition};
    std::vector<Node*> result;
    for (Node* term : items<Node>(castNode(BoolExpr, condition)->args)) {
        std::ranges::copy(conjuncts(term), std::back_inserter(result));
    }
    return result;
}

Node* without_relabel(Node* node) {
    while (const auto* relabel = PG_AS(RelabelType, node)) node = pg::node(relabel->arg);
    return node;
}

ScratchMemory::ScratchMemory()
    : context_(call([] { return AllocSetContextCreate(CurrentMemoryContext, "rollup", ALLOCSET_DEFAULT_SIZES); })) {
    MemoryContextSwitchTo(context_);
}

ScratchMemory::~ScratchMemory() {
    MemoryContextSwitchTo(outer_);
    // After an error the rollback may still need what lives here. It goes with the outer context.
    if (std::uncaught_exceptions() == exceptions_) MemoryContextDelete(context_);
}

}  // namespace rollup::pg
