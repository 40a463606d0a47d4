#include "analyze/translate/indexes.h"

#include "analyze/translate/buckets.h"
#include "pg/compat.h"

namespace rollup::analyze {
namespace {

// Visits the valid indexes that cover every row.
void each_index(const pg::OpenRelation& table, const std::function<void(Relation)>& visit) {
    for (const Oid oid : pg::items<Oid>(pg::call(RelationGetIndexList, table.get()))) {
        const pg::OpenRelation index(oid, AccessShareLock);
        if (index->rd_index->indisvalid && pg::call(RelationGetIndexPredicate, index.get()) == NIL) visit(index.get());
    }
}

// Whether the index calls two values equal just when GROUP BY does.
bool compares_as_usual(const pg::OpenRelation& table, Relation index, int position) {
    const auto* attribute = table.attribute(index->rd_index->indkey.values[position]);
    const TypeCacheEntry* type =
        pg::call(lookup_type_cache, pg::call(getBaseType, attribute->atttypid), TYPECACHE_BTREE_OPFAMILY);
    return index->rd_opfamily[position] == type->btree_opf &&
           index->rd_indcollation[position] == attribute->attcollation;
}

bool has_expression_index(const Builder& builder, Node* key) {
    const core::ColumnSet columns = columns_in(key);
    if (columns.empty() || builder.origin(*columns.begin()).relation == InvalidOid) return false;
    const pg::OpenRelation table(builder.origin(*columns.begin()).relation, AccessShareLock);
    Node* unbound = pg::rewrite(key, [&](Node* node, int) -> Node* {
        const auto column = column_of(node);
        if (!column || builder.origin(*column).relation != table->rd_id) return nullptr;
        const auto* attribute = table.attribute(builder.origin(*column).attribute);
        return pg::node(pg::call(makeVar, 1, attribute->attnum, attribute->atttypid, attribute->atttypmod,
                                 attribute->attcollation, 0));
    });
    bool found = false;
    each_index(table, [&](Relation index) {
        found = found || (index->rd_index->indkey.values[0] == 0 &&
                          pg::call([&] { return equal(linitial(RelationGetIndexExpressions(index)), unbound); }));
    });
    return found;
}

// Whether an index begins with the keys, in any order, and then has the rows sorted this way or in reverse.
bool has_sorted_index(const pg::OpenRelation& table, const std::set<int>& keys, int attribute,
                      const core::SortKey& how) {
    bool found = false;
    const int next = static_cast<int>(keys.size());
    each_index(table, [&](Relation index) {
        const int16* attributes = index->rd_index->indkey.values;
        if (index->rd_rel->relam != BTREE_AM_OID || index->rd_index->indnkeyatts <= next ||
            attributes[next] != attribute || std::set<int>(attributes, attributes + next) != keys)
            return;
        for (int i = 0; i <= next; i++) {
            if (!compares_as_usual(table, index, i)) return;
        }
        const bool reversed = ((index->rd_indoption[next] & INDOPTION_DESC) != 0) != how.descending;
        found = found || (((index->rd_indoption[next] & INDOPTION_NULLS_FIRST) != 0) != how.nulls_first) == reversed;
    });
    return found;
}

// The scan that a node's rows come from through nothing but filters and maps.
const core::Scan* only_scan(const core::Plan& plan, NodeId node) {
    for (;; node = plan.inputs(node)[0]) {
        const core::Operator& op = plan.nodes[node].op;
        if (const auto* scan = std::get_if<core::Scan>(&op)) return scan;
        if (core::is_stage(op) || plan.inputs(node).size() != 1) return nullptr;
    }
}

}  // namespace

std::optional<Advice> order_advice(const Builder& builder, NodeId input, const Columns& keys,
                                   const std::vector<core::SortKey>& order) {
    const core::Scan* scan = only_scan(builder.plan, input);
    Columns columns = keys;
    columns.push_back(order.at(0).column);
    for (ColumnId& column : columns) {
        column = column_of(builder.definition(builder.reference(column))).value_or(-1);
        if (scan == nullptr || !scan->attributes.contains(column) || scan->attributes.at(column) <= 0)
            return std::nullopt;
    }
    const Builder::Origin& sorted = builder.origin(columns.back());
    std::set<int> leading;
    for (const ColumnId column : std::span(columns).first(keys.size()))
        leading.insert(builder.origin(column).attribute);
    const core::SortKey& how = order[0];
    if (has_sorted_index(pg::OpenRelation(sorted.relation, AccessShareLock), leading, sorted.attribute, how))
        return Advice{"an index finds the first rows by " + builder.spell(columns)};
    const char* nulls = how.nulls_first == how.descending ? "" : how.nulls_first ? " NULLS FIRST" : " NULLS LAST";
    const WantedIndex index{sorted.relation,
                            fmt::format("({}{}{})", builder.spell(columns), how.descending ? " DESC" : "", nulls)};
    return Advice{"no index has the rows in that order, so all of them must be read: " + index.sql(), {index}};
}

std::vector<std::vector<int>> unique_keys(const pg::OpenRelation& table, bool with_children) {
    std::vector<std::vector<int>> keys;
    // An index does not reach into the tables that inherit from this one.
    if (with_children && table->rd_rel->relhassubclass && table->rd_rel->relkind == RELKIND_RELATION) return keys;
    each_index(table, [&](Relation index) {
        const auto* form = index->rd_index;
        if (!form->indisunique || !form->indimmediate) return;
        std::vector<int> key;
        for (int i = 0; i < form->indnkeyatts; i++) {
            const int attribute = form->indkey.values[i];
            if (attribute <= 0 || !pg::is_not_null(table.get(), attribute) || !compares_as_usual(table, index, i))
                return;
            key.push_back(attribute);
        }
        keys.insert(form->indisprimary ? keys.begin() : keys.end(), std::move(key));
    });
    return keys;
}

bool is_indexed(const Builder::Origin& column, bool must_lead) {
    if (column.relation == InvalidOid) return false;
    bool found = false;
    // Partitions are mostly alike, so only the table and its last partition are checked.
    for (const Oid member : std::set{column.relation, pg::family(column.relation, NoLock).back()}) {
        const pg::OpenRelation table(member, AccessShareLock);
        const int attribute = pg::call(get_attnum, member, pg::column_name(column.relation, column.attribute).c_str());
        each_index(table, [&](Relation index) {
            const std::span<const int16> attributes(index->rd_index->indkey.values,
                                                    must_lead ? 1 : index->rd_index->indnkeyatts);
            found = found || core::holds(attributes, attribute);
        });
        if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) {
            found = found || pg::call(RelationGetPartitionKey, table.get())->partattrs[0] == attribute;
        }
    }
    return found;
}

