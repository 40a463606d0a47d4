// What unsealing the groups that meet a condition leaves of each seal.
#pragma once

#include "catalog/seal_conditions.h"
#include "catalog/seal_table.h"

namespace rollup::catalog {

class Opening {
public:
    enum Rest { nothing, some, all };

    Opening(const SealKeys& keys, std::string condition);

    Rest rest_of(const SealRow& seal);

private:
    std::optional<bool> holds_throughout(const Box& box);

    const SealKeys& keys_;
    std::string condition_;
    Node* tree_;
    List* terms_;
    KeysRead read_;
    Box box_;
    SealConditions compiled_;
};

}  // namespace rollup::catalog
