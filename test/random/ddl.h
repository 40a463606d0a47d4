#pragma once

#include "random/case.h"

namespace rollup::test {

/// Generates DDL and maintenance. No command makes a query or a write of the case invalid.
class Ddl {
public:
    Ddl(Dice& dice, const Schema& schema) : dice_(dice), schema_(schema) {}

    /// Any command on a source or the bystander, or one that points the view at it.
    Step on_table(const Table& table, bool in_transaction);
    Step truncate(const Table& table);
    Step analyze(const Table& table, bool in_transaction);
    /// A change of type under which every value prints as before, so that it commutes with any write.
    Step change_type(const Table& table);
    Step replace_view(const Table& table);

    /// Any command on a rollup's table, on a hidden table or on one of the extension's.
    Step upkeep(const Rollup& rollup, bool in_transaction);
    Step reindex_concurrently(const Table& table, const Rollup& rollup);

private:
    Step change_values(const Table& table);
    Step rewrite(const Table& table);
    Step persistence(const Table& table);
    Step replica_identity(const Table& table);
    Step publication(const Table& table);

    Step publish_rollup(const Rollup& rollup);
    Step on_own_table(const std::string& command, const Rollup& rollup);

    Dice& dice_;
    const Schema& schema_;
    int columns_added_ = 0;
};

}  // namespace rollup::test
