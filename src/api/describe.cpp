// rollup.explain, and the rows of rollup.measures and rollup.dependencies.
#include "analyze/measures.h"
#include "analyze/outputs.h"
#include "api/entry.h"
#include "api/input.h"
#include "catalog/pipeline.h"
#include "catalog/rights.h"
#include "catalog/rollup.h"
#include "citus/layout.h"

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(explain) {
    const Query* query = parse_query(Arguments(fcinfo).text(0, "query"));
    catalog::require_read_rights(citus::survey_on_shards(query), GetUserId());
    const citus::Distribution tables = citus::tables_in(query);
    const ResultSet result(fcinfo);
    for (const analyze::Note& note :
         tables.empty() ? analyze::analyze(query).notes : citus::layout_of(query, tables).notes) {
        result.add({pg::to_text(note.subject), pg::to_text(core::to_string(note.strategy)), pg::to_text(note.reason)});
    }
    return 0;
}

ROLLUP_FUNCTION(measures) {
    const ResultSet result(fcinfo);
    const auto definition = catalog::find_definition(PG_GETARG_OID(0));
    if (!definition || catalog::sight_of(*definition) == catalog::Sight::nothing) return 0;
    catalog::require_same_columns(*definition);
    const auto names = core::each(catalog::columns_of(definition->table),
                                  [](const catalog::ColumnSpec& column) { return column.name; });
    const auto outputs =
        analyze::describe_outputs(pg::view_query(definition->query), core::each(names, pg::quote_name));
    for (size_t i = 0; i < names.size(); i++) {
        const analyze::OutputFacts& facts = outputs[i];
        const std::string maintenance =
            definition->whole_strategy() == "full" ? "full" : core::to_string(facts.maintenance);
        result.add({pg::to_text(names[i]), pg::to_text(facts.is_measure ? "measure" : "key"),
                    BoolGetDatum(facts.additive), pg::to_text(maintenance), text_or_null(facts.reroll)});
    }
    return 0;
}

ROLLUP_FUNCTION(dependencies) {
    const ResultSet result(fcinfo);
    const auto definition = catalog::find_definition(PG_GETARG_OID(0));
    if (!definition || catalog::sight_of(*definition) == catalog::Sight::nothing) return 0;
    for (const auto& [source, depth] : core::depths_below(catalog::pipeline_of(*definition).reads, definition->table)) {
        result.add({ObjectIdGetDatum(source), Int32GetDatum(depth)});
    }
    return 0;
}
