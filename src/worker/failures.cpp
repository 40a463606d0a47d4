#include "worker/failures.h"

#include "board/board.h"

namespace rollup::worker {
namespace {

board::Failure* find_failure(const board::BoardAccess& board, Oid table) {
    auto* found = std::ranges::find_if(board->failures, [&](const board::Failure& failure) {
        return failure.database == MyDatabaseId && failure.table == table;
    });
    return found != board->failures.end() ? found : nullptr;
}

}  // namespace

void note_failure(Oid table, const std::string& message) {
    board::Failure noted{};
    if (!message.empty()) {
        noted = {MyDatabaseId, table, GetCurrentTimestamp(), {}};
        message.copy(noted.message.data(), pg_mbcliplen(message.c_str(), static_cast<int>(message.size()),
                                                        static_cast<int>(noted.message.size()) - 1));
    }
    const board::BoardAccess board;
    board::Failure* place = find_failure(board, table);
    if (place == nullptr && !message.empty())
        place = std::ranges::min_element(board->failures, {}, &board::Failure::at);
    if (place != nullptr) *place = noted;
}

std::string noted_failure(Oid table) {
    if (!board::has_board()) return "";
    const board::BoardAccess board(LW_SHARED);
    const board::Failure* failure = find_failure(board, table);
    return failure != nullptr ? failure->message.data() : "";
}

}  // namespace rollup::worker
