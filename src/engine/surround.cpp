// Goes through the sorted changes and the stored rows side by side. All that it holds in memory are the rows that went
// from one group of peers, or from one partition that is read whole.
//
// Changes share a stretch if the rings before one would hold a row that comes before the end of what the other
// affects. So no row is affected in two stretches, the rings before a change hold no other change, and the work is
// linear in the rows that are returned.
#include "engine/surround.h"

#include "engine/ordered_scan.h"
#include "pg/nodes.h"
#include "pg/select.h"

namespace rollup::engine {
namespace {

// Says which ring each row is in, as a scan goes outward from a change.
class Rings {
public:
    Rings(const std::vector<core::Surroundings::Ring>& rings, const RowOrder& order, ScanDirection direction,
          pg::Workspace& workspace)
        : rings_(rings), order_(order), direction_(direction), edge_(order), last_(order) {
        for (const core::Surroundings::Ring& ring : rings) {
            distances_.push_back(
                core::each(ring.reach.distances, [&](const auto& d) { return evaluated(d, workspace); }));
        }
    }

    void start(RowView change) {
        last_.set(change);
        enter(0);
    }

    // Nothing once the row is past the last ring.
    std::optional<int> take(RowView row) {
        if (groups_ > 0 && order_.compare(row, last_.row()) == 0) {
            rows_++;
            if (!rings_[ring_].single) return rings_[ring_].number;
            return ring_ + 1 < rings_.size() ? std::optional(rings_[ring_].number + 1) : std::nullopt;
        }
        while (ring_ < rings_.size() && !reaches(row)) enter(ring_ + 1);
        if (ring_ == rings_.size()) return std::nullopt;
        rows_++;
        groups_++;
        last_.set(row);
        return rings_[ring_].number;
    }

private:
    struct Distance {
        FmgrInfo in_range;
        Datum value;
    };

    static Distance evaluated(const core::Reach::Distance& distance, pg::Workspace& workspace) {
        Distance result{};
        pg::call(fmgr_info, distance.in_range, &result.in_range);
        MemoryContext memory = CurrentMemoryContext;
        pg::run({"SELECT " + distance.sql}, workspace).each([&](TupleTableSlot* row) {
            const auto* type = TupleDescAttr(row->tts_tupleDescriptor, 0);
            result.value =
                pg::call_in(memory, [&] { return datumCopy(row->tts_values[0], type->attbyval, type->attlen); });
        });
        return result;
    }

    void enter(size_t ring) {
        ring_ = ring;
        rows_ = groups_ = 0;
        if (ring < rings_.size() && !distances_[ring].empty()) edge_.set(last_.row());
    }

    bool reaches(RowView row) {
        const core::Reach& reach = rings_[ring_].reach;
        return rows_ < reach.rows || groups_ < reach.groups ||
               std::ranges::any_of(distances_[ring_], [&](Distance& distance) {
                   return order_.is_within(row, edge_.row(), direction_, &distance.in_range, distance.value);
               });
    }

    const std::vector<core::Surroundings::Ring>& rings_;
    const RowOrder& order_;
    ScanDirection direction_;
    std::vector<std::vector<Distance>> distances_;
    size_t ring_ = 0;
    int64 rows_ = 0;  // in this ring so far
    int64 groups_ = 0;
    Place edge_;  // where this ring begins
    Place last_;
};

// The rows that went, until a stored row like each is met.
class GoneRows {
public:
    // Rows are told apart by the columns from `first` up to `end`.
    GoneRows(const OpenTable& table, int first, int end, Size most_bytes) : first_(first), most_bytes_(most_bytes) {
        const std::vector<pg::Column> columns = table.columns();
        for (int i = first; i < end; i++)
            types_.push_back(pg::call(pg::value_type, columns[i].type, columns[i].collation));
    }

    void add(RowView row) {
        bytes_ += images_.insert(image_of(row))->size() + entry_bytes;
        if (bytes_ > most_bytes_) throw Damaged{"too many rows that tie in a window's order have gone"};
    }

