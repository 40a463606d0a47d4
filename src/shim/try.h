/* The one place where a server error's longjmp is caught. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Runs body(argument). Returns NULL, or the error that it raised, which lives until the transaction ends. */
ErrorData* rollup_try(void (*body)(void*), void* argument);

#ifdef __cplusplus
}
#endif
