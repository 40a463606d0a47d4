#include "postgres.h"

#include "utils/memutils.h"

#include "shim/try.h"

ErrorData* rollup_try(void (*body)(void*), void* argument) {
    MemoryContext context = CurrentMemoryContext;
    ErrorData* volatile error = NULL;

    PG_TRY();
    { body(argument); }
    PG_CATCH();
    {
        /* The copy must outlive any subtransaction that is rolled back while the exception travels. */
        MemoryContextSwitchTo(TopTransactionContext ? TopTransactionContext : TopMemoryContext);
        error = CopyErrorData();
        FlushErrorState();
        MemoryContextSwitchTo(context);
    }
    PG_END_TRY();
    return error;
}
