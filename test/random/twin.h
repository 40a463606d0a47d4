#pragma once

#include "random/sessions.h"

namespace rollup::test {

/// Holds the database under test against its twin, which has no rollups. The checks throw Stop.
class Twin {
public:
    Twin(Sessions& sessions, const Schema& schema, Outcome& outcome)
        : sessions_(sessions), tables_(schema.all_tables()), outcome_(outcome) {}

    /// Runs a write in both. While a command races with it, a table's replica identity may change at any moment.
    void write(const Step& step, bool in_race);
    /// Runs DDL in the twin, after the database under test has. Says whether it succeeded.
    bool repeat(const Step& ddl, const Failed& failed);

    void compare_rows(int session);
    /// The same, through the primary keys.
    void compare_indexed_rows(int session);
    /// For the tables that no rollup captures from the WAL.
    void compare_identities(int session);

    /// Whether the manual lets an error refuse capture of these tables from the WAL, once `ddl` has run.
    bool explains_refusal(int session, const SqlError& error, const Names& tables, const std::string& ddl = "");

private:
    bool alike(int session, const Failed& failed, const Failed& expected);
    void copy_sequences(int session);

    Sessions& sessions_;
    std::vector<Table> tables_;
    Outcome& outcome_;
};

}  // namespace rollup::test
