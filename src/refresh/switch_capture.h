#pragma once

#include "catalog/definition.h"

namespace rollup::refresh {

// Changes a rollup's options, and with them, if need be, between triggers and the WAL. The caller holds its lock.
void change_options(Oid table, const catalog::Options& options);

}  // namespace rollup::refresh
