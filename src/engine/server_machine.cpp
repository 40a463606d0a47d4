#include "engine/server_machine.h"

#include "core/evaluation.h"
#include "engine/condense.h"
#include "engine/sealed.h"
#include "engine/surround.h"
#include "engine/writer.h"
#include "log/batch_scan.h"
#include "pg/row_counter.h"
#include "pg/nodes.h"
#include "engine/lookups.h"

namespace rollup::engine {
namespace {

// A cached plan takes about 200 bytes for each character of its SQL, until the session ends. Once a run has used this
// many, its other statements are planned each time.
constexpr int64 most_cached_text = 400'000;

void copy_into(const pg::RowBuffer& buffer, int first, RowView row, int count) {
    std::copy_n(row.values, count, buffer.values + first);
    std::copy_n(row.nulls, count, buffer.nulls + first);
}

std::vector<pg::Column> columns_of(TupleDesc descriptor) {
    std::vector<pg::Column> columns;
    for (int i = 0; i < descriptor->natts; i++) {
        const auto* attribute = TupleDescAttr(descriptor, i);
        columns.push_back({NameStr(attribute->attname), attribute->atttypid, attribute->attcollation});
    }
    return columns;
}

// The signed changes that a patch makes to some of a table's columns.
class SignedChanges {
public:
    SignedChanges(const OpenTable& table, std::vector<int> positions, pg::Workspace& workspace)
        : table_(table), positions_(std::move(positions)), row_(static_cast<int>(positions_.size()) + 1) {
        const std::vector<pg::Column> all = table.columns();
        std::vector<pg::Column> columns = core::each(positions_, [&](int i) { return all[i]; });
        columns.push_back({core::column::sign, INT4OID});
        rows = workspace.make(pg::describe(columns));
    }

    void add(const RowView* went, const RowView* came) const {
        if (went != nullptr && came != nullptr && table_.same_image(*went, *came, positions_)) return;
        if (went != nullptr) add(*went, -1);
        if (came != nullptr) add(*came, 1);
    }

    pg::Rows rows;

private:
    void add(RowView row, int sign) const {
        int next = 0;
        for (const int i : positions_) row_.set(next++, row.values[i], row.nulls[i]);
        row_.set(next, Int32GetDatum(sign));
        rows.add(row_.values, row_.nulls);
    }

