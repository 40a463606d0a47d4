#include "pg/session.h"

namespace rollup::pg {

void set(const char* name, const char* value) {
    call([&] {
        // Looking is much cheaper than setting, and most sessions already agree with the rollup.
        if (strcmp(GetConfigOption(name, false, false), value) == 0) return;
        set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
    });
}

void with_settings(const Settings& settings, const std::function<void()>& body) {
    const int level = NewGUCNestLevel();
    for (const auto& [name, value] : settings) set(name.c_str(), value.c_str());
    body();
    call(AtEOXact_GUC, false, level);
}

void as_role(Oid role, const Settings& settings, const std::function<void()>& body) {
    Oid caller = InvalidOid;
    int context = 0;
    GetUserIdAndSecContext(&caller, &context);
    SetUserIdAndSecContext(role, context | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
    with_settings(settings, [&] {
        set("search_path", "pg_catalog, pg_temp");
        set("standard_conforming_strings", "on");
        // Compiling cannot be cancelled, and takes longer than most refreshes do.
        set("jit", "off");
        body();
    });
    SetUserIdAndSecContext(caller, context);
}

void as_superuser(const std::function<void()>& body) { as_role(BOOTSTRAP_SUPERUSERID, {}, body); }

void without_forced_row_security(const std::function<void()>& body) {
    Oid role = InvalidOid;
    int context = 0;
    GetUserIdAndSecContext(&role, &context);
    SetUserIdAndSecContext(role, context | SECURITY_NOFORCE_RLS);
    body();
    SetUserIdAndSecContext(role, context);
}

void with_snapshot(Snapshot snapshot, const std::function<void()>& body) {
    call(PushCopiedSnapshot, snapshot);
    body();
    call([] { PopActiveSnapshot(); });
}

void with_latest(const std::function<void(Snapshot)>& body) {
    Snapshot latest = call([] { return RegisterSnapshot(GetLatestSnapshot()); });
    body(latest);
    call(UnregisterSnapshot, latest);
}

void see_own_writes() {
    call([] {
        CommandCounterIncrement();
        // Whoever holds the active snapshot must not see it change, so a copy takes its place.
        Snapshot old = RegisterSnapshot(GetActiveSnapshot());
        PopActiveSnapshot();
        PushCopiedSnapshot(old);
        UnregisterSnapshot(old);
        UpdateActiveSnapshotCommandId();
    });
}

}  // namespace rollup::pg
