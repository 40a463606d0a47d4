#include "random/summary.h"

#include "random/aggregate.h"

namespace rollup::test {
namespace {

constexpr int reports_for_each_summary = 5;

class SummaryBuilder {
public:
    SummaryBuilder(Dice& dice, const Schema& schema, const Features& features)
        : dice_(dice), schema_(schema), features_(features), table_(dice.pick(schema.tables)) {
        columns_ = columns_of(schema, table_, "s");
        for (const Type type : {Type::timestamptz, Type::timestamp, Type::date})
            times_ = times_ + of_type(columns_, type);
    }

    Summary build() {
        for (int count = dice_.between(0, 2); count > 0; --count)
            keys_.push_back(
                normalized(dice_.chance(30) ? sortable_expression(dice_, columns_) : columns_[dice_.below(2)]));
        Strings grouped = sql_of(keys_);
        if (!times_.empty() && dice_.chance(80)) {
            times_ = {dice_.pick(times_)};
            grouped.push_back(bucket({"hour", "day", "week"}));
        } else {
            times_.clear();
        }
        if (dice_.chance(35)) add_plain_sums();
        for (int count = measures_.empty() ? dice_.between(1, 4) : 0; count > 0; --count)
            measures_.push_back(any_aggregate(dice_, columns_, features_, false).expr.sql);
        if (dice_.chance(25)) conditions_.push_back(predicate(dice_, columns_, 1));

        Summary summary{select(grouped, measures_, table_.name + " s", conditions_, "")};
        while (summary.reports.size() < reports_for_each_summary) summary.reports.push_back(report(grouped));
        return summary;
    }

private:
    /// Measures that the rollup keeps in its own table.
    void add_plain_sums() {
        measures_.emplace_back("count(*)");
        for (const Attribute& attribute : table_.attributes) {
            const bool is_integer =
                attribute.type == Type::int2 || attribute.type == Type::int4 || attribute.type == Type::int8;
            if (attribute.nullable || attribute.retypable || !(is_integer || attribute.fixed_scale)) continue;
            measures_.push_back("sum(s." + attribute.name + ")");
            for (const std::string name : {"avg", "count"}) by_products_.push_back(name + "(s." + attribute.name + ")");
        }
    }

    std::string bucket(std::initializer_list<const char*> units) {
        const std::string& time = times_[0].sql;
        return dice_.chance(20) ? time + "::date" : fmt::format("date_trunc('{}', {})", dice_.pick(units), time);
    }

    /// The bounds are at the edges of some buckets, in some zones, beside the values that the tables hold.
    std::string range() {
        return fmt::format("{} {} {}", times_[0].sql, dice_.pick({">=", "<", ">=", "<", ">", "<="}),
                           constant(times_[0].type, dice_.pick({"2024-03-11", "2024-03-10", "2024-11-03", "2024-11-04",
                                                                "2024-11-03 01:00", "2024-03-09 23:59:59.999999"})));
    }

    /// Mostly what the summary has kept, and now and then what it has not.
    Scope known() { return keys_.empty() || dice_.chance(5) ? columns_ : keys_; }

    std::string report(Strings grouped) {
        std::string from = table_.name + " s";
        Strings conditions = dice_.chance(5) ? Strings{} : conditions_;
        if (dice_.chance(75)) grouped = coarser_keys();
        if (!keys_.empty() && dice_.chance(40)) conditions.push_back(predicate(dice_, known(), 1));
        if (!times_.empty() && dice_.chance(40)) conditions.push_back(range());
        if (!keys_.empty() && dice_.chance(20)) {
            const Table other = dice_.pick(schema_.tables);
            const Scope theirs = columns_of(schema_, other, "d");
            from += fmt::format(" {} {} d ON {}", dice_.pick({"JOIN", "LEFT JOIN", "RIGHT JOIN"}), other.name,
                                link(dice_, known(), theirs));
            grouped.push_back(normalized(sortable_expression(dice_, theirs)).sql);
        }
        Strings measures{dice_.pick(measures_)};
        if (dice_.chance(40)) measures.emplace_back("count(*)");
        if (!by_products_.empty() && dice_.chance(40)) measures.push_back(dice_.pick(by_products_));
        if (!keys_.empty() && dice_.chance(20))
            measures.push_back(any_aggregate(dice_, known(), features_, false).expr.sql);
        return select(grouped, measures, from, conditions, dice_.chance(15) ? "ROLLUP" : "") +
               (dice_.chance(15) ? " HAVING count(*) <> 2" : "");
    }

    Strings coarser_keys() {
        Strings grouped;
        for (const Expr& key : keys_) {
            if (dice_.chance(50))
                grouped.push_back(dice_.chance(30) ? normalized(sortable_expression(dice_, known())).sql : key.sql);
        }
        if (!times_.empty() && dice_.chance(60)) grouped.push_back(bucket({"month", "day", "week", "year", "hour"}));
        return grouped;
    }

    static std::string select(const Strings& keys, const Strings& measures, const std::string& from,
                              const Strings& conditions, const std::string& sets) {
        Strings list;
        Strings numbers;
        for (const std::string& key : keys) {
            list.push_back(fmt::format("{} AS c{}", key, list.size()));
            numbers.push_back(std::to_string(list.size()));
        }
        for (const std::string& measure : measures) list.push_back(fmt::format("{} AS c{}", measure, list.size()));
        return fmt::format("SELECT {} FROM {}{}{}", join(list), from,
                           conditions.empty() ? "" : " WHERE " + join(conditions, " AND "),
                           keys.empty() ? "" : fmt::format(" GROUP BY {}({})", sets, join(numbers)));
    }

    Dice& dice_;
    const Schema& schema_;
    Features features_;
    Table table_;
    Scope columns_;
    Scope times_;
    Scope keys_;  // but for the time bucket
    Strings measures_;
    Strings by_products_;
    Strings conditions_;
};

}  // namespace

Summary generate_summary(Dice& dice, const Schema& schema, Features features) {
    features.sketches = false;
    return SummaryBuilder(dice, schema, features).build();
}

}  // namespace rollup::test
