#include "random/types.h"

#include <algorithm>

#include "support/connection.h"

namespace rollup::test {
namespace {

const std::vector<TypeInfo>& all_types() {
    static const std::vector<TypeInfo> types = {
        {Type::int4, "int4", {"1", "2", "3", "0", "-1", "7"}, {"2147483647", "-2147483648"}},
        {Type::int2, "int2", {"1", "2", "0", "-5"}, {"32767", "-32768"}},
        {Type::int8, "int8", {"1", "2", "0", "-3", "5000000000"}, {"9223372036854775807", "-9223372036854775808"}},
        {Type::numeric,
         "numeric",
         {"1", "2.5", "0", "-2.5", "0.125", "100"},
         {"NaN", "Infinity", "-Infinity", "0.00000000000000000001", "12345678901234567890123.5"},
         {"1.0", "1.000", "2.50", "0.00"},
         "trim_scale({})"},
        {Type::float4,
         "float4",
         {"1", "0.5", "0", "-2.25"},
         {"NaN", "Infinity", "-Infinity"},
         {"-0"},
         "({} + 0::float4)"},
        {Type::float8,
         "float8",
         {"1", "0.25", "0", "-1", "7.5", "1000"},
         {"NaN", "Infinity", "-Infinity"},
         {"-0"},
         "({} + 0)"},
        {Type::money, "money", {"1.00", "0.01", "0", "-1.00", "19.99"}, {"1000000000.00"}},
        {Type::interval,
         "interval",
         {"1 day", "01:30:00", "0", "1 mon", "-1 day"},
         {"100 years", "00:00:00.000001"},
         {"24 hours", "30 days", "1 day -24 hours"},
         "justify_interval({})"},
        {Type::text,
         "text",
         {"a", "b", "A", "", "ab", "é"},
         {"NULL", "a ", "it's", "{a,\"b\"}", "(,)"},
         {},
         "",
         {"repeat('a', 9000)", "noise(1)", "noise(2)", "noise(1) || 'x'"}},
        {Type::citext, "citext", {"a", "b", "ab"}, {""}, {"A", "B", "aB"}, "lower({}::text)::citext"},
        {Type::boolean, "bool", {"true", "false"}},
        {Type::date, "date", {"2024-03-10", "2024-03-11", "2024-02-29", "2023-12-31"}, {"infinity", "-infinity"}},
        {Type::timestamp, "timestamp", {"2024-03-10 02:30", "2024-03-10 00:00", "2024-11-03 01:30"}, {"infinity"}},
        // Around midnight and the changes of daylight saving time in New York.
        {Type::timestamptz,
         "timestamptz",
         {"2024-03-10 05:00+00", "2024-03-10 04:59:59.999999+00", "2024-03-10 07:00+00", "2024-03-11 04:00+00",
          "2024-11-03 05:30+00", "2024-11-03 06:30+00", "2024-11-04 04:30+00"},
         {"infinity", "-infinity", "1883-11-18 17:00+00"}},
        {Type::uuid, "uuid", {"00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}},
        {Type::bytea, "bytea", {"\\x00", "\\x", "\\x00ff"}, {}, {}, "", {"noise(3)::bytea"}},
        {Type::array, "int4[]", {"{1}", "{1,2}", "{}", "{2,2,3}"}, {"{NULL}", "{{1,2},{3,4}}", "[0:1]={1,2}"}},
        {Type::jsonb,
         "jsonb",
         {R"({"a": 1})", R"({"a": "b"})", "[1, 2]", "null"},
         {},
         {},
         "",
         {"jsonb_build_object('a', noise(4))"}},
        {Type::bit, "bit(4)", {"0000", "0101", "1100", "1111"}},
        {Type::mood, "mood", {"sad", "fine", "glad"}},
        {Type::json, "json", {R"({"a": 1})", R"({"a":1})", "[]", "null"}},
    };
    return types;
}

}  // namespace

const TypeInfo& info(Type type) {
    return *std::find_if(all_types().begin(), all_types().end(),
                         [type](const TypeInfo& entry) { return entry.type == type; });
}

Type random_type(Dice& dice) {
    if (dice.chance(50)) return all_types()[dice.below(all_types().size())].type;
    return dice.pick({Type::int4, Type::numeric, Type::text, Type::int8, Type::float8, Type::timestamptz});
}

std::string constant(Type type, const std::string& value) { return quote_literal(value) + "::" + info(type).name; }

std::string library_sql(bool sketches) {
    const std::string sql = R"(CREATE SCHEMA lib;
CREATE EXTENSION citext SCHEMA lib;
-- A stand-in, for a server that was built without ICU.
CREATE COLLATION IF NOT EXISTS pg_catalog."en-x-icu" FROM "C";
CREATE TYPE lib.mood AS ENUM ('sad', 'fine', 'glad');
CREATE DOMAIN lib.amount AS int4;
-- Text that does not compress, so it is stored out of line and is too long for a B-tree.
CREATE FUNCTION lib.noise(seed int) RETURNS text IMMUTABLE
    RETURN (SELECT string_agg(md5(seed || '.' || n), '') FROM generate_series(1, 300) n);
-- A default that rewrites the table, and is the same in the twin.
CREATE FUNCTION lib.tick(n int) RETURNS int STABLE RETURN (n % 5 + extract(milliseconds FROM now())::int / 10) % 4 / 2;
CREATE FUNCTION lib.ticks(n int) RETURNS SETOF int STABLE BEGIN ATOMIC SELECT generate_series(n % 2, lib.tick(n)); END;
CREATE FUNCTION lib.volatile_seven() RETURNS int VOLATILE LANGUAGE plpgsql AS 'BEGIN RETURN 7; END';
CREATE FUNCTION lib.nth_table(schema regnamespace, n int) RETURNS text
    RETURN (SELECT coalesce((array_agg(oid::regclass::text ORDER BY oid))[1 + n % nullif(count(*), 0)], 'rollup.log')
            FROM pg_class WHERE relnamespace = schema AND relkind = 'r');
-- Not a sum, whatever its name says.
CREATE AGGREGATE lib.sum(int4) (sfunc = int4larger, stype = int4))";
    return sketches ? sql + ";\nCREATE EXTENSION hll SCHEMA lib;\nCREATE EXTENSION tdigest SCHEMA lib" : sql;
}

}  // namespace rollup::test
