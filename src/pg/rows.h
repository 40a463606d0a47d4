// Rows that one statement hands to the next. They spill to disk past work_mem.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

struct Column {
    std::string name;
    Oid type;
    Oid collation = InvalidOid;
};
TupleDesc describe(const std::vector<Column>& columns);

// A handle: the rows belong to the Workspace that made them.
class Rows {
public:
    Rows() = default;
    Rows(TupleDesc descriptor, Tuplestorestate* store) : descriptor_(descriptor), store_(store) {}

    [[nodiscard]] TupleDesc descriptor() const { return descriptor_; }
    [[nodiscard]] Tuplestorestate* store() const { return store_; }
    [[nodiscard]] int64 size() const {
        return count_ >= 0 ? count_ : store_ != nullptr ? tuplestore_tuple_count(store_) : 0;
    }

    // A handle whose size() is `count`, for a store that holds the rows in packed form. Only statements can read such
    // rows.
    [[nodiscard]] Rows standing_for(int64 count) const {
        Rows rows = *this;
        rows.count_ = count;
        return rows;
    }

    void add(Datum* values, bool* nulls) const { call(tuplestore_putvalues, store_, descriptor_, values, nulls); }
    void rewind() const;
    bool next(TupleTableSlot* slot) const;

    // Visits each row with all of its values at hand. What `visit` allocates is freed after each row.
    void each(const std::function<void(TupleTableSlot*)>& visit) const;

private:
    TupleDesc descriptor_ = nullptr;
    Tuplestorestate* store_ = nullptr;
    int64 count_ = -1;
};

// Owns sets of rows, and the names by which SQL reads them. They outlive any subtransaction begun after it was made.
class Workspace {
public:
    Workspace();

    Rows make(TupleDesc descriptor);

    // Lets statements read the rows, as they are now, by a name. An earlier holder of the name loses it.
    void publish(const std::string& name, const Rows& rows);
    // Frees the rows that have this name, if any do.
    void discard(const std::string& name);
    [[nodiscard]] Rows find(const std::string& name) const { return named_.at(name); }
    [[nodiscard]] const std::map<std::string, Rows>& named() const { return named_; }
    [[nodiscard]] const std::vector<Tuplestorestate*>& stores() const { return stores_; }
    [[nodiscard]] QueryEnvironment* environment() const { return environment_; }
    [[nodiscard]] MemoryContext memory() const { return memory_; }

    // Frees everything. After an error this is left to the rollback.
    void close();

private:
    MemoryContext memory_;
    ResourceOwner owner_ = CurrentResourceOwner;
    QueryEnvironment* environment_;
    std::vector<Tuplestorestate*> stores_;
    std::map<std::string, Rows> named_;
};

// Runs server code with its allocations in `context`.
template <typename Body>
auto call_in(MemoryContext context, Body body) {
    return call([&] {
        MemoryContext outer = MemoryContextSwitchTo(context);
        auto result = body();
        MemoryContextSwitchTo(outer);
        return result;
    });
}

// Visits the rows of a table that the snapshot sees, each with all of its values at hand.
void each_row(Relation table, Snapshot snapshot, const std::function<void(TupleTableSlot*)>& visit);

inline Datum detoasted(Datum value) {
    return PointerGetDatum(call([&] { return PG_DETOAST_DATUM(value); }));
}

// The elements of an array without NULLs, whose type is passed by value and has the size of T.
template <typename T>
std::vector<T> elements(Datum datum) {
    ArrayType* array = call([&] { return DatumGetArrayTypeP(datum); });
    const auto* first = reinterpret_cast<const T*>(ARR_DATA_PTR(array));
    return {first, first + (ARR_NDIM(array) == 0 ? 0 : ARR_DIMS(array)[0])};
}

// The values of one row under construction.
class RowBuffer {
public:
    explicit RowBuffer(int width)
        : values(static_cast<Datum*>(call(palloc0, sizeof(Datum) * width))),
          nulls(static_cast<bool*>(call(palloc0, sizeof(bool) * width))) {}

    void set(int column, Datum value, bool is_null = false) const {
        values[column] = value;
        nulls[column] = is_null;
    }

    Datum* values;
    bool* nulls;
};

}  // namespace rollup::pg
