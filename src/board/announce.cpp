#include "board/announce.h"

#include "board/board.h"
#include "board/waking.h"

namespace rollup::board {
namespace {

std::vector<std::shared_ptr<const Audience>>& audiences() {
    static auto& list = *new std::vector<std::shared_ptr<const Audience>>;
    return list;
}

}  // namespace

std::vector<Announcement>& announcements() {
    static auto& list = *new std::vector<Announcement>;
    return list;
}

void announce_now(Oid table) {
    if (has_board() && !RecoveryInProgress()) post_read(table);
}

void announce(Oid table, bool urgent, bool on_commit) {
    auto& list = announcements();
    const auto found = std::ranges::find(list, table, &Announcement::table);
    if (found == list.end()) {
        list.push_back({table, urgent, on_commit});
    } else {
        found->urgent = found->urgent || urgent;
        found->on_commit = found->on_commit || on_commit;
    }
}

void announce(const std::shared_ptr<const Audience>& audience) {
    if (std::ranges::find(audiences(), audience) == audiences().end()) audiences().push_back(audience);
    for (const Oid table : audience->on_commit) announce(table, false, true);
}

std::set<Oid> announced_rollups() {
    std::set<Oid> tables;
    for (const auto& audience : audiences()) tables.insert(audience->scheduled.begin(), audience->scheduled.end());
    for (const Announcement& announced : announcements()) {
        if (announced.table != InvalidOid && announced.table != decoder_job) tables.insert(announced.table);
    }
    return tables;
}

bool has_announced() { return !announcements().empty() || !audiences().empty(); }

void post_announced() {
    for (const Announcement& announced : announcements()) post(MyDatabaseId, announced.table, announced.urgent);
    for (const auto& audience : audiences()) {
        const uint64 round = present_round();
        if (std::exchange(audience->posted_in, round) == round) continue;
        for (const Oid table : audience->scheduled) post(MyDatabaseId, table, false);
    }
    forget_announced();
    wake_if_asked();
}

void forget_announced() {
    announcements().clear();
    audiences().clear();
}

}  // namespace rollup::board
