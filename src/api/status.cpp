// The functions behind rollup.status. They wait for no lock, since monitoring matters most when something is stuck.
#include "api/entry.h"
#include "board/announce.h"
#include "board/board.h"
#include "capture/trigger/trigger.h"
#include "capture/wal/decoder.h"
#include "catalog/own_tables.h"
#include "catalog/pipeline.h"
#include "catalog/rights.h"
#include "catalog/triggers.h"
#include "citus/charter.h"
#include "citus/status.h"
#include "engine/backlog.h"
#include "pg/nodes.h"
#include "worker/failures.h"
#include "worker/obstacles.h"

namespace rollup::api {
namespace {

using catalog::Sight;

bool can_lock(Oid relation) {
    return pg::call(ConditionalLockRelationOid, relation, AccessShareLock) && pg::relation_facts(relation);
}

Value total_bytes(const std::vector<Oid>& tables, int64 total = 0) {
    for (const Oid table : tables) {
        if (!can_lock(table)) return std::nullopt;
        total += DatumGetInt64(
            pg::call([&] { return DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(table)); }));
    }
    return Int64GetDatum(total);
}

class Status {
public:
    Status(const catalog::Definition& rollup, bool look_upstream) : rollup_(rollup), stored_{rollup.table} {
        for (const catalog::Captured& captured : rollup.captured) {
            std::ranges::copy(catalog::members(captured.source, NoLock), std::back_inserter(sources_));
        }
        unlocked_ = std::ranges::all_of(sources_, can_lock) && std::ranges::all_of(stored_, can_lock) &&
                    can_lock(rollup.query) && std::ranges::all_of(rollup.captured, [](const auto& captured) {
                        return can_lock(captured.source.relation);
                    });
        read();
        if (rollup.options.from_wal() && !RecoveryInProgress()) read_slot();
        if (problem_.empty()) problem_ = worker::noted_failure(rollup.table);
        if (problem_.empty() && rollup.options.from_wal()) problem_ = worker::noted_failure(board::decoder_job);
        if (rollup.has_shards() && counted_) add_shards();
        if (look_upstream && !rollup.has_shards()) add_upstream();
    }

    [[nodiscard]] std::vector<Value> row(Sight sight) const {
        const catalog::Options& options = rollup_.options;
        const catalog::Control control = backlog_.control.value_or(catalog::Control{});
        const TimestampTz now = GetCurrentTimestamp();
        const auto next = board::has_board() && !RecoveryInProgress()
                              ? core::planned_refresh(backlog_.situation(rollup_))
                              : std::nullopt;
        std::string error = !problem_.empty() ? problem_ : control.error;
        if (error.empty()) error = worker::obstacle_to(rollup_, planned_.get(), backlog_);
        if (error.empty()) error = on_shards_.obstacle;
        if (error.empty()) error = control.ageing;
        const bool failing = !problem_.empty() || control.errors > 0;
        return {pg::to_text(options.refresh),
                pg::to_text(options.capture),
                pg::to_text(rollup_.whole_strategy()),
                pg::to_text(failing ? "failing" : state()),
                counted_ ? Value(Int64GetDatum(backlog_.total() + on_shards_.changes)) : std::nullopt,
                interval_of(core::Duration(backlog_.oldest ? std::max<int64>(now - *backlog_.oldest, 1) : 0)),
                control.refreshed_at ? Value(TimestampTzGetDatum(*control.refreshed_at)) : std::nullopt,
                sight == Sight::everything ? text_or_null(error) : std::nullopt,
                Int32GetDatum(control.errors),
                next ? Value(TimestampTzGetDatum(std::max(catalog::to_timestamp(*next), now))) : std::nullopt,
                Int32GetDatum(options.version),
                total_bytes(stored_, backlog_.bytes + on_shards_.stored_bytes),
                rollup_.has_shards() ? Int64GetDatum(on_shards_.source_bytes) : total_bytes(sources_),
                sight >= Sight::some_columns && unlocked_ ? query() : std::nullopt,
                wal_bytes_};
    }

private:
    void read() {
        if (!catalog::is_updated()) problem_ = catalog::not_updated;
        const bool can_count = problem_.empty() && can_lock(catalog::own_table("log"));
        if (unlocked_ && can_count) {
            try {
                pg::subtransaction([&] {
                    planned_ = catalog::open_rollup(rollup_.table);
                    for (const auto& [stage, table] : planned_->stages) stored_.push_back(table.relation);
                    backlog_ = engine::read_backlog(*planned_, GetActiveSnapshot());
                    counted_ = true;
                    catalog::require_read_rights(planned_->analysis.survey, rollup_.owner);
                });
                return;
            } catch (const pg::Error& error) {
                if (ERRCODE_TO_CATEGORY(error.sqlstate()) == ERRCODE_OPERATOR_INTERVENTION) throw;
                problem_ = error.what();
            }
        } else if (can_count) {
            backlog_ = engine::read_backlog(rollup_, GetActiveSnapshot());
            counted_ = true;
        }
        if (!counted_) backlog_.control = catalog::read_control(rollup_.table, GetActiveSnapshot());
    }

