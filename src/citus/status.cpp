#include "citus/status.h"

#include "ageing/closing.h"
#include "analyze/facts/table_kinds.h"
#include "board/board.h"
#include "board/waking.h"
#include "citus/charter.h"
#include "citus/merging.h"
#include "pg/nodes.h"
#include "pg/select.h"
#include "refresh/catching_up.h"
#include "worker/process.h"

namespace rollup::citus {
namespace {

using namespace std::chrono_literals;

// Runs a query on each node that has shards, over `shards`. It gives an array of texts for each, as JSON. For a shard
// of a node that fails, the answer is just the error, and for one that the node does not know it is empty.
std::vector<std::pair<Placement, Message>> ask_nodes(const catalog::Definition& rollup, const std::string& fields,
                                                     const std::string& from) {
    const Oid stand_in = find_shared(rollup.prefix, stand_in_suffix);
    if (!analyze::is_citus_table(stand_in)) return {};
    const std::vector<Placement> placements = placements_of(stand_in);
    std::set<std::pair<std::string, int>> nodes;
    for (const Placement& place : placements) nodes.emplace(place.host, place.port);
    const std::string question = fmt::format(
        "SELECT coalesce(jsonb_object_agg(shard_id, ARRAY[{}]::text[]), '{{}}') FROM rollup.shards_here({}, '{}') "
        "shards {}",
        fields, pg::quote_text(rollup.prefix), protocol, from);
    pg::Workspace workspace;
    std::map<std::pair<std::string, int>, std::string> errors;
    std::map<std::tuple<std::string, int, int64>, Message> answers;
    pg::as_superuser([&] {
        const std::string sql = fmt::format(
            "SELECT node_name, node_port, CASE WHEN NOT success THEN result END, key, ARRAY(SELECT "
            "jsonb_array_elements_text(value))"
            " FROM master_run_on_worker(ARRAY[{}], '{}', array_fill({}::text, '{{{}}}'), true)"
            " LEFT JOIN jsonb_each(CASE WHEN success THEN result::jsonb END) ON true",
            core::commas(core::each(nodes, [](const auto& node) { return pg::quote_text(node.first); })),
            pg::array_text(core::each(nodes, [](const auto& node) { return node.second; })), pg::quote_text(question),
            nodes.size());
        pg::run({sql, pg::Planning::once}, workspace).each([&](TupleTableSlot* row) {
            const Message texts = texts_of(row);
            const int port = DatumGetInt32(row->tts_values[1]);
            if (texts[2]) errors[{texts[0].value(), port}] = *texts[2];
            if (texts[3]) answers[{texts[0].value(), port, std::stoll(*texts[3])}] = from_array(row->tts_values[4]);
        });
    });
    workspace.close();
    return core::each(placements, [&](const Placement& place) {
        const auto error = errors.find({place.host, place.port});
        return std::pair(
            place, error != errors.end() ? Message{error->second} : answers[{place.host, place.port, place.shard}]);
    });
}

ShardStatus status_from(const Placement& place, const Message& answer) {
    if (answer.size() == 1)
        return {place,
                "unreachable",
                {},
                {},
                fmt::format("node {}:{} does not answer: {}", place.host, place.port, answer[0].value())};
    if (answer.empty() || !answer[1]) return {place, "pending"};
    const auto number = [&](int field) {
        return answer[field] ? std::optional<int64>(std::stoll(*answer[field])) : std::nullopt;
    };
    return {place,
            *answer[1],
            number(2),
            core::Duration(number(3).value_or(0)),
            answer[4].value_or(""),
            static_cast<int>(number(5).value_or(0)),
            number(6),
            number(7).value_or(0),
            number(8).value_or(0)};
}

bool have_caught_up(const catalog::Definition& rollup, TimestampTz deadline) {
    const std::string wait = fmt::format(
        "'0', (name IS NOT NULL AND rollup.wait(name, greatest('0', statement_timestamp() + '{} us' - "
        "clock_timestamp())))::text",
        std::max<int64>(deadline - GetCurrentTimestamp(), 0));
    const auto answers = ask_nodes(rollup, wait, "");
    // A shard that has moved meanwhile may have been copied before its refresh.
    return !answers.empty() && std::ranges::all_of(answers, [](const auto& answer) {
        return answer.second == Message{"0", "true"};
    }) && placements_of(find_shared(rollup.prefix, stand_in_suffix)) == core::each(answers, [](const auto& answer) {
              return answer.first;
          });
}

// Whether the copy has all that was committed before the moment. It has if a refresh began later, since that asked
// every shard. But a refresh that finds nothing leaves no trace, so it is also enough that all shards are fresh.
bool is_merged_since(const catalog::Definition& rollup, TimestampTz moment) {
    bool is_done = false;
    ageing::with_latest_snapshot([&] {
        const auto control = catalog::read_control(rollup.table, GetActiveSnapshot());
        is_done = control && control->refreshed_at && control->clock > moment;
        if (is_done) return;
        const std::vector<ShardStatus> shards = status_of_shards(rollup);
        is_done = !shards.empty() && std::ranges::count(shards, "fresh", &ShardStatus::state) == std::ssize(shards);
    });
    return is_done;
}

}  // namespace

std::vector<ShardStatus> status_of_shards(const catalog::Definition& rollup) {
    const bool is_merged = rollup.spread == catalog::Spread::merged;
    const auto tokens = is_merged ? stored_tokens(rollup) : std::map<int64, std::string>{};
    const auto control = catalog::read_control(rollup.table, GetActiveSnapshot());
    const auto microseconds = [](const char* span) {
        return fmt::format("(extract(epoch FROM {}) * 1e6)::bigint::text", span);
    };
    const std::string fields = fmt::format(
        "token, state, pending_changes::text, {}, last_error, errors::text, {}, stored_bytes::text, source_bytes::text",
        microseconds("lag"), microseconds("last_refresh_at - '2000-01-01 00:00+00'"));
    return core::each(ask_nodes(rollup, fields, "LEFT JOIN rollup.status_of(name) ON true"), [&](const auto& answer) {
        ShardStatus shard = status_from(answer.first, answer.second);
        const auto token = tokens.find(shard.place.shard);
        // The shard has just moved to its node, or has refreshed in a transaction that the coordinator did not commit.
        if ((shard.state == "unpopulated" && control && control->refreshed_at) ||
            (shard.state == "fresh" && is_merged && (token == tokens.end() || answer.second[0] != token->second)))
            shard.state = "pending";
        return shard;
    });
}

bool wait_for_shards(const catalog::Pipeline& pipeline, TimestampTz deadline) {
    for (const Oid table : pipeline.order()) {
        const catalog::Definition& rollup = pipeline.rollups.at(table);
        const TimestampTz moment = GetCurrentTimestamp();
        for (auto pause = 20ms; rollup.has_shards(); pause = std::min<std::chrono::milliseconds>(pause * 2, 1s)) {
            const pg::ScratchMemory scratch;
            const uint64 wakings = board::wakings();
            const bool is_merged = rollup.spread == catalog::Spread::merged;
            if (is_merged && refresh::serves_waiters(rollup)) board::post_awaited(table, false);
            if (is_merged ? is_merged_since(rollup, moment) : have_caught_up(rollup, deadline)) break;
            if (GetCurrentTimestamp() >= deadline) return false;
            board::sleep_after(wakings, std::min(deadline, worker::after(GetCurrentTimestamp(), pause)));
        }
    }
    return true;
}

}  // namespace rollup::citus
