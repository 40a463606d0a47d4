// What an evaluation asks of the server. A refresh and a live read differ only in their machine.
#pragma once

#include "core/sql.h"

namespace rollup::core {

using NodeId = int;

struct Condensing;

// Rows that statements can read by name.
struct NamedRows {
    std::string name;
    int64_t rows = 0;
};

// A column in its type's usual order, or in the reverse.
struct SortKey {
    ColumnId column;
    bool descending = false;
    bool nulls_first = false;

    bool operator==(const SortKey&) const = default;
};

// The table of a stage.
struct Layout {
    Columns columns;
    Columns key;                   // how a refresh finds rows
    bool unique;                   // whether a key has at most one row
    std::vector<SortKey> order{};  // in which the index keeps the rows of a key
    // The first column says whether a key has so many rows that the index keeps them in `order`.
    bool marks_long = false;
};

// How far to go from a row in a stage's order: the furthest of `rows`, `groups` and `distances`, and then on to the
// last peer of the row reached.
struct Reach {
    struct Distance {
        std::string sql;    // a constant
        uint32_t in_range;  // the OID of the server's function that compares with it
    };
    int64_t rows = 0;
    int64_t groups = 0;  // of peers
    std::vector<Distance> distances{};

    void widen(const Reach& other) {
        rows = std::max(rows, other.rows);
        groups = std::max(groups, other.groups);
        distances.insert(distances.end(), other.distances.begin(), other.distances.end());
    }
    [[nodiscard]] bool is_none() const { return rows == 0 && groups == 0 && distances.empty(); }
};

// The stored rows that are wanted on both sides of a change. Each ring begins where the one before it ends.
struct Surroundings {
    struct Ring {
        // Above 0 if the ring's rows are read but not computed again. Such rows may also lie around another change.
        int number;
        Reach reach;
        bool single = false;  // it has one row, whose peers get the next number
    };
    std::vector<Ring> before;
    std::vector<Ring> after;
};

// Columns that generated SQL adds to a plan's own.
namespace column {
inline const std::string sign = "_sign";        // 1 for a row that came, -1 for one that went; see also condensing.h
inline const std::string tid = "_stored_tid";   // where a stored row is, or NULL for a new one
inline const std::string keep = "_keep";        // in a patch: whether the row is there afterwards
inline const std::string old = "_old";          // the prefix of a stored row's columns after match()
inline const std::string stretch = "_stretch";  // after surround(): numbers each run of consecutive rows
inline const std::string ring = "_ring";        // the number of a row's ring, or 0 for a change and its peers
}  // namespace column

class Machine {
public:
    virtual ~Machine() = default;

    // A FROM item for the present rows of a source, and the name of one of its attributes there.
    virtual std::string source(int index) = 0;
    virtual std::string attribute(int source, int number) = 0;

    // A source's pending changes, with the columns a1, a2 and so on by attribute number, and the sign.
    virtual std::optional<NamedRows> source_changes(int index) = 0;

    // A FROM item for a stage's rows, with its patch if it has had one.
    virtual std::string stored(NodeId stage) = 0;

    // Runs a query and keeps its rows under a name. `reusable` is false for text that holds values of this run.
    virtual NamedRows run(const std::string& name, const std::string& query, bool reusable) = 0;

    // The same for a query whose last column is a sign, with its rows condensed. It may decline.
    virtual std::optional<NamedRows> run_condensing(const std::string&, const std::string&, const Condensing&) {
        return std::nullopt;
    }

    // Frees the rows that have this name, if any do. Nothing may read them afterwards.
    virtual void discard(const std::string& /*name*/) {}

    // Runs a query with a few rows of text columns.
    virtual std::vector<Strings> values(const std::string& query) = 0;

    // Whether any of the rows has true in a column that is never NULL.
    virtual bool any(const NamedRows& rows, const std::string& column) = 0;

    // lacks_groups() says whether ageing may have deleted groups from a stage (division.h). still_kept() returns the
    // given rows without the ones that belong to deleted groups.
    virtual bool lacks_groups(NodeId /*stage*/) { return false; }
    virtual NamedRows still_kept(const std::string& /*name*/, NodeId /*stage*/, const NamedRows& rows) { return rows; }

    // A left join, through the stage's index, from rows that hold the stage's key to the stored rows with that key.
    // It adds the tid and the stored columns.
    virtual NamedRows match(const std::string& name, NodeId stage, const NamedRows& probes) = 0;

    // Takes net changes to the first columns of a stage that has an order, sorted by its key and that order. Returns
    // the rows that came, and the stored ones around the changes: stretch, ring, keep, tid, then the layout's columns.
    virtual NamedRows surround(const std::string&, NodeId, const NamedRows&, const Surroundings&) {
        throw std::logic_error("this machine keeps no rows in order");
    }

    // Takes a patch (tid, keep, then the layout's columns) and returns the signed changes that it makes to the
    // columns that the plan reads. An update is an adjacent pair. A NULL for keep means the stored rows are damaged.
    virtual NamedRows apply_patch(const std::string& name, NodeId stage, const NamedRows& patch) = 0;
};

}  // namespace rollup::core
