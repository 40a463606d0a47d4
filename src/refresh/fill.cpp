#include "refresh/fill.h"

#include "capture/wal/decoder.h"
#include "lifecycle/lifecycle.h"
#include "refresh/refresh.h"

namespace rollup::refresh {
namespace {

// Why the first fill must be left to a later transaction, or empty.
std::string obstacle_to_filling(Oid table) {
    if (IsolationUsesXactSnapshot())
        return "This transaction's snapshot may miss changes that were made before capture began.";
    for (const auto& [member, definition] : catalog::pipeline_of(catalog::get_definition(table)).rollups) {
        if (definition.options.from_wal() &&
            (!capture::has_usable_slot() || capture::has_written(catalog::open_rollup(member)->decoded))) {
            return "Capture from the WAL cannot start in a transaction that has already written.";
        }
    }
    return "";
}

}  // namespace

int64 fill(Oid table, bool populate) {
    const std::string obstacle = populate ? obstacle_to_filling(table) : "";
    if (populate && obstacle.empty()) return refresh(table, Method::automatic, true).entry.rows_written;
    lifecycle::ensure_indexes(*catalog::open_rollup(table));
    if (populate)
        pg::report(
            NOTICE,
            {fmt::format("rollup \"{}\" is unpopulated until its first refresh", pg::relation_name(table)), obstacle});
    return 0;
}

}  // namespace rollup::refresh
