#include "catalog/seals.h"

#include "analyze/facts/table_kinds.h"
#include "catalog/seal_index.h"
#include "catalog/seal_opening.h"
#include "catalog/triggers.h"
#include "pg/nodes.h"
#include "pg/select.h"
#include "pg/spi.h"

namespace rollup::catalog {
namespace {

// How often one transaction writes a new stamp for one rollup. See seals_stamp().
constexpr int most_stamps = 32;

struct Stamping {
    int changes = 0;
    TimestampTz last = 0;
};

Stamping& stamping_of(Oid table) {
    static auto& by_table = *new std::map<Oid, Stamping>;
    static uint64 writer = 0;
    if (const uint64 now = GetTopFullTransactionIdIfAny().value; std::exchange(writer, now) != now) by_table.clear();
    return by_table[table];
}

TimestampTz latest_stamp(Oid table) {
    TimestampTz stamp = 0;
    pg::with_latest([&](Snapshot latest) { stamp = read_control(table, latest).value_or(Control{}).seals_changed_at; });
    return stamp;
}

void write_seals(const Definition& rollup, const std::string& statement) {
    own_ddl_as(rollup.owner, [&] { pg::execute(statement); });
    // A rollback to a savepoint may have undone the last stamp.
    if (++stamping_of(rollup.table).changes > most_stamps &&
        stamping_of(rollup.table).last == latest_stamp(rollup.table))
        return;
    note_new_seals(rollup.table);
    // A plan that reads the rollup's groups has the seals in it.
    pg::call(CacheInvalidateRelcacheByRelid, rollup.table);
    pg::call([] { CommandCounterIncrement(); });
    stamping_of(rollup.table).last = latest_stamp(rollup.table);
}

// As the owner, and under the snapshot that a statement would get now.
void read_as_owner(const Definition& rollup, const std::function<void()>& body) {
    pg::call([] { CommandCounterIncrement(); });
    pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [&] { as_owner(rollup, body); });
}

std::string filing_sql(const Filing& filing) {
    return fmt::format("{}, '{}'::bigint, '{}'::bigint, {}", pg::quote_text(filing.place), filing.low, filing.high,
                       filing.exact);
}

void file_seals(const Rollup& rollup, Oid table) {
    core::Strings filed;
    read_as_owner(rollup.definition, [&] {
        const SealKeys keys(rollup.definition.table, rollup.keys);
        SealTable(table).each_unfiled(keys, [&](const SealRow& row) {
            const Filing filing = keys.file(keys.box_of(keys.parse(row.condition())), row.kind());
            filed.push_back(fmt::format("('{}'::tid, {})", row.tid(), filing_sql(filing)));
            return true;
        });
    });
    constexpr size_t at_once = 1000;
    for (size_t first = 0; first < filed.size(); first += at_once) {
        write_seals(
            rollup.definition,
            fmt::format("UPDATE {} s SET (place, low, high, exact) = (column2, column3, column4, column5)"
                        " FROM (VALUES {}) filed WHERE s.ctid = column1",
                        pg::relation_sql(table),
                        fmt::join(std::span(filed).subspan(first, std::min(at_once, filed.size() - first)), ", ")));
    }
}

Filing filing_of(const Rollup& rollup, const Seal& seal) {
    const SealKeys keys(rollup.definition.table, rollup.keys);
    return keys.file(keys.box_of(keys.parse(seal.condition)), seal.kind);
}

std::string keyed_rows(const std::string& relation, size_t width, const std::vector<int>& keys,
                       const std::string& condition) {
    core::Strings columns;
    while (columns.size() < width) {
        const auto key = std::ranges::find(keys, static_cast<int>(columns.size()));
        columns.push_back(key != keys.end() ? SealKeys::name(key - keys.begin() + 1)
                                            : fmt::format("_m{}", columns.size()));
    }
    return core::nested(core::select(
        {"*"}, relation + " groups" + (columns.empty() ? "" : " (" + core::commas(columns) + ")"), condition));
}

// The rows lie on other servers, so only a statement can pick them.
std::string sealed_rows_of_shards(const Definition& rollup, const std::vector<int>& keys) {
    core::Strings conditions;
    read_as_owner(rollup, [&] {
        if (!has_seals(rollup)) return;
        SealTable(find_seals_table(rollup)).each([&](const SealRow& row) {
            conditions.push_back("(" + row.condition() + ")");
            return true;
        });
    });
    if (conditions.empty()) return "";
    // A node would test the conditions under its own settings. The MATERIALIZED fence and the reference to a local
    // table make Citus evaluate them on the coordinator.
    const std::string sealed =
        keyed_rows("stored", columns_of(rollup.table).size(), keys,
                   "(" + core::any_of(conditions) + ") AND EXISTS (SELECT 1 FROM pg_catalog.pg_am)");
    return core::nested(fmt::format("WITH stored AS MATERIALIZED (TABLE {}) SELECT * FROM {} sealed",
                                    pg::relation_sql(rollup.table), sealed));
}

// A predicate that raises an error would fail every later refresh.
void try_on_rows(const Rollup& rollup, const std::string& condition) {
    Node* tree = SealKeys(rollup.definition.table, rollup.keys).parse(condition);
    // A leakproof function raises no error that depends on its arguments.
    if (!pg::call(contain_leaked_vars, pg::call(eval_const_expressions, nullptr, tree))) return;
    pg::set("enable_seqscan", "off");
    pg::without_forced_row_security([&] {
        pg::execute("SELECT count(*) FROM " + rows_where(rollup, "ONLY " + rollup.result.sql, condition) + " sealed");
    });
}

}  // namespace

