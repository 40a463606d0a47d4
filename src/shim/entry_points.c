/* The symbols that the server looks up in the library. All others are hidden. */
#pragma GCC visibility push(default)

#include "postgres.h"

#include "fmgr.h"

PG_MODULE_MAGIC;

#pragma GCC visibility pop
#include "shim/entry_points.h"
#pragma GCC visibility push(default)

#define ROLLUP_EXPORT(name)             \
    PG_FUNCTION_INFO_V1(rollup_##name); \
    Datum rollup_##name(PG_FUNCTION_ARGS) { return rollup_entry_##name(fcinfo); }

ROLLUP_ENTRY_POINTS(ROLLUP_EXPORT)

PGDLLEXPORT void _PG_init(void); /* NOLINT(bugprone-reserved-identifier): the server's name */
PGDLLEXPORT void _PG_output_plugin_init(struct OutputPluginCallbacks* callbacks); /* NOLINT: the same */
PGDLLEXPORT void rollup_launcher_main(Datum argument);
PGDLLEXPORT void rollup_worker_main(Datum argument);
PGDLLEXPORT void rollup_decoder_main(Datum argument);
PGDLLEXPORT void rollup_mender_main(Datum argument);

void _PG_init(void) { rollup_entry_init(); }

void _PG_output_plugin_init(struct OutputPluginCallbacks* callbacks) { rollup_entry_plugin(callbacks); }

void rollup_launcher_main(Datum argument) { rollup_entry_launcher(argument); }

void rollup_worker_main(Datum argument) { rollup_entry_worker(argument); }

void rollup_decoder_main(Datum argument) { rollup_entry_decoder(argument); }

void rollup_mender_main(Datum argument) { rollup_entry_mender(argument); }

#pragma GCC visibility pop
