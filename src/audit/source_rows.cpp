#include "audit/source_rows.h"

#include "pg/nodes.h"

namespace rollup::audit {

std::vector<Oid> tables_read(const catalog::Rollup& rollup) {
    std::vector<Oid> tables;
    for (const auto& [source, attributes] : rollup.analysis.survey.reads) {
        if (!core::holds(rollup.analysis.survey.views, source)) tables.push_back(source);
    }
    return tables;
}

std::string split_ids(const std::string& from) {
    return core::select(
        {"replace(id, '/', '') AS id", "split_part(id, '/', 1)::oid AS member", "split_part(id, '/', 2)::tid AS place"},
        from, "id <> ''");
}

pg::Rows fetch_as_caller(Oid table, const char* data, pg::Workspace& workspace, bool in_order) {
    pg::Rows rows;
    pg::as_role(GetUserId(), {}, [&] {
        rows = pg::run(
            {fmt::format("SELECT concat(source.tableoid, source.ctid), {} FROM {} source"
                         " WHERE source.ctid = ANY (ARRAY(SELECT place FROM _ids_))"
                         " AND (source.tableoid, source.ctid) IN (SELECT member, place FROM _ids_){}",
                         data, pg::relation_sql(table), in_order ? " ORDER BY source.tableoid, source.ctid" : ""),
             pg::Planning::once},
            workspace);
    });
    return rows;
}

std::string hidden_ids(const pg::Rows& all, const pg::Rows& visible, pg::Workspace& workspace) {
    workspace.publish("_all_", all);
    workspace.publish("_visible_", visible);
    std::string hidden;
    pg::as_role(GetUserId(), {}, [&] {
        // The hash table of an EXCEPT does not spill.
        pg::set("enable_hashagg", "off");
        pg::run({"SELECT ARRAY(SELECT id FROM _all_ EXCEPT TABLE _visible_)::text", pg::Planning::once}, workspace)
            .each([&](TupleTableSlot* row) { hidden = pg::to_string(row->tts_values[0]); });
    });
    return hidden;
}

void hide_rows(Query* query, const std::vector<Oid>& tables, const std::string& hidden) {
    const std::string list = pg::quote_text(hidden);
    std::vector<std::pair<RangeTblEntry*, int>> entries;
    pg::walk(query, [&](Node* node, int) {
        const auto* level = PG_AS(Query, node);
        int number = 0;
        for (RangeTblEntry* entry : pg::items<RangeTblEntry>(level != nullptr ? level->rtable : NIL)) {
            number++;
            if (entry->rtekind == RTE_RELATION && core::holds(tables, entry->relid))
                entries.emplace_back(entry, number);
        }
        return true;
    });
    for (const auto& [entry, number] : entries) {
        Node* condition = catalog::parse_select(core::select({}, pg::relation_sql(entry->relid),
                                                             "concat(tableoid, ctid) <> ALL (" + list + "::text[])"))
                              ->jointree->quals;
        pg::call(ChangeVarNodes, condition, 1, number, 0);
        entry->securityQuals = pg::call(lappend, entry->securityQuals, static_cast<void*>(condition));
    }
}

}  // namespace rollup::audit
