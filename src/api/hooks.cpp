// What the library sets up when it is loaded, whether that is at the server's start or at first use.
#include "api/entry.h"
#include "api/settings.h"
#include "capture/capture.h"
#include "capture/plugin.h"
#include "capture/shortcut.h"
#include "catalog/announce.h"
#include "ddl/events.h"
#include "read/rewrite/rewrite.h"
#include "read/wrapper.h"
#include "refresh/on_commit.h"
#include "worker/board.h"
#include "worker/process.h"

namespace rollup::api {
namespace {

bool has_written = false;
ExecutorStart_hook_type next_executor_start = nullptr;
ExecutorEnd_hook_type next_executor_end = nullptr;
ProcessUtility_hook_type next_process_utility = nullptr;

void flush_batches(capture::Flush which = capture::Flush::all) {
    if (capture::has_open_batches()) pg::boundary([&] { capture::flush(which); });
}

void on_executor_start(QueryDesc* query, int flags) {
    (next_executor_start != nullptr ? next_executor_start : standard_ExecutorStart)(query, flags);
    capture::begin_shortcuts(query->estate);
}

void on_executor_end(QueryDesc* query) {
    capture::end_shortcuts(query->estate);
    (next_executor_end != nullptr ? next_executor_end : standard_ExecutorEnd)(query);
    if (IsTransactionState()) flush_batches(capture::Flush::of_ended_statements);
}

void on_utility(PlannedStmt* statement, const char* text, bool read_only, ProcessUtilityContext context,
                ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                QueryCompletion* completion) {
    const Node* command = statement->utilityStmt;
    const bool commits_prepared = IsA(command, TransactionStmt) &&
                                  reinterpret_cast<const TransactionStmt*>(command)->kind == TRANS_STMT_COMMIT_PREPARED;
    if (IsTransactionState()) flush_batches();
    (next_process_utility != nullptr ? next_process_utility : standard_ProcessUtility)(
        statement, text, read_only, context, parameters, environment, receiver, completion);
    if (IsTransactionState()) flush_batches();
    // What that transaction wrote is not known here.
    if (commits_prepared) pg::boundary([] { catalog::announce(InvalidOid); });
}

void on_transaction(XactEvent event, void*) {
    if (event == XACT_EVENT_PRE_COMMIT) pg::boundary(ddl::follow_ddl_before_commit);
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) flush_batches();
    if (event == XACT_EVENT_PRE_COMMIT && !catalog::announcements().empty()) pg::boundary(refresh::refresh_on_commit);
    if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT && event != XACT_EVENT_PREPARE) return;
    // A writer that fires no trigger cannot know whether it wrote a source.
    if (event == XACT_EVENT_COMMIT && worker::has_board() && GetTopTransactionIdIfAny() != InvalidTransactionId)
        has_written = !worker::is_worker;
    if (event != XACT_EVENT_COMMIT || !worker::has_board()) catalog::announcements().clear();
    capture::discard(InvalidSubTransactionId);
    ddl::forget_ddl(InvalidSubTransactionId);
}

// By now others can see the commit and its changes to the catalogs, and its locks are free.
void on_release(ResourceReleasePhase phase, bool committed, bool is_top_level, void*) {
    if (phase != RESOURCE_RELEASE_AFTER_LOCKS || !committed || !is_top_level || !worker::has_board()) return;
    for (const auto& announced : catalog::announcements())
        worker::post(MyDatabaseId, announced.table, announced.urgent);
    catalog::announcements().clear();
    if (std::exchange(has_written, false)) worker::post_if_known(catalog::decoder_job);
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
    read::rewrite::define_settings();
    define_settings();
    next_executor_start = std::exchange(ExecutorStart_hook, on_executor_start);
    next_executor_end = std::exchange(ExecutorEnd_hook, on_executor_end);
    next_process_utility = std::exchange(ProcessUtility_hook, on_utility);
    RegisterXactCallback(on_transaction, nullptr);
    RegisterResourceReleaseCallback(on_release, nullptr);
    RegisterSubXactCallback(on_subtransaction, nullptr);
    ddl::install_ddl_hook();
    read::install_statistics_hook();
    if (!process_shared_preload_libraries_in_progress || IsBinaryUpgrade) return;
    read::rewrite::install_planner_hook();
    read::rewrite::install_executor_hook();
    worker::request_board();
    catalog::tell_worker = worker::post_read;
    pg::boundary(worker::register_launcher);
}

void rollup_entry_plugin(OutputPluginCallbacks* callbacks) { capture::set_plugin_callbacks(*callbacks); }

void rollup_entry_launcher(Datum) { pg::boundary(worker::run_launcher); }

void rollup_entry_worker(Datum slot) {
    pg::boundary([&] { worker::run_worker(DatumGetInt32(slot)); });
}
