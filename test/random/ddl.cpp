#include "random/ddl.h"

#include "random/adaptable.h"

namespace rollup::test {
namespace {

using Effect = Step::Effect;

Step command_on(const Table& table, const std::string& pattern, Effect effect = Effect::none) {
    return {.kind = Step::Kind::ddl, .text = expand(pattern, table.name), .effect = effect, .table = table.name};
}

Step retyping(const Table& table, const std::string& column, const std::string& rest) {
    Step step = command_on(table, "ALTER TABLE {} ALTER ", Effect::retypes);
    step.text += column + " TYPE " + rest;
    step.column = column;
    return step;
}

}  // namespace

Step Ddl::on_table(const Table& table, bool in_transaction) {
    if (!in_transaction && dice_.chance(15))
        return command_on(table, dice_.pick({"VACUUM FULL {}", "REINDEX TABLE CONCURRENTLY {}"}));
    const auto build =
        dice_.pick({&Ddl::truncate, &Ddl::truncate, &Ddl::change_type, &Ddl::change_type, &Ddl::change_values,
                    &Ddl::rewrite, &Ddl::rewrite, &Ddl::persistence, &Ddl::replica_identity, &Ddl::replica_identity,
                    &Ddl::publication, &Ddl::publication, &Ddl::replace_view});
    const Step step = (this->*build)(table);
    // PostgreSQL does not see that a table is published if the same transaction has rewritten it, until something else
    // flushes that table from its cache. A rollup's triggers would.
    return in_transaction && contains(step.text, "FOR ALL TABLES") ? rewrite(table) : step;
}

Step Ddl::truncate(const Table& table) { return command_on(table, "TRUNCATE {}", Effect::rebuilds); }

Step Ddl::analyze(const Table& table, bool in_transaction) {
    // To give back empty pages, VACUUM would wait five seconds for the other session.
    return command_on(table, in_transaction ? "ANALYZE {}" : "VACUUM (ANALYZE, TRUNCATE off) {}", Effect::unnoticed);
}

Step Ddl::change_type(const Table& table) {
    const std::string column = dice_.pick({"p", "q"});
    // From text, varchar needs no rewrite.
    return retyping(table, column,
                    expand(dice_.pick({"text", "int8 USING {}::int8", "int4 USING {}::int4", "varchar",
                                       "numeric USING {}::numeric"}),
                           column));
}

/// Changes rows with no row event, and leaves the type as it is.
Step Ddl::change_values(const Table& table) {
    const Attribute attribute = dice_.pick(table.attributes);
    if (attribute.retypable) return retyping(table, attribute.name, "int4 USING " + attribute.name + "::int4 % 3 + 1");
    return retyping(table, attribute.name,
                    fmt::format("{} USING CASE WHEN id % 2 = 0 THEN {} ELSE {} END", attribute.declared,
                                constant(attribute.type, dice_.pick(info(attribute.type).common)), attribute.name));
}

/// New files with the same rows.
Step Ddl::rewrite(const Table& table) {
    if (dice_.chance(30)) return command_on(table, "REINDEX TABLE {}");
    if (table.has_key && dice_.chance(40)) return command_on(table, "CLUSTER {0} USING {0}_pkey");
    const char* value = dice_.pick(
        {"DEFAULT volatile_seven()", "DEFAULT volatile_seven()", "DEFAULT 7", "GENERATED ALWAYS AS (id % 3) STORED"});
    return command_on(table, fmt::format("ALTER TABLE {{}} ADD added{} int4 {}", ++columns_added_, value));
}

Step Ddl::persistence(const Table& table) {
    return command_on(table,
                      dice_.pick({"ALTER TABLE {} SET UNLOGGED", "ALTER TABLE {} SET LOGGED",
                                  "ALTER TABLE {0} SET UNLOGGED; ALTER TABLE {0} SET LOGGED"}),
                      Effect::rebuilds);
}

Step Ddl::replica_identity(const Table& table) {
    const std::string identity =
        table.has_key && dice_.chance(35) ? "USING INDEX {0}_pkey" : dice_.pick({"DEFAULT", "FULL", "NOTHING"});
    return command_on(table, "ALTER TABLE {0} REPLICA IDENTITY " + identity);
}

Step Ddl::publication(const Table& table) {
    std::string tables = "TABLE {0}";
    if (dice_.chance(45)) tables += dice_.pick({" (id, a)", " (id, p)", " (a)"});
    if (dice_.chance(30)) tables += dice_.pick({" WHERE (id > 3)", " WHERE (q IS NOT NULL)"});
    if (dice_.chance(25)) tables = dice_.pick({"TABLES IN SCHEMA public", "ALL TABLES"});

    std::string text = "DROP PUBLICATION IF EXISTS sources";
    if (dice_.chance(20)) {
        text = dice_.pick({text, std::string("ALTER PUBLICATION sources SET (publish = 'insert, update, delete')")});
    } else if (tables != "ALL TABLES" && dice_.chance(25)) {
        text = expand(dice_.pick({"ALTER PUBLICATION sources SET {}", "ALTER PUBLICATION sources ADD {}"}), tables);
    } else {
        text += "; CREATE PUBLICATION sources FOR " + tables + (dice_.chance(20) ? " WITH (publish = 'insert')" : "");
    }
    return command_on(table, text, Effect::publishes);
}

Step Ddl::replace_view(const Table& table) {
    const Table source = table.name == schema_.bystander.name ? dice_.pick(schema_.tables) : table;
    return command_on(source, define_view(dice_, source), Effect::replaces_view);
}

Step Ddl::upkeep(const Rollup& rollup, bool in_transaction) {
    if (dice_.chance(30)) return publish_rollup(rollup);
    if (in_transaction) return on_own_table("REINDEX TABLE", rollup);
    if (dice_.chance(25)) {
        return {.kind = Step::Kind::upkeep,
                .text = dice_.pick({"REINDEX SCHEMA rollup_data", "REINDEX SCHEMA CONCURRENTLY rollup"})};
    }
    return on_own_table(dice_.pick({"VACUUM FULL", "VACUUM FULL", "VACUUM FREEZE", "REINDEX TABLE CONCURRENTLY"}),
                        rollup);
}

Step Ddl::reindex_concurrently(const Table& table, const Rollup& rollup) {
    Step step = dice_.chance(85) ? on_own_table("REINDEX TABLE CONCURRENTLY", rollup)
                                 : command_on(table, "REINDEX TABLE CONCURRENTLY {}");
    step.effect = Effect::unnoticed;
    return step;
}

Step Ddl::publish_rollup(const Rollup& rollup) {
    const std::string column = rollup.form == Rollup::Form::summary ? "c0" : dice_.pick({"c1", "c2"});
    const std::string rest = expand(dice_.pick({"", " ({0})", " ({0})", " WHERE ({0} IS NOT NULL)"}), column);
    return {.kind = Step::Kind::upkeep,
            .text = fmt::format("DROP PUBLICATION IF EXISTS results; CREATE PUBLICATION results FOR TABLE {}{}",
                                rollup.name, rest),
            .rollup = rollup.name,
            .effect = Effect::publishes};
}

Step Ddl::on_own_table(const std::string& command, const Rollup& rollup) {
    if (!dice_.chance(70))
        return {.kind = Step::Kind::upkeep, .text = command + " " + rollup.name, .rollup = rollup.name};
    const char* schema = dice_.chance(25) ? "rollup" : "rollup_data";
    return {.kind = Step::Kind::upkeep,
            .text = fmt::format("'{} ' || nth_table('{}', {})", command, schema, dice_.below(60)),
            .computed = true};
}

}  // namespace rollup::test
