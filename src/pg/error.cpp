#include "pg/error.h"

namespace rollup::pg {
namespace {

void emit(int level, int sqlstate, const char* text, const char* detail, const char* hint) {
    ereport(level, errcode(sqlstate), errmsg_internal("%s", text), *detail ? errdetail_internal("%s", detail) : 0,
            *hint ? errhint("%s", hint) : 0);
}

ErrorData* make_error(int sqlstate, const char* text) noexcept {
    auto raise = [&] { emit(ERROR, sqlstate, text, "", ""); };
    return rollup_try([](void* f) { (*static_cast<decltype(raise)*>(f))(); }, &raise);
}

}  // namespace

void fail(int sqlstate, const Message& message) {
    call(emit, ERROR, sqlstate, message.text.c_str(), message.detail.c_str(), message.hint.c_str());
    pg_unreachable();
}

void report(int level, const Message& message) {
    const int sqlstate = level == WARNING ? ERRCODE_WARNING : ERRCODE_SUCCESSFUL_COMPLETION;
    call(emit, level, sqlstate, message.text.c_str(), message.detail.c_str(), message.hint.c_str());
}

ErrorData* current_error() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        return error.data();
    } catch (const std::bad_alloc&) {
        return make_error(ERRCODE_OUT_OF_MEMORY, "out of memory");
    } catch (const std::exception& error) {
        return make_error(ERRCODE_INTERNAL_ERROR, error.what());
    } catch (...) {
        return make_error(ERRCODE_INTERNAL_ERROR, "unknown C++ exception");
    }
}

void subtransaction(const std::function<void()>& body) {
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    const auto leave = [&](void (*how)()) {
        call([&] { how(); });
        MemoryContextSwitchTo(context);
        CurrentResourceOwner = owner;
    };
    call(BeginInternalSubTransaction, nullptr);
    MemoryContextSwitchTo(context);
    try {
        body();
        leave(ReleaseCurrentSubTransaction);
    } catch (...) {
        MemoryContextSwitchTo(context);
        leave(RollbackAndReleaseCurrentSubTransaction);
        throw;
    }
}

void during_commit(const std::function<void()>& body) {
#ifdef USE_ASSERT_CHECKING
    std::exception_ptr failure;
    subtransaction([&] {
        try {
            subtransaction(body);
        } catch (...) {
            failure = std::current_exception();
        }
    });
    if (failure) std::rethrow_exception(failure);
#else
    body();
#endif
}

}  // namespace rollup::pg
