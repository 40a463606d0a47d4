// A rollup as a backend works with it: its definition, its plan and the tables that the plan writes.
#pragma once

#include "analyze/analysis.h"
#include "catalog/definition.h"
#include "catalog/indexes.h"
#include "catalog/relations.h"
#include "core/condensing.h"
#include "core/division.h"

namespace rollup::catalog {

class SealIndex;

// NAME, or the table of a stage.
struct StoredTable {
    Oid relation = InvalidOid;
    std::string sql{};
    std::vector<int> attributes{};  // for each of the plan's columns
    core::Strings names{};          // of those, quoted
    IndexKey key{};
    std::optional<KeyIndex> index{};
    std::vector<IndexKey> other_keys{};  // that queries search it by
};

// Without a key.
StoredTable stored_table(Oid relation);

struct SourceTables {
    std::string sql;
    std::vector<Oid> members;
    std::map<int, std::string> attributes;
    // What the plan allows for its changes.
    std::optional<core::Condensing> condensing{};
    std::map<core::ColumnId, int> attributes_of_keys{};
};

struct Rollup {
    Definition definition;
    analyze::Analysis analysis;
    std::vector<SourceTables> sources;
    std::vector<Oid> members;     // the tables that hold the sources' rows
    std::vector<Oid> decoded;     // the sources whose changes come from the WAL, and their members
    std::map<int, Oid> upstream;  // the sources that are rollups
    std::vector<int> keys;        // the columns, counted from 0, that are not measures
    Oid seals = InvalidOid;       // their table, once there has been one
    mutable std::pair<TimestampTz, std::shared_ptr<SealIndex>> read_seals;  // under the snapshots with this stamp
    StoredTable result;
    std::map<core::NodeId, StoredTable> stages;                           // those with hidden tables
    std::vector<std::map<core::NodeId, core::ColumnId>> stages_split_by;  // each of NAME's columns
    std::map<core::NodeId, core::KeyColumns> keys_of_stages;              // of those that can give up groups

    // The analysis's, with the identity of the tables. A refresh puts it into the control row.
    int64 fingerprint = 0;

    // The one that version 0.1 would have put there.
    [[nodiscard]] int64 fingerprint_0_1() const;

    // What keeps changes from being captured or stored as the plan needs, or empty. mend() sees to it.
    std::string defect;
    bool indexed = true;
    bool guard_disabled = false;  // as during a data-only restore

    [[nodiscard]] std::string name() const { return pg::relation_name(definition.table); }
    [[nodiscard]] bool lacks_only_stages() const;
    // For the stage that NAME holds, that is NAME with its columns in the stage's order.
    [[nodiscard]] StoredTable table_of(core::NodeId stage) const;
};

// Locks what the query reads, and gives a rollup that is current. It is derived again after any DDL that matters.
std::shared_ptr<const Rollup> open_rollup(Oid table);

// As find_definition(), but from a rollup that this process has opened and that is still current, if there is one.
std::optional<Definition> recall_definition(Oid table);

// Raises an error unless NAME and the live view have the columns of the query.
void require_same_columns(const Definition& definition);

// The rollup behind a live view's foreign table.
Oid rollup_of_scan(Oid scan);

// What writers must capture for a query.
std::vector<Captured> captured_for(const analyze::Analysis& analysis);

std::string stage_suffix(core::NodeId stage);
ColumnSpecs stage_columns(const core::Plan& plan, core::NodeId stage);

// An error of a refresh, as rollup.status shows it.
std::string failure_text(const pg::Error& error);

// Runs `body` as the owner, under the rollup's settings.
void as_owner(const Definition& rollup, const std::function<void()>& body);

}  // namespace rollup::catalog
