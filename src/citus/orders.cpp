#include "citus/orders.h"

#include "catalog/nodes.h"
#include "citus/charter.h"
#include "citus/cluster.h"
#include "citus/distribution.h"
#include "pg/select.h"

namespace rollup::citus {

std::vector<Oid> reference_tables_of(const catalog::Definition& rollup) {
    std::vector<Oid> tables;
    for (const auto& [table, member] : catalog::pipeline_of(rollup).rollups) {
        for (const auto& [source, layout] : distribution_of(catalog::citus_tables_in(member.query))) {
            if (layout.kind == TableLayout::reference && !core::holds(tables, source)) tables.push_back(source);
        }
    }
    return tables;
}

std::map<int64, Message> send(const catalog::Definition& rollup, const Order& order, const Listener& listener) {
    const Oid role = order.as_caller ? GetUserId() : sending_role();
    // A superuser who acts for another role must not plan a scan of users' tables, which may call their functions. Nor
    // need it: its connections have not written those tables.
    std::vector<Oid> references =
        role == GetUserId() && MyBackendType != B_BG_WORKER ? reference_tables_of(rollup) : std::vector<Oid>{};
    std::erase_if(references, [&](Oid table) {
        return pg::call(pg_class_aclcheck, table, role, AclMode{ACL_SELECT}) != ACLCHECK_OK;
    });
    const std::string stand_in = shared_sql(rollup.prefix, stand_in_suffix);
    pg::Workspace workspace;
    pg::Rows answers;
    // With several connections to a node, two shards could wait for each other at a reference table.
    pg::as_role(role, {{"citus.multi_shard_modify_mode", "sequential"}}, [&] {
        if (order.is_atomic) pg::execute("DELETE FROM " + stand_in);
        const std::string call = fmt::format(
            "rollup.on_shard({}, {}, '{}', {}, ARRAY[{}]::text[])", pg::quote_text(rollup.prefix), shard_column,
            protocol, pg::quote_text(order.name), core::commas(core::each(order.arguments, pg::quote_text)));
        answers = pg::run({core::select({call}, stand_in, gate_sql(rollup.prefix, references)), pg::Planning::once},
                          workspace);
    });
    std::map<int64, Message> last_words;
    size_t bytes = 0;
    with_exact_texts(rollup, [&] {
        answers.each([&](TupleTableSlot* row) {
            Message message = from_array(row->tts_values[0]);
            for (const pg::Text& text : message) bytes += text.value_or("").size() + 1;
            const int64 shard = std::stoll(message.at(0).value());
            const bool is_last = message.at(1) == "t";
            message.erase(message.begin(), message.begin() + 2);
            if (!is_last) return listener(shard, message);
            last_words[shard] = std::move(message);
        });
    });
    pg::report(DEBUG1,
               {fmt::format("for \"{}\", the shards sent {} rows of {} bytes", order.name, answers.size(), bytes)});
    workspace.close();
    const std::vector<Placement> placements = placements_of(find_shared(rollup.prefix, stand_in_suffix));
    if (placements.size() == last_words.size() && std::ranges::all_of(placements, [&](const Placement& placement) {
            return last_words.contains(placement.shard);
        }))
        return last_words;
    pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             {fmt::format("not every shard of rollup \"{}\" has answered", pg::relation_name(rollup.table)),
              "A shard may have been split meanwhile.", "Try again."});
}

}  // namespace rollup::citus
