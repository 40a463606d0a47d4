// What the library sets up when it is loaded, whether that is at the server's start or at first use.
#include "api/entry.h"
#include "api/materialized_views.h"
#include "api/settings.h"
#include "board/announce.h"
#include "board/board.h"
#include "capture/trigger/copy.h"
#include "capture/trigger/shortcut.h"
#include "capture/trigger/trigger.h"
#include "capture/wal/decoder.h"
#include "capture/wal/plugin.h"
#include "capture/wal/slot.h"
#include "catalog/hll.h"
#include "catalog/relations.h"
#include "citus/copying.h"
#include "citus/handover.h"
#include "citus/nodes.h"
#include "citus/stand_in.h"
#include "citus/truncation.h"
#include "ddl/dropping.h"
#include "ddl/events.h"
#include "ddl/new_children.h"
#include "ddl/truncation.h"
#include "lifecycle/cron.h"
#include "live/wrapper.h"
#include "log/batch_scan.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "refresh/mend_apart.h"
#include "refresh/on_commit.h"
#include "rewrite/rewrite.h"
#include "worker/process.h"

namespace rollup::api {
namespace {

bool has_written = false;
Oid renamed_for_cron_in = InvalidOid;  // the database whose jobs may name a role that this transaction renamed
post_parse_analyze_hook_type next_analysis = nullptr;
ExecutorStart_hook_type next_executor_start = nullptr;
ExecutorEnd_hook_type next_executor_end = nullptr;
ProcessUtility_hook_type next_process_utility = nullptr;

void flush_batches(capture::Flush which = capture::Flush::all) {
    if (capture::has_open_batches()) pg::boundary([&] { capture::flush(which); });
}

void begin_statement() {
    ddl::NewChild::note_statement();
    if (catalog::owes_hll_defaults() && IsTransactionState()) pg::boundary(catalog::restore_hll_defaults);
}

void on_analysis(ParseState* state, Query* query, JumbleState* jumble) {
    begin_statement();
    if (citus::may_read_stand_in(state->p_sourcetext)) pg::boundary([&] { citus::replace_stand_ins(query); });
    if (next_analysis != nullptr) next_analysis(state, query, jumble);
}

void on_executor_start(QueryDesc* query, int flags) {
    begin_statement();
    (next_executor_start != nullptr ? next_executor_start : standard_ExecutorStart)(query, flags);
    capture::begin_shortcuts(query);
}

void on_executor_end(QueryDesc* query) {
    capture::end_shortcuts(query->estate);
    (next_executor_end != nullptr ? next_executor_end : standard_ExecutorEnd)(query);
    if (IsTransactionState()) flush_batches(capture::Flush::of_ended_statements);
}

// No event trigger fires for these commands.
void follow_unreported(const Node* command) {
    const auto* transaction = PG_AS(TransactionStmt, command);
    // This session does not know what the prepared transaction wrote, so it announces all rollups.
    if (transaction != nullptr && transaction->kind == TRANS_STMT_COMMIT_PREPARED) board::announce(InvalidOid);
    if (const auto* truncate = PG_AS(TruncateStmt, command); truncate != nullptr && !catalog::in_own_ddl())
        ddl::follow_truncation(truncate);
    if (const auto* publication = PG_AS(CreatePublicationStmt, command))
        citus::follow_publication(publication->pubname);
    const auto* rename = PG_AS(RenameStmt, command);
    const bool renames_role = rename != nullptr && rename->renameType == OBJECT_ROLE;
    if (!renames_role && !IsA(command, ReassignOwnedStmt)) return;
    pg::call([] { CommandCounterIncrement(); });
    lifecycle::follow_job_owners();
    if (renames_role) renamed_for_cron_in = lifecycle::cron_database();
}

// The statement as the server is to run it.
PlannedStmt* adapted(PlannedStmt* statement) {
    const Node* command = statement->utilityStmt;
    if (IsA(command, CopyStmt)) return capture::with_copy_shortcut(statement);
    const auto* truncate = PG_AS(TruncateStmt, command);
    Node* other = truncate != nullptr ? pg::node(ddl::sparing_own_tables(truncate)) : as_table_command(command);
    if (other == nullptr) return statement;
    PlannedStmt* copy = pg::copy(statement);
    copy->utilityStmt = other;
    return copy;
}

// Returns false if the command has still to be run, in the ordinary way.
bool ran_giving_way(const Node* command, const std::function<void()>& run) {
    const auto* truncate = PG_AS(TruncateStmt, command);
    if (truncate != nullptr ? !ddl::may_meet_refresh(truncate) : !ddl::takes_extra_locks(command)) return false;
    try {
        pg::giving_way(run);
    } catch (const pg::Error& error) {
        if (truncate == nullptr || error.sqlstate() != ERRCODE_T_R_DEADLOCK_DETECTED) throw;
        // A refresh is waiting for a lock from an earlier statement. Run in the ordinary way, the TRUNCATE wins: the
        // refresh has waited longer, and so finds the deadlock first.
        return false;
    }
    return true;
}

void on_utility(PlannedStmt* given, const char* text, bool read_only, ProcessUtilityContext context,
                ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                QueryCompletion* completion) {
    ddl::NewChild::note_statement();
    const auto run_truncation = [&](TruncateStmt* rest) {
        PlannedStmt* other = pg::copy(given);
        other->utilityStmt = pg::node(rest);
        pg::call(on_utility, other, text, false, context, parameters, environment, receiver, completion);
    };
    if (const auto* truncate = PG_AS(TruncateStmt, given->utilityStmt);
        truncate != nullptr && !catalog::in_own_ddl() &&
        pg::boundary([&] { return citus::truncate_rollups(truncate, run_truncation); }))
        return;
    PlannedStmt* statement = pg::boundary([&] { return adapted(given); });
    const Node* command = statement->utilityStmt;
    const auto run = [&](bool keeps_tree) {
        (next_process_utility != nullptr ? next_process_utility : standard_ProcessUtility)(
            statement, text, keeps_tree || read_only, context, parameters, environment, receiver, completion);
    };
    const size_t truncations = capture::truncations_under_way();
    if (IsTransactionState()) flush_batches();
    const bool is_users = context != PROCESS_UTILITY_SUBCOMMAND && !catalog::in_own_ddl();
    if (!is_users || !pg::boundary([&] {
            return run_on_rollup(statement, text, completion) ||
                   ran_giving_way(command, [&] { pg::call([&] { run(true); }); });
        })) {
        run(false);
    }
    capture::end_truncations(truncations);
    if (IsTransactionState()) flush_batches();
    pg::boundary([&] { follow_unreported(command); });
}

void on_transaction(XactEvent event, void*) {
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
        pg::boundary(ddl::follow_ddl_before_commit);
        flush_batches();
    }
    if (event == XACT_EVENT_PRE_COMMIT && board::has_announced()) pg::boundary(refresh::refresh_on_commit);
    if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT && event != XACT_EVENT_PREPARE) return;
    // A batch commits with the change that it records.
    Assert(event == XACT_EVENT_ABORT || !capture::has_open_batches());
    // A writer that fires no trigger cannot know whether it wrote a source.
    if (event == XACT_EVENT_COMMIT && board::has_board() && GetTopTransactionIdIfAny() != InvalidTransactionId)
        has_written = !worker::is_worker;
    if (event != XACT_EVENT_COMMIT || !board::has_board()) board::forget_announced();
    capture::discard(InvalidSubTransactionId);
    ddl::forget_ddl(InvalidSubTransactionId);
}

