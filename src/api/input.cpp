#include "api/input.h"

#include "board/board.h"
#include "capture/wal/decoder.h"
#include "lifecycle/cron.h"
#include "lifecycle/lifecycle.h"
#include "pg/compat.h"
#include "pg/nodes.h"

namespace rollup::api {
namespace {

// Makes an error's position point into the query, not into the statement that passed it.
void locate_in_query(void* query) {
    if (const int position = geterrposition(); position > 0) {
        errposition(0);
        internalerrposition(position);
        internalerrquery(static_cast<const char*>(query));
    }
}

template <typename Body>
auto while_parsing(const std::string& text, Body body) {
    return pg::call([&] {
        ErrorContextCallback context{error_context_stack, locate_in_query, const_cast<char*>(text.c_str())};
        error_context_stack = &context;
        auto result = body();
        error_context_stack = context.previous;
        return result;
    });
}

[[noreturn]] void refuse_query(int sqlstate, const std::string& text) {
    pg::fail(sqlstate, {text, "", "A rollup's query is one SELECT that writes nothing, as for a materialized view."});
}

std::optional<core::Duration> parse_interval(const std::string& word) {
    constexpr double longest = 100 * DAYS_PER_YEAR * USECS_PER_DAY;
    const Interval* interval = nullptr;
    try {
        pg::subtransaction([&] {
            interval = pg::call([&] {
                return DatumGetIntervalP(
                    DirectFunctionCall3(interval_in, CStringGetDatum(word.c_str()), 0, Int32GetDatum(-1)));
            });
        });
    } catch (const pg::Error& error) {
        if (ERRCODE_TO_CATEGORY(error.sqlstate()) != ERRCODE_DATA_EXCEPTION) throw;
        return std::nullopt;
    }
    const double days = static_cast<double>(interval->month) * DAYS_PER_MONTH + interval->day;
    const double length = days * USECS_PER_DAY + static_cast<double>(interval->time);
    return length > 0 && length <= longest ? std::optional(core::Duration(static_cast<int64>(length))) : std::nullopt;
}

// The server would read most cron lines as intervals, so they are told apart first. pg_cron judges the rest.
bool looks_like_cron(const std::string& word) {
    std::istringstream text(word);
    const std::vector<std::string> fields{std::istream_iterator<std::string>(text), {}};
    if (word.find('*') != std::string::npos || (fields.size() == 1 && word.starts_with('@'))) return true;
    return fields.size() == 5 && (fields[0] + fields[1]).find_first_not_of("0123456789/,-") == std::string::npos;
}

void require_unused_name(Oid schema, const std::string& name) {
    if (pg::find_relation(schema, name) == InvalidOid) return;
    pg::fail(ERRCODE_DUPLICATE_TABLE, {fmt::format("relation \"{}\" already exists", name), "",
                                       "A rollup takes its name, and that name followed by \"_live\"."});
}

}  // namespace

void refuse_word(const char* option, const std::string& word, const std::string& hint) {
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, {fmt::format("invalid value for {}: \"{}\"", option, word), "", hint});
}

NewName parse_name(const std::string& text) {
    return check_name(pg::call([&] { return makeRangeVarFromNameList(pg::parse_qualified_name(text.c_str())); }));
}

NewName check_name(RangeVar* name) {
    constexpr size_t longest = NAMEDATALEN - 1 - lifecycle::live_suffix.size();
    if (strlen(name->relname) > longest) {
        pg::fail(ERRCODE_NAME_TOO_LONG,
                 {fmt::format("the name \"{}\" is too long for a rollup", name->relname), "",
                  fmt::format("Use at most {} bytes, which leaves room for \"_live\".", longest)});
    }
    const Oid schema = pg::call(RangeVarGetAndCheckCreationNamespace, name, NoLock, nullptr);
    if (name->relpersistence == RELPERSISTENCE_TEMP || schema == pg::find_schema(catalog::data_schema)) {
        pg::fail(ERRCODE_INVALID_SCHEMA_NAME,
                 {"a rollup cannot be temporary, or be in the schema rollup_data", "", "Name an ordinary schema."});
    }
    return {schema, name->relname};
}

