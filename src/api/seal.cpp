// rollup.seal, unseal and is_sealed, and the rows of rollup.seals.
#include "ageing/closing.h"
#include "api/entry.h"
#include "audit/behind.h"
#include "audit/compare.h"
#include "catalog/rights.h"
#include "catalog/seals.h"
#include "engine/sealed.h"
#include "refresh/refresh.h"

namespace rollup::api {
namespace {

void require_no_loss(const catalog::Rollup& rollup, const std::string& predicate) {
    constexpr int stored = 1;
    constexpr int actual = 2;
    int64 lost = 0;
    pg::Workspace workspace;
    audit::late_groups(rollup, catalog::to_condition(rollup, predicate), false, workspace)
        .each([&](TupleTableSlot* row) { lost += !row->tts_isnull[stored] && row->tts_isnull[actual] ? 1 : 0; });
    workspace.close();
    if (lost == 0) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format("unsealing would remove {} stored row{} of rollup \"{}\"", lost, lost == 1 ? "" : "s",
                          rollup.name()),
              "Their source rows are gone, so these may be the only copy.",
              "rollup.late() lists them. Use force => true to remove them."});
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(seal) {
    require_writable("rollup.seal()");
    const Arguments arguments(fcinfo);
    const Oid table = arguments.owned_rollup();
    const catalog::Seal seal = ageing::prepare_seal(table, catalog::SealKind::sealed, arguments.predicate(1));
    catalog::add_seal(*catalog::open_rollup(table), seal);
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(unseal) {
    require_writable("rollup.unseal()");
    const Arguments arguments(fcinfo);
    const Oid table = arguments.owned_rollup();
    const std::string predicate = arguments.predicate(1);
    // This evaluates no seal, so it is the way out from under one that has come to raise an error.
    if (catalog::to_condition(*catalog::open_rollup(table), predicate) == "true" && arguments.flag(2, "force") &&
        !catalog::get_definition(table).options.from_wal()) {
        catalog::lock_rollup(table);
        catalog::remove_seals(*catalog::open_rollup(table), predicate);
        refresh::refresh(table, refresh::Method::full, true);
        PG_RETURN_VOID();
    }
    // This takes the locks, and leaves what the check sees in the tables.
    refresh::refresh(table, refresh::Method::automatic, true);
    ageing::with_latest_snapshot([&] {
        const auto rollup = catalog::open_rollup(table);
        if (!arguments.flag(2, "force")) require_no_loss(*rollup, predicate);
        catalog::remove_seals(*rollup, predicate);
        catalog::require_rebuild(table, "groups were unsealed");
        pg::see_own_writes();
        // Under the same snapshot, so that no row is removed that the check did not see.
        refresh::rebuild_under_active_snapshot(table);
    });
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(is_sealed) {
    const Arguments arguments(fcinfo);
    const auto rollup = catalog::open_rollup(arguments.readable_rollup());
    const int width = static_cast<int>(rollup->result.names.size());
    const pg::RowBuffer row(width);
    std::fill_n(row.nulls, width, true);
    for (const auto& [position, value] : audit::parse_key(*rollup, arguments.value(1, "key"), rollup->keys))
        row.set(position, value.value, value.is_null);
    bool sealed = false;
    catalog::as_owner(rollup->definition, [&] {
        sealed = engine::Sealed(*rollup, catalog::read_control(rollup->definition.table, GetActiveSnapshot()))
                     .holds({row.values, row.nulls});
    });
    PG_RETURN_BOOL(sealed);
}

ROLLUP_FUNCTION(seals) {
    const ResultSet result(fcinfo);
    const auto rollup = catalog::find_definition(PG_GETARG_OID(0));
    const catalog::Sight sight = rollup ? catalog::sight_of(*rollup) : catalog::Sight::nothing;
    const Oid table = sight != catalog::Sight::nothing ? catalog::find_seals_table(*rollup) : InvalidOid;
    if (table == InvalidOid) return 0;
    // Unsealing moves the rows that it narrows.
    std::multimap<TimestampTz, std::pair<std::string, catalog::SealKind>> seals;
    catalog::SealTable(table).each([&](const catalog::SealRow& row) {
        seals.insert({row.sealed_at(), {sight == catalog::Sight::everything ? row.predicate() : "", row.kind()}});
        return true;
    });
    for (const auto& [time, seal] : seals) {
        pg::check_interrupts();
        result.add({text_or_null(seal.first), TimestampTzGetDatum(time), pg::to_text(catalog::to_string(seal.second))});
    }
    return 0;
}
