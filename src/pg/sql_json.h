// The nodes of SQL/JSON, which came with PostgreSQL 16 and 17, in terms that every version has.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// What such a node does itself, apart from its children.
struct JsonWork {
    std::vector<Node*> printed{};  // values that it turns into JSON
    std::vector<Node*> paths{};
    std::vector<Node*> variables{};  // of the paths
    Oid parsed = InvalidOid;         // the type that it reads its result as, with a default in place of an error
};

// Nothing for a node of another kind. JSON_TABLE is one, and XMLTABLE is not.
std::optional<JsonWork> json_work(Node* node);

// JSON_ARRAYAGG and JSON_OBJECTAGG wrap an ordinary aggregate or window function, and cannot be deparsed once a column
// has taken its place. This takes off the wrappers in one level of a query.
void unwrap_json_aggregates(Query* query);

}  // namespace rollup::pg
