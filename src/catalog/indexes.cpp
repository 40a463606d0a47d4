#include "catalog/indexes.h"

#include "analyze/facts/table_kinds.h"
#include "catalog/relations.h"
#include "core/sql.h"
#include "pg/nodes.h"
#include "pg/spi.h"

namespace rollup::catalog {
namespace {

constexpr size_t max_plain = 16;

// Tells our indexes from the user's, also after a restore.
constexpr const char* own_comment = "finds the rows of a rollup";

const TypeCacheEntry* type_facts(const pg::OpenRelation& table, int attribute) {
    return pg::call([&] {
        return lookup_type_cache(getBaseType(table.attribute(attribute)->atttypid),
                                 TYPECACHE_BTREE_OPFAMILY | TYPECACHE_CMP_PROC);
    });
}

IndexColumns columns_for(Oid relation, const IndexKey& key, bool wide) {
    const pg::OpenRelation table(relation, AccessShareLock);
    IndexColumns columns{{}, {}, key.by_image};
    for (const int attribute : key.attributes) {
        const TypeCacheEntry* type = type_facts(table, attribute);
        const bool plain = !key.by_image && type->cmp_proc != InvalidOid && (!wide || type->typlen > 0) &&
                           columns.plain.size() < max_plain;
        if (plain || columns.hashed.size() < FUNC_MAX_ARGS)
            (plain ? columns.plain : columns.hashed).push_back(attribute);
    }
    const auto fits = [&](const IndexKey::Sorted& by) { return !wide || type_facts(table, by.attribute)->typlen > 0; };
    if (columns.hashed.empty() && std::ranges::all_of(key.order, fits)) columns.order = key.order;
    return columns;
}

const char* hash_function(bool by_image) { return by_image ? "hash_image" : "hash"; }

// The attributes in CASE WHEN condition THEN value END, as the value's and the condition's. Zeros for anything else.
std::pair<int, int> conditional_attribute(Node* expression) {
    const auto* choice = PG_AS(CaseExpr, expression);
    if (choice == nullptr || list_length(choice->args) != 1) return {};
    const auto* when = linitial_node(CaseWhen, choice->args);
    const auto* value = PG_AS(Var, when->result);
    const auto* condition = PG_AS(Var, when->expr);
    if (value == nullptr || condition == nullptr) return {};
    return {value->varattno, condition->varattno};
}

std::optional<IndexColumns> columns_in(const pg::OpenRelation& table, const pg::OpenRelation& index,
                                       const IndexKey& key) {
    const auto* form = index->rd_index;
    if (index->rd_rel->relam != BTREE_AM_OID || !form->indisvalid ||
        pg::call(RelationGetIndexPredicate, index.get()) != NIL) {
        return std::nullopt;
    }
    IndexColumns columns;
    const List* expressions = pg::call(RelationGetIndexExpressions, index.get());
    for (int i = 0, next = 0; i < form->indnkeyatts; i++) {
        Node* expression = form->indkey.values[i] == 0 ? static_cast<Node*>(list_nth(expressions, next++)) : nullptr;
        const auto [attribute, only_if] =
            expression != nullptr ? conditional_attribute(expression) : std::pair<int, int>(form->indkey.values[i], 0);
        if (attribute > 0) {
            if (index->rd_opfamily[i] != type_facts(table, attribute)->btree_opf ||
                index->rd_indcollation[i] != table.attribute(attribute)->attcollation) {
                return std::nullopt;
            }
            if (only_if == 0 && columns.plain.size() < key.attributes.size()) {
                columns.plain.push_back(attribute);
            } else {
                columns.order.push_back({attribute, (index->rd_indoption[i] & INDOPTION_DESC) != 0,
                                         (index->rd_indoption[i] & INDOPTION_NULLS_FIRST) != 0, only_if});
            }
            continue;
        }
        const auto* call = PG_AS(FuncExpr, expression);
        if (call == nullptr || i != form->indnkeyatts - 1 || index->rd_opfamily[i] != INTEGER_BTREE_FAM_OID)
            return std::nullopt;
        const std::string function = pg::function_sql(call->funcid);
        columns.by_image = function.ends_with("_image");
        if (function != std::string("rollup.") + hash_function(columns.by_image)) return std::nullopt;
        for (Node* argument : pg::items<Node>(call->args)) {
            if (!IsA(argument, Var)) return std::nullopt;
            columns.hashed.push_back(castNode(Var, argument)->varattno);
        }
    }
    return columns;
}

std::vector<Oid> indexes_of(Oid table) {
    return pg::items<Oid>(pg::call(RelationGetIndexList, pg::OpenRelation(table, AccessShareLock).get()));
}

void drop(Oid index) {
    own_ddl([&] { pg::execute("DROP INDEX " + pg::relation_sql(index)); });
}

void create(Oid table, const IndexColumns& columns) {
    const auto name = [&](int attribute) { return pg::quote_name(pg::column_name(table, attribute)); };
    core::Strings elements = core::each(columns.plain, name);
    if (!columns.hashed.empty()) {
        elements.push_back(fmt::format("rollup.{}({})", hash_function(columns.by_image),
                                       core::commas(core::each(columns.hashed, name))));
    }
    for (const IndexKey::Sorted& by : columns.order) {
        const std::string value = by.only_if == 0
                                      ? name(by.attribute)
                                      : fmt::format("(CASE WHEN {} THEN {} END)", name(by.only_if), name(by.attribute));
        elements.push_back(
            fmt::format("{} {} NULLS {}", value, by.descending ? "DESC" : "ASC", by.nulls_first ? "FIRST" : "LAST"));
    }
    own_ddl([&] {
        const std::vector<Oid> before = indexes_of(table);
        pg::execute(fmt::format("CREATE INDEX ON {} ({})", pg::relation_sql(table), core::commas(elements)));
        for (const Oid index : indexes_of(table)) {
            if (!core::holds(before, index)) pg::call(CreateComments, index, RelationRelationId, 0, own_comment);
        }
        pg::call([] { CommandCounterIncrement(); });
    });
}

}  // namespace

std::optional<KeyIndex> find_index(Oid relation, const IndexKey& key) {
    if (key.attributes.empty() && key.order.empty()) return KeyIndex{};
    const std::array wanted{columns_for(relation, key, false), columns_for(relation, key, true)};
    const pg::OpenRelation table(relation, AccessShareLock);
    for (const Oid oid : pg::items<Oid>(pg::call(RelationGetIndexList, table.get()))) {
        const auto columns = columns_in(table, pg::OpenRelation(oid, AccessShareLock), key);
        if (columns && core::holds(wanted, *columns)) return KeyIndex{oid, *columns};
    }
    return std::nullopt;
}

void ensure_index(Oid table, const IndexKey& key) {
    // Each shard of a Citus table gets its own.
    if (find_index(table, key) || analyze::is_citus_table(table)) return;
    try {
        pg::subtransaction([&] { create(table, columns_for(table, key, false)); });
    } catch (const pg::Error& error) {
        if (error.sqlstate() != ERRCODE_PROGRAM_LIMIT_EXCEEDED) throw;
        create(table, columns_for(table, key, true));
    }
}

bool is_own_index(Oid index) {
    const char* comment = pg::call(GetComment, index, RelationRelationId, 0);
    return comment != nullptr && strcmp(comment, own_comment) == 0;
}

void drop_other_indexes(Oid table, const std::vector<IndexKey>& keys) {
    const auto wanted =
        core::each(keys, [&](const IndexKey& key) { return find_index(table, key).value_or(KeyIndex{}).index; });
    for (const Oid index : indexes_of(table)) {
        if (is_own_index(index) && !core::holds(wanted, index)) drop(index);
    }
}

bool widen_index(Oid table, const IndexKey& key) {
    const auto found = find_index(table, key);
    const IndexColumns wide = columns_for(table, key, true);
    if (!found || found->columns == wide || key.attributes.empty() || !is_own_index(found->index)) return false;
    drop(found->index);
    create(table, wide);
    return true;
}

}  // namespace rollup::catalog
