#include "api/with_clause.h"

#include "api/entry.h"
#include "api/input.h"
#include "pg/nodes.h"

namespace rollup::api {
namespace {

bool is_rollup_option(const DefElem* parameter) {
    return parameter->defnamespace != nullptr && strcmp(parameter->defnamespace, "rollup") == 0;
}

std::string value_or_true(DefElem* parameter) {
    return parameter->arg != nullptr ? pg::call(defGetString, parameter) : "true";
}

}  // namespace

bool has_rollup_option(const List* parameters) {
    return std::ranges::any_of(pg::items<DefElem>(parameters), is_rollup_option);
}

core::Strings storage_parameters(const List* parameters) {
    core::Strings settings;
    for (DefElem* parameter : pg::items<DefElem>(parameters)) {
        if (is_rollup_option(parameter)) continue;
        const std::string space =
            parameter->defnamespace != nullptr ? pg::quote_name(parameter->defnamespace) + "." : "";
        settings.push_back(space + pg::quote_name(parameter->defname) + " = " +
                           pg::quote_text(value_or_true(parameter)));
    }
    return settings;
}

WithClause::WithClause(const List* parameters, const core::Strings& known) {
    for (DefElem* parameter : pg::items<DefElem>(parameters)) {
        if (!is_rollup_option(parameter)) continue;
        const std::string name = parameter->defname;
        if (!core::holds(known, name)) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                     {fmt::format("unrecognized parameter \"rollup.{}\"", name), "",
                      fmt::format("Use one of rollup.{}.", fmt::join(known, ", rollup."))});
        }
        if (options_.emplace(name, parameter).second) continue;
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 {fmt::format("parameter \"rollup.{}\" specified more than once", name)});
    }
}

std::optional<std::string> WithClause::word(const char* option) const {
    if (!options_.contains(option)) return std::nullopt;
    return as_word(pg::call(defGetString, options_.at(option)));
}

std::optional<bool> WithClause::flag(const char* option) const {
    if (!options_.contains(option)) return std::nullopt;
    const std::string word = as_word(value_or_true(options_.at(option)));
    bool value = false;
    if (!parse_bool(word.c_str(), &value)) refuse_word(option, word, "Use true or false.");
    return value;
}

}  // namespace rollup::api
