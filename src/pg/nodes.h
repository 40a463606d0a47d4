// The server's lists and expression trees, for C++.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// A list's elements: pointers to T, or the integers or OIDs themselves.
template <typename T>
auto items(const List* list) {
    std::vector<std::conditional_t<std::is_integral_v<T>, T, T*>> result;
    for (int i = 0; i < list_length(list); i++) {
        if constexpr (std::is_same_v<T, Oid>) {
            result.push_back(list_nth_oid(list, i));
        } else if constexpr (std::is_integral_v<T>) {
            result.push_back(list_nth_int(list, i));
        } else {
            result.push_back(static_cast<T*>(list_nth(list, i)));
        }
    }
    return result;
}

template <typename T>
List* list_of(const std::vector<T*>& elements) {
    List* list = NIL;
    for (T* element : elements) list = call(lappend, list, static_cast<void*>(element));
    return list;
}

template <typename T>
Node* node(T* any) {
    return reinterpret_cast<Node*>(any);
}

template <typename T>
T* copy(const T* tree) {
    return static_cast<T*>(call(copyObjectImpl, static_cast<const void*>(tree)));
}

template <typename T>
T* as_node(const void* any, NodeTag tag) {
    return any != nullptr && nodeTag(any) == tag ? static_cast<T*>(const_cast<void*>(any)) : nullptr;
}

// The node as a T, or null if it is something else.
#define PG_AS(T, any) rollup::pg::as_node<T>(any, T_##T)

// Visits every node below and including `tree`, subqueries and range table entries too. `depth` counts the queries
// that were entered on the way. The visitor returns whether to look inside the node.
using Visitor = std::function<bool(Node* node, int depth)>;
void walk(void* tree, const Visitor& visit);

// Whether any node passes the test.
bool contains(void* tree, const std::function<bool(Node* node, int depth)>& test);

// Copies a tree. Where `replace` returns a node, that takes the place of the one it was given.
using Replacer = std::function<Node*(Node* node, int depth)>;
Node* rewrite(void* tree, const Replacer& replace);

// The same for the children of a node alone.
Node* rewrite_children(Node* parent, const Replacer& replace, int depth);

// The terms of a condition's top-level AND.
std::vector<Node*> conjuncts(Node* condition);

// The value under any casts that change no byte.
Node* without_relabel(Node* node);

inline Oid type_of(const Node* expression) { return call(exprType, expression); }
inline Oid collation_of(const Node* expression) { return call(exprCollation, expression); }

// Makes a new memory context current, and deletes it at the end of the scope.
class ScratchMemory {
public:
    ScratchMemory();
    ScratchMemory(const ScratchMemory&) = delete;
    ScratchMemory& operator=(const ScratchMemory&) = delete;
    ~ScratchMemory();

private:
    MemoryContext outer_ = CurrentMemoryContext;
    MemoryContext context_;
    int exceptions_ = std::uncaught_exceptions();
};

}  // namespace rollup::pg
