// Writes rows with their indexes, constraints and AFTER ROW triggers. BEFORE ROW triggers, which could change the rows,
// do not fire. Nor do statement triggers: that is how a refresh gets past the guard, which stops everything else.
#pragma once

#include "engine/open_table.h"

namespace rollup::engine {

class Writer {
public:
    explicit Writer(OpenTable& table);

    void insert(RowView row);

    // These act on the row that the table last found.
    void update(RowView row);
    void remove();

    // Fires the row triggers.
    void close();

private:
    void fill(RowView row);
    void require_identity(CmdType command) const;

    OpenTable& table_;
    EState* state_ = nullptr;
    ResultRelInfo* target_ = nullptr;
    TupleTableSlot* slot_ = nullptr;
};

// Writes a patch, but for rows that it leaves as they are. Returns how many it wrote.
int64 apply(const catalog::StoredTable& stored, const pg::Rows& patch);

// Inserts rows that have just the table's columns.
void insert_all(const catalog::StoredTable& stored, const pg::Rows& rows);

}  // namespace rollup::engine