Oid find_seals_table(const Definition& rollup) {
    const Oid table = pg::find_relation(pg::find_schema(data_schema), rollup.hidden_name(seals_suffix));
    // Its conditions run as the owner, and a role that may restore dumps could make a relation of this name.
    const auto facts = pg::relation_facts(table);
    return facts && facts->kind == RELKIND_RELATION && facts->owner == rollup.owner ? table : InvalidOid;
}

bool has_seals(const Definition& rollup) {
    const Oid table = find_seals_table(rollup);
    bool found = false;
    if (table != InvalidOid) SealTable(table).each([&](const SealRow&) { return !(found = true); });
    return found;
}

std::string sealed_rows(const Definition& rollup, const std::vector<int>& keys) {
    if (analyze::is_citus_table(rollup.table)) return sealed_rows_of_shards(rollup, keys);
    std::optional<core::Strings> tids;
    const auto find = [&] {
        if (!has_seals(rollup)) return;
        tids.emplace();
        SealIndex seals(rollup.table, keys, find_seals_table(rollup));
        const pg::OpenRelation table(rollup.table, AccessShareLock);
        const std::vector<int> attributes = table.attributes();
        const SealQuestion question{SealKind::sealed, core::each(keys, [&](int key) { return attributes[key] - 1; })};
        pg::each_row(table.get(), GetActiveSnapshot(), [&](TupleTableSlot* row) {
            const pg::ScratchMemory scratch;
            if (seals.holds(row->tts_values, row->tts_isnull, question)) tids->push_back(tid_text(row->tts_tid));
        });
    };
    pg::call([] { CommandCounterIncrement(); });
    pg::with_latest([&](Snapshot latest) { pg::with_snapshot(latest, [&] { as_owner(rollup, find); }); });
    if (!tids) return "";
    return core::nested(
        core::select({"*"}, "ONLY " + pg::relation_sql(rollup.table), "ctid = ANY (" + tid_array(*tids) + ")"));
}

std::string rows_where(const Rollup& rollup, const std::string& relation, const std::string& condition) {
    return keyed_rows(relation, rollup.result.names.size(), rollup.keys, condition);
}

Oid ensure_seals_table(const Rollup& rollup) {
    Oid table = find_seals_table(rollup.definition);
    if (table == InvalidOid) {
        table = make_hidden(rollup.definition, seals_suffix, RELKIND_RELATION, seal_columns());
        ensure_guard(table);
        pg::call(CacheInvalidateRelcacheByRelid, rollup.definition.table);
    }
    const SealTable found(table);
    if (!found.is_wide()) {
        const ColumnSpecs all = seal_columns();
        const core::Strings actions =
            core::each(std::span(all).subspan(seal_columns_0_1), [](const ColumnSpec& column) {
                return fmt::format("ADD {} {}{}", column.name, pg::type_sql(column.type),
                                   column.collation == C_COLLATION_OID ? R"( COLLATE "C")" : "");
            });
        own_ddl_as(rollup.definition.owner,
                   [&] { pg::execute("ALTER TABLE " + pg::relation_sql(table) + " " + core::commas(actions)); });
    }
    if (!found.is_indexed()) ensure_index(table, seal_index_key());
    file_seals(rollup, table);
    return table;
}