void require_free(const NewName& name) {
    if (const Oid table = pg::find_relation(name.schema, name.name);
        table != InvalidOid && catalog::find_definition(table)) {
        pg::fail(ERRCODE_DUPLICATE_TABLE,
                 {fmt::format("relation \"{}\" already exists", name.name), "",
                  "It is a rollup. To give it a new query, call rollup.create with replace => true."});
    }
    require_unused_name(name.schema, name.name);
    require_free_live_name(name);
}

void require_free_live_name(const NewName& name) {
    require_unused_name(name.schema, name.name + std::string(lifecycle::live_suffix));
}

Query* parse_query(const std::string& text) {
    const List* statements = while_parsing(text, [&] { return raw_parser(text.c_str(), RAW_PARSE_DEFAULT); });
    if (statements == NIL) refuse_query(ERRCODE_SYNTAX_ERROR, "the query is empty");
    if (list_length(statements) > 1) refuse_query(ERRCODE_SYNTAX_ERROR, "the query must be one statement");
    RawStmt* raw = linitial_node(RawStmt, statements);
    if (!IsA(raw->stmt, SelectStmt)) refuse_query(ERRCODE_FEATURE_NOT_SUPPORTED, "the query must be a SELECT");
    Query* query =
        while_parsing(text, [&] { return parse_analyze_fixedparams(raw, text.c_str(), nullptr, 0, nullptr); });
    if (query->commandType != CMD_SELECT)
        refuse_query(ERRCODE_FEATURE_NOT_SUPPORTED, "the query must be a SELECT without INTO");
    if (query->hasModifyingCTE)
        refuse_query(ERRCODE_FEATURE_NOT_SUPPORTED,
                     "the query must be a SELECT with no INSERT, UPDATE or DELETE in WITH");
    if (pg::call(isQueryUsingTempRelation, query)) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, {"a rollup cannot read a temporary table or view", "",
                                                 "Other sessions cannot see it. Use a permanent one."});
    }
    require_storable(query);
    return query;
}

void require_storable(const Query* query) {
    for (const catalog::ColumnSpec& column : catalog::columns_of(query)) {
        if (column.collation != InvalidOid || !pg::call(type_is_collatable, column.type)) continue;
        pg::fail(ERRCODE_INDETERMINATE_COLLATION,
                 {fmt::format("no collation was derived for column \"{}\"", column.name), "",
                  "Use the COLLATE clause to set the collation explicitly."});
    }
}

void set_refresh(catalog::Options& options, const std::string& word) {
    options.refresh = word;
    if (const auto kind = core::policy_kind(word);
        kind && *kind != core::Policy::interval && *kind != core::Policy::cron) {
        options.policy = {*kind};
    } else if (looks_like_cron(word)) {
        lifecycle::require_cron(word);
        options.policy = {core::Policy::cron};
    } else if (const auto period = parse_interval(word)) {
        options.policy = {core::Policy::interval, *period};
    } else {
        refuse_word(
            "refresh", word,
            "Use 'eager', 'lazy', 'on_commit', 'manual', a positive interval such as '15 minutes', or a cron line.");
    }
    if (!options.policy.needs_worker() || board::has_board()) return;
    pg::report(WARNING, {"no worker will refresh this rollup", "Its live view is exact, and rollup.refresh() works.",
                         "Add rollup to shared_preload_libraries and restart the server."});
}

void set_capture(catalog::Options& options, const std::string& word) {
    if (word != "trigger" && word != "wal") refuse_word("capture", word, "Use 'trigger' or 'wal'.");
    const bool begins = word == "wal" && !options.from_wal();
    options.capture = word;
    if (!begins) return;
    capture::require_wal_capture();
    if (board::has_board()) return;
    pg::report(WARNING,
               {"no worker will advance the replication slot", "The server keeps all WAL since the last refresh.",
                "Add rollup to shared_preload_libraries and restart the server."});
}

void require_consistent(const catalog::Options& options) {
    if (!options.from_wal() || options.policy.kind != core::Policy::on_commit) return;
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
             {"refresh => 'on_commit' cannot go with capture => 'wal'", "The WAL shows a change only after its commit.",
              "Use capture => 'trigger', or refresh => 'eager'."});
}

}  // namespace rollup::api
