// What the two kinds of recursion have in common: their SQL for all rows, and the rounds in which they follow changes.
#pragma once

#include "core/evaluation.h"

namespace rollup::core {

// Either kind of recursion, or null.
const Recursive* as_recursive(const Operator& op);

// The WITH item `name` for a recursion's rows. `seen` is the select list by which the step reads them. `values` are
// selected from either input, after the recursion's columns.
std::string recursive_item(Evaluation& run, const Recursive& recursion, const std::string& name, const char* unite,
                           const Strings& values, const Strings& seen);

// Runs the statements of one round after another, and frees the rows of past rounds.
class Rounds {
public:
    Rounds(Evaluation& run, NodeId stage) : run_(run), stage_(stage) {}

    // The query may read the previous result of the same `step`. The result before that one is freed.
    NamedRows run(const std::string& step, const std::string& query);
    NamedRows match(const NamedRows& probes);

    // Whether the rounds so far have cost more than running the whole recursion would.
    bool are_too_many();

private:
    Evaluation& run_;
    NodeId stage_;
    std::map<std::string, int> turns_;
    int64_t work_ = 0;     // in rows
    int64_t allowed_ = 0;  // work that is known to be worth it
};

// The nodes from a recursion's Recurring up to its step, or none if the step does not take each row by itself.
Nodes linear_step(const Plan& plan, NodeId recurring, NodeId step);

// Whether some step cannot be written as one subquery, because of its fences.
bool has_step_apart(const Plan& plan);

}  // namespace rollup::core
