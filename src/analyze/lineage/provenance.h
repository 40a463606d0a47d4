// A query that also says which table rows are behind each of its rows.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// The last output column: text such as "16384/(0,1) 16384/(0,2)", a table and a row id for each.
inline constexpr const char* behind_column = "_behind";

class Provenance {
public:
    explicit Provenance(const Query* query);

    // If an output column is a time bucket of a table's column, SQL for that column's bounds, given SQL for the bucket.
    // narrow() then makes the query read just that range, with parameters for the bounds, so that an index can serve
    // it.
    struct Range {
        Query* level;
        Node* column;
        std::string low;
        std::string high;
    };
    std::optional<Range> range_of(int column, const std::string& value);
    static void narrow(const Range& range, int low_parameter, Oid low_type, Oid high_type);

    std::string sql();

private:
    Query* query_;
};

}  // namespace rollup::analyze
