#include "engine/condense.h"

#include "log/batch.h"
#include "log/batch_scan.h"
#include "pg/nodes.h"
#include "pg/numeric.h"
#include "pg/time_spans.h"

namespace rollup::engine {
namespace {

constexpr int64 most_groups = 16384;
constexpr int64 few_changes = 64;

struct Field {
    enum Kind { by_value, by_reference, time, integer_sum, numeric_sum };
    Kind kind;
    int16 length;
    pg::TimeSpans* spans = nullptr;

    [[nodiscard]] bool is_sum() const { return kind >= integer_sum; }
};

// A field of a row or of a group. Rows merge if their keys are the same bytes, and then their amounts are added.
struct Cell {
    int128 amount;  // aligned only as palloc aligns, which a template such as std::exchange would not know
    Datum key;      // of a time, where its span begins; of a numeric that is summed, its scale
    bool is_null;
};

struct Group {
    uint64 hash;
    int32 copies;
    Cell* cells;
};

// Its functions are server calls, and it lives in the current memory context.
class Condenser {
public:
    Condenser(std::span<const Field> fields, int64 changes, const pg::Rows& out)
        : fields_(fields),
          out_(out),
          capacity_(std::min(changes, most_groups)),
          slots_(allocate<Group*>(pg_nextpower2_64(capacity_ * 2))),
          row_(allocate<Cell>(fields.size())),
          values_(allocate<Datum>(fields.size()).data()),
          nulls_(allocate<bool>(fields.size()).data()),
          memory_(AllocSetContextCreate(CurrentMemoryContext, "rollup condensing", ALLOCSET_DEFAULT_SIZES)) {
        reader_.prepare(out.descriptor());
    }

    // Returns whether it is worth going on.
    bool take(Datum batch) {
        for (reader_.start(batch); reader_.next(values_, nulls_); rows_++) {
            take_row();
            if (groups_ == capacity_ && !flush_if_it_pays()) return false;
        }
        return !is_large() || flush_if_it_pays();
    }

    void take(const TupleTableSlot* row) {
        std::copy_n(row->tts_values, fields_.size(), values_);
        std::copy_n(row->tts_isnull, fields_.size(), nulls_);
        take_row();
        if (groups_ == capacity_ || is_large()) flush();
    }

    bool flush_if_it_pays() {
        const bool pays = rows_ <= few_changes || (tuplestore_tuple_count(out_.store()) + groups_) * 2 <= rows_;
        if (pays) flush();
        return pays;
    }

    void flush() {
        for (Group*& group : slots_) {
            if (group != nullptr) emit(*std::exchange(group, nullptr));
        }
        groups_ = 0;
        MemoryContextReset(memory_);
    }

private:
    [[nodiscard]] bool is_large() const { return MemoryContextMemAllocated(memory_, false) >= work_mem * Size{1024}; }

    void take_row() {
        read_row() ? add_to(find_group()) : tuplestore_putvalues(out_.store(), out_.descriptor(), values_, nulls_);
    }

    template <typename T>
    static std::span<T> allocate(size_t count) {
        return {static_cast<T*>(palloc0(sizeof(T) * count)), count};  // NOLINT(bugprone-sizeof-expression)
    }

    // Returns false for a row that must stay by itself.
    bool read_row() {
        hash_ = 0;
        for (size_t i = 0; i < fields_.size(); i++) {
            Cell& cell = row_[i] = {0, nulls_[i] ? 0 : values_[i], nulls_[i]};
            const Field& field = fields_[i];
            if (cell.is_null) continue;
            if (field.kind == Field::time) {
                if (const auto* span = field.spans->around(DatumGetTimestamp(cell.key)))
                    cell.key = TimestampGetDatum(span->low);
            } else if (field.kind == Field::integer_sum) {
                cell.amount = static_cast<int64>(std::exchange(cell.key, 0));
            } else if (field.kind == Field::numeric_sum) {
                const pg::StoredNumeric number(cell.key);
                if (!number.add_to(cell.amount, false)) return false;
                cell.key = number.tally_class();
            }
            const uint64 piece = field.kind != Field::by_reference
                                     ? cell.key
                                     : hash_bytes(reinterpret_cast<const unsigned char*>(cell.key),
                                                  static_cast<int>(datumGetSize(cell.key, false, field.length)));
            hash_ = (std::rotl(hash_, 29) ^ piece) * 0x9E3779B97F4A7C15;
        }
        return true;
    }

    [[nodiscard]] bool has_keys_of_row(const Group& group) const {
        for (size_t i = 0; i < fields_.size(); i++) {
            const Cell& a = group.cells[i];
            const Cell& b = row_[i];
            if (a.is_null != b.is_null) return false;
            if (a.key != b.key &&
                (fields_[i].kind != Field::by_reference || !datumIsEqual(a.key, b.key, false, fields_[i].length)))
                return false;
        }
        return true;
    }

    Group& find_group() {
        for (size_t place = hash_ >> 32U;; place++) {
            Group*& group = slots_[place & (slots_.size() - 1)];
            if (group == nullptr) return *(group = make_group());
            if (group->hash == hash_ && has_keys_of_row(*group)) return *group;
        }
    }

