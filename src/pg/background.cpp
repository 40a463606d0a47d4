#include "pg/background.h"

namespace rollup::pg {

BackgroundWorker describe_process(const char* name, const char* function) {
    BackgroundWorker process{};
    process.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
    process.bgw_start_time = BgWorkerStart_RecoveryFinished;
    process.bgw_restart_time = BGW_NEVER_RESTART;
    strlcpy(process.bgw_library_name, "rollup", sizeof process.bgw_library_name);
    strlcpy(process.bgw_function_name, function, sizeof process.bgw_function_name);
    strlcpy(process.bgw_name, name, sizeof process.bgw_name);
    strlcpy(process.bgw_type, name, sizeof process.bgw_type);
    return process;
}

void connect_process(Oid database, Settings settings, uint32 flags) {
    // Limits that are meant for users' sessions would end a long refresh at every try.
    settings.insert(settings.end(), {{"default_transaction_isolation", "read committed"},
                                     {"default_transaction_read_only", "off"},
                                     {"transaction_timeout", "0"}});
    call([&] {
        pqsignal(SIGTERM, die);
        BackgroundWorkerUnblockSignals();
        BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, flags);
        for (const auto& [name, value] : settings) {
            if (GetConfigOption(name.c_str(), true, false) != nullptr)
                SetConfigOption(name.c_str(), value.c_str(), PGC_SUSET, PGC_S_OVERRIDE);
        }
    });
}

}  // namespace rollup::pg
