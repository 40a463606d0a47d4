#include "citus/settings.h"

#include "analyze/facts/conversions.h"
#include "analyze/facts/purity.h"
#include "analyze/facts/survey.h"
#include "catalog/nodes.h"
#include "catalog/rollup.h"
#include "citus/messages.h"
#include "pg/nodes.h"
#include "pg/select.h"
#include "rewrite/time/zones.h"

namespace rollup::citus {
namespace {

using analyze::Dependence;

// The pinned settings that the query may depend on.
pg::Settings settings_in_use(const catalog::Definition& rollup) {
    std::vector<Oid> views = analyze::survey(pg::view_query(rollup.query)).views;
    views.push_back(rollup.query);
    std::set<Dependence> found;
    bool has_instants = false;
    for (const Oid view : views) {
        pg::walk(pg::view_query(view), [&](Node* node, int) {
            found.insert(analyze::settings_of(node));
            if (IsA(node, Var) || IsA(node, Const) || IsA(node, FuncExpr) || IsA(node, CoerceViaIO))
                has_instants =
                    has_instants || core::holds(analyze::types_within(pg::type_of(node)), Oid{TIMESTAMPTZOID});
            return true;
        });
    }
    const bool uses_any = found.contains(Dependence::all_settings);
    pg::Settings settings = rollup.options.settings;
    std::erase_if(settings, [&](const auto& setting) {
        // Clients often have a zone of their own, and a cast of a number to text is no reason to fail for that.
        if (setting.first == "TimeZone") return !found.contains(Dependence::time_zone) && !(uses_any && has_instants);
        return setting.first == "timezone_abbreviations" ? *found.rbegin() == Dependence::none : !uses_any;
    });
    return settings;
}

bool mean_the_same(const std::string& name, const std::string& ours, const std::string& theirs) {
    if (ours == theirs) return true;
    if (name == "extra_float_digits") return std::stoi(ours) > 0 && std::stoi(theirs) > 0;
    if (name != "TimeZone") return false;
    pg_tz* const zone = rewrite::find_zone(ours);
    pg_tz* const other = rewrite::find_zone(theirs);
    return zone != nullptr && other != nullptr && rewrite::have_same_offsets(zone, other);
}

// The values on a node that has rows of the table, unless they are among `known`. No shard is scanned otherwise.
std::optional<Message> other_values(Oid table, const pg::Settings& settings, const std::vector<Message>& known) {
    const core::Strings calls = core::each(settings, [](const auto& setting) {
        return fmt::format("current_setting({})", pg::quote_text(setting.first));
    });
    const core::Strings conditions = core::each(known, [&](const Message& values) {
        return fmt::format(
            "({}) <> ({})", core::commas(calls),
            core::commas(core::each(values, [](const pg::Text& text) { return pg::quote_text(*text); })));
    });
    std::optional<Message> found;
    pg::Workspace workspace;
    pg::run({core::select(calls, pg::relation_sql(table), core::all_of(conditions)) + " LIMIT 1", pg::Planning::once},
            workspace)
        .each([&](TupleTableSlot* row) { found = texts_of(row); });
    workspace.close();
    return found;
}

void require_on_nodes_of(Oid table, const catalog::Definition& rollup, const pg::Settings& settings) {
    std::vector<Message> known{core::each(settings, [](const auto& setting) { return pg::Text(setting.second); })};
    while (const auto values = other_values(table, settings, known)) {
        for (size_t i = 0; i < settings.size(); i++) {
            const auto& [name, ours] = settings[i];
            if (mean_the_same(name, ours, values->at(i).value())) continue;
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     {fmt::format(R"(rollup "{}" was created with {} "{}", but a node has "{}")",
                                  pg::relation_name(rollup.table), name, ours, *values->at(i)),
                      "The rollup is not kept on the shards, so Citus runs its query with each node's own settings.",
                      rollup.spread == catalog::Spread::awaited
                          ? "Call rollup.refresh(), which takes it to the shards if it can."
                          : "Give the nodes that value, or create the rollup in a session that has theirs."});
        }
        known.push_back(*values);
    }
}

}  // namespace

void require_pinned_settings(const catalog::Definition& rollup) {
    const std::vector<Oid> tables = rollup.has_shards() ? std::vector<Oid>{} : catalog::citus_tables_in(rollup.query);
    if (tables.empty()) return;
    catalog::as_owner(rollup, [&] {
        const pg::Settings settings = settings_in_use(rollup);
        if (settings.empty()) return;
        for (const Oid table : tables) require_on_nodes_of(table, rollup, settings);
    });
}

}  // namespace rollup::citus