    const OpenTable& table_;
    std::vector<int> positions_;
    pg::RowBuffer row_;
};

}  // namespace

std::vector<pg::Parameter> clock_parameters(TimestampTz stored_clock) {
    return {{TIMESTAMPTZOID, TimestampTzGetDatum(GetCurrentTransactionStartTimestamp()), false},
            {TIMESTAMPTZOID, TimestampTzGetDatum(stored_clock), false}};
}

ServerMachine::ServerMachine(const catalog::Rollup& rollup, pg::Workspace& workspace, Effect effect,
                             std::span<const pg::Parameter> parameters)
    : rollup_(rollup), workspace_(workspace), effect_(effect), parameters_(parameters) {}

core::NamedRows ServerMachine::publish(const std::string& name, const pg::Rows& rows) {
    workspace_.publish(name, rows);
    return {name, rows.size()};
}

void ServerMachine::set_changes(const std::map<int, pg::Rows>& changes) {
    for (const auto& [source, rows] : changes) changes_[source] = publish(log::packed_name(source), rows);
}

void ServerMachine::condense_changes() {
    if (changes_.size() != 1 || changes_.begin()->second.rows < 2) return;
    auto& [source, changes] = *changes_.begin();
    const auto& how = rollup_.sources.at(source).condensing;
    if (!how) return;
    const std::set<int>& attributes = rollup_.definition.captured.at(source).attributes;
    if (const auto rows = condense(workspace_.find(changes.name), attributes, *how, workspace_))
        changes = publish("_condensed_", *rows);
}

pg::Rows ServerMachine::select(const std::string& query, pg::Planning planning) {
    return pg::run({query, planning, parameters_}, workspace_);
}

void ServerMachine::overlay_source(int source, const SourceOverlay& overlay) {
    core::Strings list{"ctid"};
    core::Strings columns;
    for (const auto& [number, name] : rollup_.sources.at(source).attributes) {
        list.push_back(core::as(name, columns.emplace_back(fmt::format("a{}", number))));
    }
    source_overlays_[source] =
        core::overlaid(core::nested(core::select(list, rollup_.sources.at(source).sql), "stored"), columns,
                       publish(fmt::format("_replaced_{}_", source), overlay.replaced),
                       publish(fmt::format("_added_{}_", source), overlay.added));
}

std::string ServerMachine::source(int index) {
    // The core has no server to ask, but comes here for each table that it writes into a statement.
    pg::check_interrupts();
    return source_overlays_.contains(index) ? source_overlays_.at(index) : rollup_.sources.at(index).sql;
}

std::string ServerMachine::attribute(int source, int number) {
    return source_overlays_.contains(source) ? fmt::format("a{}", number)
                                             : rollup_.sources.at(source).attributes.at(number);
}

std::optional<core::NamedRows> ServerMachine::source_changes(int index) {
    const auto found = changes_.find(index);
    return found == changes_.end() ? std::nullopt : std::optional(found->second);
}

std::string ServerMachine::stored(core::NodeId stage) {
    pg::check_interrupts();
    const auto found = overlays_.find(stage);
    return found != overlays_.end() ? found->second : "ONLY " + rollup_.stages.at(stage).sql;
}

bool ServerMachine::reads_large_backlog(const std::string& query) const {
    return std::ranges::any_of(changes_, [&](const auto& source) {
        const auto& [name, rows] = source.second;
        return log::is_worth_sharing(name, rows) && query.find(name) != std::string::npos;
    });
}

core::NamedRows ServerMachine::run(const std::string& name, const std::string& query, bool reusable) {
    if (effect_ == Effect::write && reads_large_backlog(query))
        return publish(name, select(query, pg::Planning::parallel));
    if (reusable && steps_run_.insert(name).second) cached_text_ += std::ssize(query) - std::ranges::count(query, ' ');
    return publish(
        name, select(query, reusable && cached_text_ <= most_cached_text ? pg::Planning::cached : pg::Planning::once));
}

std::optional<core::NamedRows> ServerMachine::run_condensing(const std::string& name, const std::string& query,
                                                             const core::Condensing& how) {
    const pg::ScratchMemory scratch;
    pg::Cursor cursor({query, pg::Planning::cached, parameters_}, workspace_);
    const auto rows = condense(cursor, how, workspace_);
    cursor.close();
    return rows ? std::optional(publish(name, *rows)) : std::nullopt;
}

std::vector<core::Strings> ServerMachine::values(const std::string& query) {
    std::vector<core::Strings> result;
    select(query, pg::Planning::cached).each([&](TupleTableSlot* row) {
        core::Strings& texts = result.emplace_back();
        for (int i = 0; i < row->tts_nvalid; i++)
            texts.push_back(row->tts_isnull[i] ? "" : pg::to_string(row->tts_values[i]));
    });
    return result;
}

bool ServerMachine::any(const core::NamedRows& rows, const std::string& column) {
    const pg::Rows held = workspace_.find(rows.name);
    const int place = pg::call(SPI_fnumber, held.descriptor(), column.c_str()) - 1;
    bool found = false;
    held.each([&](TupleTableSlot* row) { found = found || DatumGetBool(row->tts_values[place]); });
    return found;
}

bool ServerMachine::lacks_groups(core::NodeId stage) { return sealed_ != nullptr && sealed_->lacks_groups(stage); }

core::NamedRows ServerMachine::still_kept(const std::string& name, core::NodeId stage, const core::NamedRows& rows) {
    if (rows.rows == 0 || !lacks_groups(stage)) return rows;
    const pg::Rows all = workspace_.find(rows.name);
    const auto place_of = [&](core::ColumnId column) {
        return pg::call(SPI_fnumber, all.descriptor(), core::name(column).c_str()) - 1;
    };
    return publish(name, sealed_->still_kept(stage, all, place_of, workspace_));
}

core::NamedRows ServerMachine::match(const std::string& name, core::NodeId stage, const core::NamedRows& probes) {
    const core::Layout layout = rollup_.analysis.plan.value().layout(stage).value();
    const catalog::StoredTable stored = rollup_.table_of(stage);
    OpenTable table(stored, AccessShareLock);
    const pg::Rows input = workspace_.find(probes.name);
    std::vector<pg::Column> columns = columns_of(input.descriptor());
    const int first = static_cast<int>(columns.size());
    const std::vector<int> key_sources = core::each(table.key(), [&](int position) {
        const std::string key = core::name(layout.columns[position]);
        return static_cast<int>(std::ranges::find(columns, key, &pg::Column::name) - columns.begin());
    });
    columns.push_back({core::column::tid, TIDOID});
    auto id = layout.columns.begin();
    for (const pg::Column& column : table.columns())
        columns.push_back({core::column::old + core::name(*id++), column.type, column.collation});

    const pg::Rows matched = workspace_.make(pg::describe(columns));
    const pg::RowBuffer row(static_cast<int>(columns.size()));
    look_up_all(table, input, {key_sources, layout.unique}, [&](RowView given, const RowView* found, ItemPointer tid) {
        copy_into(row, 0, given, first);
        std::fill_n(row.nulls + first, table.width() + 1, true);
        if (found != nullptr) {
            row.set(first, PointerGetDatum(tid));
            copy_into(row, first + 1, *found, table.width());
        }
        matched.add(row.values, row.nulls);
    });
    table.close();
    return publish(name, matched);
}

core::NamedRows ServerMachine::surround(const std::string& name, core::NodeId stage, const core::NamedRows& changes,
                                        const core::Surroundings& wanted) {
    Assert(!overlays_.contains(stage));
    // A rebuild would call volatile functions again.
    const Size most_bytes =
        rollup_.analysis.remembers() ? SIZE_MAX : Size{1024} * std::max(work_mem, maintenance_work_mem);
    return publish(name, engine::surround(rollup_.stages.at(stage), workspace_.find(changes.name), wanted, most_bytes,
                                          workspace_));
}

core::NamedRows ServerMachine::apply_patch(const std::string& name, core::NodeId stage, const core::NamedRows& patch) {
    const core::Plan& plan = rollup_.analysis.plan.value();
    const catalog::StoredTable& stored = rollup_.stages.at(stage);
    const pg::Rows rows = workspace_.find(patch.name);
    OpenTable table(stored, effect_ == Effect::write ? RowExclusiveLock : AccessShareLock);
    table.require_types(rows.descriptor(), patch_prefix);
    const SignedChanges changes(table, core::positions(plan.layout(stage).value().columns, plan.nodes[stage].columns),
                                workspace_);

    std::optional<Writer> writer;
    pg::Rows added;
    if (effect_ == Effect::write) {
        writer.emplace(table);
    } else {
        added = workspace_.make(pg::describe(table.columns()));
    }
    pg::RowCounter::expect(rows.size());
    rows.each([&](TupleTableSlot* row) {
        pg::RowCounter::add(1);
        const bool keep = is_kept(row);
        const bool existed = tid_in(row) != nullptr;
        if (existed) table.fetch(tid_in(row));
        const RowView went = table.row();
        const RowView came = RowView::of(row, patch_prefix);
        changes.add(existed ? &went : nullptr, keep ? &came : nullptr);
        if (!writer) {
            if (keep) added.add(row->tts_values + patch_prefix, row->tts_isnull + patch_prefix);
        } else if (!existed) {
            if (keep) writer->insert(came);
        } else if (!keep) {
            writer->remove();
        } else if (!table.same_image(went, came)) {
            writer->update(came);
        }
    });
    if (writer) writer->close();
    table.close();
    if (writer) {
        pg::see_own_writes();
    } else {
        overlays_[stage] = core::overlaid("ONLY " + stored.sql, stored.names, patch, publish(name + "added_", added));
    }
    return publish(name, changes.rows);
}

}  // namespace rollup::engine
