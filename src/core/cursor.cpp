#include "core/cursor.h"

namespace rollup::core {

bool Cursor::covers(uint64_t writer, int64_t number) const {
    if (writer == own_writer) return number <= own_number;
    return writer < first_unseen && !std::ranges::binary_search(running, writer);
}

bool Cursor::includes(const Cursor& other) const {
    const auto is_left_out = [&](const WriterRange& range) {
        for (uint64_t writer = range.first; writer <= range.last && writer < other.first_unseen; writer++) {
            if (!std::ranges::binary_search(other.running, writer) && writer != other.own_writer) return false;
        }
        return true;
    };
    return std::ranges::all_of(uncovered(), is_left_out);
}

std::vector<WriterRange> Cursor::uncovered() const {
    std::vector<WriterRange> ranges;
    const auto add = [&](uint64_t first, uint64_t last) {
        if (first > last) return;
        if (!ranges.empty() && ranges.back().last + 1 == first) {
            ranges.back().last = last;
        } else {
            ranges.push_back({first, last});
        }
    };
    for (const uint64_t writer : running) {
        if (writer != own_writer) add(writer, writer);
    }
    if (own_writer > first_unseen) add(first_unseen, own_writer - 1);
    add(own_writer != 0 ? std::max(first_unseen, own_writer + 1) : first_unseen, UINT64_MAX);
    if (own_writer != 0 && own_number < last_number) {
        ranges.insert(std::ranges::upper_bound(ranges, own_writer, {}, &WriterRange::first),
                      {own_writer, own_writer, own_number});
    }
    return ranges;
}

Cursor common(const Cursor& a, const Cursor& b) {
    Cursor both{std::min(a.first_unseen, b.first_unseen)};
    std::set<uint64_t> running(a.running.begin(), a.running.end());
    running.insert(b.running.begin(), b.running.end());
    running.insert({a.own_writer, b.own_writer});
    std::ranges::copy_if(running, std::back_inserter(both.running),
                         [&](uint64_t writer) { return writer != 0 && writer < both.first_unseen; });
    return both;
}

}  // namespace rollup::core
