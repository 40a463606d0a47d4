#include "random/case.h"

#include <algorithm>

#include "random/adaptable.h"
#include "random/history.h"
#include "random/query.h"
#include "random/sibling.h"
#include "random/summary.h"

namespace rollup::test {
namespace {

/// Adds a rollup and up to `siblings` near copies of it.
void add_family(Dice& dice, Case& test, Rollup first, int siblings) {
    const auto next_name = [&] { return fmt::format("r{}", test.rollups.size() + 1); };
    first.family = first.name = next_name();
    first = with_query(Dice(dice.below(SIZE_MAX)), test.schema, first);
    test.rollups.push_back(first);
    for (; siblings > 0; --siblings) {
        if (const auto sibling = sibling_of(dice, test.schema, first, next_name())) test.rollups.push_back(*sibling);
    }
}

void add_rollups(Dice& dice, Case& test, const Features& features, bool with_ddl) {
    // Cases without a general query are quick, and so try more DDL in the same time.
    for (int count = with_ddl ? dice.pick({0, 0, 1}) : dice.between(1, 2); count > 0; --count) {
        Rollup general{.features = features};
        if (dice.chance(25)) {
            general.features.measures = general.features.nested = general.features.reruns = true;
            general.must_be_incremental = false;
        } else if (features.nested && dice.chance(20)) {
            general.features.nested = false;
        }
        add_family(dice, test, general, dice.pick({0, 0, 1}));
    }
    if (with_ddl || dice.chance(25)) add_family(dice, test, {.form = Rollup::Form::adaptable}, dice.between(1, 3));
    if (with_ddl && dice.chance(60)) return;
    Rollup summary{.features = features, .form = Rollup::Form::summary};
    summary.features.nested = false;
    add_family(dice, test, summary, dice.pick({0, 0, 0, 1}));
}

}  // namespace

Case generate_case(uint64_t seed, const Features& features, const std::string& capture) {
    Dice dice(seed);
    Case test{generate_schema(dice, features.nested), dice.chance(50)};
    test.settings = fmt::format("SET search_path = public, lib; SET TimeZone = '{}'",
                                dice.pick({"UTC", "America/New_York", "Asia/Kathmandu"}));
    // DDL causes rebuilds, which would hide the faults of incremental refreshes if every case had it.
    const bool with_ddl = dice.chance(65);
    add_rollups(dice, test, features, with_ddl);

    // Joins multiply their inputs, so only the other cases get statements large enough to fill a batch.
    const bool may_be_large = std::none_of(test.rollups.begin(), test.rollups.end(), [](const Rollup& rollup) {
        return rollup.features.nested || (rollup.query + join(rollup.reports)).find(" JOIN ") != std::string::npos;
    });
    Writes writes(dice, test.schema, may_be_large);
    for (const Table& table : test.schema.all_tables()) {
        for (const std::string& statement : create_table(dice, table)) test.setup.push_back(statement);
        for (int id = dice.between(0, 10); id > 0; --id) test.setup.push_back(writes.insert_one(table, id));
    }
    test.setup.push_back(define_view(dice, test.schema.tables[0]));

    Strings captures{capture};
    if (capture == "mixed") captures = dice.chance(with_ddl ? 85 : 35) ? Strings{"trigger", "wal"} : Strings{"trigger"};
    test.steps = generate_history(dice, test, writes, captures, with_ddl);
    return test;
}

Rollup with_query(Dice dice, const Schema& schema, Rollup rollup) {
    if (rollup.form == Rollup::Form::adaptable) {
        rollup.query = adaptable_query(dice, schema);
        rollup.filter = dice.pick({"true", "c1 = '1'", "c1 > '1'", "c1 IS NULL"});
        rollup.choices = dice.choices();
        return rollup;
    }
    if (rollup.form == Rollup::Form::summary) {
        const Summary summary = generate_summary(dice, schema, rollup.features);
        rollup.query = summary.query;
        rollup.reports = summary.reports;
        rollup.filter = "true";
        rollup.choices = dice.choices();
        return rollup;
    }
    QueryBuilder builder(dice, schema, rollup.features, rollup.name);
    const Query query = builder.defining_query();
    rollup.query = query.sql;
    rollup.views = builder.views();
    rollup.reads_clock = builder.reads_clock();
    rollup.comparison = query.any_spelling ? Comparison::by_equality : Comparison::by_text;
    rollup.filter = query.columns.empty() ? "true" : predicate(dice, query.columns, dice.between(0, 1));
    rollup.choices = dice.choices();
    return rollup;
}

}  // namespace rollup::test
