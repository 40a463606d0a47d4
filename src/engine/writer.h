// Writes rows with their indexes, constraints and AFTER triggers. BEFORE triggers, which could change the rows, do not
// fire: that is also how a refresh gets past the guard, which stops everything else.
//
// To triggers, all that one writer does is one statement, like a MERGE. A statement trigger fires once for each of
// DELETE, UPDATE and INSERT that had a row, and an update names the columns whose values it changed.
#pragma once

#include "engine/open_table.h"

namespace rollup::engine {

// An error of a trigger's. Writing the rows in another way might only get round the trigger, so it is final.
struct TriggerError : pg::Error {
    using pg::Error::Error;
};

// While one is set, it collects the tids of the rows that come to or go from its table, also in attempts that fail.
struct Tap {
    Oid table;
    std::vector<ItemPointerData> touched{};
};
inline Tap* tap = nullptr;

class Writer {
public:
    explicit Writer(OpenTable& table);

    void insert(RowView row);

    // Page by page where no index, constraint or trigger has to see each row.
    void insert_all(const pg::Rows& rows);

    // These act on the row that the table last found.
    void update(RowView row);
    void remove();

    // Fires the triggers.
    void close();

private:
    struct Event {
        TransitionCaptureState* transition_tables = nullptr;
        bool has_happened = false;
    };

    void fill(RowView row);
    void touch(const ItemPointerData& tid) const;
    void require_identity(CmdType command) const;
    TransitionCaptureState* note(Event& event, CmdType command);
    [[nodiscard]] Bitmapset* changed_columns(RowView row) const;

    OpenTable& table_;
    EState* state_ = nullptr;
    ResultRelInfo* target_ = nullptr;
    TupleTableSlot* slot_ = nullptr;
    Event inserts_;
    Event updates_;
    Event deletes_;
    bool has_column_lists_ = false;
    Bitmapset* updated_columns_ = nullptr;  // of all rows
};

// Whether a user's trigger could tell an update from a delete and an insert.
bool has_update_trigger(Oid table);

// Writes a patch, but for rows that it leaves as they are. Returns how many it wrote.
int64 apply(const catalog::StoredTable& stored, const pg::Rows& patch);

// Inserts rows that have just the table's columns.
void insert_all(const catalog::StoredTable& stored, const pg::Rows& rows);

}  // namespace rollup::engine
