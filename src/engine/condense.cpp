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

// Rows merge if their keys are the same bytes, and then their amounts are added. A group lies in one piece of memory,
// since finding it is mostly a wait for the processor's cache.
struct Group {
    uint64 hash;
    int32 copies;
    // For each field. Of a time it is where its span begins, and of a numeric that is summed its scale.
    Datum* keys;
    int128* amounts;  // for each sum; aligned only as palloc aligns, which a template would not know
    bool* nulls;
};

// Its functions are server calls, and it lives in the current memory context.
class Condenser {
public:
    Condenser(std::span<const Field> fields, int64 changes, const pg::Rows& out)
        : fields_(fields),
          out_(out),
          groups_(allocate<Group*>(std::min(changes, most_groups))),
          slots_(allocate<uint16>(pg_nextpower2_64(groups_.size() * 2))),
          values_(allocate<Datum>(fields.size()).data()),
          nulls_(allocate<bool>(fields.size()).data()),
          memory_(AllocSetContextCreate(CurrentMemoryContext, "rollup condensing", ALLOCSET_DEFAULT_SIZES)) {
        reader_.prepare(out.descriptor());
    }

    // Returns whether it is worth going on.
    bool take(Datum batch) {
        for (reader_.start(batch); reader_.next(values_, nulls_); rows_++) {
            take_row();
            if (count_ == groups_.size() && !flush_if_it_pays()) return false;
        }
        return !is_large() || flush_if_it_pays();
    }

    void take(const TupleTableSlot* row) {
        std::copy_n(row->tts_values, fields_.size(), values_);
        std::copy_n(row->tts_isnull, fields_.size(), nulls_);
        take_row();
        if (count_ == groups_.size() || is_large()) flush();
    }

    bool flush_if_it_pays() {
        const bool pays = rows_ <= few_changes || (tuplestore_tuple_count(out_.store()) + count_) * 2 <= rows_;
        if (pays) flush();
        return pays;
    }

