#include "lifecycle/cron.h"

#include "pg/catalog.h"
#include "pg/spi.h"

namespace rollup::lifecycle {
namespace {

// The job names the rollup by its prefix, which outlasts both a rename and a restore.
std::string job_name(const catalog::Definition& rollup) { return rollup.hidden_name("refresh"); }

std::string job_command(const catalog::Definition& rollup) {
    return "SELECT rollup.scheduled_refresh(" + pg::quote_text(rollup.prefix) + ")";
}

}  // namespace

bool has_cron() { return pg::call(get_extension_oid, "pg_cron", true) != InvalidOid; }

bool needs_cron_job(const catalog::Definition& rollup) {
    return rollup.options.policy.kind == core::Policy::cron && rollup.spread != catalog::Spread::shard;
}

bool has_cron_job(const catalog::Definition& rollup) {
    if (!has_cron()) return false;
    bool found = false;
    pg::as_superuser([&] {
        found = !pg::execute_prepared(
                     "SELECT FROM cron.job WHERE jobname = $1 AND database = current_database() AND active",
                     {job_name(rollup)})
                     .empty();
    });
    return found;
}

void require_cron(const std::string& line) {
    if (has_cron()) return;
    const char* home = pg::call(GetConfigOption, "cron.database_name", true, false);
    const std::string here = pg::call(get_database_name, MyDatabaseId);
    std::string hint = "Run CREATE EXTENSION pg_cron.";
    if (home == nullptr) {
        hint = fmt::format(
            "Install pg_cron, add it to shared_preload_libraries, set cron.database_name = {}, restart the server "
            "and run CREATE EXTENSION pg_cron. Or use an interval such as '5 minutes'.",
            pg::quote_text(here));
    } else if (here != home) {
        hint = fmt::format(
            "pg_cron lives in database {}. Use refresh => 'manual' here, and there run: "
            "SELECT cron.schedule_in_database('a name for the job', {}, $$SELECT rollup.refresh('the rollup')$$, {});",
            pg::quote_name(home), pg::quote_text(line), pg::quote_text(here));
    }
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {"a cron line needs the extension pg_cron in this database", "", hint});
}

void sync_cron_job(const catalog::Definition& rollup) {
    if (!needs_cron_job(rollup)) return remove_cron_job(rollup);
    // Scheduling a job again changes its line and its command, and nothing else.
    if (!has_cron_job(rollup)) remove_cron_job(rollup);
    // The job runs as whoever schedules it.
    pg::as_role(rollup.owner, {}, [&] {
        pg::execute(fmt::format("SELECT cron.schedule({}, {}, {})", pg::quote_text(job_name(rollup)),
                                pg::quote_text(rollup.options.refresh), pg::quote_text(job_command(rollup))));
    });
}

void remove_cron_job(const catalog::Definition& rollup) {
    if (!has_cron()) return;
    pg::as_superuser([&] {
        pg::execute_prepared(
            "DELETE FROM cron.job WHERE jobname = $1 AND (database = current_database() OR command = $2)",
            {job_name(rollup), job_command(rollup)});
    });
}

void follow_job_owners() {
    if (!has_cron() || pg::find_schema(catalog::data_schema) == InvalidOid) return;
    for (const catalog::Definition& rollup : catalog::all_definitions()) {
        if (!needs_cron_job(rollup)) continue;
        // Anyone can schedule a job of this name, so the command must be the rollup's too.
        pg::as_superuser([&] {
            const std::vector<pg::Text> job{job_name(rollup), job_command(rollup),
                                            pg::call(GetUserNameFromId, rollup.owner, false)};
            const pg::TextRows stale = pg::execute_prepared(
                "SELECT jobid FROM cron.job WHERE (jobname, command, database) = ($1, $2, current_database())"
                " AND NOT EXISTS (SELECT FROM cron.job WHERE (jobname, username) = ($1, $3)) ORDER BY 1",
                job);
            if (!stale.empty())
                pg::execute_prepared("UPDATE cron.job SET username = $2 WHERE jobid = $1::bigint",
                                     {stale[0][0], job[2]});
        });
    }
}

Oid cron_database() {
    const char* home = pg::call(GetConfigOption, "cron.database_name", true, false);
    return home != nullptr ? pg::call(get_database_oid, home, true) : InvalidOid;
}

}  // namespace rollup::lifecycle
