#include "pg/rows.h"

#include "pg/nodes.h"

namespace rollup::pg {

TupleDesc describe(const std::vector<Column>& columns) {
    return call([&] {
        TupleDesc descriptor = CreateTemplateTupleDesc(static_cast<int>(columns.size()));
        AttrNumber number = 0;
        for (const Column& column : columns) {
            TupleDescInitEntry(descriptor, ++number, column.name.c_str(), column.type, -1, 0);
            if (column.collation != InvalidOid) TupleDescInitEntryCollation(descriptor, number, column.collation);
        }
        return descriptor;
    });
}

void Rows::rewind() const {
    call(tuplestore_select_read_pointer, store_, 0);
    call(tuplestore_rescan, store_);
}

bool Rows::next(TupleTableSlot* slot) const {
    return call([&] {
        CHECK_FOR_INTERRUPTS();
        if (!tuplestore_gettupleslot(store_, true, false, slot)) return false;
        slot_getallattrs(slot);
        return true;
    });
}

void Rows::each(const std::function<void(TupleTableSlot*)>& visit) const {
    if (size() == 0) return;
    TupleTableSlot* slot = call(MakeSingleTupleTableSlot, descriptor_, &TTSOpsMinimalTuple);
    rewind();
    {
        const ScratchMemory scratch;
        while (next(slot)) {
            visit(slot);
            ExecClearTuple(slot);
            MemoryContextReset(CurrentMemoryContext);
        }
    }
    call(ExecDropSingleTupleTableSlot, slot);
}

void each_row(Relation table, Snapshot snapshot, const std::function<void(TupleTableSlot*)>& visit) {
    TupleTableSlot* row = call(table_slot_create, table, nullptr);
    TableScanDesc scan = call([&] { return table_beginscan(table, snapshot, 0, nullptr); });
    const auto next = [&] {
        CHECK_FOR_INTERRUPTS();
        if (!table_scan_getnextslot(scan, ForwardScanDirection, row)) return false;
        slot_getallattrs(row);
        return true;
    };
    while (call(next)) visit(row);
    call([&] {
        table_endscan(scan);
        ExecDropSingleTupleTableSlot(row);
    });
}

Workspace::Workspace()
    : memory_(call([] { return AllocSetContextCreate(CurrentMemoryContext, "rollup rows", ALLOCSET_DEFAULT_SIZES); })),
      environment_(call_in(memory_, [] { return create_queryEnv(); })) {}

Rows Workspace::make(TupleDesc descriptor) {
    // A store charges its temporary files to the resource owner that was current when it began.
    ResourceOwner current = std::exchange(CurrentResourceOwner, owner_);
    stores_.push_back(call_in(memory_, [] { return tuplestore_begin_heap(false, false, work_mem); }));
    CurrentResourceOwner = current;
    return {call_in(memory_, [&] { return CreateTupleDescCopy(descriptor); }), stores_.back()};
}

void Workspace::publish(const std::string& name, const Rows& rows) {
    named_[name] = rows;
    call_in(memory_, [&] {
        auto* relation = static_cast<EphemeralNamedRelation>(palloc0(sizeof(EphemeralNamedRelationData)));
        relation->md.name = pstrdup(name.c_str());
        relation->md.tupdesc = rows.descriptor();
        relation->md.enrtype = ENR_NAMED_TUPLESTORE;
        relation->md.enrtuples = static_cast<double>(rows.size());
        relation->reldata = rows.store();
        unregister_ENR(environment_, name.c_str());
        register_ENR(environment_, relation);
        return relation;
    });
}

void Workspace::discard(const std::string& name) {
    const auto held = named_.extract(name);
    if (held.empty()) return;
    std::erase(stores_, held.mapped().store());
    call(unregister_ENR, environment_, name.c_str());
    call(tuplestore_end, held.mapped().store());
}

void Workspace::close() {
    for (Tuplestorestate* store : std::exchange(stores_, {})) call(tuplestore_end, store);
    named_.clear();
    call(MemoryContextDelete, std::exchange(memory_, nullptr));
}

}  // namespace rollup::pg