void require_readable_seals(const Rollup& rollup) {
    if (rollup.seals == InvalidOid) return;
    read_as_owner(rollup.definition, [&] {
        const SealKeys keys(rollup.definition.table, rollup.keys);
        SealTable(rollup.seals).each([&](const SealRow& row) { return keys.parse(row.condition()) != nullptr; });
    });
}

bool has_seals_index(const Rollup& rollup) {
    if (rollup.seals == InvalidOid) return true;
    const SealTable table(rollup.seals);
    return !table.is_wide() || table.is_indexed();
}

bool is_covered(const Rollup& rollup, const Seal& seal) {
    if (rollup.seals == InvalidOid) return false;
    bool covered = false;
    as_owner(rollup.definition, [&] {
        SealTable table(rollup.seals);
        const Filing wanted = filing_of(rollup, seal);
        if (!table.is_indexed()) return;
        table.each_at(wanted.place, wanted.high, [&](const SealRow& row) {
            const Filing there = row.filing().value();
            covered = there.exact && there.low <= wanted.low;
            return !covered;
        });
    });
    return covered;
}

void add_seal(const Rollup& rollup, const Seal& seal) {
    const Oid table = ensure_seals_table(rollup);
    Filing filing;
    bool is_new = true;
    core::Strings outdone;
    read_as_owner(rollup.definition, [&] {
        filing = filing_of(rollup, seal);
        if (!filing.exact && rollup.definition.spread != Spread::sharded) try_on_rows(rollup, seal.condition);
        const bool replaces = seal.kind != SealKind::sealed && filing.exact;
        SealTable(table).each_at(filing.place, replaces ? filing.low : filing.high, [&](const SealRow& row) {
            const Filing there = row.filing().value();
            if (there.high > filing.high) return false;
            if (replaces && there.low >= filing.low) outdone.push_back(row.tid());
            is_new = there.low != filing.low || row.condition() != seal.condition;
            return is_new;
        });
    });
    if (!is_new) return;
    const std::string name = pg::relation_sql(table);
    write_seals(
        rollup.definition,
        (outdone.empty() ? "" : fmt::format("DELETE FROM {} WHERE ctid = ANY ({}); ", name, tid_array(outdone))) +
            fmt::format("INSERT INTO {} VALUES ({}, {}, clock_timestamp(), '{}', {})", name,
                        pg::quote_text(seal.predicate), pg::quote_text(seal.condition), to_string(seal.kind),
                        filing_sql(filing)));
}

void remove_all_seals(const Definition& rollup) {
    if (const Oid table = find_seals_table(rollup)) write_seals(rollup, "DELETE FROM " + pg::relation_sql(table));
}

void copy_seals(const Rollup& rollup, Oid from) {
    const std::string name = pg::relation_sql(ensure_seals_table(rollup));
    write_seals(rollup.definition, fmt::format("INSERT INTO {} TABLE {}", name, pg::relation_sql(from)));
    ensure_seals_table(rollup);
}

void remove_seals(const Rollup& rollup, const std::string& predicate, const std::string& opened) {
    if (opened == "true" || rollup.seals == InvalidOid) return remove_all_seals(rollup.definition);
    const Oid table = ensure_seals_table(rollup);
    std::array<core::Strings, Opening::all> tids;
    read_as_owner(rollup.definition, [&] {
        const SealKeys keys(rollup.definition.table, rollup.keys);
        Opening opening(keys, opened);
        SealTable(table).each([&](const SealRow& row) {
            if (const Opening::Rest rest = opening.rest_of(row); rest != Opening::all)
                tids.at(rest).push_back(row.tid());
            return true;
        });
    });
    write_seals(
        rollup.definition,
        fmt::format("DELETE FROM {0} WHERE ctid = ANY ({1}); UPDATE {0} SET predicate = format({2}, predicate, {3}),"
                    " condition = format({2}, condition, {4}), exact = false WHERE ctid = ANY ({5})",
                    pg::relation_sql(table), tid_array(tids[Opening::nothing]), "'(%s) AND (%s) IS NOT TRUE'",
                    pg::quote_text(predicate), pg::quote_text(opened), tid_array(tids[Opening::some])));
}

bool is_sealing_in_bulk(Oid table) { return stamping_of(table).changes >= most_stamps; }

std::optional<TimestampTz> seals_stamp(Oid table, const Control& control) {
    const bool is_provisional = is_sealing_in_bulk(table) && stamping_of(table).last == control.seals_changed_at;
    return is_provisional ? std::nullopt : std::optional(control.seals_changed_at);
}

}  // namespace rollup::catalog
