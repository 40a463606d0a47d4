#include "citus/calls.h"

#include "catalog/nodes.h"
#include "catalog/rights.h"
#include "citus/merging.h"

namespace rollup::citus {
namespace {

void add_texts(const pg::Rows& result, const Message& texts) {
    const pg::RowBuffer row(result.descriptor()->natts);
    for (int i = 0; i < result.descriptor()->natts; i++)
        row.set(i, texts.at(i) ? value_of(*texts[i], TupleDescAttr(result.descriptor(), i)->atttypid) : 0, !texts[i]);
    result.add(row.values, row.nulls);
}

}  // namespace

void call_on_shards(const catalog::Definition& rollup, const core::Strings& function_and_arguments,
                    const pg::Rows& result) {
    const core::Strings references = core::each(reference_tables_of(rollup), pg::relation_sql);
    std::map<Message, int64> found_by;
    send(rollup, {.name = "call", .arguments = function_and_arguments, .as_caller = true},
         [&](int64 shard, const Message& row) {
             if (!core::holds(references, row.at(0)) || found_by.try_emplace(row, shard).first->second == shard)
                 add_texts(result, row);
         });
}

void require_local_rows(const catalog::Definition& rollup, const char* function) {
    if (catalog::citus_tables_in(rollup.query).empty()) return;
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
             {fmt::format(R"(rollup.{}() cannot follow rollup "{}" to the shards)", function,
                          pg::relation_name(rollup.table)),
              "Its rows are made of those of several shards.", "Query its sources, with a condition for the group."});
}

void verify_parts(const catalog::Definition& rollup, const pg::Rows& result) {
    catalog::require_owner(rollup.table);
    call_on_shards(rollup, {"verify"}, result);
    for (const int64 shard : wrongly_copied(rollup))
        add_texts(result, {"missing", fmt::format(R"({{"shard": {}}})", shard)});
}

}  // namespace rollup::citus
