#include "live/live_scan.h"

#include "catalog/rights.h"
#include "engine/sealed.h"
#include "engine/server_machine.h"
#include "catalog/nodes.h"
#include "board/announce.h"

namespace rollup::live {
namespace {

constexpr int first_value_parameter = 3;
constexpr uint64 first_chunk = 16;
constexpr uint64 last_chunk = 16384;

}  // namespace

LiveScan::LiveScan(Oid table, Snapshot snapshot, std::vector<Condition> conditions)
    : rollup_(catalog::open_rollup(table)),
      snapshot_(snapshot),
      conditions_(std::move(conditions)),
      memory_(CurrentMemoryContext),
      cursor_memory_(pg::call(
          [] { return AllocSetContextCreate(CurrentMemoryContext, "rollup cursor", ALLOCSET_DEFAULT_SIZES); })),
      overlay_(memory_),
      meter_(rollup_->definition) {
    catalog::require_read_rights(rollup_->analysis.survey, rollup_->definition.owner);
}

void LiveScan::as_owner(const std::function<void()>& body) const {
    MemoryContext outer = MemoryContextSwitchTo(cursor_memory_);
    pg::with_snapshot(snapshot_, [&] { catalog::as_owner(rollup_->definition, body); });
    MemoryContextSwitchTo(outer);
}

// The conditions on those columns that have a name.
std::string LiveScan::where(const std::function<std::string(int)>& column) const {
    core::Strings terms;
    int parameter = first_value_parameter;
    for (const Condition& condition : conditions_) {
        const std::string name = column(condition.column);
        std::string term = condition_sql(condition, name, parameter);
        if (!name.empty()) terms.push_back(std::move(term));
    }
    return terms.empty() ? "" : core::all_of(terms);
}

void LiveScan::hold(const pg::Rows& rows) {
    held_ = rows;
    if (rows.store() == nullptr) return;
    held_slot_ = pg::call_in(memory_, [&] { return MakeSingleTupleTableSlot(rows.descriptor(), &TTSOpsMinimalTuple); });
}

pg::Select LiveScan::stored_rows(bool for_these_values) const {
    const catalog::StoredTable& table = rollup_->result;
    core::Strings conditions = replaced_.conditions();
    if (for_these_values && !conditions_.empty())
        conditions.push_back(where([&](int column) { return table.names[column]; }));
    return {core::select(core::operator+(table.names, {"ctid"}), "ONLY " + table.sql + " stored",
                         conditions.empty() ? "" : core::all_of(conditions)),
            pg::Planning::cached, parameters_};
}

// The rollup's query, with the conditions on some of its columns.
pg::Select LiveScan::query(const std::function<bool(int)>& is_limited) const {
    const Oid view = catalog::exact_query(rollup_->definition);
    const std::string conditions =
        where([&](int column) { return is_limited(column) ? pg::quote_name(pg::column_name(view, column + 1)) : ""; });
    return {core::select({"*"}, pg::relation_sql(view), conditions), pg::Planning::once, parameters_,
            looking_through(*rollup_)};
}

// Only the planner knows which conditions reach an index of a source, and how much they leave.
core::Narrowing LiveScan::narrowing() const {
    if (conditions_.empty()) return {};
    const auto is_key = [&](int column) { return !rollup_->stages_split_by.at(column).empty(); };
    const pg::Estimate whole = pg::estimate(query([](int) { return false; }), workspace_);
    const pg::Estimate wanted = pg::estimate(query([](int) { return true; }), workspace_);
    const pg::Estimate groups =
        std::ranges::all_of(conditions_, is_key, &Condition::column) ? wanted : pg::estimate(query(is_key), workspace_);
    const auto share = [](double piece, double all) { return piece < all ? piece / all : 1; };
    return {share(groups.rows, whole.rows), share(wanted.cost, whole.cost)};
}

void LiveScan::run_query(bool for_these_values) {
    const pg::Select select = query([&](int) { return for_these_values; });
    engine::Sealed sealed(*rollup_, catalog::read_control(rollup_->definition.table, snapshot_));
    if (sealed.possible()) {
        const pg::Rows fresh = pg::run(select, workspace_);
        pg::Rows stored;
        pg::without_forced_row_security([&] { stored = pg::run(stored_rows(for_these_values), workspace_); });
        hold(workspace_.make(fresh.descriptor()));
        for (const bool want_sealed : {true, false}) {
            (want_sealed ? stored : fresh).each([&](TupleTableSlot* row) {
                if (sealed.holds(engine::RowView::of(row)) == want_sealed) held_.add(row->tts_values, row->tts_isnull);
            });
        }
    } else if (for_these_values) {
        hold(workspace_.make(cursor_.emplace(select, workspace_).descriptor()));
        chunk_ = first_chunk;
    } else {
        hold(pg::run(select, workspace_));
    }
}

engine::OnlyGroups LiveScan::wanted_groups() const {
    engine::OnlyGroups groups{{}, std::span(parameters_).subspan(first_value_parameter - 1)};
    for (const Condition& condition : conditions_) {
        for (const auto& split : rollup_->stages_split_by.at(condition.column)) {
            if (groups.conditions.contains(split.first)) continue;
            groups.conditions[split.first] = where([&](int column) {
                const auto& keys = rollup_->stages_split_by.at(column);
                return keys.contains(split.first) ? core::name(keys.at(split.first)) : "";
            });
        }
    }
    groups.tests = key_tests();
    return groups;
}

std::vector<engine::KeyTest> LiveScan::key_tests() const {
    const analyze::Analysis& analysis = rollup_->analysis;
    std::vector<engine::KeyTest> tests;
    auto value = parameters_.begin() + first_value_parameter - 1;
    for (const Condition& condition : conditions_) {
        if (condition.kind == Condition::compare && core::holds(analysis.group_keys, condition.column))
            tests.push_back({analysis.plan.value().output[condition.column], condition.op, *value});
        if (condition.op != InvalidOid) ++value;
    }
    return tests;
}

// Returns false if the changes must be merged for this read, or the query run.
bool LiveScan::start_direct_read() {
    if (!DirectRead::suits(*rollup_, conditions_)) return false;
    const std::shared_ptr<Pending> pending = Pending::of(rollup_, snapshot_);
    if (!pending) return false;
    // Sifting reads all the changes. A scan that starts again would do so for each value, so it merges them once.
    const bool starts_again = way_.has_value();
    if (!pending->is_empty() && !pending->has_patch() && (starts_again || pending->may_reach(*rollup_, key_tests()))) {
        if (!pending->has_lasted()) return false;
        as_owner([&] {
            if (const auto patch = overlay_.patch(*rollup_)) pending->keep(*patch);
        });
        if (!pending->has_patch()) return false;
    }
    if (!pending->is_empty() && rollup_->definition.options.policy.kind == core::Policy::lazy)
        board::announce_now(rollup_->definition.table);
    MemoryContext outer = MemoryContextSwitchTo(memory_);
    if (!direct_read_) direct_read_.emplace(*rollup_, conditions_, snapshot_);
    MemoryContextSwitchTo(cursor_memory_);
    direct_read_->start(std::span(parameters_).subspan(first_value_parameter - 1),
                        pending->has_patch() ? pending : nullptr);
    MemoryContextSwitchTo(outer);
    way_ = pending->has_patch() ? Way::merged : Way::stored;
    return true;
}

void LiveScan::choose_way(bool for_these_values) {
    const engine::OnlyGroups groups = for_these_values ? wanted_groups() : engine::OnlyGroups{};
    const std::optional<pg::Rows> patch =
        overlay_.patch(*rollup_, groups, [&] { return for_these_values ? narrowing() : core::Narrowing{}; });
    way_ = !patch ? Way::query : patch->size() > 0 ? Way::merged : Way::stored;
    serves_any_values_ = patch ? groups.conditions.empty() : !for_these_values;
    replaced_ = {};
    if (!patch) return run_query(for_these_values);
    hold(*patch);
    if (way_ == Way::merged) replaced_ = ReplacedRows(held_, workspace_);
}

void LiveScan::end_cursor() {
    // Ending a query may run its functions' cleanup.
    if (cursor_ && way_ == Way::query) as_owner([&] { cursor_->close(); });
    if (cursor_ && way_ != Way::query) cursor_->close();
    cursor_.reset();
}

void LiveScan::start(const std::vector<pg::Parameter>& values) {
    const TimestampTz since = GetCurrentTimestamp();
    end_cursor();
    MemoryContextReset(cursor_memory_);
    parameters_ = engine::clock_parameters(0);
    for (pg::Parameter value : values) {
        if (!value.is_null) {
            value.value = pg::call_in(cursor_memory_, [&] {
                return datumCopy(value.value, get_typbyval(value.type), get_typlen(value.type));
            });
        }
        parameters_.push_back(value);
    }
    reads_directly_ = !serves_any_values_ && start_direct_read();
    if (!reads_directly_) start_cursor();
    meter_.started(since);
}

void LiveScan::start_cursor() {
    as_owner([&] {
        // A scan that starts twice is likely to start many times, so the second start does the work for all values.
        if (!serves_any_values_) choose_way(!way_.has_value());
        if (way_ == Way::query) return;
        replaced_.guide_planner();
        pg::without_forced_row_security([&] { cursor_.emplace(stored_rows(true), workspace_); });
    });
    if (held_.size() > 0) held_.rewind();
}

std::optional<engine::RowView> LiveScan::next_stored() {
    while (TupleTableSlot* row = cursor_->next()) {
        if (!replaced_.contains(row->tts_values[row->tts_nvalid - 1])) return engine::RowView::of(row);
    }
    end_cursor();
    return std::nullopt;
}

std::optional<engine::RowView> LiveScan::next_held() {
    const auto advance = [&] {
        MemoryContext outer = MemoryContextSwitchTo(memory_);
        const bool found = held_.next(held_slot_);
        MemoryContextSwitchTo(outer);
        return found;
    };
    while (held_.size() > 0 && advance()) {
        if (way_ == Way::query) return engine::RowView::of(held_slot_);
        if (engine::is_kept(held_slot_)) return engine::RowView::of(held_slot_, engine::patch_prefix);
    }
    return std::nullopt;
}

std::optional<engine::RowView> LiveScan::next() {
    if (reads_directly_) return direct_read_.value().next();
    if (way_ != Way::query && cursor_) {
        if (const auto row = next_stored()) return row;
    }
    if (const auto row = next_held(); row || !cursor_) return row;

    // The query runs as the owner and the reader's does not, so they take turns. A LIMIT stops it early.
    pg::call(tuplestore_clear, held_.store());
    uint64 fetched = 0;
    as_owner([&] { fetched = cursor_->fetch(held_, chunk_); });
    if (fetched < chunk_) end_cursor();
    chunk_ = std::min(chunk_ * 4, last_chunk);
    return next_held();
}

void LiveScan::close() {
    end_cursor();
    if (direct_read_) direct_read_->close();
    overlay_.close();
    workspace_.close();
    meter_.finish(catalog::ReadMeter::live, way_ == Way::query);
}

}  // namespace rollup::live
