#include "analyze/facts/abbreviation.h"

#include "analyze/facts/purity.h"

namespace rollup::analyze {
namespace {

constexpr size_t most_nodes_spelled_out = 1000;

Node* digest_of(Node* expression) {
    return pg::call([&] {
        // Reading a tree back forgets where in the query's text each node stood.
        const char* text = nodeToString(stringToNode(nodeToString(expression)));
        const uint64 hash =
            hash_bytes_extended(reinterpret_cast<const unsigned char*>(text), static_cast<int>(strlen(text)), 0);
        return pg::node(makeConst(INT8OID, -1, InvalidOid, sizeof hash, UInt64GetDatum(hash), false, FLOAT8PASSBYVAL));
    });
}

}  // namespace

size_t count_nodes(void* tree) {
    size_t count = 0;
    pg::walk(tree, [&](Node*, int) { return ++count > 0; });
    return count;
}

Node* abbreviated(Node* expression) {
    if (count_nodes(expression) <= most_nodes_spelled_out) return expression;
    List* kept = pg::list_of(std::vector{digest_of(expression)});
    // The last window function or volatile call that the walk meets has no other inside it, so keeping just those does
    // not grow from level to level.
    Node* window = nullptr;
    Node* volatile_call = nullptr;
    pg::walk(expression, [&](Node* node, int) {
        if (IsA(node, Aggref)) kept = pg::call(list_append_unique, kept, static_cast<void*>(node));
        if (IsA(node, WindowFunc)) window = node;
        if (purity_of(node).kind == Purity::is_volatile) volatile_call = node;
        return true;
    });
    return pg::call([&] {
        RowExpr* row = makeNode(RowExpr);
        row->args = lappend(lappend(kept, window), volatile_call);
        row->row_typeid = RECORDOID;
        return pg::node(row);
    });
}

}  // namespace rollup::analyze
