#include "analyze/lineage/lineage.h"

#include "analyze/lineage/editing.h"
#include "analyze/translate/query.h"
#include "pg/compat.h"

namespace rollup::analyze {
namespace {

[[noreturn]] void refuse_lineage(const std::string& detail) {
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, {"this query cannot have lineage", detail,
                                             "Lineage is for filters, projections and joins of tables that have a "
                                             "primary key or lineage, and for GROUP BY and DISTINCT."});
}

// Equal values must give one id, in any time zone.
std::string canonical(const std::string& column, Oid type) {
    const Oid base = pg::call(getBaseType, type);
    if (base == NUMERICOID) return "pg_catalog.trim_scale(" + column + ")";
    if (base == FLOAT4OID || base == FLOAT8OID) return column + " OPERATOR(pg_catalog.+) 0";
    if (base == TIMESTAMPTZOID) return "pg_catalog.timezone('UTC', " + column + ")";
    if (base == INTERVALOID) return "pg_catalog.justify_interval(" + column + ")";
    if (base == BPCHAROID) return column + "::pg_catalog.text";
    return pg::type_sql(base).ends_with(".citext") ? "pg_catalog.lower(" + column + "::pg_catalog.text)" : column;
}

std::string id_from(const std::string& salt, const core::Strings& values) {
    return fmt::format("rollup.uuid(pg_catalog.jsonb_build_array({}))",
                       core::commas(core::operator+({pg::quote_text(salt) + "::pg_catalog.text"}, values)));
}

class Lineage {
public:
    explicit Lineage(const Query* query) : query_(pg::copy(query)) {
        pg::call(pg::flatten_group_keys, query_);
        for (const TargetEntry* target : pg::items<TargetEntry>(query_->targetList)) {
            if (target->resjunk) continue;
            if (core::holds(std::array<std::string_view, 2>{row_id_column, source_id_column}, target->resname)) {
                pg::fail(ERRCODE_DUPLICATE_COLUMN,
                         {fmt::format("lineage adds a column \"{}\", and the query has one", target->resname), "",
                          "Leave it out of the select list, or give it another name."});
            }
            outputs_.push_back(pg::quote_name(target->resname));
        }
    }

    std::string by_keys(const std::string& salt) {
        core::Strings keys;
        const bool is_distinct = query_->distinctClause != NIL;
        for (SortGroupClause* clause :
             pg::items<SortGroupClause>(is_distinct ? query_->distinctClause : query_->groupClause)) {
            TargetEntry* key = pg::call(get_sortgroupclause_tle, clause, query_->targetList);
            Node* value = pg::node(key->expr);
            keys.push_back(canonical(key->resjunk ? expose(value) : pg::quote_name(key->resname), pg::type_of(value)));
        }
        return wrapped(id_from(salt, keys), "NULL::pg_catalog.uuid");
    }

    std::string by_inputs(const std::string& salt, const std::function<bool(Oid)>& has_lineage) {
        const core::Strings ids = core::each(from_items(query_), [&](int item) { return id_of(item, has_lineage); });
        if (ids.empty()) refuse_lineage("It reads no table.");
        return wrapped(id_from(salt, ids), ids[0]);
    }

private:
    std::string expose(Node* value) {
        std::string name = fmt::format("_lineage_{}", ++exposed_);
        add_output(query_, value, name);
        return name;
    }

    std::string id_of(int item, const std::function<bool(Oid)>& has_lineage) {
        const RangeTblEntry* entry = rt_fetch(item, query_->rtable);
        if (entry->rtekind != RTE_RELATION)
            refuse_lineage(fmt::format("\"{}\" is not a table, so its rows have no id.", entry->eref->aliasname));
        const pg::OpenRelation table(entry->relid, AccessShareLock);
        const auto column = [&](int number) {
            return expose(
                make_var(item, number, table.attribute(number)->atttypid, table.attribute(number)->attcollation));
        };
        if (has_lineage(entry->relid)) return column(pg::call(get_attnum, entry->relid, row_id_column));

        std::vector<int> key;
        for (const Oid oid : pg::items<Oid>(pg::call(RelationGetIndexList, table.get()))) {
            const pg::OpenRelation index(oid, AccessShareLock);
            if (index->rd_index->indisprimary)
                key.assign(index->rd_index->indkey.values,
                           index->rd_index->indkey.values + index->rd_index->indnkeyatts);
        }
        const std::string name = RelationGetRelationName(table.get());
        if (key.empty())
            refuse_lineage(fmt::format("\"{}\" has neither a primary key nor lineage, so its rows have no id.", name));
        if (key.size() == 1 && table.attribute(key[0])->atttypid == UUIDOID) return column(key[0]);
        const core::Strings columns = core::each(key, column);
        core::Strings values;
        for (size_t i = 0; i < key.size(); i++)
            values.push_back(canonical(columns[i], table.attribute(key[i])->atttypid));
        // An outer join may have padded the row.
        return fmt::format("CASE WHEN {} IS NOT NULL THEN {} END", columns[0], id_from("", values));
    }

    [[nodiscard]] std::string wrapped(const std::string& row_id, const std::string& source_id) const {
        return core::select(core::operator+
                            (outputs_, {core::as(row_id, row_id_column), core::as(source_id, source_id_column)}),
                            core::nested(query_sql(query_), "query"));
    }

    Query* query_;
    core::Strings outputs_;
    int exposed_ = 0;
};

}  // namespace

std::string with_lineage(const Query* query, const std::string& salt,
                         const std::function<bool(Oid table)>& has_lineage) {
    if (query->setOperations != nullptr || query->hasWindowFuncs || query->hasTargetSRFs || query->hasDistinctOn ||
        query->groupingSets != NIL || query->limitCount != nullptr || query->limitOffset != nullptr) {
        refuse_lineage(
            "It has a set operation, a window, a set-returning function, grouping sets, DISTINCT ON or LIMIT.");
    }
    Lineage lineage(query);
    return is_plain(query) ? lineage.by_inputs(salt, has_lineage) : lineage.by_keys(salt);
}

}  // namespace rollup::analyze