    bool take(RowView row) {
        const auto found = images_.empty() ? images_.end() : images_.find(image_of(row));
        if (found == images_.end()) return false;
        bytes_ -= found->size() + entry_bytes;
        images_.erase(found);
        return true;
    }

    void require_all_met() const {
        if (!images_.empty()) throw Damaged{"a stage lost rows that it never had"};
    }

private:
    static constexpr Size entry_bytes = 96;

    [[nodiscard]] std::string image_of(RowView row) const {
        const StringInfoData image = pg::call_in(scratch_, [&] {
            MemoryContextReset(scratch_);
            StringInfoData bytes;
            initStringInfo(&bytes);
            int i = first_;
            for (const pg::ValueType& type : types_) {
                pg::append_image(&bytes, type, row.values[i], row.nulls[i]);
                i++;
            }
            return bytes;
        });
        return {image.data, static_cast<size_t>(image.len)};
    }

    int first_;
    Size most_bytes_;
    Size bytes_ = 0;
    std::vector<pg::ValueType> types_;
    std::unordered_multiset<std::string> images_;
    MemoryContext scratch_ = small_memory();
};

bool marks_long(const catalog::StoredTable& stored) { return stored.key.order.at(0).only_if != 0; }

// The changes, and the rows to return.
class Stretches {
public:
    Stretches(const OpenTable& table, const RowOrder& order, const pg::Rows& changes, Size most_bytes,
              pg::Workspace& workspace)
        : order_(order),
          changes_(changes),
          change_(pg::call(MakeSingleTupleTableSlot, changes.descriptor(), &TTSOpsMinimalTuple)),
          sign_(pg::call(SPI_fnumber, changes.descriptor(), core::column::sign.c_str()) - 1),
          gone_(table, marks_long(table.stored()) ? 1 : 0, sign_, most_bytes),
          last_(order),
          row_(prefix + table.width()) {
        for (int i = 0; i < sign_; i++) table.require_type(i, changes.descriptor(), i);
        std::vector<pg::Column> columns{{core::column::stretch, INT8OID},
                                        {core::column::ring, INT4OID},
                                        {core::column::keep, BOOLOID},
                                        {core::column::tid, TIDOID}};
        std::ranges::copy(table.columns(), std::back_inserter(columns));
        rows = workspace.make(pg::describe(columns));
        changes.rewind();
        has_change_ = changes.next(change_);
    }

    // Begins a stretch at the next change.
    void begin() {
        gone_.require_all_met();
        number_++;
        in_partition_ = true;
    }

    [[nodiscard]] bool has_change() const { return has_change_; }
    [[nodiscard]] bool partition_has_change() const { return in_partition_; }
    [[nodiscard]] RowView next_change() const { return RowView::of(change_); }
    [[nodiscard]] RowView last_change() const { return last_.row(); }

    // For a table that marks long partitions: what the changes to come get for their first column.
    void mark(bool is_long) { mark_ = is_long; }

    void add_change() {
        if (DatumGetInt32(change_->tts_values[sign_]) < 0) {
            gone_.add(next_change());
        } else {
            add(next_change(), sign_, 0, true, nullptr);
        }
        last_.set(next_change());
        has_change_ = changes_.next(change_);
        in_partition_ = has_change_ && order_.same_key(next_change(), last_.row());
    }

    void add_stored(const OpenTable& table, int ring) {
        add(table.row(), table.width(), ring, !gone_.take(table.row()), table.tid());
    }

    void close() {
        gone_.require_all_met();
        pg::call(ExecDropSingleTupleTableSlot, change_);
    }

    pg::Rows rows;

private:
    static constexpr int prefix = 4;

    void add(RowView row, int count, int ring, bool keep, ItemPointer tid) {
        row_.set(0, Int64GetDatum(number_));
        row_.set(1, Int32GetDatum(ring));
        row_.set(2, BoolGetDatum(keep));
        row_.set(3, PointerGetDatum(tid), tid == nullptr);
        for (int i = 0; i < order_.width(); i++)
            row_.set(prefix + i, i < count ? row.values[i] : 0, i >= count || row.nulls[i]);
        if (mark_) row_.set(prefix, BoolGetDatum(true));
        rows.add(row_.values, row_.nulls);
    }

