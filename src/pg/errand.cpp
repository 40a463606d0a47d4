#include "pg/errand.h"

#include "pg/background.h"
#include "pg/giving_way.h"

namespace rollup::pg {
namespace {

constexpr size_t queue_bytes = size_t{8} * 1024;
constexpr int start_attempts = 250;
constexpr int milliseconds_between_attempts = 20;

// The errand inherits the session's values of these settings.
constexpr std::array inherited{"lock_timeout", "work_mem", "logical_decoding_work_mem", "output_plugin_libraries"};

// The first byte of the one message that comes back.
enum Kind : char { failed = 'e', done = 'd' };

// The shared segment holds the queue, then this, then the inherited values, each ended by a zero byte.
struct Order {
    Oid database;
    PGPROC* session;
    int session_pid;
    uint64 task;
};

shm_mq* queue_of(dsm_segment* segment) { return static_cast<shm_mq*>(dsm_segment_address(segment)); }

Order* order_of(dsm_segment* segment) {
    return reinterpret_cast<Order*>(static_cast<char*>(dsm_segment_address(segment)) + queue_bytes);
}

std::string pack(const std::vector<const char*>& texts) {
    std::string packed;
    for (const char* text : texts) packed.append(text != nullptr ? text : "").push_back('\0');
    return packed;
}

std::string unpack(const char*& packed) {
    std::string text = packed;
    packed += text.size() + 1;
    return text;
}

// Stops the errand's process and waits for it, when the segment is detached. That also happens during a rollback. A
// server call.
void end_process(dsm_segment*, Datum argument) {
    auto* process = reinterpret_cast<BackgroundWorkerHandle*>(DatumGetPointer(argument));
    // HOLD_INTERRUPTS() counts with "++" on a volatile, which C++20 deprecates.
    InterruptHoldoffCount = InterruptHoldoffCount + 1;
    TerminateBackgroundWorker(process);
    WaitForBackgroundWorkerShutdown(process);
    InterruptHoldoffCount = InterruptHoldoffCount - 1;
    pfree(process);
}

// A server call. Null if no process is free.
BackgroundWorkerHandle* start_process(BackgroundWorker& description, dsm_segment* segment) {
    BackgroundWorkerHandle* process = nullptr;
    for (int attempt = 0; attempt < start_attempts; attempt++) {
        MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);
        if (RegisterDynamicBackgroundWorker(&description, &process))
            on_dsm_detach(segment, end_process, PointerGetDatum(process));
        MemoryContextSwitchTo(outer);
        if (process != nullptr) break;
        pg_usleep(milliseconds_between_attempts * 1000L);
        CHECK_FOR_INTERRUPTS();
    }
    return process;
}

// The errand's one message. Empty if the process ended without sending it.
std::string receive(shm_mq_handle* queue) {
    size_t size = 0;
    void* bytes = nullptr;
    if (call(shm_mq_receive, queue, &size, &bytes, false) != SHM_MQ_SUCCESS) return "";
    return {static_cast<const char*>(bytes), size};
}

}  // namespace

bool send_errand(const char* name, const char* function, uint64 task) {
    std::vector<const char*> values;
    for (const char* setting : inherited) {
        values.push_back(call([&] {
            const char* value = GetConfigOption(setting, true, false);
            return value != nullptr ? pstrdup(value) : nullptr;
        }));
    }
    const std::string settings = pack(values);
    dsm_segment* segment = call(dsm_create, queue_bytes + sizeof(Order) + settings.size(), 0);
    *order_of(segment) = {MyDatabaseId, MyProc, MyProcPid, task};
    settings.copy(reinterpret_cast<char*>(order_of(segment) + 1), settings.size());

    BackgroundWorker description = describe_process(name, function);
    description.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment));
    description.bgw_notify_pid = MyProcPid;
    BackgroundWorkerHandle* process = call([&] {
        shm_mq_set_receiver(shm_mq_create(queue_of(segment), queue_bytes), MyProc);
        BecomeLockGroupLeader();
        return start_process(description, segment);
    });
    if (process == nullptr) {
        call(dsm_detach, segment);
        return false;
    }
    shm_mq_handle* queue = call(shm_mq_attach, queue_of(segment), segment, process);
    const std::string last = receive(queue);
    call([&] {
        shm_mq_detach(queue);
        WaitForBackgroundWorkerShutdown(process);
        dsm_detach(segment);
    });
    if (last.empty()) {
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format("the process \"{}\" exited before it had finished its work", name), "",
              "The server's log says why. Try again."});
    }
    if (last[0] == done) return true;
    const char* fields = last.c_str() + 1;
    const int sqlstate = std::stoi(unpack(fields));
    fail(sqlstate, {unpack(fields), unpack(fields), unpack(fields)});
}

void serve_errand(Datum argument, const std::function<void(uint64 task)>& work) {
    dsm_segment* segment = call(dsm_attach, DatumGetUInt32(argument));
    if (segment == nullptr) return;
    const Order& order = *order_of(segment);
    shm_mq_handle* queue = call([&] {
        shm_mq_set_sender(queue_of(segment), MyProc);
        return shm_mq_attach(queue_of(segment), segment, nullptr);
    });
    if (!call(BecomeLockGroupMember, order.session, order.session_pid)) return;
    Settings settings;
    const char* values = reinterpret_cast<const char*>(&order + 1);
    for (const char* name : inherited) settings.emplace_back(name, unpack(values));
    // A crash may lose the errand's work, but then also whatever the session has built on it.
    settings.emplace_back("synchronous_commit", "off");
    connect_process(order.database, settings, BGWORKER_BYPASS_ALLOWCONN);

    const auto send = [&](char kind, std::string_view message) {
        std::array<shm_mq_iovec, 2> pieces{{{&kind, 1}, {message.data(), message.size()}}};
        call(shm_mq_sendv, queue, pieces.data(), 2, false, true);
    };
    try {
        call([] {
            SetCurrentStatementStartTimestamp();
            StartTransactionCommand();
            PushActiveSnapshot(GetTransactionSnapshot());
        });
        first_to_see_deadlocks([&] { work(order.task); });
        call([] {
            PopActiveSnapshot();
            CommitTransactionCommand();
        });
        send(done, "");
    } catch (const std::exception&) {
        const ErrorData* error = current_error();
        const std::string report =
            pack({std::to_string(error->sqlerrcode).c_str(), error->message, error->detail, error->hint});
        call([] { AbortOutOfAnyTransaction(); });
        send(failed, report);
    }
}

}  // namespace rollup::pg
