#include "engine/sieve.h"

#include "log/batch.h"
#include "log/batch_scan.h"
#include "engine/changes.h"
#include "engine/open_table.h"

namespace rollup::engine {
namespace {

struct ColumnTest {
    int place;
    pg::Parameter value;
    FmgrInfo function{};
};

// A server call.
bool passes(std::span<ColumnTest> tests, TupleDesc columns, const pg::RowBuffer& row) {
    return std::ranges::all_of(tests, [&](ColumnTest& test) {
        return !row.nulls[test.place] && !test.value.is_null &&
               DatumGetBool(FunctionCall2Coll(&test.function, TupleDescAttr(columns, test.place)->attcollation,
                                              row.values[test.place], test.value.value));
    });
}

}  // namespace

bool may_reach(const catalog::Rollup& rollup, int source, const pg::Rows& packed, std::span<const KeyTest> tests) {
    const std::set<int>& attributes = rollup.definition.captured.at(source).attributes;
    std::vector<ColumnTest> on_columns;
    for (const KeyTest& test : tests) {
        const std::map<core::ColumnId, int>& copied = rollup.sources.at(source).attributes_of_keys;
        if (!copied.contains(test.key)) continue;
        const auto place = static_cast<int>(std::distance(attributes.begin(), attributes.find(copied.at(test.key))));
        ColumnTest& made = on_columns.emplace_back(ColumnTest{place, test.value});
        pg::call([&] { fmgr_info(get_opcode(test.op), &made.function); });
    }
    if (on_columns.empty()) return true;

    const pg::RowBuffer row(packed.descriptor()->natts);
    log::BatchReader reader{};
    pg::call([&] { reader.prepare(packed.descriptor()); });
    bool found = false;
    log::each_batch(packed, [&](Datum batch) {
        pg::call([&] {
            for (reader.start(batch); !found && reader.next(row.values, row.nulls);)
                found = passes(on_columns, packed.descriptor(), row);
        });
    });
    return found;
}

bool may_reach(const catalog::Rollup& rollup, const Backlog& backlog, std::span<const KeyTest> tests) {
    pg::Workspace workspace;
    bool found = true;
    try {
        found = std::ranges::any_of(gather_changes(rollup, backlog, workspace), [&](const auto& changes) {
            return may_reach(rollup, changes.first, changes.second, tests);
        });
    } catch (const Damaged&) {
        found = true;
    }
    workspace.close();
    return found;
}

}  // namespace rollup::engine
