// Errors between the server, which leaves by longjmp, and C++, which leaves by throw.
//
// call() goes from C++ into the server and boundary() from the server into C++. Code that holds no object with a
// destructor, such as the body of a call() or a function on single values, may use the server directly.
#pragma once

#include "pg/server.h"
#include "shim/try.h"

namespace rollup::pg {

// A server error in flight. Catch it only in a way that rolls back a (sub)transaction.
class Error : public std::exception {
public:
    explicit Error(ErrorData* data) : data_(data) {}
    [[nodiscard]] const char* what() const noexcept override { return data_->message; }
    [[nodiscard]] int sqlstate() const { return data_->sqlerrcode; }
    [[nodiscard]] ErrorData* data() const { return data_; }

private:
    ErrorData* data_;
};

// Runs server code. `body` must hold no object with a destructor. If it throws, the exception waits here until the
// server's error stack is in order again.
template <typename Body>
auto call(Body body) {
    using Result = decltype(body());
    if constexpr (std::is_void_v<Result>) {
        struct Frame {
            Body& body;
            std::exception_ptr thrown{};
        } frame{body};
        const auto run = [](void* argument) {
            auto& own = *static_cast<Frame*>(argument);
            try {
                own.body();
            } catch (...) {
                own.thrown = std::current_exception();
            }
        };
        if (ErrorData* error = rollup_try(run, &frame)) throw Error(error);
        if (frame.thrown) std::rethrow_exception(frame.thrown);
    } else {
        static_assert(std::is_trivially_destructible_v<Result>);
        Result result{};
        call([&] { result = body(); });
        return result;
    }
}

template <typename Result, typename... Parameters, typename... Arguments>
requires(sizeof...(Arguments) > 0) Result call(Result (*function)(Parameters...), Arguments... arguments) {
    return call([&] { return function(arguments...); });
}

struct Message {
    std::string text;
    std::string detail{};
    std::string hint{};
};

[[noreturn]] void fail(int sqlstate, const Message& message);
void report(int level, const Message& message);

// The exception being handled, as a server error.
ErrorData* current_error() noexcept;

// Runs C++ code on behalf of the server.
template <typename Body>
auto boundary(Body body) {
    ErrorData* error = nullptr;
    try {
        return body();
    } catch (...) {
        error = current_error();
    }
    ReThrowError(error);
}

// Runs `body` in a subtransaction, which is rolled back if it throws.
void subtransaction(const std::function<void()>& body);

// Runs `body` during COMMIT. A server built with assertions allows subtransactions then, but wrongly asserts that none
// is rolled back straight to the committing transaction. So on such a server `body` runs inside two extra
// subtransactions.
void during_commit(const std::function<void()>& body);

inline void check_interrupts() {
    if (InterruptPending) call([] { CHECK_FOR_INTERRUPTS(); });
}

}  // namespace rollup::pg
