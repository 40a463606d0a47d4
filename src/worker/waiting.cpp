#include "worker/waiting.h"

#include "board/announce.h"
#include "board/board.h"
#include "board/waking.h"
#include "capture/wal/decoder.h"
#include "pg/nodes.h"
#include "refresh/catching_up.h"
#include "worker/process.h"

extern "C" {
#include "access/xlogrecovery.h"
#include "replication/walreceiver.h"
}

namespace rollup::worker {
namespace {

using namespace std::chrono_literals;
using Lack = refresh::CatchingUp::Lack;

// A request is repeated, since the board may lose it and a refresh may fail. The pause doubles each time.
constexpr auto first_repeat = 250ms;
constexpr auto latest_repeat = 8s;
// Some events wake nobody, such as a refresh in a prepared transaction.
constexpr auto longest_sleep = 1s;

// A commit that a synchronous standby has confirmed may still be waiting to be replayed.
bool replays_what_it_has(TimestampTz deadline) {
    const XLogRecPtr received = RecoveryInProgress() ? pg::call(GetWalRcvFlushRecPtr, nullptr, nullptr) : 0;
    while (RecoveryInProgress() && pg::call(GetXLogReplayRecPtr, nullptr) < received) {
        if (GetCurrentTimestamp() >= deadline) return false;
        board::sleep_after(board::wakings(), std::min(deadline, after(GetCurrentTimestamp(), 2ms)));
    }
    return true;
}

// Runs `body` and releases its locks, for which a refresh or DDL might have to wait. Returns false if it could not get
// one by the deadline.
bool with_passing_locks(TimestampTz deadline, const std::function<void()>& body) {
    struct Done {};
    const long left = std::clamp(TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline), 1L, long{INT_MAX});
    try {
        pg::subtransaction([&] {
            pg::with_settings({{"lock_timeout", std::to_string(left)}}, body);
            throw Done{};
        });
    } catch (const pg::Error& error) {
        if (error.sqlstate() != ERRCODE_LOCK_NOT_AVAILABLE) throw;
    } catch (const Done&) {
        return true;
    }
    return false;
}

class Waiter {
public:
    Waiter(Oid table, TimestampTz deadline) : table_(table), deadline_(deadline) {}

    bool wait() {
        for (;;) {
            const pg::ScratchMemory scratch;
            const uint64 wakings = board::wakings();
            std::optional<Lack> lack;
            if (!with_passing_locks(deadline_, [&] { lack = look(); })) return false;
            if (!lack) return true;
            if (ask_for(*lack)) continue;
            const TimestampTz now = GetCurrentTimestamp();
            if (now >= deadline_) return false;
            board::sleep_after(wakings, std::min({deadline_, repeat_at_, after(now, longest_sleep)}));
        }
    }

private:
    std::optional<Lack> look() {
        pg::call([] { AcceptInvalidationMessages(); });
        const catalog::Definition rollup = catalog::get_definition(table_);
        const catalog::Pipeline pipeline = catalog::pipeline_of(rollup);
        const std::optional<Lack> lack = catching_up_.look(pipeline);
        if (!lack) return lack;
        // Refreshing the last rollup also refreshes those upstream, which spares a round for each.
        const bool is_taken_along = refresh::serves_waiters(rollup) &&
                                    catalog::pipeline_of(rollup, catalog::follows_along).rollups.contains(lack->table);
        const catalog::Definition& chosen = is_taken_along ? rollup : pipeline.rollups.at(lack->table);
        to_refresh_ = refresh::serves_waiters(chosen) ? chosen.table : InvalidOid;
        return lack;
    }

    // Returns whether the work was done here and now, and not left to the worker.
    bool ask_for(const Lack& lack) {
        const TimestampTz now = GetCurrentTimestamp();
        const bool is_repeated = asked_for_ == std::pair(lack, to_refresh_);
        if (is_repeated && now < repeat_at_) return false;
        asked_for_ = {lack, to_refresh_};
        pause_ = is_repeated ? std::min<std::chrono::microseconds>(pause_ * 2, latest_repeat) : first_repeat;
        repeat_at_ = after(now, pause_);
        if (RecoveryInProgress()) return false;
        if (!lack.of_decoding) {
            if (to_refresh_ != InvalidOid) board::post_awaited(to_refresh_, is_repeated);
        } else if (board::has_board()) {
            board::post(MyDatabaseId, board::decoder_job, true);
        } else if (capture::has_usable_slot()) {
            return with_passing_locks(deadline_, capture::decode);
        }
        return false;
    }

    Oid table_;
    TimestampTz deadline_;
    refresh::CatchingUp catching_up_;
    Oid to_refresh_ = InvalidOid;
    std::optional<std::pair<Lack, Oid>> asked_for_;
    std::chrono::microseconds pause_{};
    TimestampTz repeat_at_ = 0;
};

}  // namespace

bool wait_for(Oid table, TimestampTz deadline) {
    return replays_what_it_has(deadline) && Waiter(table, deadline).wait();
}

}  // namespace rollup::worker
