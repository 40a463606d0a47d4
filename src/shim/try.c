#include "postgres.h"

#include "utils/memutils.h"

#include "shim/try.h"

/* Takes the error that is being handled off the server's stack. Copying it can fail too, and must not jump. */
static ErrorData* take_error(void) {
    static ErrorData out_of_memory;
    ErrorData* volatile error = &out_of_memory;

    out_of_memory = (ErrorData){.elevel = ERROR, .sqlerrcode = ERRCODE_OUT_OF_MEMORY, .message = "out of memory"};
    out_of_memory.output_to_server = out_of_memory.output_to_client = true;
    /* The copy must outlive any subtransaction that is rolled back while the exception travels. */
    MemoryContextSwitchTo(TopTransactionContext ? TopTransactionContext : TopMemoryContext);
    PG_TRY();
    { error = CopyErrorData(); }
    PG_CATCH();
    {}
    PG_END_TRY();
    FlushErrorState();
    return error;
}

ErrorData* rollup_try(void (*body)(void*), void* argument) {
    MemoryContext context = CurrentMemoryContext;
    ErrorData* volatile error = NULL;

    PG_TRY();
    { body(argument); }
    PG_CATCH();
    {
        error = take_error();
        MemoryContextSwitchTo(context);
    }
    PG_END_TRY();
    return error;
}
