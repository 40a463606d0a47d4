// A read of some groups by NAME's own index, with no statement and no change of role: it calls only the operators of
// B-tree families.
#pragma once

#include "live/conditions.h"
#include "live/pending.h"

namespace rollup::live {

class DirectRead {
public:
    // Whether the conditions fix the column that the index begins with.
    static bool suits(const catalog::Rollup& rollup, const std::vector<Condition>& conditions);

    // It lives in the current memory context. After an error the rollback closes it.
    DirectRead(const catalog::Rollup& rollup, const std::vector<Condition>& conditions, Snapshot snapshot);
    void close();

    // There is a value for each condition with an operator, and they must last. `patch` is null if nothing is pending
    // for these groups.
    void start(std::span<const pg::Parameter> values, std::shared_ptr<const Pending> patch);
    std::optional<engine::RowView> next();

private:
    struct Test {
        int column;
        size_t value;
        ScanKeyData key;
    };

    [[nodiscard]] bool passes(engine::RowView row);

    engine::OpenTable table_;
    Relation index_ = nullptr;
    IndexScanDesc scan_ = nullptr;
    std::vector<Test> tests_;  // in the order of the index's columns
    std::shared_ptr<const Pending> patch_;
    bool is_scanning_ = false;
    size_t next_added_ = 0;
};

}  // namespace rollup::live