    Group* make_group() {
        MemoryContext outer = MemoryContextSwitchTo(memory_);
        auto* group = new (palloc(sizeof(Group))) Group{hash_, 0, allocate<Cell>(fields_.size()).data()};
        for (size_t i = 0; i < fields_.size(); i++) {
            const bool is_pointer = fields_[i].kind == Field::by_reference && !row_[i].is_null;
            group->cells[i] = {0, datumCopy(row_[i].key, !is_pointer, fields_[i].length), row_[i].is_null};
        }
        MemoryContextSwitchTo(outer);
        groups_++;
        return group;
    }

    // A total must fit its column's type.
    [[nodiscard]] bool has_room(const Group& group) const {
        for (size_t i = 0; i < fields_.size(); i++) {
            if (fields_[i].kind != Field::integer_sum) continue;
            const int128 beyond = int128{1} << (fields_[i].length * BITS_PER_BYTE - 1);
            const int128 total = group.cells[i].amount + row_[i].amount;
            if (total < -beyond || total >= beyond) return false;
        }
        return group.copies < PG_INT32_MAX;
    }

    void add_to(Group& group) {
        if (!has_room(group)) emit(group);
        for (size_t i = 0; i < fields_.size(); i++) group.cells[i].amount += row_[i].amount;
        group.copies++;
    }

    // Leaves the group empty.
    void emit(Group& group) {
        for (size_t i = 0; i < fields_.size(); i++) {
            Cell& cell = group.cells[i];
            const int128 total = cell.amount;
            cell.amount = 0;
            nulls_[i] = cell.is_null;
            values_[i] = cell.is_null || !fields_[i].is_sum() ? cell.key
                         : fields_[i].kind == Field::integer_sum
                             ? static_cast<Datum>(total)
                             : DirectFunctionCall2(numeric_round, pg::numeric_of_units(total), cell.key);
        }
        Datum& sign = values_[fields_.size() - 1];
        sign = Int32GetDatum(DatumGetInt32(sign) * std::exchange(group.copies, 0));
        tuplestore_putvalues(out_.store(), out_.descriptor(), values_, nulls_);
    }

    std::span<const Field> fields_;  // with the sign last
    pg::Rows out_;
    int64 capacity_;
    std::span<Group*> slots_;
    std::span<Cell> row_;
    Datum* values_;
    bool* nulls_;
    MemoryContext memory_;  // of the groups
    log::BatchReader reader_{};
    uint64 hash_ = 0;
    int64 groups_ = 0;
    int64 rows_ = 0;
};

std::optional<Field> field_for(const FormData_pg_attribute& column, int attribute, const core::Condensing& how) {
    const Oid type = column.atttypid;
    if (how.summed.contains(attribute)) {
        if (type == NUMERICOID) return Field{Field::numeric_sum, column.attlen};
        if (!core::holds(std::array<Oid, 4>{INT2OID, INT4OID, INT8OID, MONEYOID}, type)) return std::nullopt;
        return Field{Field::integer_sum, column.attlen};
    }
    if (!how.spans.contains(attribute))
        return Field{column.attbyval ? Field::by_value : Field::by_reference, column.attlen};
    return Field{Field::time, column.attlen,
                 new (pg::call(palloc, sizeof(pg::TimeSpans)))
                     pg::TimeSpans(type == TIMESTAMPTZOID ? session_timezone : nullptr, how.spans.at(attribute))};
}

// With the sign last. Empty if one cannot be condensed.
std::vector<Field> fields_for(TupleDesc rows, const std::function<int(int)>& attribute_at,
                              const core::Condensing& how) {
    std::vector<Field> fields;
    for (int position = 0; position + 1 < rows->natts; position++) {
        const auto field = field_for(*TupleDescAttr(rows, position), attribute_at(position), how);
        if (!field) return {};
        fields.push_back(*field);
    }
    fields.push_back({Field::by_value, sizeof(int32)});
    return fields;
}

Condenser* make_condenser(std::span<const Field> fields, int64 changes, const pg::Rows& out) {
    return pg::call([&] { return new (palloc(sizeof(Condenser))) Condenser(fields, changes, out); });
}

}  // namespace

std::optional<pg::Rows> condense(const pg::Rows& packed, const std::set<int>& attributes, const core::Condensing& how,
                                 pg::Workspace& workspace) {
    const pg::ScratchMemory scratch;
    const auto fields = fields_for(
        packed.descriptor(), [&](int position) { return *std::next(attributes.begin(), position); }, how);
    if (fields.empty()) return std::nullopt;
    const pg::Rows rows = workspace.make(packed.descriptor());
    Condenser* condenser = make_condenser(fields, packed.size(), rows);
    bool pays = true;
    log::each_batch(packed, [&](Datum batch) { pays = pays && pg::call([&] { return condenser->take(batch); }); });
    return pays && pg::call([&] { return condenser->flush_if_it_pays(); }) ? std::optional(rows) : std::nullopt;
}

std::optional<pg::Rows> condense(pg::Cursor& cursor, const core::Condensing& how, pg::Workspace& workspace) {
    const pg::ScratchMemory scratch;
    const auto fields = fields_for(
        cursor.descriptor(), [](int position) { return position; }, how);
    if (fields.empty()) return std::nullopt;
    const pg::Rows rows = workspace.make(cursor.descriptor());
    Condenser* condenser = make_condenser(fields, most_groups, rows);
    const pg::ScratchMemory for_one_row;
    while (const TupleTableSlot* row = cursor.next()) {
        pg::call([&] { condenser->take(row); });
        MemoryContextReset(CurrentMemoryContext);
    }
    pg::call([&] { condenser->flush(); });
    return rows;
}

}  // namespace rollup::engine
