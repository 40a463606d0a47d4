// rollup.create, alter, refresh and drop.
#include "api/entry.h"
#include "api/input.h"
#include "catalog/announce.h"
#include "catalog/lifecycle.h"
#include "catalog/rights.h"
#include "catalog/triggers.h"
#include "refresh/refresh.h"

namespace rollup::api {
namespace {

// Before anything is made, so that bad input is refused quickly and without locking out writers.
analyze::Analysis check_query(Query* query) {
    analyze::Analysis analysis = analyze::analyze(query);
    catalog::require_read_rights(analysis.survey, GetUserId());
    catalog::require_trigger_rights(analysis.survey, GetUserId());
    for (const analyze::Source& source : analysis.survey.sources) {
        refresh::require_captured(InvalidOid, catalog::members(source, AccessShareLock), "create");
    }
    return analysis;
}

void fill(Oid table, bool populate) {
    if (populate && !IsolationUsesXactSnapshot()) {
        refresh::refresh(table, refresh::Method::automatic);
        return;
    }
    catalog::ensure_indexes(*catalog::open_rollup(table));
    if (!populate) return;
    pg::report(NOTICE, {fmt::format("rollup \"{}\" is unpopulated until its first refresh", pg::relation_name(table)),
                        "This transaction's snapshot may miss changes that were made before capture began."});
}

refresh::Method parse_method(const std::string& word) {
    if (word == "auto") return refresh::Method::automatic;
    if (word == "incremental") return refresh::Method::incremental;
    if (word != "full") refuse_word("method", word, "Use 'auto', 'incremental' or 'full'.");
    return refresh::Method::full;
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(create) {
    require_writable("rollup.create()");
    const Arguments arguments(fcinfo);
    const NewName name = parse_name(arguments.text(0, "name"));
    Query* query = parse_query(arguments.text(1, "query"));
    catalog::Options options;
    set_capture(options, arguments.word(3, "capture"));
    set_refresh(options, arguments.word(2, "refresh"));
    options.settings = catalog::current_settings();
    const bool populate = arguments.flag(4, "populate");
    if (arguments.flag(5, "replace") || arguments.flag(6, "lineage")) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, {"the options replace and lineage are not supported"});
    }
    require_free(name);

    const analyze::Analysis analysis = check_query(query);
    const Oid table = catalog::create_rollup(name.schema, name.name, query, std::move(options));
    if (!analysis.plan) {
        pg::report(NOTICE, {fmt::format("rollup \"{}\" will be refreshed in full: {}", name.name, analysis.why_full),
                            "A refresh runs the whole query, and writes only the rows that differ."});
    }
    if (analysis.remembers()) {
        pg::report(NOTICE,
                   {fmt::format("rollup \"{}\" calls a volatile function", name.name),
                    "It is called once for each new or changed row, and the result is kept until a full refresh."});
    }
    fill(table, populate);
    return ObjectIdGetDatum(table);
}

ROLLUP_FUNCTION(alter) {
    require_writable("rollup.alter()");
    const Arguments arguments(fcinfo);
    const Oid table = arguments.owned_rollup();
    catalog::lock_rollup(table);
    catalog::Definition definition = catalog::get_definition(table);
    catalog::Options& options = definition.options;
    if (arguments.given(1)) set_refresh(options, arguments.word(1, "refresh"));
    if (arguments.given(2)) set_capture(options, arguments.word(2, "capture"));
    if (arguments.given(3)) options.paused = arguments.flag(3, "paused");
    if (arguments.given(4)) options.rewrite = arguments.flag(4, "rewrite");
    catalog::write_definition(definition);
    catalog::announce(table, true);
    PG_RETURN_VOID();
}

ROLLUP_FUNCTION(refresh) {
    require_writable("rollup.refresh()");
    const Arguments arguments(fcinfo);
    const Oid table = arguments.owned_rollup();
    const catalog::HistoryEntry done = refresh::refresh(table, parse_method(arguments.word(1, "method")));
    return result_row(fcinfo, {pg::to_text(done.method), Int64GetDatum(done.changes), Int64GetDatum(done.rows_written),
                               interval_of(done.duration)});
}

ROLLUP_FUNCTION(drop) {
    const Arguments arguments(fcinfo);
    if (!arguments.given(0)) PG_RETURN_VOID();
    require_writable("rollup.drop()");
    const Oid table = arguments.owned_rollup();
    catalog::lock_rollup(table);
    catalog::drop_rollup(catalog::get_definition(table), arguments.flag(1, "cascade") ? DROP_CASCADE : DROP_RESTRICT);
    PG_RETURN_VOID();
}
