// rollup.seal, unseal and is_sealed, and the rows of rollup.seals.
#include "ageing/closing.h"
#include "ageing/opening.h"
#include "api/entry.h"
#include "audit/behind.h"
#include "catalog/rights.h"
#include "catalog/seals.h"
#include "citus/sealing.h"
#include "engine/sealed.h"

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(seal) {
    require_writable("rollup.seal()");
    const Arguments arguments(fcinfo);
    const Oid table = arguments.owned_rollup();
    const catalog::Seal seal = ageing::prepare_seal(table, catalog::SealKind::sealed, arguments.predicate(1));
    ageing::close_groups(table, seal);
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(unseal) {
    require_writable("rollup.unseal()");
    const Arguments arguments(fcinfo);
    const Oid table = arguments.owned_rollup();
    const std::string predicate = arguments.predicate(1);
    const auto rollup = catalog::open_rollup(table);
    const auto open = rollup->definition.spread == catalog::Spread::sharded ? citus::open_groups : ageing::open_groups;
    open(table, predicate, catalog::to_condition(*rollup, predicate), arguments.flag(2, "force"));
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
    // Sorted by time, since unsealing updates the rows that it narrows and so changes their physical order.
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
