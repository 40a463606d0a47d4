// What a single node of an expression depends on, besides its arguments and the rollup's pinned settings.
// A node, a function or a type is pure only if a list says so, or if it is declared IMMUTABLE.
#pragma once

#include "analyze/facts/dependence.h"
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
bool is_known_node(Node* node);

// The settings that the node itself depends on.
Dependence settings_of(Node* node);

// Whether the name stands for the same zone whatever the session's TimeZone, provided that 'UTC' does.
bool is_full_zone_name(const std::string& name);

// Whether any node of a tree is of this kind.
bool has(void* tree, Purity::Kind kind);

// Whether its value may change with no write: it reads the clock, or something that cannot be watched.
bool is_moving(void* tree);

// The reason that the first node of this kind gives.
std::optional<std::string> reason_in(void* tree, Purity::Kind kind);

// The name of a volatile function in the tree.
inline std::optional<std::string> volatile_function(void* tree) { return reason_in(tree, Purity::is_volatile); }

// The functions that the node itself calls.
std::vector<Oid> functions_of(Node* node);

// The arguments that the node passes to its functions.
std::vector<Node*> operands_of(Node* node);

// The extension that a function belongs to, or empty.
std::string extension_of(Oid function);

}  // namespace rollup::analyze