    const RowOrder& order_;
    pg::Rows changes_;
    TupleTableSlot* change_;
    int sign_;  // where the changes have it, after their values
    GoneRows gone_;
    bool mark_ = false;
    bool has_change_ = false;
    bool in_partition_ = false;
    Place last_;
    int64 number_ = 0;
    pg::RowBuffer row_;
};

class Walk {
public:
    Walk(OpenTable& table, const RowOrder& order, const core::Surroundings& wanted, Stretches& out,
         pg::Workspace& workspace)
        : order_(order),
          out_(out),
          ahead_(table),
          behind_(table.stored(), AccessShareLock),
          forward_(ahead_, order, ForwardScanDirection),
          backward_(behind_, order, BackwardScanDirection),
          before_(wanted.before, order, BackwardScanDirection, workspace),
          after_(wanted.after, order, ForwardScanDirection, workspace) {}

    // Those of the next change's partition.
    void add_stretches() {
        do {
            out_.begin();
            turn_back();
            while (const auto ring = next_behind()) out_.add_stored(behind_, *ring);
            go_forward();
        } while (out_.partition_has_change());
    }

    void close() {
        forward_.close();
        backward_.close();
        behind_.close();
    }

private:
    void turn_back() {
        backward_.start(out_.next_change());
        before_.start(out_.next_change());
    }

    std::optional<int> next_behind() { return backward_.next() ? before_.take(behind_.row()) : std::nullopt; }

    bool next_change_reaches(RowView row) {
        if (!out_.partition_has_change()) return false;
        for (turn_back(); next_behind();) {
            if (order_.compare(behind_.row(), row) <= 0) return true;
        }
        return false;
    }

    void go_forward() {
        enum { among_peers, affected, bridging, only_reading } state = bridging;
        forward_.start(out_.next_change());
        while (forward_.next()) {
            const RowView row = ahead_.row();
            while (out_.partition_has_change() && order_.compare(out_.next_change(), row) <= 0) {
                if (state == only_reading) return;
                out_.add_change();
                state = among_peers;
            }
            if (state == among_peers && order_.compare(row, out_.last_change()) != 0) {
                after_.start(out_.last_change());
                state = affected;
            }
            const std::optional<int> ring = state == affected || state == only_reading ? after_.take(row) : 0;
            if (state == affected && ring.value_or(1) > 0) state = next_change_reaches(row) ? bridging : only_reading;
            if (state == only_reading && !ring) return;
            out_.add_stored(ahead_, state == bridging ? 0 : ring.value_or(0));
        }
        while (state != only_reading && out_.partition_has_change()) out_.add_change();
    }

    const RowOrder& order_;
    Stretches& out_;
    OpenTable& ahead_;
    OpenTable behind_;
    OrderedScan forward_;
    OrderedScan backward_;
    Rings before_;
    Rings after_;
};

void add_whole_partition(OpenTable& table, Stretches& out) {
    out.begin();
    while (out.partition_has_change()) out.add_change();
    for (table.seek(out.last_change()); table.next();) out.add_stored(table, 0);
}

}  // namespace

pg::Rows surround(const catalog::StoredTable& stored, const pg::Rows& changes, const core::Surroundings& wanted,
                  Size most_bytes, pg::Workspace& workspace) {
    const pg::ScratchMemory scratch;
    OpenTable table(stored, AccessShareLock);
    const RowOrder order(table);
    Stretches out(table, order, changes, most_bytes, workspace);
    std::optional<Walk> walk;
    if (!table.index().columns.order.empty()) walk.emplace(table, order, wanted, out, workspace);
    while (out.has_change()) {
        bool is_long = true;
        if (marks_long(stored)) {
            table.seek(out.next_change());
            out.mark(is_long = table.next() && DatumGetBool(table.row().values[0]));
        }
        if (walk && is_long) {
            walk->add_stretches();
        } else {
            add_whole_partition(table, out);
        }
    }
    if (walk) walk->close();
    out.close();
    table.close();
    return out.rows;
}

}  // namespace rollup::engine
