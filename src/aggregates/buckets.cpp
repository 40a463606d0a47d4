// date_trunc and the cast to date, for many rows. The server's own functions work out each result, and it is kept for
// the span of time over which it cannot change.
#include "pg/function.h"
#include "pg/time_spans.h"

extern "C" {
#include "utils/date.h"
}

namespace {

using rollup::pg::TimeSpans;

int64 length_for(FunctionCallInfo fcinfo) {
    if (PG_NARGS() == 1) return USECS_PER_DAY;
    const Node* call = fcinfo->flinfo->fn_expr;
    if (call == nullptr || !IsA(call, FuncExpr) ||
        !IsA(linitial(castNode(FuncExpr, const_cast<Node*>(call))->args), Const))
        return 0;
    return rollup::pg::span_length(PG_GETARG_TEXT_PP(0));
}

Datum remembered(FunctionCallInfo fcinfo, PGFunction compute, pg_tz* zone) {
    auto* spans = static_cast<TimeSpans*>(fcinfo->flinfo->fn_extra);
    if (spans == nullptr || spans->zone() != zone) {
        void* room = spans != nullptr ? spans : MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(TimeSpans));
        fcinfo->flinfo->fn_extra = spans = new (room) TimeSpans(zone, length_for(fcinfo));
    }
    TimeSpans::Span* span = spans->around(PG_GETARG_TIMESTAMP(PG_NARGS() - 1));
    if (span == nullptr) return compute(fcinfo);
    if (!span->note) span->note = compute(fcinfo);
    return *span->note;
}

}  // namespace

ROLLUP_PLAIN_FUNCTION(trunc_timestamptz) { return remembered(fcinfo, timestamptz_trunc, session_timezone); }
ROLLUP_PLAIN_FUNCTION(trunc_timestamp) { return remembered(fcinfo, timestamp_trunc, nullptr); }
ROLLUP_PLAIN_FUNCTION(date_of_timestamptz) { return remembered(fcinfo, timestamptz_date, session_timezone); }
