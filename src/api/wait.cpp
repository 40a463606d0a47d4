// rollup.wait.
#include "api/entry.h"
#include "citus/status.h"
#include "worker/waiting.h"

using namespace rollup;
using namespace rollup::api;

namespace {

TimestampTz deadline_after(const Interval& timeout) {
    constexpr double century = 100.0 * SECS_PER_YEAR * USECS_PER_SEC;
    const double days = static_cast<double>(timeout.month) * DAYS_PER_MONTH + timeout.day;
    const double length = days * USECS_PER_DAY + static_cast<double>(timeout.time);
    if (length < 0) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 {"the timeout must not be negative", "", "Give '0' to look without waiting."});
    }
    return GetCurrentTimestamp() + static_cast<int64>(std::min(length, century));
}

}  // namespace

ROLLUP_FUNCTION(wait) {
    const Arguments arguments(fcinfo);
    const Oid table = arguments.readable_rollup();
    const TimestampTz deadline = deadline_after(*DatumGetIntervalP(arguments.value(1, "timeout")));
    if (IsolationUsesXactSnapshot()) {
        pg::fail(ERRCODE_INVALID_TRANSACTION_STATE,
                 {"rollup.wait() can be called only at READ COMMITTED",
                  "This transaction's snapshot would never see the refresh that it waits for.",
                  "Call it before the transaction begins, or read the live view."});
    }
    PG_RETURN_BOOL(citus::wait_for_shards(catalog::pipeline_of(catalog::get_definition(table)), deadline) &&
                   worker::wait_for(table, deadline));
}
