// Creates and drops the relations that a rollup is made of. Callers have checked the rights.
#pragma once

#include "catalog/definition.h"
#include "pg/catalog.h"

namespace rollup::catalog {

struct ColumnSpec {
    std::string name;
    Oid type;
    int32 typmod = -1;
    Oid collation = InvalidOid;

    bool operator==(const ColumnSpec&) const = default;
};
using ColumnSpecs = std::vector<ColumnSpec>;

ColumnSpecs columns_of(const Query* query);
ColumnSpecs columns_of(Oid relation);

// Analyses SQL that this extension wrote.
Query* parse_select(const std::string& sql);

// Makes a table, a foreign table or a view. A view has no query until store_query().
Oid make_relation(Oid schema, const std::string& name, Oid owner, char kind, const ColumnSpecs& columns,
                  const pg::Settings& storage = {});
Oid make_hidden(const Definition& rollup, std::string_view suffix, char kind, const ColumnSpecs& columns,
                const pg::Settings& storage = {});
void store_query(Oid view, Query* query);
Oid view_of_rule(Oid rule);

// Takes away all rights but the owner's.
void revoke_all(Oid relation);

// The tables, views and foreign tables in the data schema whose names begin like this.
std::vector<Oid> hidden_relations(std::string_view prefix);

// Drops those of the relations that still exist.
void drop_relations(const std::vector<Oid>& relations, DropBehavior behavior);

// Runs DDL of the extension's own, which its event triggers then leave alone.
void own_ddl(const std::function<void()>& body);
void own_ddl_as(Oid role, const std::function<void()>& body);  // where code of a user's may run
bool in_own_ddl();

}  // namespace rollup::catalog
