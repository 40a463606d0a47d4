#pragma once

#include "random/case.h"

namespace rollup::test {

/// Generates the statements that change the tables. None depends on the order in which rows are stored, since the
/// twin may have another.
class Writes {
public:
    Writes(Dice& dice, const Schema& schema, bool may_be_large)
        : dice_(dice), schema_(schema), may_be_large_(may_be_large) {}

    std::string insert_one(const Table& table, int id);
    /// Mostly one that rollups may read.
    Table any_table();
    Step statement(const Table& table);
    Step copy(const Table& table);

private:
    std::string simple(const Table& table);
    std::string insert(const Table& table);
    std::string duplicate(const Table& table);
    std::string update(const Table& table);
    std::string upsert(const Table& table);
    std::string merge(const Table& table);
    std::string writing_cte(const Table& table);
    std::string block(const Table& table);

    std::string values(const Table& table);
    std::string assignment(const Table& table);
    std::string condition(const Table& table);

    Dice& dice_;
    const Schema& schema_;
    bool may_be_large_;
};

}  // namespace rollup::test
