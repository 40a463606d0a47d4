#include "api/create.h"

#include "analyze/lineage/lineage.h"
#include "analyze/measures.h"
#include "analyze/outputs.h"
#include "api/entry.h"
#include "capture/wal/decoder.h"
#include "catalog/hll.h"
#include "catalog/own_tables.h"
#include "catalog/rights.h"
#include "catalog/triggers.h"
#include "citus/distribution.h"
#include "citus/spreading.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/replace.h"
#include "pg/giving_way.h"
#include "refresh/fill.h"
#include "refresh/refresh.h"
#include "refresh/switch_capture.h"

namespace rollup::api {
namespace {

// A column that an upstream rollup only passes on is judged where it was computed.
void warn_unless_additive(const std::string& function, Oid table, int attribute) {
    const auto upstream = catalog::find_definition(table);
    if (!upstream) return;
    const std::vector<int> attributes = pg::OpenRelation(table, AccessShareLock).attributes();
    const auto position = std::ranges::find(attributes, attribute) - attributes.begin();
    const auto names =
        core::each(attributes, [&](int number) { return pg::quote_name(pg::column_name(table, number)); });
    const Query* query = pg::view_query(upstream->query);
    catalog::require_same_columns(*upstream);
    const analyze::OutputFacts facts = analyze::describe_outputs(query, names).at(position);
    if (!facts.is_measure) {
        const auto* target = list_nth_node(TargetEntry, query->targetList, static_cast<int>(position));
        return warn_unless_additive(function, target->resorigtbl, target->resorigcol);
    }
    if (facts.additive) return;
    pg::report(WARNING,
               {fmt::format("column {} of rollup \"{}\" is not additive", names[position], pg::relation_name(table)),
                fmt::format("{}({}) over several of its rows differs from the same aggregate over their source rows.",
                            function, names[position]),
                !facts.reroll.empty()
                    ? "Use " + facts.reroll + " instead."
                    : "Compute it from the source, or keep parts that combine: a sum and a count for an average, "
                      "an hll sketch for a distinct count, a tdigest for a percentile."});
}

Query* read_query(const Creation& creation, const catalog::Options& options) {
    Query* query = nullptr;
    pg::with_settings(options.settings, [&] { query = creation.query(); });
    if (options.lineage.empty()) return query;
    return catalog::parse_select(analyze::with_lineage(query, options.lineage, [](Oid table) {
        const auto upstream = catalog::find_definition(table);
        return upstream && !upstream->options.lineage.empty();
    }));
}

std::optional<catalog::Definition> to_replace(const NewName& name) {
    const Oid table = pg::find_relation(name.schema, name.name);
    if (table == InvalidOid) return std::nullopt;
    catalog::require_owner(catalog::get_definition(table).table);
    catalog::lock_rollup(table);
    catalog::require_current_control(table);
    return catalog::get_definition(table);
}

}  // namespace

analyze::Analysis check_query(Query* query, Oid owner) {
    analyze::Analysis analysis;
    // Working out a constant may call a function of the owner's.
    const auto analyse = [&] { analysis = analyze::analyze(query); };
    owner == GetUserId() ? analyse() : pg::as_role(owner, {}, analyse);
    catalog::require_read_rights(analysis.survey, owner);
    catalog::require_trigger_rights(analysis.survey.sources, owner);
    for (const analyze::Source& source : analysis.survey.sources) {
        refresh::require_captured(catalog::members(source, AccessShareLock), "create");
    }
    return analysis;
}

void tell_about(const analyze::Analysis& analysis, const Query* query, const std::string& name) {
    // For a query on Citus tables, citus::spread() gives this notice.
    if (!analysis.plan && citus::tables_in(query).empty()) {
        pg::report(NOTICE, {fmt::format("rollup \"{}\" will be refreshed in full: {}", name, analysis.why_full),
                            "A refresh runs the whole query, and writes only the rows that differ."});
    }
    if (analysis.remembers()) {
        pg::report(NOTICE,
                   {fmt::format("rollup \"{}\" calls a volatile function", name),
                    "It is called once for each new or changed row, and the result is kept until a full refresh."});
    }
    for (const auto& [function, table, attribute] : analyze::summed_columns(query))
        warn_unless_additive(function, table, attribute);
}

bool is_populated(Oid table) {
    const auto control = catalog::read_control(table, GetActiveSnapshot());
    return !control || control->refreshed_at;
}

Created create(const Creation& creation) {
    const NewName& name = creation.name;
    const auto existing = creation.replace ? to_replace(name) : std::nullopt;
    catalog::Options options = existing ? existing->options : catalog::Options();
    if (!existing) options.settings = catalog::current_settings();
    if (options.hll_defaults.empty()) options.hll_defaults = catalog::current_hll_defaults();
    if (!creation.lineage) {
        options.lineage.clear();
    } else if (options.lineage.empty()) {
        options.lineage = name.name;
    }
    Query* query = read_query(creation, options);
    set_capture(options, creation.capture);
    set_refresh(options, creation.refresh);
    require_consistent(options);
    if (!existing) require_free(name);
    const analyze::Analysis analysis = check_query(query, existing ? existing->owner : GetUserId());

    lifecycle::choose_capture(options, analysis.survey.sources);
    // Before this transaction writes, and before it locks out the writers that a new slot waits for.
    if (options.from_wal()) capture::ensure_slot();

    Oid table = existing ? existing->table : InvalidOid;
    bool is_new = true;
    if (existing) {
        pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }),
                          [&] { is_new = lifecycle::replace_query(table, query, options); });
        options.version = catalog::get_definition(table).options.version;
        refresh::change_options(table, options);
    } else {
        table = lifecycle::create_rollup(name.schema, name.name, query, std::move(options));
    }
    citus::spread(table);
    if (is_new) tell_about(analysis, query, name.name);
    if (creation.before_fill) creation.before_fill(table);
    return {table, is_new || !is_populated(table) ? refresh::fill(table, creation.populate) : 0};
}

}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(create) {
    require_writable("rollup.create()");
    catalog::require_updated();
    const Arguments arguments(fcinfo);
    const Creation creation{
        parse_name(arguments.text(0, "name")), [&] { return parse_query(arguments.text(1, "query")); },
        arguments.word(2, "refresh"),          arguments.word(3, "capture"),
        arguments.flag(4, "populate"),         arguments.flag(5, "replace"),
        arguments.flag(6, "lineage")};
    Oid table = InvalidOid;
    pg::giving_way([&] { table = create(creation).table; });
    return ObjectIdGetDatum(table);
}

ROLLUP_FUNCTION(would_change) {
    catalog::require_updated();
    const Arguments arguments(fcinfo);
    const catalog::Definition rollup = catalog::get_definition(arguments.readable_rollup());
    const catalog::Options& present = rollup.options;
    catalog::Options wanted = present;
    set_capture(wanted, arguments.word(3, "capture"));
    set_refresh(wanted, arguments.word(2, "refresh"));
    require_consistent(wanted);
    // The query is read with the present options, so that a change of lineage alone does not show as a new query.
    Query* query = read_query({.query = [&] { return parse_query(arguments.text(1, "query")); }}, present);
    lifecycle::choose_capture(wanted, analyze::survey(query).sources);

    List* changes = NIL;
    for (const auto& [argument, differs] : {std::pair{"query", !lifecycle::has_query(rollup, query)},
                                            {"refresh", wanted.refresh != present.refresh},
                                            {"capture", wanted.capture != present.capture},
                                            {"lineage", arguments.flag(4, "lineage") == present.lineage.empty()}}) {
        if (differs) changes = pg::call(lappend, changes, const_cast<char*>(argument));
    }
    return PointerGetDatum(pg::call(strlist_to_textarray, changes));
}
