#include "core/reread.h"

namespace rollup::core {
namespace {

constexpr size_t max_null_patterns = 8;
constexpr int max_ranges = 100;
constexpr int64_t max_separate_searches = 1000;

std::string low(const Bucket& bucket) { return "_low" + name(bucket.key); }
std::string high(const Bucket& bucket) { return "_high" + name(bucket.key); }

// Which keys are NULL, for each combination that occurs: "010" if the second of three is. No index and no hash join
// serves IS NOT DISTINCT FROM, so each combination gets a join of its own with = and IS NULL.
Strings null_patterns(Evaluation& run, const Columns& keys, const NamedRows& touched) {
    if (std::ranges::all_of(keys, [&](ColumnId key) { return run.plan().columns[key].not_null; })) {
        return {std::string(keys.size(), '0')};
    }
    const Strings digits = each(names(keys), [](const std::string& key) { return "num_nulls(" + key + ")"; });
    const std::string query = fmt::format("SELECT DISTINCT array_to_string(ARRAY[{}], '') FROM {} ORDER BY 1 LIMIT {}",
                                          commas(digits), touched.name, max_null_patterns + 1);
    return each(run.machine().values(query), [](const Strings& row) { return row[0]; });
}

// The touched buckets as constants, which the planner can estimate and prune partitions by. Neighbours are joined,
// and so are the closest of the rest if there are too many.
std::string constant_ranges(Evaluation& run, const Bucket& bucket, const NamedRows& touched) {
    const std::string query = fmt::format(
        "SELECT to_json(min(low)) #>> '{{}}', to_json(max(high)) #>> '{{}}'\n"
        "FROM (SELECT *, count(*) FILTER (WHERE gap > 1 AND place < {limit}) OVER (ORDER BY low) AS run\n"
        "      FROM (SELECT *, row_number() OVER (ORDER BY gap DESC NULLS LAST) AS place\n"
        "            FROM (SELECT *, extract(epoch FROM low) - extract(epoch FROM lag(high) OVER (ORDER BY low)) AS "
        "gap\n"
        "                  FROM (SELECT DISTINCT {low} AS low, {high} AS high FROM {touched} WHERE {low} IS NOT NULL) "
        "a\n"
        "     ) b) c) d\n"
        "GROUP BY run",
        fmt::arg("low", low(bucket)), fmt::arg("high", high(bucket)), fmt::arg("touched", touched.name),
        fmt::arg("limit", max_ranges));
    return any_of(each(run.machine().values(query), [&](const Strings& range) {
        return fmt::format("input.{} BETWEEN {} AND {}", name(bucket.column), literal(range[0]), literal(range[1]));
    }));
}

std::string condition(const Plan& plan, const Partitioning& by, const std::string& pattern, const Strings& ranges) {
    Strings terms;
    for (size_t i = 0; i < by.keys.size(); i++) {
        const ColumnId key = by.keys[i];
        const bool is_null = pattern[i] == '1';
        if (is_null) {
            // IS NULL would also hold for a row whose fields are all NULL.
            terms.push_back(fmt::format("input.{0} IS NOT DISTINCT FROM NULL AND touched.{0} IS NOT DISTINCT FROM NULL",
                                        name(key)));
        } else {
            terms.push_back(fmt::format("input.{0} {1} touched.{0}", name(key), plan.type(key).equals));
        }
        for (size_t b = 0; b < by.buckets.size(); b++) {
            const Bucket& bucket = by.buckets[b];
            if (bucket.key != key) continue;
            const std::string column = "input." + name(bucket.column);
            terms.push_back(is_null ? column + " IS NULL"
                                    : fmt::format("{} BETWEEN {} AND {}", column, low(bucket), high(bucket)));
            if (!is_null) terms.push_back(ranges[b]);
        }
    }
    return all_of(terms);
}

}  // namespace

std::string distinct_keys(const Columns& keys, const std::string& rows) {
    return select(names(keys), nested(rows, "changes")) + (keys.empty() ? "\nLIMIT 1" : group_by(names(keys)));
}

std::string wanted_changes(const Evaluation& run, NodeId stage, const Changes& changes) {
    const std::string condition = run.only_groups(stage);
    return condition.empty() ? changes.query : select({"*"}, nested(changes.query, "changes"), condition);
}

std::string matched_rows(const NamedRows& matched, const Columns& columns) {
    const Strings list = each(names(columns), [](const std::string& c) { return as(column::old + c, c); });
    return select(Strings{column::tid} + list, matched.name, "_stored_tid IS NOT NULL");
}

std::optional<Reread> reread(Evaluation& run, NodeId self, Partitioning by, const std::string& touched) {
    std::erase_if(by.buckets, [](const Bucket& bucket) { return !bucket.indexed; });
    Strings list = names(by.keys);
    for (const Bucket& bucket : by.buckets) {
        list = std::move(list) + Strings{as(bucket.low, low(bucket)), as(bucket.high, high(bucket))};
    }
    const NamedRows keys = run.run("touched", self, select(list, nested(touched, "keys")));
    if (keys.rows == 0) return std::nullopt;
    run.note_recompute();
    if (by.keys.empty()) return Reread{run.current(by.input), true};

    const Strings patterns = null_patterns(run, by.keys, keys);
    Strings conditions;
    if (patterns.size() > max_null_patterns) {
        conditions = {null_safe_equal(run.plan(), by.keys, "input.", by.keys, "touched.")};
    } else {
        const Strings ranges = each(by.buckets, [&](const Bucket& b) { return constant_ranges(run, b, keys); });
        conditions = each(patterns, [&](const std::string& p) { return condition(run.plan(), by, p, ranges); });
    }
    Strings terms;
    for (const std::string& rows : run.branches(by.input)) {
        for (size_t i = 0; i < conditions.size(); i++) {
            const std::string input = nested(rows, "input");
            // An index has the rows of a NULL key in order too, but the planner does not know that.
            const bool one_by_one = !by.leading.empty() && keys.rows <= max_separate_searches &&
                                    patterns.size() <= max_null_patterns && !holds(patterns[i], '1');
            const std::string among =
                by.leading_among.empty() ? conditions[i] : all_of({conditions[i], by.leading_among});
            const std::string from = one_by_one ? keys.name + " touched, LATERAL " +
                                                      nested(select({"*"}, input, among) + by.leading, "input")
                                                : input + "\nJOIN " + keys.name + " touched ON " + conditions[i];
            terms.push_back(select({"input.*"}, from));
        }
    }
    return Reread{union_all(terms), by.buckets.empty()};
}

}  // namespace rollup::core
