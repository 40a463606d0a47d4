#include "random/rewriting.h"

#include <algorithm>
#include <functional>

namespace rollup::test {
namespace {

std::string with_rewrite(Connection& db, Share& share, const std::function<std::string()>& check) {
    db.exec(rewrite_on);
    db.take_notices();
    std::string found = check();
    bool rewritten = false;
    for (const std::string& notice : db.take_notices()) {
        rewritten = rewritten || notice.find("\" is used") != std::string::npos;
        // The query is right even so, but no generated expression can raise an error.
        if (notice.find("reading it failed") != std::string::npos) found += notice;
    }
    db.exec("SET rollup.rewrite = off; SET rollup.explain_rewrite = off");
    share += {1, rewritten ? 1U : 0U};
    return found;
}

std::string sorted_text(Result result) {
    std::sort(result.rows.begin(), result.rows.end());
    std::string text;
    for (const Column& column : result.columns) text += fmt::format(" {}:{}", column.name, column.type);
    for (const Row& row : result.rows) text += "\n  " + to_string(row);
    return text;
}

}  // namespace

Share& Share::operator+=(const Share& other) {
    tried += other.tried;
    rewritten += other.rewritten;
    return *this;
}

std::string Share::to_string() const {
    return fmt::format("{} of {} ({}%)", rewritten, tried, 100 * rewritten / std::max<uint64_t>(tried, 1));
}

std::string report_difference(Connection& db, const std::string& report, Share& share) {
    const std::string expected = sorted_text(db.exec(report));
    return with_rewrite(db, share, [&] {
        const std::string got = sorted_text(db.exec(report));
        return got == expected ? "" : fmt::format("rewritten:{}\nthe query:{}\n", got, expected);
    });
}

std::string definition_difference(Connection& db, const std::string& name, const Rollup& rollup, Share& share) {
    return with_rewrite(db, share, [&] {
        return row_difference(db, "(" + rollup.query + ") rewritten", "TABLE " + name + "_live", rollup.comparison);
    });
}

}  // namespace rollup::test