    void flush() {
        for (Group* group : groups_.first(std::exchange(count_, 0))) emit(*group);
        std::ranges::fill(slots_, 0);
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

    // With all amounts zero.
    [[nodiscard]] Group* allocate_group() const {
        const size_t amounts = sums_.size() * sizeof(int128);
        const size_t keys = fields_.size() * sizeof(Datum);
        auto* group = static_cast<Group*>(palloc0(sizeof(Group) + keys + amounts + fields_.size()));
        char* rest = reinterpret_cast<char*>(group + 1);
        group->keys = reinterpret_cast<Datum*>(rest);
        group->amounts = reinterpret_cast<int128*>(rest + keys);
        group->nulls = reinterpret_cast<bool*>(rest + keys + amounts);
        return group;
    }

    // Returns false for a row that must stay by itself.
    bool read_row() {
        const Group row = *row_;
        uint64 hash = 0;
        int128* next_amount = row.amounts;
        for (size_t i = 0; const Field field : fields_) {
            Datum key = 0;
            int128 amount = 0;
            if (!(row.nulls[i] = nulls_[i])) {
                key = values_[i];
                if (!split(field, key, amount)) return false;
                hash = (std::rotl(hash, 29) ^ hash_of(field, key)) * 0x9E3779B97F4A7C15;
            }
            row.keys[i++] = key;
            if (field.is_sum()) *next_amount++ = amount;
        }
        row_->hash = hash;
        return true;
    }

    static bool split(const Field& field, Datum& key, int128& amount) {
        if (field.kind == Field::time) {
            if (const auto* span = field.spans->around(DatumGetTimestamp(key))) key = TimestampGetDatum(span->low);
        } else if (field.kind == Field::integer_sum) {
            amount = static_cast<int64>(std::exchange(key, 0));
        } else if (field.kind == Field::numeric_sum) {
            const pg::StoredNumeric number(key);
            key = number.tally_class();
            return number.add_to(amount, false);
        }
        return true;
    }

    static uint64 hash_of(const Field& field, Datum key) {
        if (field.kind != Field::by_reference) return key;
        return hash_bytes(reinterpret_cast<const unsigned char*>(key),
                          static_cast<int>(datumGetSize(key, false, field.length)));
    }

    [[nodiscard]] bool has_keys_of_row(const Group& group) const {
        for (size_t i = 0; i < fields_.size(); i++) {
            if (group.nulls[i] != row_->nulls[i]) return false;
            if (group.keys[i] != row_->keys[i] &&
                (fields_[i].kind != Field::by_reference ||
                 !datumIsEqual(group.keys[i], row_->keys[i], false, fields_[i].length)))
                return false;
        }
        return true;
    }

    Group& find_group() {
        for (size_t place = row_->hash >> 32U;; place++) {
            uint16& number = slots_[place & (slots_.size() - 1)];
            if (number == 0) {
                number = ++count_;
                return *(groups_[number - 1] = copy_keys_of_row());
            }
            Group& group = *groups_[number - 1];
            if (group.hash == row_->hash && has_keys_of_row(group)) return group;
        }
    }

    Group* copy_keys_of_row() {
        MemoryContext outer = MemoryContextSwitchTo(memory_);
        Group* group = allocate_group();
        group->hash = row_->hash;
        for (size_t i = 0; i < fields_.size(); i++) {
            const bool is_pointer = !(group->nulls[i] = row_->nulls[i]) && fields_[i].kind == Field::by_reference;
            group->keys[i] = datumCopy(row_->keys[i], !is_pointer, fields_[i].length);
        }
        MemoryContextSwitchTo(outer);
        return group;
    }

    // A total must fit its column's type.
    [[nodiscard]] bool has_room(const Group& group) const {
        for (size_t i = 0; i < sums_.size(); i++) {
            if (sums_[i].kind != Field::integer_sum) continue;
            const int128 beyond = int128{1} << (sums_[i].length * BITS_PER_BYTE - 1);
            const int128 total = group.amounts[i] + row_->amounts[i];
            if (total < -beyond || total >= beyond) return false;
        }
        return group.copies < PG_INT32_MAX;
    }

    void add_to(Group& group) {
        if (!has_room(group)) emit(group);
        for (size_t i = 0; i < sums_.size(); i++) group.amounts[i] += row_->amounts[i];
        group.copies++;
    }

    // Leaves the group empty.
    void emit(Group& group) {
        int128* amount = group.amounts;
        for (size_t i = 0; i < fields_.size(); i++) {
            nulls_[i] = group.nulls[i];
            values_[i] = group.keys[i];
            if (!fields_[i].is_sum()) continue;
            const int128 total = *amount;
            *amount++ = 0;
            if (nulls_[i]) continue;
            values_[i] = fields_[i].kind == Field::integer_sum
                             ? static_cast<Datum>(total)
                             : DirectFunctionCall2(numeric_round, pg::numeric_of_units(total), group.keys[i]);
        }
        Datum& sign = values_[fields_.size() - 1];
        sign = Int32GetDatum(DatumGetInt32(sign) * std::exchange(group.copies, 0));
        tuplestore_putvalues(out_.store(), out_.descriptor(), values_, nulls_);
    }

    static std::span<const Field> sums_in(std::span<const Field> fields) {
        const std::span<Field> sums = allocate<Field>(fields.size());
        return {sums.begin(), std::ranges::copy_if(fields, sums.begin(), &Field::is_sum).out};
    }

    std::span<const Field> fields_;  // with the sign last
    std::span<const Field> sums_ = sums_in(fields_);
    pg::Rows out_;
    std::span<Group*> groups_;
    std::span<uint16> slots_;  // a group's number from 1, by its hash
    Group* row_ = allocate_group();
    Datum* values_;
    bool* nulls_;
    MemoryContext memory_;  // of the groups
    log::BatchReader reader_{};
    uint16 count_ = 0;  // of the groups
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
