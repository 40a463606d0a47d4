// What a single node of an expression depends on, besides its arguments and the rollup's pinned settings.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

struct Purity {
    enum Kind {
        pure,
        clock,        // the time of the transaction
        is_volatile,  // a new value at each call
        unwatched,    // anything else, such as tables that a function reads
    };
    Kind kind = pure;
    std::string reason{};
};

Purity purity_of(Node* node);

// Whether any node of a tree is of this kind.
bool has(void* tree, Purity::Kind kind);

// The name of a volatile function in the tree.
std::optional<std::string> volatile_function(void* tree);

// The functions that the node itself calls.
std::vector<Oid> functions_of(Node* node);

// The extension that a function belongs to, or empty.
std::string extension_of(Oid function);

}  // namespace rollup::analyze
