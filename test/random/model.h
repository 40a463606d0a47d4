#pragma once

#include <map>
#include <set>

#include "random/case.h"

namespace rollup::test {

using Names = std::set<std::string>;

struct Installed {
    const Rollup* definition = nullptr;
    bool from_wal = false;
    /// The manual lets its next refresh be full.
    bool may_rebuild = false;
    /// What it read through the view before that was replaced, until its next refresh.
    Names former_sources;
};

/// What the test expects the extension to know. It is kept here so that the extension is not its own judge.
struct Model {
    const Schema* schema = nullptr;
    std::map<std::string, Installed> rollups;
    /// The table that the view reads.
    std::string viewed;

    Names sources_of(const Rollup& definition) const;
    /// The tables that some rollup captures from the WAL, or may still.
    Names wal_sources() const;
    /// Notes what a DDL command that has succeeded means to each rollup.
    void follow(const Step& ddl);
};

}  // namespace rollup::test
