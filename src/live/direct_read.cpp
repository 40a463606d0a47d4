#include "live/direct_read.h"

#include "pg/compat.h"

namespace rollup::live {
namespace {

// The column of the index that the condition compares, from 0, or -1.
int index_column(const catalog::StoredTable& table, const Condition& condition) {
    const std::vector<int>& plain = table.index.value().columns.plain;
    const auto found = std::ranges::find(plain, table.attributes.at(condition.column));
    return condition.kind == Condition::compare && found != plain.end() ? static_cast<int>(found - plain.begin()) : -1;
}

}  // namespace

bool DirectRead::suits(const catalog::Rollup& rollup, const std::vector<Condition>& conditions) {
    return rollup.result.index && std::ranges::any_of(conditions, [&](const Condition& condition) {
               return index_column(rollup.result, condition) == 0 && pg::call(get_oprrest, condition.op) == F_EQSEL;
           });
}

DirectRead::DirectRead(const catalog::Rollup& rollup, const std::vector<Condition>& conditions, Snapshot snapshot)
    : table_(rollup.result, AccessShareLock), index_(pg::call(index_open, table_.index().index, AccessShareLock)) {
    size_t values = 0;
    for (const Condition& condition : conditions) {
        const size_t value = condition.op != InvalidOid ? values++ : 0;
        const int column = index_column(rollup.result, condition);
        if (column < 0 || column >= IndexRelationGetNumberOfKeyAttributes(index_) ||
            index_->rd_index->indkey.values[column] != rollup.result.attributes[condition.column])
            continue;
        Test& test = tests_.emplace_back(Test{condition.column, value, {}});
        pg::call([&] {
            int strategy = 0;
            Oid left = InvalidOid;
            Oid right = InvalidOid;
            get_op_opfamily_properties(condition.op, index_->rd_opfamily[column], false, &strategy, &left, &right);
            ScanKeyEntryInitialize(&test.key, 0, static_cast<AttrNumber>(column + 1), strategy, right,
                                   index_->rd_indcollation[column], get_opcode(condition.op), 0);
        });
    }
    std::ranges::sort(tests_, {}, [](const Test& test) { return test.key.sk_attno; });
    scan_ = pg::call(pg::begin_index_scan, table_.relation(), index_, snapshot, static_cast<int>(tests_.size()));
}

void DirectRead::close() {
    pg::call([&] {
        index_endscan(scan_);
        index_close(index_, NoLock);
    });
    table_.close();
}

void DirectRead::start(std::span<const pg::Parameter> values, std::shared_ptr<const Pending> patch) {
    is_scanning_ = std::ranges::none_of(tests_, [&](const Test& test) { return values[test.value].is_null; });
    patch_ = is_scanning_ ? std::move(patch) : nullptr;
    next_added_ = 0;
    if (!is_scanning_) return;
    std::vector<ScanKeyData> keys;
    for (Test& test : tests_) {
        const pg::Parameter& value = values[test.value];
        test.key.sk_argument = pg::call(get_typlen, value.type) == -1 ? pg::detoasted(value.value) : value.value;
        keys.push_back(test.key);
    }
    pg::call_in(GetMemoryChunkContext(scan_), [&] {
        index_rescan(scan_, keys.data(), static_cast<int>(keys.size()), nullptr, 0);
        return true;
    });
}

// A server call.
bool DirectRead::passes(engine::RowView row) {
    return std::ranges::all_of(tests_, [&](Test& test) {
        return !row.nulls[test.column] &&
               DatumGetBool(FunctionCall2Coll(&test.key.sk_func, test.key.sk_collation, row.values[test.column],
                                              test.key.sk_argument));
    });
}

std::optional<engine::RowView> DirectRead::next() {
    while (is_scanning_ && (is_scanning_ = table_.next_of(scan_, ForwardScanDirection))) {
        if (!patch_ || !patch_->replaced().contains(PointerGetDatum(table_.tid()))) return table_.row();
    }
    if (!patch_) return std::nullopt;
    const std::vector<engine::RowView>& added = patch_->added();
    pg::call([&] {
        while (next_added_ < added.size() && !passes(added[next_added_])) next_added_++;
    });
    return next_added_ < added.size() ? std::optional(added[next_added_++]) : std::nullopt;
}

}  // namespace rollup::live
