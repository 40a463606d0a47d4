#include "board/announce.h"

#include "board/board.h"

namespace rollup::board {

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

}  // namespace rollup::board
