#include "citus/merging.h"

#include "ageing/closing.h"
#include "capture/trigger/trigger.h"
#include "catalog/nodes.h"
#include "catalog/triggers.h"
#include "citus/serving.h"
#include "engine/writer.h"
#include "lifecycle/lifecycle.h"
#include "pg/select.h"

namespace rollup::citus {
namespace {

catalog::IndexKey copy_key() { return {{1, 2}}; }

Oid own_table_of(const catalog::Definition& rollup, const char* suffix) {
    const Oid table = pg::find_relation(pg::find_schema(catalog::data_schema), rollup.hidden_name(suffix));
    if (const auto facts = pg::relation_facts(table);
        facts && facts->kind == RELKIND_RELATION && facts->owner == rollup.owner)
        return table;
    pg::fail(ERRCODE_UNDEFINED_TABLE, {fmt::format("table {} of the rollup is missing", rollup.hidden_name(suffix)), "",
                                       "Drop the rollup, and create it again."});
}

// Collects a patch to one of the two tables, whose first column is the shard.
class Patching {
public:
    Patching(const catalog::Definition& rollup, const char* suffix, const catalog::IndexKey& key)
        : stored_(keyed(own_table_of(rollup, suffix), key)),
          table_(stored_, RowExclusiveLock),
          columns_(catalog::columns_of(stored_.relation)),
          row_(static_cast<int>(columns_.size()) + engine::patch_prefix) {
        std::vector<pg::Column> fields{{core::column::tid, TIDOID}, {core::column::keep, BOOLOID}};
        std::ranges::copy(table_.columns(), std::back_inserter(fields));
        patch_ = workspace_.make(pg::describe(fields));
    }

    // Replaces the row with the same key. A message with nothing but the key removes it.
    void put(int64 shard, const Message& texts, bool may_exist) {
        const engine::RowView values{row_.values + engine::patch_prefix, row_.nulls + engine::patch_prefix};
        row_.set(engine::patch_prefix, Int64GetDatum(shard));
        for (int i = 1; i < std::ssize(columns_); i++) {
            const pg::Text text = i <= std::ssize(texts) ? texts[i - 1] : std::nullopt;
            row_.set(engine::patch_prefix + i, text ? value_of(*text, columns_[i].type, columns_[i].typmod) : 0, !text);
        }
        if (may_exist) table_.seek(values);
        const bool exists = may_exist && table_.next();
        const bool stays = texts.size() + 1 == columns_.size();
        row_.set(engine::patch_tid, PointerGetDatum(table_.tid()), !exists);
        row_.set(engine::patch_keep, BoolGetDatum(stays));
        if (exists || stays) patch_.add(row_.values, row_.nulls);
    }

    void remove_shards(const std::set<int64>& shards) {
        if (shards.empty()) return;
        const std::string sql = core::select({"ctid", "false", "*"}, stored_.sql,
                                             fmt::format("_shard = ANY ('{}')", pg::array_text(shards)));
        pg::run({sql, pg::Planning::once}, workspace_).each([&](TupleTableSlot* row) {
            patch_.add(row->tts_values, row->tts_isnull);
        });
    }

    void apply() {
        table_.close();
        engine::apply(stored_, patch_);
        workspace_.close();
    }

private:
    static catalog::StoredTable keyed(Oid relation, const catalog::IndexKey& key) {
        catalog::ensure_index(relation, key);
        catalog::StoredTable table = catalog::stored_table(relation);
        table.key = key;
        table.index = catalog::find_index(relation, key);
        return table;
    }

