// Time buckets, and which of them lie whole inside which.
#pragma once

#include "pg/nodes.h"

namespace rollup::rewrite {

struct Grain {
    enum Unit { bin, second, minute, hour, day, week, month, quarter, year, decade, century, millennium };

    Node* time;  // what is put into buckets
    Unit unit;
    std::string zone{};  // empty for the session's
    int64 stride = 0;    // of a bin
    int64 origin = 0;
};

// For date_trunc.
const char* name_of(Grain::Unit unit);

// The grain of a call whose result is the same for all times in one bucket.
std::optional<Grain> grain_read_by(Node* call);

// The grain of a key whose values stand for one bucket each.
std::optional<Grain> grain_kept_by(Node* key);

// A copy of `call`, of the grain `coarse`, that gives the same from the key `column`, of the grain `fine`. Null unless
// every fine bucket lies in one coarse one. `zone` is the rollup's.
Node* coarsened(Node* call, const Grain& coarse, Node* column, const Grain& fine, const std::string& zone);

// A constant's text, or nothing for any other node.
std::optional<std::string> constant_text(Node* node);

}  // namespace rollup::rewrite
