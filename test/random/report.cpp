#include "random/report.h"

#include <algorithm>
#include <sstream>

namespace rollup::test {
namespace {

std::string as_comment(const std::string& text) {
    std::string comment;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) comment += "-- " + line + "\n";
    return comment;
}

std::string in_second_session(const std::string& sql) {
    return fmt::format("SELECT * FROM dblink('second', $second$ {} $second$) AS second (result text);\n", sql);
}

}  // namespace

std::string reproduction(const Case& test, const Outcome& outcome, bool sketches) {
    std::string script = as_comment(outcome.detail);
    script += fmt::format("CREATE EXTENSION IF NOT EXISTS rollup;\n{};\n{};\n", library_sql(sketches), test.settings);
    const auto& steps = outcome.transcript;
    if (std::any_of(steps.begin(), steps.end(), [](const Step& step) { return step.session == 1; })) {
        script +=
            "CREATE EXTENSION dblink SCHEMA lib;\n"
            "SELECT dblink_connect('second', format('host=%s port=%s dbname=%s user=%s', :'HOST', :'PORT', :'DBNAME', "
            ":'USER'));\n" +
            in_second_session(test.settings);
    }
    script += "\n";
    for (const Step& step : steps) {
        script += step.session == 1 ? in_second_session(step.text) : step.text + ";\n";
        if (!step.input.empty()) script += step.input + "\\.\n";
    }
    return script;
}

}  // namespace rollup::test
