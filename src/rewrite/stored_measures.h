// Finds what a query asks for among the measures that a rollup stores. Each look-up returns null if it is not there.
#pragma once

#include "core/measures.h"
#include "rewrite/groups.h"

namespace rollup::rewrite {

class StoredMeasures {
public:
    explicit StoredMeasures(Groups& groups);

    // A built-in aggregate without DISTINCT. Its FILTER must be the stored one.
    struct Wanted {
        core::Call known;
        std::vector<Node*> arguments;
        Node* filter;
    };

    // Its value for several groups, as an expression with aggregates over their parts, and that for one group.
    Node* combined(const Wanted& wanted);
    Node* of_group(const Wanted& wanted);

    // The least or greatest value of one group. `like` says which, and by what collation.
    Node* extreme(const Aggref* like, Node* argument, Node* filter);

    // For a call that picks a row: the same pick among the rows that the groups picked.
    Node* picked(Aggref* call, Node* filter);

    // One group's value of the very call.
    Node* of_call(Aggref* call);

    // How many rows a group stands for in the query. A row that an outer join has padded stands for one.
    Node* weight(int stage = main_stage);

private:
    struct Measure {
        Aggref* call;
        const core::Expr* finish;
        const core::Strings* parts;
    };

    [[nodiscard]] bool is_of(const Measure& measure, const std::vector<Node*>& arguments, Node* filter) const;
    std::optional<core::ColumnId> find_part(const std::string& name, const Wanted& wanted);
    Node* from_parts(const Wanted& wanted, decltype(core::combined)* formula);
    Node* finished(const Measure& measure, Node* like);

    Groups& groups_;
    std::vector<Measure> measures_;
};

// Whether the call sums floats and must be left to the source, because rollup.rewrite_floats is off.
bool is_held_back(const Aggref* call);

}  // namespace rollup::rewrite
