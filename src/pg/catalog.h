// Look-ups in the server's catalogs, and names as SQL text.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

std::string quote_name(const std::string& name);
std::string quote_text(const std::string& text);
std::string qualified(Oid schema, const std::string& name);

Oid find_schema(const char* name);  // InvalidOid if absent
Oid find_relation(Oid schema, const std::string& name);
Oid find_relation(const RangeVar* name);  // takes no lock

// What pg_class says of a relation. Reading it takes no lock.
struct RelationFacts {
    std::string name;
    Oid schema;
    Oid owner;
    char kind;
    char persistence;
    bool has_children;
    double rows;  // negative if never counted
    TransactionId written_by;
};
std::optional<RelationFacts> relation_facts(Oid relation);

std::string relation_name(Oid relation);  // bare, for messages
std::string relation_sql(Oid relation);   // qualified and quoted
std::string column_name(Oid relation, int attribute);
std::string type_sql(Oid type, int32 typmod = -1);
std::string collation_sql(Oid collation);  // empty for none and for the default
std::string function_sql(Oid function);
std::string operator_sql(Oid op);  // OPERATOR(schema.op) unless it is built in

inline bool is_builtin(Oid object) { return object < FirstUnpinnedObjectId; }

// The relation and all that inherit from it, each locked.
std::vector<Oid> family(Oid relation, LOCKMODE lock);

// All relations that this one inherits from, at any distance. A partition that is being detached has left already.
std::vector<Oid> ancestors(Oid relation);

// A view's query as it is stored, or null. Takes no lock.
Query* view_query(Oid view);

// Calls `visit` for each row of a catalog whose leading index columns equal the OIDs.
struct CatalogKey {
    AttrNumber attribute;
    Oid value;
};
void scan_catalog(Oid catalog, Oid index, std::initializer_list<CatalogKey> keys,
                  const std::function<void(HeapTuple)>& visit, Snapshot snapshot = nullptr);

// Visits the rows of pg_depend that refer to an object, or to a part of it such as a column.
void scan_dependents(Oid catalog, Oid object, const std::function<void(const FormData_pg_depend&)>& visit);

// The planner's estimate of a table's size.
struct Size {
    BlockNumber pages = 0;
    double rows = 0;
};
Size estimated_size(Relation table);

// Whether taking the lock would mean waiting. Outside a transaction, `for_session` must be set.
bool is_lock_taken(const LOCKTAG& tag, LOCKMODE mode, bool for_session = false);

template <typename Form>
Form row_of(HeapTuple tuple) {
    return reinterpret_cast<Form>(GETSTRUCT(tuple));
}

// A private copy of a row of a system cache, or null.
HeapTuple cached_row(int cache, Oid object);

// An open relation. Its lock is kept until the transaction ends.
class OpenRelation {
public:
    OpenRelation(Oid relation, LOCKMODE lock) : relation_(call(relation_open, relation, lock)) {}
    OpenRelation(const OpenRelation&) = delete;
    OpenRelation& operator=(const OpenRelation&) = delete;
    ~OpenRelation();

    [[nodiscard]] Relation get() const { return relation_; }
    Relation operator->() const { return relation_; }
    [[nodiscard]] Form_pg_attribute attribute(int number) const { return TupleDescAttr(relation_->rd_att, number - 1); }
    [[nodiscard]] std::vector<int> attributes() const;  // those that are not dropped

private:
    Relation relation_;
    int exceptions_ = std::uncaught_exceptions();
};

std::string to_string(Datum value);
Datum to_text(const std::string& value);

}  // namespace rollup::pg
