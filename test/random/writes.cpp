#include "random/writes.h"

#include <utility>

namespace rollup::test {
namespace {

constexpr int highest_written_id = 12;

std::string attribute_names(const Table& table) {
    Strings names;
    for (const Attribute& attribute : table.attributes) names.push_back(attribute.name);
    return join(names);
}

std::string csv_field(const Cell& cell) {
    if (!cell) return "";
    std::string field = "\"";
    for (const char c : *cell) field.append(c == '"' ? 2 : 1, c);
    return field + "\"";
}

}  // namespace

std::string Writes::insert_one(const Table& table, int id) {
    return fmt::format("INSERT INTO {} VALUES ({}, {})", table.name, id, values(table));
}

Table Writes::any_table() { return dice_.chance(8) ? schema_.bystander : dice_.pick(schema_.tables); }

Step Writes::statement(const Table& table) {
    if (!dice_.chance(35)) return {.text = simple(table)};
    const auto build = dice_.pick({&Writes::upsert, &Writes::merge, &Writes::writing_cte, &Writes::block});
    return {.text = (this->*build)(table)};
}

Step Writes::copy(const Table& table) {
    Step step{.text = fmt::format("COPY {} ({}) FROM STDIN (FORMAT csv)", table.name, attribute_names(table))};
    for (int rows = dice_.between(1, 4); rows > 0; --rows) {
        Strings fields;
        for (const Attribute& attribute : table.attributes) {
            fields.push_back(csv_field(random_cell(dice_, schema_, attribute)));
        }
        step.input += join(fields, ",") + "\n";
    }
    return step;
}

std::string Writes::simple(const Table& table) {
    if (dice_.chance(25)) return fmt::format("DELETE FROM {} WHERE {}", table.name, condition(table));
    if (dice_.chance(45)) return update(table);
    return dice_.chance(20) ? duplicate(table) : insert(table);
}

std::string Writes::insert(const Table& table) {
    Strings rows;
    for (int count = dice_.between(1, 4); count > 0; --count) rows.push_back("(" + values(table) + ")");
    return fmt::format("INSERT INTO {} ({}) VALUES {}", table.name, attribute_names(table), join(rows));
}

std::string Writes::duplicate(const Table& table) {
    const bool large = dice_.chance(15) && std::exchange(may_be_large_, false);
    return fmt::format(
        "INSERT INTO {0} ({1}) SELECT {1} FROM (SELECT * FROM {0} ORDER BY id, {0}::text LIMIT 3) s, "
        "generate_series(1, {2}) n ORDER BY n, id",
        table.name, attribute_names(table), large ? dice_.between(100, 900) : 1);
}

std::string Writes::update(const Table& table) {
    const std::string change = dice_.chance(10) ? dice_.pick({"id = -id", "a = a"}) : assignment(table);
    return fmt::format("UPDATE {} SET {} WHERE {}", table.name, change, condition(table));
}

std::string Writes::upsert(const Table& table) {
    const std::string action = table.has_key ? "(id) DO UPDATE SET " + assignment(table) : "DO NOTHING";
    return insert_one(table, dice_.between(1, highest_written_id)) + " ON CONFLICT " + action;
}

std::string Writes::merge(const Table& table) {
    const int first = dice_.between(1, highest_written_id - 2);
    return fmt::format(
        "MERGE INTO {0} USING generate_series({1}, {2}) n ON {0}.id = n WHEN MATCHED AND {3} THEN DELETE "
        "WHEN MATCHED THEN UPDATE SET {4} WHEN NOT MATCHED THEN INSERT VALUES (n, {5})",
        table.name, first, first + 2, predicate(dice_, columns_of(schema_, table, table.name)), assignment(table),
        values(table));
}

std::string Writes::writing_cte(const Table& table) {
    if (dice_.chance(40)) {
        return fmt::format(
            "WITH gone AS (DELETE FROM {0} WHERE {1} RETURNING *) INSERT INTO {0} ({2}) SELECT {2} FROM gone ORDER BY "
            "id",
            table.name, condition(table), attribute_names(table));
    }
    return fmt::format("WITH first AS ({}) {}", simple(table), simple(any_table()));
}

/// Writes on both sides of a subtransaction, all within one statement.
std::string Writes::block(const Table& table) {
    return fmt::format("DO $$ BEGIN {}; BEGIN {};{} EXCEPTION WHEN raise_exception THEN {}; END; END $$", simple(table),
                       simple(table), dice_.pick({"", " RAISE 'undo';"}), simple(any_table()));
}

std::string Writes::values(const Table& table) {
    Strings list;
    for (const Attribute& attribute : table.attributes) list.push_back(random_value(dice_, schema_, attribute));
    return join(list);
}

std::string Writes::assignment(const Table& table) {
    Strings list;
    const size_t certain = dice_.below(table.attributes.size());
    for (const Attribute& attribute : table.attributes) {
        if (&attribute != &table.attributes[certain] && !dice_.chance(20)) continue;
        std::string value = random_value(dice_, schema_, attribute);
        if (attribute.nullable && !attribute.fixed_scale && !attribute.retypable && has_equality(attribute.type) &&
            dice_.chance(30)) {
            value = normalized(expression_of(dice_, columns_of(schema_, table, table.name), attribute.type)).sql;
        }
        list.push_back(attribute.name + " = " + value);
    }
    return join(list);
}

std::string Writes::condition(const Table& table) {
    const Scope scope = columns_of(schema_, table, table.name);
    if (dice_.chance(4)) return "true";
    if (dice_.chance(25)) return predicate(dice_, scope);
    if (dice_.chance(50)) {
        // Every row that holds an extreme, which also empties a group where the column is a key.
        return fmt::format("{0} = (SELECT {0} FROM {1} ORDER BY 1 {2} NULLS LAST LIMIT 1)",
                           sortable_expression(dice_, scope).sql, table.name, dice_.pick({"ASC", "DESC"}));
    }
    return fmt::format("abs(id) % 5 = {}", dice_.below(5));
}

}  // namespace rollup::test
