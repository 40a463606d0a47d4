#include "worker/failures.h"

#include "worker/board.h"

namespace rollup::worker {
namespace {

Failure* find_failure(const BoardAccess& board, Oid table) {
    auto* found = std::ranges::find_if(board->failures, [&](const Failure& failure) {
        return failure.database == MyDatabaseId && failure.table == table;
    });
    return found != board->failures.end() ? found : nullptr;
}

}  // namespace

void note_failure(Oid table, const std::string& message) {
    Failure noted{};
    if (!message.empty()) {
        noted = {MyDatabaseId, table, GetCurrentTimestamp(), {}};
        message.copy(noted.message.data(), pg_mbcliplen(message.c_str(), static_cast<int>(message.size()),
                                                        static_cast<int>(noted.message.size()) - 1));
    }
    const BoardAccess board;
    Failure* place = find_failure(board, table);
    if (place == nullptr && !message.empty()) place = std::ranges::min_element(board->failures, {}, &Failure::at);
    if (place != nullptr) *place = noted;
}

std::string noted_failure(Oid table) {
    if (!has_board()) return "";
    const BoardAccess board(LW_SHARED);
    const Failure* failure = find_failure(board, table);
    return failure != nullptr ? failure->message.data() : "";
}

}  // namespace rollup::worker
