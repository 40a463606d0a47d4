// The rows of rollup.shards, and the functions that a coordinator calls on its nodes.
#include "api/entry.h"
#include "board/announce.h"
#include "catalog/rights.h"
#include "citus/serving.h"
#include "citus/stand_in.h"
#include "citus/status.h"

namespace rollup::api {
namespace {

void require_same_protocol(const std::string& theirs) {
    if (theirs == citus::protocol) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format("this node has version {} of rollup, and the coordinator {}", citus::protocol, theirs), "",
              "Install the same version on every node, and restart them."});
}

citus::Shard shard_in(const Arguments& arguments) {
    return citus::Shard({arguments.text(0, "id"), DatumGetInt64(arguments.value(1, "shard_id"))});
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(shards) {
    const ResultSet result(fcinfo);
    const auto rollup = catalog::find_definition(PG_GETARG_OID(0));
    const catalog::Sight sight = rollup && rollup->has_shards() ? catalog::sight_of(*rollup) : catalog::Sight::nothing;
    if (sight == catalog::Sight::nothing) return 0;
    for (const citus::ShardStatus& shard : citus::status_of_shards(*rollup)) {
        result.add({Int64GetDatum(shard.place.shard), pg::to_text(shard.place.host), Int32GetDatum(shard.place.port),
                    pg::to_text(shard.state),
                    shard.pending_changes ? Value(Int64GetDatum(*shard.pending_changes)) : std::nullopt,
                    shard.lag ? Value(interval_of(*shard.lag)) : std::nullopt,
                    sight == catalog::Sight::everything ? text_or_null(shard.error) : std::nullopt});
    }
    return 0;
}

ROLLUP_FUNCTION(shards_here) {
    const Arguments arguments(fcinfo);
    require_same_protocol(arguments.text(1, "protocol"));
    const std::string prefix = arguments.text(0, "id");
    const ResultSet result(fcinfo);
    if (!citus::read_charter(prefix)) return 0;
    citus::require_answered(citus::find_shared(prefix, citus::stand_in_suffix));
    citus::require_reader(prefix);
    std::vector<citus::StandInShard> shards = citus::stand_in_shards_here();
    std::erase_if(shards, [&](const citus::StandInShard& shard) { return shard.prefix != prefix; });
    for (const citus::StandInShard& shard : citus::shards_placed_here(shards)) {
        const auto kept = citus::Shard(shard).kept();
        if (!kept) board::announce_now(InvalidOid);
        result.add({Int64GetDatum(shard.id), kept ? Value(ObjectIdGetDatum(kept->table)) : std::nullopt,
                    kept ? text_or_null(citus::token_of(*kept)) : std::nullopt});
    }
    return 0;
}

ROLLUP_FUNCTION(on_shard) {
    const Arguments arguments(fcinfo);
    require_same_protocol(arguments.text(2, "protocol"));
    const citus::Shard shard = shard_in(arguments);
    const ResultSet result(fcinfo, true);
    const auto add = [&](citus::Message message, bool is_last) {
        message.insert(message.begin(), {std::to_string(shard.id()), is_last ? "t" : "f"});
        result.add({citus::to_array(message)});
    };
    const core::Strings given = core::each(citus::from_array(arguments.value(4, "arguments")),
                                           [](const pg::Text& text) { return text.value_or(""); });
    add(citus::serve(shard, arguments.text(3, "order"), given, [&](const citus::Message& row) { add(row, false); }),
        true);
    return 0;
}

ROLLUP_FUNCTION(shard_rows) {
    const citus::Shard shard = shard_in(Arguments(fcinfo));
    citus::add_live_rows(shard, ResultSet(fcinfo).rows());
    return 0;
}

ROLLUP_FUNCTION(is_answered) {
    citus::require_answered(PG_GETARG_OID(0));
    PG_RETURN_BOOL(true);
}

ROLLUP_FUNCTION(may_read_shards) {
    citus::require_reader(Arguments(fcinfo).text(0, "id"));
    PG_RETURN_BOOL(true);
}
