// rollup.expire and rollup.retain, and the rows of rollup.retention.
#include "ageing/closing.h"
#include "ageing/downstream.h"
#include "ageing/retention.h"
#include "api/entry.h"
#include "board/announce.h"
#include "board/board.h"
#include "catalog/own_tables.h"
#include "catalog/rights.h"
#include "lifecycle/lifecycle.h"
#include "pg/compat.h"
#include "pg/giving_way.h"
#include "refresh/refresh.h"

namespace rollup::api {
namespace {

void require_no_open_reader(const catalog::Rollup& rollup, const std::string& condition) {
    const Oid reader = ageing::reader_in_the_way(rollup, condition);
    if (reader == InvalidOid) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format(R"(expiring these groups of rollup "{}" would change open groups of rollup "{}")",
                          rollup.name(), pg::relation_name(reader)),
              "Expired rows count as deleted, so they would be subtracted from groups that are not sealed.",
              fmt::format("Seal those groups of {} first, or use force => true.", pg::relation_sql(reader))});
}

int compare_ages(Datum a, Datum b) {
    return DatumGetInt32(pg::call([&] { return DirectFunctionCall2(interval_cmp, a, b); }));
}

std::string age_argument(const Arguments& arguments, int position, const char* name) {
    if (!arguments.given(position)) return "";
    const Datum age = arguments.value(position, name);
    const Interval* fields = DatumGetIntervalP(age);
    // Longer than anyone needs, and short enough that now() minus it is still a valid timestamp.
    const Datum longest = ageing::age_of("P5000Y");
    if (fields->month < 0 || compare_ages(age, interval_of({})) < 0 || compare_ages(age, longest) > 0) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, {fmt::format("\"{}\" must be between zero and 5000 years", name), "",
                                                   "It counts from the end of a group's bucket. Use NULL for never."});
    }
    return ageing::age_text(age);
}

catalog::Retention read_retention(const catalog::Rollup& rollup, const Arguments& arguments) {
    catalog::Retention policy{"", age_argument(arguments, 2, "seal_after"), age_argument(arguments, 3, "expire_after")};
    if (policy.seal_after.empty() && policy.expire_after.empty()) return policy;
    policy.key = arguments.text(1, "key");
    ageing::require_time_key(rollup, policy.key);
    if (arguments.given(2) && arguments.given(3) &&
        compare_ages(arguments.value(3, "expire_after"), arguments.value(2, "seal_after")) < 0) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 {R"("expire_after" must not be shorter than "seal_after")",
                  "A group cannot expire before it is sealed.", "Swap them, or leave out seal_after."});
    }
    return policy;
}

// Each table has an index for the key, by which the worker finds the groups that are due.
void follow_retention_key(const catalog::Rollup& rollup) {
    const auto follow = [](const catalog::StoredTable& table) {
        std::vector<catalog::IndexKey> keys = table.other_keys;
        keys.push_back(table.key);
        catalog::drop_other_indexes(table.relation, keys);
        lifecycle::ensure_indexes(table);
    };
    for (const auto& [stage, table] : rollup.stages) follow(table);
    follow(rollup.result);
}

void set_retention(Oid table, const Arguments& arguments) {
    catalog::lock_rollup(table);
    catalog::require_current_control(table);
    const auto before = catalog::open_rollup(table);
    catalog::Definition definition = before->definition;
    definition.retention = read_retention(*before, arguments);
    catalog::write_definition(definition);
    catalog::note_ageing(table, "");
    const auto rollup = catalog::open_rollup(table);
    const std::string& key = definition.retention.key;
    if (key != before->definition.retention.key) follow_retention_key(*rollup);
    if (key.empty()) return;
    catalog::ensure_seals_table(*rollup);
    for (int i = 0; i < std::ssize(rollup->keys); i++) {
        if (rollup->result.names[rollup->keys[i]] == pg::quote_name(key)) ageing::warn_of_shared_rows(*rollup, {i});
    }
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(expire) {
    require_writable("rollup.expire()");
    const Arguments arguments(fcinfo);
    const Oid table = arguments.owned_rollup();
    const std::string predicate = arguments.predicate(1);
    const bool force = arguments.flag(2, "force");
    const catalog::Seal expiry = ageing::prepare_seal(table, catalog::SealKind::expired, predicate);
    ageing::with_latest_snapshot([&] {
        if (!force) require_no_open_reader(*catalog::open_rollup(table), expiry.condition);
        ageing::close_groups(table, expiry);
    });
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(retain) {
    require_writable("rollup.retain()");
    catalog::require_updated();
    const Arguments arguments(fcinfo);
    const Oid table = arguments.owned_rollup();
    pg::giving_way([&] { set_retention(table, arguments); });
    if (!arguments.given(2) && !arguments.given(3)) PG_RETURN_VOID();
    board::announce(InvalidOid);
    if (!board::has_board()) {
        pg::report(WARNING, {"no worker runs, so nothing will be sealed or expired", "",
                             "Add rollup to shared_preload_libraries."});
    }
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(retention) {
    const ResultSet result(fcinfo);
    const auto rollup = catalog::find_definition(PG_GETARG_OID(0));
    if (!rollup || rollup->retention.key.empty() || catalog::sight_of(*rollup) == catalog::Sight::nothing) return 0;
    const auto age = [](const std::string& text) { return text.empty() ? std::nullopt : Value(ageing::age_of(text)); };
    result.add(
        {pg::to_text(rollup->retention.key), age(rollup->retention.seal_after), age(rollup->retention.expire_after)});
    return 0;
}
