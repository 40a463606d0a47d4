#include "worker/visit.h"

#include "pg/nodes.h"
#include "refresh/backlog.h"
#include "refresh/refresh.h"
#include "worker/board.h"
#include "worker/process.h"

namespace rollup::worker {
namespace {

using namespace std::chrono_literals;

constexpr auto while_locked = 250ms;
constexpr auto while_restoring = 5s;
constexpr auto while_not_scheduled = 60s;

// A busy queue needs vacuum far more often than autovacuum comes by.
void vacuum_if_due(Oid delta, int64 batches) {
    constexpr int64 dead_batches = 2000;
    struct Since {
        int64 batches;
        TimestampTz vacuumed;
    };
    static auto& tables = *new std::map<Oid, Since>;
    Since& since = tables[delta];
    since.batches += batches;
    if (since.batches < dead_batches || GetCurrentTimestamp() < after(since.vacuumed, 1s)) return;
    // VACUUM commits, so its memory must outlive a transaction.
    PortalContext =
        pg::call([] { return AllocSetContextCreate(TopMemoryContext, "rollup vacuum", ALLOCSET_DEFAULT_SIZES); });
    in_transaction([&] {
        pg::call([&] {
            MemoryContextSwitchTo(PortalContext);
            VacuumStmt* statement = makeNode(VacuumStmt);
            statement->is_vacuumcmd = true;
            statement->options = list_make1(makeDefElem(pstrdup("skip_locked"), nullptr, -1));
            statement->rels = list_make1(makeVacuumRelation(nullptr, delta, NIL));
            ExecVacuum(make_parsestate(nullptr), statement, true);
        });
    });
    MemoryContextDelete(std::exchange(PortalContext, nullptr));
    since = {0, GetCurrentTimestamp()};
}

class Visit {
public:
    explicit Visit(Oid table) : table_(table) {}

    Outcome run() {
        const auto failure = in_transaction([&] { refresh_if_due(); });
        const core::Duration spent(GetCurrentTimestamp() - started_);
        if (failure) {
            record(*failure, spent);
            return {after(GetCurrentTimestamp(), while_locked), true, true};
        }
        if (!outcome_.refreshed) return outcome_;
        vacuum_if_due(delta_, batches_);
        outcome_.not_before = after(GetCurrentTimestamp(), core::rest_after(spent));
        return outcome_;
    }

private:
    void wait(std::chrono::microseconds delay, bool again) { outcome_ = {after(started_, delay), again}; }

    // Looks at the control row alone, so that a rollup that cannot even be planned backs off too.
    bool is_too_early(const catalog::Definition& definition) {
        refresh::Backlog assumed;
        assumed.control = catalog::read_control(table_, GetActiveSnapshot());
        assumed.batches = 1;
        const auto due = core::next_refresh(assumed.situation(definition));
        if (!due) wait(while_not_scheduled, false);
        if (due && catalog::to_timestamp(*due) > started_) outcome_ = {catalog::to_timestamp(*due), true};
        return outcome_.not_before != 0;
    }

    void refresh_if_due() {
        const auto definition = catalog::find_definition(table_);
        if (!definition || is_too_early(*definition)) return;
        name_ = pg::relation_sql(table_);
        if (!catalog::try_lock_rollup(table_)) return wait(while_locked, true);
        if (!pg::relation_facts(table_)) return;
        const auto rollup = catalog::open_rollup(table_);
        const refresh::Backlog backlog = refresh::read_backlog(*rollup, GetActiveSnapshot());
        // A restore makes triggers and indexes last, and a table's guard only after its rows.
        if ((!backlog.control && (!rollup->defect.empty() || !rollup->indexed)) || rollup->guard_disabled)
            return wait(while_restoring, true);
        const auto due = core::next_refresh(backlog.situation(rollup->definition));
        if (!due) return;
        outcome_.again = rollup->definition.moves_alone;
        if (catalog::to_timestamp(*due) > GetCurrentTimestamp()) {
            outcome_ = {0, false, false, catalog::to_timestamp(*due)};
            return;
        }
        pg::call(pgstat_report_activity, STATE_RUNNING, ("refresh of rollup " + name_).c_str());
        refresh::refresh(table_, refresh::Method::automatic);
        outcome_.refreshed = true;
        delta_ = definition->delta;
        batches_ = backlog.batches;
    }

    void record(const std::string& failure, core::Duration spent) const {
        pg::report(LOG, {fmt::format("refresh of rollup {} failed: {}", name_, failure)});
        in_transaction([&] {
            if (catalog::try_lock_rollup(table_) && catalog::find_definition(table_)) {
                catalog::record_failure(table_, {started_, spent, "none", "the refresh failed"}, failure);
            }
        });
    }

    Oid table_;
    TimestampTz started_ = GetCurrentTimestamp();
    std::string name_;
    Outcome outcome_;
    Oid delta_ = InvalidOid;
    int64 batches_ = 0;
};

}  // namespace

Outcome visit(Oid table) { return Visit(table).run(); }

Outcome sweep(bool thorough) {
    std::vector<catalog::Definition> rollups;
    in_transaction([&] {
        if (pg::find_schema(catalog::data_schema) != InvalidOid) rollups = catalog::all_definitions();
    });
    for (const catalog::Definition& rollup : rollups) {
        if (rollup.options.paused || !rollup.options.policy.needs_worker()) continue;
        bool wanted = true;
        if (!thorough) {
            in_transaction([&] {
                wanted = core::next_refresh(refresh::read_backlog(rollup, GetActiveSnapshot()).situation(rollup))
                             .has_value();
            });
        }
        if (wanted) post(MyDatabaseId, rollup.table, false);
    }
    return {};
}

}  // namespace rollup::worker