// By now others can see the commit and its changes to the catalogs, and its locks are free.
void on_release(ResourceReleasePhase phase, bool committed, bool is_top_level, void*) {
    if (phase != RESOURCE_RELEASE_AFTER_LOCKS || !committed || !is_top_level || !board::has_board()) return;
    board::post_announced();
    if (const Oid database = std::exchange(renamed_for_cron_in, InvalidOid)) board::post(database, InvalidOid, false);
    if (std::exchange(has_written, false)) board::post_if_known(board::decoder_job);
}

void on_subtransaction(SubXactEvent event, SubTransactionId level, SubTransactionId, void*) {
    if (event == SUBXACT_EVENT_PRE_COMMIT_SUB) flush_batches();
    if (event != SUBXACT_EVENT_ABORT_SUB) return;
    capture::discard(level);
    ddl::forget_ddl(level);
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

void rollup_entry_init() {
    rewrite::define_settings();
    define_settings();
    next_analysis = std::exchange(post_parse_analyze_hook, on_analysis);
    next_executor_start = std::exchange(ExecutorStart_hook, on_executor_start);
    next_executor_end = std::exchange(ExecutorEnd_hook, on_executor_end);
    next_process_utility = std::exchange(ProcessUtility_hook, on_utility);
    RegisterXactCallback(on_transaction, nullptr);
    RegisterResourceReleaseCallback(on_release, nullptr);
    RegisterSubXactCallback(on_subtransaction, nullptr);
    ddl::install_ddl_hook();
    citus::install_nodes();
    log::install_batch_scan();
    live::install_statistics_hook();
    if (!process_shared_preload_libraries_in_progress || IsBinaryUpgrade) return;
    rewrite::install_planner_hook();
    rewrite::install_executor_hook();
    // Citus must be loaded first, so its setting is there by now.
    if (GetConfigOption("citus.shard_count", true, false) != nullptr) citus::install_function_hook();
    board::request_board();
    pg::boundary(worker::register_launcher);
}

void rollup_entry_plugin(OutputPluginCallbacks* callbacks) { capture::set_plugin_callbacks(*callbacks); }

void rollup_entry_launcher(Datum) { pg::boundary(worker::run_launcher); }

void rollup_entry_worker(Datum slot) {
    pg::boundary([&] { worker::run_worker(DatumGetInt32(slot)); });
}

void rollup_entry_decoder(Datum order) {
    pg::boundary([&] { capture::serve_slot_errand(order); });
}

void rollup_entry_mender(Datum order) {
    pg::boundary([&] { refresh::serve_mending_errand(order); });
}
