// The pg_cron job of a rollup whose policy is a cron line.
#pragma once

#include "catalog/definition.h"

namespace rollup::lifecycle {

bool has_cron();
bool needs_cron_job(const catalog::Definition& rollup);  // the coordinator's job serves all shards
bool has_cron_job(const catalog::Definition& rollup);    // an active one, for this database

// Raises an error that says what to do, unless this database can schedule jobs.
void require_cron(const std::string& line);

// Creates, changes or removes the job, as the policy says.
void sync_cron_job(const catalog::Definition& rollup);
void remove_cron_job(const catalog::Definition& rollup);

// A job names its role, so it does not follow REASSIGN OWNED or a rename by itself. pg_cron's launcher fails on a role
// that does not exist.
void follow_job_owners();

// Where pg_cron keeps its jobs, or InvalidOid.
Oid cron_database();

}  // namespace rollup::lifecycle
