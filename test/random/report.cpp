#include "random/report.h"

#include <algorithm>
#include <sstream>

#include "random/sessions.h"

namespace rollup::test {
namespace {

std::string as_comment(const std::string& text) {
    std::string comment;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) comment += "-- " + line + "\n";
    return comment;
}

std::string in_second_session(const Line& line) {
    const std::string sql = line.computed ? line.text : "$second$ " + line.text + " $second$";
    const std::string start = fmt::format("SELECT dblink_send_query('second', {});", sql);
    // REINDEX CONCURRENTLY waits for every snapshot, so the first session must run no statement meanwhile.
    const std::string pause = "\n\\! sleep 0.5";
    // The second call finds that there is no more, and frees the connection.
    const std::string result = "\nSELECT * FROM dblink_get_result('second') AS second (result text);";
    if (line.mode == Line::Mode::start) return start + pause;
    if (line.mode == Line::Mode::finish) return pause.substr(1) + result + result;
    if (contains(line.text, "CONCURRENTLY")) return start + pause + result + result;
    return fmt::format("SELECT * FROM dblink('second', {}) AS second (result text);", sql);
}

/// psql would send each statement of a line by itself, and so commit it, if the semicolons between were not escaped.
std::string in_first_session(const Line& line) {
    if (line.computed) return "SELECT " + line.text + " \\gexec";
    const bool is_one_command = line.text.starts_with("ALTER") || line.text.starts_with("DROP");
    std::string text;
    for (const char c : line.text) text += c == ';' && is_one_command ? "\\;" : std::string(1, c);
    return text + ";";
}

}  // namespace

std::string reproduction(const Case& test, const Outcome& outcome, bool sketches) {
    std::string script = as_comment(outcome.detail);
    if (!test.preloaded) script += "-- The server had no shared_preload_libraries.\n";
    const std::string settings = test.settings + "; " + long_wait;
    script += fmt::format("CREATE EXTENSION IF NOT EXISTS rollup;\n{};\n{};\nSET rollup.rewrite = off;\n",
                          library_sql(sketches), settings);
    const auto& lines = outcome.transcript;
    if (std::any_of(lines.begin(), lines.end(), [](const Line& line) { return line.session == 1; })) {
        script +=
            "CREATE EXTENSION dblink SCHEMA lib;\n"
            "SELECT dblink_connect('second', format('host=%s port=%s dbname=%s user=%s', :'HOST', :'PORT', :'DBNAME', "
            ":'USER'));\n" +
            in_second_session({.text = settings + "; SET rollup.rewrite = off"}) + "\n";
    }
    script += "\n";
    for (const Line& line : lines) {
        if (!line.error.empty()) script += "-- fails: " + line.error + "\n";
        script += (line.session == 1 ? in_second_session(line) : in_first_session(line)) + "\n";
        if (!line.input.empty()) script += line.input + "\\.\n";
    }
    return script;
}

}  // namespace rollup::test
