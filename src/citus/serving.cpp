#include "citus/serving.h"

#include "ageing/closing.h"
#include "ageing/downstream.h"
#include "ageing/opening.h"
#include "catalog/seal_table.h"
#include "engine/backlog.h"
#include "engine/writer.h"
#include "pg/restore.h"
#include "pg/select.h"
#include "refresh/refresh.h"

namespace rollup::citus {
namespace {

std::string part_sql(const catalog::Definition& part, const std::string& condition = "") {
    return core::select({"ctid", "*"}, pg::relation_sql(part.table), condition);
}

void send_part(const catalog::Definition& part, const std::string& condition, const Reply& reply) {
    ageing::with_latest_snapshot([&] {
        with_exact_texts(part, [&] {
            pg::Workspace workspace;
            pg::run({part_sql(part, condition), pg::Planning::once}, workspace).each([&](TupleTableSlot* row) {
                reply(texts_of(row));
            });
            workspace.close();
        });
    });
}

// A tid by itself says that its row has gone.
void send_touched(const catalog::Definition& part, const std::vector<ItemPointerData>& touched, const Reply& reply) {
    if (touched.empty()) return;
    const core::Strings tids = core::each(touched, catalog::tid_text);
    std::set<std::string> gone(tids.begin(), tids.end());
    send_part(part, "ctid = ANY (" + catalog::tid_array(tids) + ")", [&](const Message& row) {
        gone.erase(row[0].value());
        reply(row);
    });
    for (const std::string& tid : gone) reply({tid});
}

bool has_work(const catalog::Pipeline& pipeline) {
    bool found = false;
    ageing::with_latest_snapshot([&] {
        found = std::ranges::any_of(pipeline.rollups, [](const auto& member) {
            const core::Situation situation =
                engine::read_backlog(*catalog::open_rollup(member.first), GetActiveSnapshot(), 1)
                    .situation(member.second);
            return situation.pending || situation.moves_alone || situation.errors > 0;
        });
    });
    return found;
}

// The arguments are the method, and the prefixes of the rollups to take along.
Message serve_refresh(const Shard& shard, const core::Strings& arguments, const Reply& reply) {
    const catalog::Definition rollup = shard.adopt();
    const catalog::Pipeline pipeline = catalog::pipeline_of(
        rollup, [&](const catalog::Definition& above) { return core::holds(arguments, parent_prefix(above.prefix)); });
    for (const auto& [table, member] : pipeline.rollups) catalog::lock_rollup(table);
    const refresh::Method method = arguments.at(0) == "full"          ? refresh::Method::full
                                   : arguments.at(0) == "incremental" ? refresh::Method::incremental
                                                                      : refresh::Method::automatic;
    const std::string before = method == refresh::Method::full ? "" : token_of(rollup);
    catalog::HistoryEntry entry{.reason = "nothing has changed"};
    if (method == refresh::Method::full || has_work(pipeline)) {
        engine::Tap tap{shard.is_part() && !before.empty() ? rollup.table : InvalidOid};
        const pg::Restore leave(engine::tap, &tap);
        entry = refresh::refresh(pipeline, rollup.table, method).entry;
        send_touched(rollup, tap.touched, reply);
    }
    return {entry.method, entry.reason,    std::to_string(entry.changes), std::to_string(entry.rows_written),
            before,       token_of(rollup)};
}

// The arguments are the shards that are to send all their rows.
Message serve_resend(const Shard& shard, const core::Strings& arguments, const Reply& reply) {
    if (!core::holds(arguments, std::to_string(shard.id()))) return {};
    const catalog::Definition part = shard.adopt();
    refresh::catch_up(part.table);
    send_part(part, "", reply);
    return {token_of(part)};
}

Message serve_checksum(const Shard& shard, const core::Strings&, const Reply&) {
    const catalog::Definition part = shard.adopt();
    catalog::lock_rollup(part.table);
    std::string sum;
    ageing::with_latest_snapshot([&] { with_exact_texts(part, [&] { sum = checksum_of(part_sql(part)); }); });
    return {token_of(part), sum};
}

Message serve_follow(const Shard& shard, const core::Strings&, const Reply&) {
    shard.follow_options();
    return {};
}

Message serve_release(const Shard& shard, const core::Strings&, const Reply&) {
    shard.release();
    return {};
}

// The arguments are the kind, the predicate and the condition.
Message serve_close(const Shard& shard, const core::Strings& arguments, const Reply&) {
    const Oid table = shard.adopt().table;
    refresh::catch_up(table);
    const auto kind = static_cast<catalog::SealKind>(std::stoi(arguments.at(0)));
    ageing::with_latest_snapshot([&] { ageing::close_groups(table, {kind, arguments.at(1), arguments.at(2)}); });
    return {};
}

Message serve_open(const Shard& shard, const core::Strings& arguments, const Reply&) {
    ageing::open_groups(shard.adopt().table, arguments.at(0), arguments.at(1), arguments.at(2) == "true");
    return {};
}

Message serve_obstacle(const Shard& shard, const core::Strings& arguments, const Reply&) {
    const Oid table = shard.adopt().table;
    // A reader that has just come here must count too.
    for (const StandInShard& other : shards_placed_here(stand_in_shards_here())) Shard(other).adopt();
    Oid reader = InvalidOid;
    ageing::with_latest_snapshot(
        [&] { reader = ageing::reader_in_the_way(*catalog::open_rollup(table), arguments.at(0)); });
    return reader == InvalidOid ? Message{} : Message{parent_prefix(catalog::get_definition(reader).prefix)};
}

// The arguments are a function, and what it takes after the rollup. It checks the caller's rights itself.
Message serve_call(const Shard& shard, const core::Strings& arguments, const Reply& reply) {
    const std::string& function = arguments.at(0);
    core::Strings values{pg::quote_text(pg::relation_sql(shard.adopt().table))};
    for (const std::string& value : std::span(arguments).subspan(1)) values.push_back(pg::quote_text(value));
    const bool has_source = function == "drill" || function == "culprits";
    std::map<std::string, std::string> shells;
    for (Message& row : pg::execute(fmt::format("SELECT {} FROM rollup.{}({})",
                                                !has_source           ? "*"
                                                : function == "drill" ? "source::pg_catalog.oid, data"
                                                                      : "source::pg_catalog.oid, data, error",
                                                pg::quote_name(function), core::commas(values)))) {
        if (has_source && row[0]) {
            const auto [shell, is_new] = shells.try_emplace(*row[0]);
            if (is_new) shell->second = pg::relation_sql(shard.shell_of(std::stoul(*row[0])));
            row[0] = shell->second;
        }
        reply(row);
    }
    return {};
}

}  // namespace

std::string token_of(const catalog::Definition& part) {
    std::optional<catalog::Control> control;
    pg::call([] { CommandCounterIncrement(); });
    pg::with_latest([&](Snapshot latest) { control = catalog::read_control(part.table, latest); });
    HeapTuple table = pg::cached_row(RELOID, part.table);
    if (!control || !control->refreshed_at || table == nullptr) return "";
    return fmt::format("{} {} {}", part.table, pg::row_of<Form_pg_class>(table)->relfilenode, *control->refreshed_at);
}

Message serve(const Shard& shard, const std::string& order, const core::Strings& arguments, const Reply& reply) {
    constexpr std::array orders{std::pair{"refresh", &serve_refresh},   std::pair{"resend", &serve_resend},
                                std::pair{"checksum", &serve_checksum}, std::pair{"follow", &serve_follow},
                                std::pair{"release", &serve_release},   std::pair{"close", &serve_close},
                                std::pair{"open", &serve_open},         std::pair{"obstacle", &serve_obstacle},
                                std::pair{"call", &serve_call}};
    const auto* found = std::ranges::find_if(orders, [&](const auto& entry) { return order == entry.first; });
    if (found == orders.end())
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, {fmt::format("there is no order \"{}\"", order)});
    if (order != "call" && !pg::call(has_privs_of_role, GetUserId(), shard.whole().owner))
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, {"must be owner of the rollup"});
    return found->second(shard, arguments, reply);
}

}  // namespace rollup::citus
