// Reads what a rollup's query would return under the reader's snapshot, without writing or waiting.
#pragma once

#include "catalog/meter.h"
#include "engine/open_table.h"
#include "live/conditions.h"
#include "live/overlay.h"
#include "live/replaced_rows.h"
#include "live/direct_read.h"

namespace rollup::live {

class LiveScan {
public:
    enum class Way { stored, merged, query };

    LiveScan(Oid table, Snapshot snapshot, std::vector<Condition> conditions);

    // Begins, or begins again. The scan may return rows that fail the conditions.
    void start(const std::vector<pg::Parameter>& values);
    std::optional<engine::RowView> next();
    void close();

    [[nodiscard]] std::optional<Way> way() const { return way_; }

private:
    [[nodiscard]] engine::OnlyGroups wanted_groups() const;
    [[nodiscard]] core::Narrowing narrowing() const;
    [[nodiscard]] pg::Select query(const std::function<bool(int)>& is_limited) const;
    [[nodiscard]] std::vector<engine::KeyTest> key_tests() const;
    bool start_direct_read();
    void choose_way(bool for_these_values);
    void run_query(bool for_these_values);
    [[nodiscard]] pg::Select stored_rows(bool for_these_values) const;
    void start_cursor();
    void end_cursor();
    void as_owner(const std::function<void()>& body) const;
    [[nodiscard]] std::string where(const std::function<std::string(int)>& column) const;
    std::optional<engine::RowView> next_stored();
    std::optional<engine::RowView> next_held();
    void hold(const pg::Rows& rows);

    std::shared_ptr<const catalog::Rollup> rollup_;
    Snapshot snapshot_;
    std::vector<Condition> conditions_;
    std::vector<pg::Parameter> parameters_;
    MemoryContext memory_;
    MemoryContext cursor_memory_;
    pg::Workspace workspace_;
    Overlay overlay_;
    catalog::ReadMeter meter_;

    std::optional<Way> way_;
    bool serves_any_values_ = false;
    std::optional<DirectRead> direct_read_;
    bool reads_directly_ = false;
    std::optional<pg::Cursor> cursor_;
    uint64 chunk_ = 0;

    // The patch to the stored rows, or rows of the query.
    pg::Rows held_;
    TupleTableSlot* held_slot_ = nullptr;
    ReplacedRows replaced_;
};

}  // namespace rollup::live
