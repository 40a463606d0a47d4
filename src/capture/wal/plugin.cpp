#include "capture/wal/plugin.h"

#include "capture/targets.h"
#include "catalog/own_tables.h"
#include "log/entry.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/restore.h"

namespace rollup::capture {
namespace {

class Collector {
public:
    Collector(XLogRecPtr position, const pg::Rows& spool) : position_(position), spool_(spool) {}

    void change(const ReorderBufferTXN& transaction, Relation table, ReorderBufferChange& change) {
        if (transaction.end_lsn <= position_) return;
        transaction_ = &transaction;
        const Targets& targets = targets_of(table);
        if (std::ranges::none_of(targets.list, &Target::from_wal)) return;

        const pg::ScratchMemory scratch;
        HeapTuple old_tuple = pg::tuple_of(change.data.tp.oldtuple);
        const bool lacks_old = change.action != REORDER_BUFFER_CHANGE_INSERT &&
                               (old_tuple == nullptr || table->rd_rel->relreplident != REPLICA_IDENTITY_FULL);
        const std::optional<pg::RowBuffer> went = deform(table, old_tuple);
        const std::optional<pg::RowBuffer> came = deform(table, pg::tuple_of(change.data.tp.newtuple));
        if (went && came) take_unchanged(table, *went, *came);
        const auto values = [](const std::optional<pg::RowBuffer>& row) {
            return row ? log::RowValues{row->values, row->nulls} : log::RowValues{};
        };
        const log::Change made{values(went), values(came)};
        for (const Target& target : targets.list) {
            if (!target.from_wal) continue;
            if (lacks_old) {
                open_for(target, false).marker =
                    fmt::format("the replica identity of {} was not FULL", pg::relation_sql(table->rd_id));
            } else if (!made.is_update() || log::differ(target.columns, made.went, made.came)) {
                add(target, made);
            }
        }
    }

    void commit() {
        for (auto& [key, batch] : open_) spool(key, batch);
        open_.clear();
    }

private:
    using Key = std::pair<int64, bool>;  // the stream, and whether the batch is for updates

    struct Open {
        log::BatchWriter rows;
        std::string marker;
    };

    static std::optional<pg::RowBuffer> deform(Relation table, HeapTuple tuple) {
        if (tuple == nullptr) return std::nullopt;
        const pg::RowBuffer row(table->rd_att->natts);
        pg::call(heap_deform_tuple, tuple, table->rd_att, row.values, row.nulls);
        return row;
    }

    // The WAL does not repeat a long value that an update left alone, but the old row has it.
    static void take_unchanged(Relation table, const pg::RowBuffer& went, const pg::RowBuffer& came) {
        for (int i = 0; i < table->rd_att->natts; i++) {
            if (came.nulls[i] || TupleDescAttr(table->rd_att, i)->attlen != -1) continue;
            if (VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(came.values[i]))) came.set(i, went.values[i], went.nulls[i]);
        }
    }

    Open& open_for(const Target& target, bool is_update) {
        const Key key{target.stream.key(), is_update};
        Open& batch = open_[key];
        // One transaction may alter a table between its writes.
        if (!batch.rows.has_columns(target.columns)) {
            spool(key, batch);
            batch.rows.begin(target.columns);
            board::announce(target.audience);
        }
        return batch;
    }

    void add(const Target& target, const log::Change& made) {
        Open& batch = open_for(target, made.is_update());
        if (!batch.rows.add(target.columns, made)) {
            batch.marker = log::too_large;
        } else if (batch.rows.is_full()) {
            spool({target.stream.key(), made.is_update()}, batch);
            batch.rows.begin(target.columns);
        }
    }

    void spool(const Key& key, Open& batch) {
        if (batch.rows.rows() == 0 && batch.marker.empty()) return;
        const Datum marker = batch.marker.empty() ? 0 : pg::to_text(std::exchange(batch.marker, ""));
        log::EntryRow row(key.first, {transaction_->xact_time.commit_time, 0, batch.rows.rows(), key.second,
                                      batch.rows.finish(), marker, log::full_id(transaction_->xid), core::last_number});
        spool_.add(row.values.data(), row.nulls.data());
    }

    XLogRecPtr position_;
    pg::Rows spool_;
    const ReorderBufferTXN* transaction_ = nullptr;
    std::map<Key, Open> open_;
};

Collector* collector = nullptr;

}  // namespace

void set_plugin_callbacks(OutputPluginCallbacks& callbacks) {
    callbacks.startup_cb = [](LogicalDecodingContext*, OutputPluginOptions* options, bool) {
        options->output_type = OUTPUT_PLUGIN_BINARY_OUTPUT;
    };
    callbacks.begin_cb = [](LogicalDecodingContext*, ReorderBufferTXN*) {};
    callbacks.change_cb = [](LogicalDecodingContext*, ReorderBufferTXN* transaction, Relation table,
                             ReorderBufferChange* change) {
        if (collector != nullptr) pg::boundary([&] { collector->change(*transaction, table, *change); });
    };
    callbacks.commit_cb = [](LogicalDecodingContext*, ReorderBufferTXN*, XLogRecPtr) {
        if (collector != nullptr) pg::boundary([] { collector->commit(); });
    };
}

void collect(XLogRecPtr position, const std::function<void()>& peek) {
    pg::Workspace workspace;
    const pg::Rows spool = workspace.make(
        pg::call(CreateTupleDescCopy, pg::OpenRelation(catalog::own_table("log"), RowExclusiveLock)->rd_att));
    {
        Collector collecting(position, spool);
        const pg::Restore stop(collector, &collecting);
        peek();
    }
    spool.each([&](TupleTableSlot* row) {
        log::append(log::Stream::of_key(DatumGetInt64(row->tts_values[log::field::stream])), log::entry_in(row),
                    pg::call(GetCurrentCommandId, true));
    });
    workspace.close();
}

}  // namespace rollup::capture