    void read_slot() {
        const auto slot = capture::slot_state();
        if (slot && slot->usable) {
            wal_bytes_ = Int64GetDatum(static_cast<int64>(GetXLogInsertRecPtr() - slot->restart));
        } else {
            backlog_.rebuild_reason = "the replication slot was lost";
        }
    }

    // Adds the shards' figures. A node's count includes what is pending in the upstream shards.
    void add_shards() {
        if (rollup_.spread == catalog::Spread::merged) stored_.insert(stored_.end(), sources_.begin(), sources_.end());
        const std::vector<citus::ShardStatus> shards = citus::status_of_shards(rollup_);
        if (shards.empty()) problem_ = "it was restored without its shards: run rollup.refresh()";
        const TimestampTz now = GetCurrentTimestamp();
        for (const citus::ShardStatus& shard : shards) {
            on_shards_.changes += shard.pending_changes.value_or(0);
            on_shards_.stored_bytes += shard.stored_bytes;
            on_shards_.source_bytes += shard.source_bytes;
            if (shard.state != "fresh") backlog_.batches++;
            if (shard.state == "unreachable") counted_ = false;
            if (shard.lag > core::Duration{})
                backlog_.oldest = std::min(now - shard.lag->count(), backlog_.oldest.value_or(now));
            std::string& said = shard.is_failing() ? problem_ : on_shards_.obstacle;
            if (said.empty() && !shard.error.empty())
                said = fmt::format("shard {}: {}", shard.place.shard, shard.error);
            if (!backlog_.control || rollup_.spread == catalog::Spread::merged) continue;
            backlog_.control->errors = std::max(backlog_.control->errors, shard.errors);
            backlog_.control->refreshed_at = std::max(backlog_.control->refreshed_at, shard.refreshed_at);
        }
    }

    // What is pending upstream is pending here too, though it cannot be counted in rows of this rollup's sources.
    void add_upstream() {
        for (const auto& [table, upstream] : catalog::pipeline_of(rollup_).rollups) {
            if (table == rollup_.table) continue;
            const engine::Backlog above = Status(upstream, false).backlog_;
            if (above.pending()) backlog_.batches++;
            if (above.oldest) backlog_.oldest = std::min(*above.oldest, backlog_.oldest.value_or(*above.oldest));
        }
    }

    [[nodiscard]] const char* state() const {
        if (rollup_.options.paused) return "paused";
        if (backlog_.control && !backlog_.control->refreshed_at) return "unpopulated";
        return backlog_.pending() || !counted_ ? "pending" : "fresh";
    }

    [[nodiscard]] Value query() const {
        return pg::to_text(pg::call(pg_get_querydef, pg::view_query(rollup_.query), true));
    }

    const catalog::Definition& rollup_;
    std::shared_ptr<const catalog::Rollup> planned_;
    std::vector<Oid> stored_;
    std::vector<Oid> sources_;
    bool unlocked_ = false;
    bool counted_ = false;
    engine::Backlog backlog_;
    std::string problem_;
    Value wal_bytes_;
    struct {
        int64 changes = 0;
        int64 stored_bytes = 0;
        int64 source_bytes = 0;
        std::string obstacle;
    } on_shards_;
};

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(list) {
    const ResultSet result(fcinfo);
    for (const catalog::Definition& rollup : catalog::all_definitions()) {
        // A coordinator that has shards itself shows them in rollup.shards.
        if (rollup.spread == catalog::Spread::shard && catalog::find_definition(citus::parent_prefix(rollup.prefix)))
            continue;
        const Sight sight = sight_of(rollup);
        if (sight != Sight::nothing)
            result.add({ObjectIdGetDatum(rollup.table), BoolGetDatum(sight == Sight::everything)});
    }
    return 0;
}

ROLLUP_FUNCTION(status) {
    const ResultSet result(fcinfo);
    capture::flush();
    const auto rollup = catalog::find_definition(PG_GETARG_OID(0));
    const Sight sight = rollup ? sight_of(*rollup) : Sight::nothing;
    if (sight != Sight::nothing) result.add(Status(*rollup, true).row(sight));
    return 0;
}
