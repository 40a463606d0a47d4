// Makes, mends and removes the objects of a rollup.
#pragma once

#include "catalog/rollup.h"

namespace rollup::lifecycle {

// The setting rollup.max_rollups.
inline int max_rollups = 5000;

// Makes an empty rollup that belongs to the current user, and starts capture. Returns NAME.
Oid create_rollup(Oid schema, const std::string& name, Query* query, catalog::Options options);

// The same around a table that has the query's columns, for its owner.
void make_rollup_of(Oid table, Query* query, catalog::Options options);

// The same for a definition that has its prefix, owner, table and options.
void make_rollup(catalog::Definition rollup, Query* query);

// Room in each page, so that an updated row can stay there and leave the index alone.
inline pg::Settings updated_often() { return {{"fillfactor", "90"}}; }

// Whether the rollup has a control row. Without one it is still being restored, and its first refresh checks
// everything.
bool is_running(const catalog::Definition& rollup);

// Announces the rollup and those that read it, as if this transaction had written a source.
void announce_with_downstream(const catalog::Definition& rollup);

// Raises the error for DDL that adds, drops or retypes a column of NAME.
[[noreturn]] void refuse_column_change(Oid table);

// Changes capture from the WAL to triggers, with a notice, if one of the sources needs them.
void choose_capture(catalog::Options& options, const std::vector<analyze::Source>& sources);

void set_options(Oid table, const catalog::Options& options);

// Makes capture and the hidden tables what the query needs today, and asks for a rebuild.
void install(const catalog::Rollup& rollup, const std::string& reason);

// mend() does what install() does, for a rollup with a defect. It locks out, until the commit, only the writers of
// sources whose capture changes. mending_stops_writers() says whether there are such sources.
bool mending_stops_writers(const catalog::Rollup& rollup);
void mend(const catalog::Rollup& rollup);
void drop_unused_stages(const catalog::Rollup& rollup);

void ensure_indexes(const catalog::StoredTable& table);
void ensure_indexes(const catalog::Rollup& rollup);

// Takes the guard and the extension's indexes off a table.
void release_table(Oid table);

// Drops whatever is left of the rollups, in one step with some other relations.
void drop_rollups(const std::vector<catalog::Definition>& rollups, DropBehavior behavior, std::vector<Oid> along = {});

// Steps of the functions above, which replace.cpp uses too.
void make_hidden_objects(catalog::Definition& rollup, Query* query);
void make_live_view(catalog::Definition& rollup, Oid schema, const std::string& name);
std::string live_sql(const catalog::Definition& rollup);
void lock_sources(const catalog::Definition& rollup, bool to_release);
void release_sources(const std::vector<catalog::Captured>& captured);

inline constexpr std::string_view live_suffix = "_live";

}  // namespace rollup::lifecycle
