#include "audit/behind.h"

#include "analyze/lineage/provenance.h"
#include "analyze/translate/builder.h"
#include "audit/distinct_rows.h"
#include "audit/source_rows.h"
#include "catalog/rights.h"
#include "pg/nodes.h"

namespace rollup::audit {
namespace {

Datum copy_of(Datum value, Oid type, MemoryContext memory) {
    return pg::call_in(memory, [&] { return datumCopy(value, get_typbyval(type), get_typlen(type)); });
}

std::vector<pg::Parameter> one_row(const std::string& query, std::span<const pg::Parameter> parameters) {
    MemoryContext memory = CurrentMemoryContext;
    pg::Workspace workspace;
    std::vector<pg::Parameter> values;
    pg::run({query, pg::Planning::cached, parameters}, workspace).each([&](TupleTableSlot* row) {
        for (int i = 0; i < row->tts_nvalid; i++) {
            const Oid type = TupleDescAttr(row->tts_tupleDescriptor, i)->atttypid;
            values.push_back(
                {type, row->tts_isnull[i] ? 0 : copy_of(row->tts_values[i], type, memory), row->tts_isnull[i]});
        }
    });
    workspace.close();
    return values;
}

pg::Rows find_ids(const catalog::Rollup& rollup, const KeyValues& key, pg::Workspace& workspace,
                  const std::function<void(Query*)>& adjust) {
    analyze::Provenance provenance(pg::view_query(rollup.definition.query));
    std::vector<pg::Parameter> parameters;
    core::Strings conditions;
    for (const auto& [position, value] : key) {
        const std::string column = core::name(position);
        if (value.is_null) {
            conditions.push_back(column + " IS NOT DISTINCT FROM NULL");
            continue;
        }
        parameters.push_back(value);
        const std::string given = fmt::format("${}", parameters.size());
        const std::string equals = analyze::Builder::describe(value.type, InvalidOid).equals;
        conditions.push_back(equals.empty() ? fmt::format("to_jsonb({}) = to_jsonb({})", column, given)
                                            : fmt::format("{} {} {}", column, equals, given));
        std::optional<analyze::Provenance::Range> range;
        analyze::with_deparse_settings([&, at = position] { range = provenance.range_of(at, given); });
        if (!range) continue;
        const std::vector<pg::Parameter> bounds = one_row(core::select({range->low, range->high}, ""), parameters);
        analyze::Provenance::narrow(*range, static_cast<int>(parameters.size()) + 1, bounds[0].type, bounds[1].type);
        parameters.insert(parameters.end(), bounds.begin(), bounds.end());
    }
    core::Strings aliases;
    while (aliases.size() < rollup.result.names.size()) aliases.push_back(core::name(static_cast<int>(aliases.size())));
    aliases.emplace_back(analyze::behind_column);
    const std::string rows = core::nested(provenance.sql(), "query") + " (" + core::commas(aliases) + ")";
    const std::string ids =
        core::select({"DISTINCT string_to_table(_behind, ' ') AS id"}, rows, core::all_of(conditions));
    return pg::run({split_ids(core::nested(ids, "ids")), pg::Planning::once, parameters, adjust}, workspace);
}

// The query runs as the owner. The rows that join a row which the caller may not see would reveal something about it.
// So if there is such a row, the query runs again without it.
void publish_ids(const catalog::Rollup& rollup, const KeyValues& key, const std::vector<Oid>& tables,
                 pg::Workspace& workspace) {
    pg::Rows ids;
    const auto find = [&](const std::function<void(Query*)>& adjust) {
        catalog::as_owner(rollup.definition, [&] { ids = find_ids(rollup, key, workspace, adjust); });
        workspace.publish("_ids_", ids);
    };
    find(nullptr);
    std::vector<Oid> filtered = tables;
    std::erase_if(filtered, [](Oid table) { return !catalog::is_filtered(table, GetUserId()); });
    if (tables.size() == 1 || filtered.empty()) return;
    const pg::Rows visible = workspace.make(pg::describe({{"id", TEXTOID, DEFAULT_COLLATION_OID}}));
    for (const Oid table : tables) {
        fetch_as_caller(table, "NULL", workspace).each([&](TupleTableSlot* row) {
            visible.add(row->tts_values, row->tts_isnull);
        });
    }
    const std::string hidden = hidden_ids(ids, visible, workspace);
    if (hidden != "{}") find([&](Query* query) { hide_rows(query, filtered, hidden); });
}

// A row of a partition belongs to its parents too.
bool share_rows(const std::vector<Oid>& tables) {
    if (tables.size() < 2) return false;
    std::set<Oid> members;
    for (const Oid table : tables) {
        for (const Oid member : pg::family(table, NoLock)) {
            if (!members.insert(member).second) return true;
        }
    }
    return false;
}

}  // namespace

KeyValues parse_key(const catalog::Rollup& rollup, Datum object, const std::vector<int>& wanted) {
    Jsonb* given = pg::call([&] { return DatumGetJsonbP(object); });
    if (!JB_ROOT_IS_OBJECT(given)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 {"the key must be a JSON object", "", "Map column names to values, as to_jsonb() does for a row."});
    }
    const catalog::ColumnSpecs columns = catalog::columns_of(rollup.definition.table);
    std::vector<int> positions;
    JsonbIterator* iterator = pg::call(JsonbIteratorInit, &given->root);
    JsonbValue item;
    while (const JsonbIteratorToken token = pg::call(JsonbIteratorNext, &iterator, &item, true)) {
        if (token != WJB_KEY) continue;
        const std::string name(item.val.string.val, item.val.string.len);
        const int position =
            static_cast<int>(std::ranges::find(columns, name, &catalog::ColumnSpec::name) - columns.begin());
        if (position == static_cast<int>(columns.size())) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN,
                     {fmt::format(R"(rollup "{}" has no column "{}")", rollup.name(), name), "",
                      "Its keys are: " + core::commas(core::each(rollup.keys, [&](int i) { return columns[i].name; })) +
                          "."});
        }
        if (core::holds(wanted, position)) positions.push_back(position);
    }
    KeyValues values;
    if (positions.empty()) return values;
    const core::Strings fields = core::each(positions, [&](int i) {
        return rollup.result.names[i] + " " + pg::type_sql(pg::call(getBaseType, columns[i].type));
    });
    const std::array parameters{pg::Parameter{JSONBOID, object, false}};
    catalog::as_owner(rollup.definition, [&] {
        const auto row = one_row("SELECT * FROM jsonb_to_record($1) key (" + core::commas(fields) + ")", parameters);
        for (size_t i = 0; i < positions.size(); i++) values[positions[i]] = row[i];
    });
    return values;
}

void rows_behind(const catalog::Rollup& rollup, const KeyValues& key,
                 const std::function<void(const SourceRow&)>& visit) {
    pg::Workspace workspace;
    const std::vector<Oid> tables = tables_read(rollup);
    publish_ids(rollup, key, tables, workspace);
    std::optional<DistinctRows> distinct;
    if (share_rows(tables)) distinct.emplace(workspace);
    for (const Oid table : tables) {
        fetch_as_caller(table, "to_jsonb(source.*)", workspace).each([&](TupleTableSlot* row) {
            const SourceRow found{table, pg::to_string(row->tts_values[0]), row->tts_values[1]};
            if (distinct) return distinct->add(found);
            visit(found);
        });
    }
    if (distinct) distinct->visit_new(visit);
    workspace.close();
}

}  // namespace rollup::audit