Advice reread_advice(const Builder& builder, NodeId input, const Columns& keys,
                     const std::vector<core::Bucket>& buckets) {
    if (keys.empty()) return {"there is no group key, so all input rows are read"};
    std::map<Oid, core::Strings> wanted;
    std::map<Oid, core::Strings> wanted_last;
    for (const ColumnId key : keys) {
        Node* definition = builder.definition(builder.reference(key));
        if (std::ranges::none_of(columns_in(definition),
                                 [&](ColumnId c) { return builder.is_read_directly(input, c); }) &&
            !columns_in(definition).empty()) {
            return {"its rows come from a stage, not from a source"};
        }
        const auto bucket = std::ranges::find(buckets, key, &core::Bucket::key);
        const auto column = bucket != buckets.end() ? bucket->column : column_of(definition);
        if (column ? is_indexed(builder.origin(*column), true) : has_expression_index(builder, definition)) {
            return {"an index or partition pruning finds the rows by " +
                    builder.spell(column ? builder.reference(*column) : definition)};
        }
        const core::ColumnSet reads = column ? core::ColumnSet{*column} : columns_in(definition);
        if (reads.empty() || (!column && pg::call(contain_mutable_functions, definition))) continue;
        const Oid table = builder.origin(*reads.begin()).relation;
        if (table == InvalidOid ||
            !std::ranges::all_of(reads, [&](ColumnId c) { return builder.origin(c).relation == table; })) {
            continue;
        }
        // An index cannot use the columns after a range, so the range goes last.
        (bucket != buckets.end() ? wanted_last : wanted)[table].push_back(
            column ? builder.spell(builder.reference(*column)) : "(" + builder.spell(definition) + ")");
    }
    for (const auto& [table, columns] : wanted_last) wanted[table].push_back(columns[0]);
    if (wanted.empty()) return {"no index on a source can find the rows, so the input is scanned"};
    const WantedIndex index{wanted.begin()->first, "(" + core::commas(wanted.begin()->second) + ")"};
    return {"no index finds the rows, so the source is scanned: " + index.sql(), {index}};
}

}  // namespace rollup::analyze
