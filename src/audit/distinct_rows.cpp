#include "audit/distinct_rows.h"

#include "pg/session.h"

namespace rollup::audit {

DistinctRows::DistinctRows(pg::Workspace& workspace)
    : workspace_(workspace),
      rows_(workspace.make(pg::describe(
          {{"source", OIDOID}, {"id", TEXTOID, C_COLLATION_OID}, {"data", JSONBOID}, {"number", INT8OID}}))) {}

void DistinctRows::add(const SourceRow& row) const {
    std::array values{ObjectIdGetDatum(row.source), pg::to_text(row.id), row.data, Int64GetDatum(rows_.size())};
    std::array<bool, values.size()> nulls{};
    rows_.add(values.data(), nulls.data());
}

void DistinctRows::visit_new(const std::function<void(const SourceRow&)>& visit) {
    workspace_.publish("_met_", rows_);
    const std::array from{pg::Parameter{INT8OID, Int64GetDatum(std::exchange(visited_, rows_.size())), false}};
    pg::Rows fresh;
    pg::as_role(GetUserId(), {}, [&] {
        fresh = pg::run({"SELECT * FROM (SELECT DISTINCT ON (id) * FROM _met_ ORDER BY id, number) firsts"
                         " WHERE number >= $1 ORDER BY number",
                         pg::Planning::once, from},
                        workspace_);
    });
    fresh.each([&](TupleTableSlot* row) {
        visit({DatumGetObjectId(row->tts_values[0]), pg::to_string(row->tts_values[1]), row->tts_values[2]});
    });
}

}  // namespace rollup::audit
