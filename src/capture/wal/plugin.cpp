#include "capture/wal/plugin.h"

#include "capture/targets.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/restore.h"

namespace rollup::capture {
namespace {

enum SpoolField {
    spool_delta,
    spool_writer,
    spool_at,
    spool_source,
    spool_changes,
    spool_batch,
    spool_marker,
    spool_width
};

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
        for (const Target& target : targets.list) {
            if (!target.from_wal) continue;
            Open& batch = open_for(target);
            if (lacks_old) {
                batch.marker = fmt::format("the replica identity of {} was not FULL", pg::relation_sql(table->rd_id));
            } else if (!went || !came ||
                       log::differ(target.columns, {went->values, went->nulls}, {came->values, came->nulls})) {
                if (went) add(batch, target, *went, false);
                if (came) add(batch, target, *came, true);
            }
        }
    }

    void commit() {
        for (auto& [key, batch] : open_) spool(key, batch);
        open_.clear();
    }

private:
    using Key = std::pair<Oid, int>;  // the delta table and the source
    struct Open {
        log::BatchColumns columns;
        bool keeps_values = false;
        log::BatchWriter rows;
        int changes = 0;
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

    Open& open_for(const Target& target) {
        const Key key{target.delta, target.source};
        Open& batch = open_[key];
        // One transaction may alter a table between its writes.
        const auto same = [](const log::BatchColumn& a, const log::BatchColumn& b) {
            return a.number == b.number && a.type == b.type;
        };
        if (!batch.rows.has_begun() || !std::ranges::equal(batch.columns, target.columns, same)) {
            spool(key, batch);
            batch.columns = target.columns;
            batch.keeps_values = target.keeps_values;
            batch.rows.begin(target.delta, target.columns);
        }
        return batch;
    }

    void add(Open& batch, const Target& target, const pg::RowBuffer& row, bool came) {
        if (target.keeps_values && !batch.rows.add(target.columns, {row.values, row.nulls}, came)) {
            batch.marker = "a changed row was too large to keep";
        } else if (++batch.changes == log::max_batch_changes || batch.rows.is_full()) {
            spool({target.delta, target.source}, batch);
            batch.rows.begin(target.delta, target.columns);
        }
    }

    void spool(const Key& key, Open& batch) {
        if (batch.changes == 0 && batch.marker.empty()) return;
        const Datum marker = batch.marker.empty() ? 0 : pg::to_text(std::exchange(batch.marker, ""));
        std::array<Datum, spool_width> values{ObjectIdGetDatum(key.first),
                                              UInt64GetDatum(log::full_id(transaction_->xid)),
                                              TimestampTzGetDatum(transaction_->xact_time.commit_time),
                                              Int32GetDatum(key.second),
                                              Int32GetDatum(std::exchange(batch.changes, 0)),
                                              batch.rows.finish(),
                                              marker};
        std::array<bool, spool_width> nulls{false, false, false, false, false, !batch.keeps_values, marker == 0};
        spool_.add(values.data(), nulls.data());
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

void collect(XLogRecPtr position, const std::function<void()>& peek,
             const std::function<void(Oid delta, const log::DeltaRow&)>& store) {
    pg::Workspace workspace;
    const pg::Rows spool = workspace.make(pg::describe({{"delta", OIDOID},
                                                        {"writer", XID8OID},
                                                        {"at", TIMESTAMPTZOID},
                                                        {"source", INT4OID},
                                                        {"changes", INT4OID},
                                                        {"batch", log::batch_type()},
                                                        {"marker", TEXTOID}}));
    {
        Collector collecting(position, spool);
        const pg::Restore stop(collector, &collecting);
        peek();
    }
    spool.each([&](TupleTableSlot* row) {
        const auto value = [&](SpoolField field) { return row->tts_isnull[field] ? 0 : row->tts_values[field]; };
        store(DatumGetObjectId(value(spool_delta)),
              {DatumGetTimestampTz(value(spool_at)), DatumGetInt32(value(spool_source)),
               DatumGetInt32(value(spool_changes)), value(spool_batch), value(spool_marker),
               DatumGetUInt64(value(spool_writer))});
    });
    workspace.close();
}

}  // namespace rollup::capture
