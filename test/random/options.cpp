#include "random/options.h"

#include <charconv>
#include <ctime>
#include <sstream>
#include <stdexcept>

namespace rollup::test {
namespace {

[[noreturn]] void refuse(const std::string& argument) {
    throw std::invalid_argument(fmt::format(R"(cannot use "{}". The options are:
  --seed N            the first case (default: the time)
  --seconds N         how long to run (default: 35)
  --cases N           how many cases to run, however long they take
  --features LIST     any of basic,measures,nested (default: {})
  --capture KIND      trigger, wal or mixed (default: mixed)
  --shrink-seconds N  how long to shrink each failure (default: 20)
  --dashboards        only the cases for the planner rewrite
  --citus             cases on a Citus cluster, in place of all others
  --keep-going        go on after a failure
  --verbose           print every case's SQL)",
                                            argument, default_features));
}

uint64_t parse_number(const std::string& text) {
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || *end != '\0') refuse(text);
    return number;
}

Features parse_features(const std::string& list) {
    Features features;
    std::istringstream names(list);
    for (std::string name; std::getline(names, name, ',');) {
        if (name == "measures") {
            features.measures = true;
        } else if (name == "nested") {
            features.nested = true;
        } else if (name != "basic") {
            refuse(name);
        }
    }
    return features;
}

}  // namespace

Options parse_options(const Strings& arguments) {
    // Times a million, so that runs a second apart share no case.
    Options options{.seed = static_cast<uint64_t>(std::time(nullptr)) * 1'000'000};
    for (size_t i = 0; i < arguments.size(); ++i) {
        const std::string& name = arguments[i];
        const auto value = [&] {
            if (++i == arguments.size()) refuse(name);
            return arguments[i];
        };
        if (name == "--seed") {
            options.seed = parse_number(value());
        } else if (name == "--seconds") {
            options.seconds = parse_number(value());
        } else if (name == "--cases") {
            options.cases = parse_number(value());
        } else if (name == "--features") {
            options.feature_list = value();
        } else if (name == "--capture") {
            options.capture = value();
            if (options.capture != "trigger" && options.capture != "wal" && options.capture != "mixed")
                refuse(options.capture);
        } else if (name == "--shrink-seconds") {
            options.shrink_seconds = parse_number(value());
        } else if (name == "--dashboards") {
            options.only_dashboards = true;
        } else if (name == "--citus") {
            options.on_citus = true;
        } else if (name == "--keep-going") {
            options.keep_going = true;
        } else if (name == "--verbose") {
            options.verbose = true;
        } else {
            refuse(name);
        }
    }
    options.features = parse_features(options.feature_list);
    return options;
}

}  // namespace rollup::test