    catalog::StoredTable stored_;
    engine::OpenTable table_;
    catalog::ColumnSpecs columns_;
    pg::RowBuffer row_;
    pg::Workspace workspace_;
    pg::Rows patch_;
};

// Returns the shards' last words.
std::map<int64, Message> take_rows(const catalog::Definition& rollup, const Order& order,
                                   const std::set<int64>& outdated) {
    Patching copy(rollup, catalog::parts_suffix, copy_key());
    auto last_words =
        send(rollup, order, [&](int64 shard, const Message& row) { copy.put(shard, row, outdated.empty()); });
    catalog::as_owner(rollup, [&] {
        copy.remove_shards(outdated);
        copy.apply();
    });
    return last_words;
}

void store_tokens(const catalog::Definition& rollup, const std::map<int64, std::string>& before,
                  const std::map<int64, std::string>& after) {
    if (before == after) return;
    catalog::as_owner(rollup, [&] {
        Patching tokens(rollup, tokens_suffix, {{1}});
        for (const auto& [shard, token] : before) {
            if (!after.contains(shard)) tokens.put(shard, {}, true);
        }
        for (const auto& [shard, token] : after) tokens.put(shard, {token}, true);
        tokens.apply();
    });
}

}  // namespace

Oid make_copy(const catalog::Definition& rollup, const catalog::ColumnSpecs& part_columns) {
    catalog::ColumnSpecs columns{{"_shard", INT8OID}, {"_tid", TIDOID}};
    columns.insert(columns.end(), part_columns.begin(), part_columns.end());
    const Oid copy = catalog::make_hidden(rollup, catalog::parts_suffix, RELKIND_RELATION, columns);
    catalog::ensure_guard(copy);
    catalog::ensure_guard(catalog::make_hidden(rollup, tokens_suffix, RELKIND_RELATION,
                                               {columns[0], {"token", TEXTOID}}, lifecycle::updated_often()));
    return copy;
}

std::map<int64, std::string> stored_tokens(const catalog::Definition& rollup) {
    std::map<int64, std::string> tokens;
    pg::each_row(
        pg::OpenRelation(own_table_of(rollup, tokens_suffix), AccessShareLock).get(), GetActiveSnapshot(),
        [&](TupleTableSlot* row) { tokens[DatumGetInt64(row->tts_values[0])] = pg::to_string(row->tts_values[1]); });
    return tokens;
}

std::map<int64, Message> refresh_copy(const catalog::Definition& rollup, const Order& refresh) {
    std::map<int64, Message> last_words;
    ageing::with_latest_snapshot([&] {
        const std::map<int64, std::string> before = stored_tokens(rollup);
        last_words = take_rows(rollup, refresh, {});
        std::map<int64, std::string> after;
        std::set<int64> outdated;
        for (const auto& [shard, token] : before) {
            if (!last_words.contains(shard)) outdated.insert(shard);
        }
        for (const auto& [shard, word] : last_words) {
            if (!before.contains(shard) || word.at(at_token_before) != before.at(shard)) outdated.insert(shard);
            after[shard] = word.at(at_token_after).value();
        }
        if (!outdated.empty()) {
            const auto resent = take_rows(
                rollup, {"resend", core::each(outdated, [](int64 shard) { return std::to_string(shard); })}, outdated);
            if (!std::ranges::equal(resent, after, [](const auto& a, const auto& b) { return a.first == b.first; }))
                pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE, {"a shard was split during the refresh", "", "Try again."});
            for (const auto& [shard, word] : resent) {
                if (!word.empty()) after[shard] = word[0].value();
            }
        }
        store_tokens(rollup, before, after);
    });
    capture::flush();
    return last_words;
}

std::vector<int64> wrongly_copied(const catalog::Definition& rollup) {
    const std::map<int64, std::string> tokens = stored_tokens(rollup);
    const catalog::StoredTable copy = catalog::stored_table(own_table_of(rollup, catalog::parts_suffix));
    const core::Strings columns(copy.names.begin() + 1, copy.names.end());
    std::vector<int64> wrong;
    for (const auto& [shard, word] : send(rollup, {"checksum"})) {
        if (!tokens.contains(shard) || word.at(0) != tokens.at(shard)) continue;
        const std::string rows = core::select(columns, copy.sql, fmt::format("_shard = {}", shard));
        std::string sum;
        with_exact_texts(rollup, [&] { sum = checksum_of(rows); });
        if (sum != word.at(1)) wrong.push_back(shard);
    }
    return wrong;
}

}  // namespace rollup::citus
