#include <cmath>

#include <fmt/format.h>

#include "bench/tpch.h"

namespace rollup::test::bench {
namespace {

constexpr const char* tpch_tables = R"(
    CREATE TABLE region (r_key int PRIMARY KEY, r_name text NOT NULL);
    CREATE TABLE nation (n_key int PRIMARY KEY, n_name text NOT NULL, n_region int NOT NULL);
    CREATE TABLE supplier (s_key int PRIMARY KEY, s_name text NOT NULL, s_address text NOT NULL, s_nation int NOT NULL,
        s_phone text NOT NULL, s_balance numeric(15, 2) NOT NULL, s_comment text NOT NULL);
    CREATE TABLE customer (c_key int PRIMARY KEY, c_name text NOT NULL, c_address text NOT NULL, c_nation int NOT NULL,
        c_phone text NOT NULL, c_balance numeric(15, 2) NOT NULL, c_segment text NOT NULL, c_comment text NOT NULL);
    CREATE TABLE part (p_key int PRIMARY KEY, p_name text NOT NULL, p_maker text NOT NULL, p_brand text NOT NULL,
        p_type text NOT NULL, p_size int NOT NULL, p_container text NOT NULL, p_price numeric(15, 2) NOT NULL);
    CREATE TABLE partsupp (ps_part int, ps_supplier int, ps_available int NOT NULL, ps_cost numeric(15, 2) NOT NULL,
        ps_comment text NOT NULL, PRIMARY KEY (ps_part, ps_supplier));
    CREATE TABLE orders (o_key int PRIMARY KEY, o_customer int NOT NULL, o_status text NOT NULL,
        o_price numeric(15, 2) NOT NULL, o_date date NOT NULL, o_priority text NOT NULL, o_shipping int NOT NULL,
        o_comment text NOT NULL);
    CREATE TABLE lineitem (l_order int, l_part int NOT NULL, l_supplier int NOT NULL, l_number int,
        l_quantity numeric(15, 2) NOT NULL, l_price numeric(15, 2) NOT NULL, l_discount numeric(15, 2) NOT NULL,
        l_tax numeric(15, 2) NOT NULL, l_flag text NOT NULL, l_status text NOT NULL, l_shipped date NOT NULL,
        l_promised date NOT NULL, l_received date NOT NULL, l_instruction text NOT NULL, l_mode text NOT NULL,
        l_comment text NOT NULL, PRIMARY KEY (l_order, l_number)))";

// Filler stands for comments, at their mean length.
constexpr const char* tpch_dice = R"(
    SELECT setseed(0.5);
    CREATE FUNCTION roll(low int, high int) RETURNS int RETURN low + floor(random() * (high - low + 1))::int;
    CREATE FUNCTION pick(words text) RETURNS text
        RETURN split_part(words, ',', roll(1, cardinality(string_to_array(words, ','))));
    CREATE FUNCTION filler(length int) RETURNS text RETURN repeat('x', length);
    CREATE FUNCTION phone(nation int) RETURNS text
        RETURN concat_ws('-', nation + 10, roll(100, 999), roll(100, 999), roll(1000, 9999));
    CREATE FUNCTION colour() RETURNS text
        RETURN CASE roll(1, 92) WHEN 1 THEN 'green' WHEN 2 THEN 'forest' ELSE 'hue' || roll(3, 92) END;
    CREATE FUNCTION price_of(part int) RETURNS numeric RETURN (90000 + part / 10 % 20001 + 100 * (part % 1000)) / 100.0;
    CREATE FUNCTION supplier_of(part int, choice int) RETURNS int
        RETURN (part + choice * ({suppliers} / 4 + (part - 1) / {suppliers})) % {suppliers} + 1)";

// A third of the customers place no orders, and 8 of each 32 order keys are used.
constexpr const char* tpch_rows = R"(
    INSERT INTO region
    SELECT n - 1, name FROM string_to_table('AFRICA,AMERICA,ASIA,EUROPE,MIDDLE EAST', ',') WITH ORDINALITY r (name, n);
    INSERT INTO nation
    SELECT n - 1, name, substr('0111403322442400012342331', n::int, 1)::int
    FROM string_to_table('ALGERIA,ARGENTINA,BRAZIL,CANADA,EGYPT,ETHIOPIA,FRANCE,GERMANY,INDIA,INDONESIA,IRAN,IRAQ,'
        || 'JAPAN,JORDAN,KENYA,MOROCCO,MOZAMBIQUE,PERU,CHINA,ROMANIA,SAUDI ARABIA,VIETNAM,RUSSIA,UNITED KINGDOM,'
        || 'UNITED STATES', ',') WITH ORDINALITY r (name, n);
    INSERT INTO supplier
    SELECT n, 'Supplier#' || lpad(n::text, 9, '0'), filler(25), nation, phone(nation), roll(-99999, 999999) / 100.0,
           CASE n % 2000 WHEN 7 THEN 'Customer Complaints' ELSE filler(63) END
    FROM (SELECT n, roll(0, 24) AS nation FROM generate_series(1, {suppliers}) n) s;
    INSERT INTO customer
    SELECT n, 'Customer#' || lpad(n::text, 9, '0'), filler(25), nation, phone(nation), roll(-99999, 999999) / 100.0,
           pick('AUTOMOBILE,BUILDING,FURNITURE,MACHINERY,HOUSEHOLD'), filler(73)
    FROM (SELECT n, roll(0, 24) AS nation FROM generate_series(1, 15 * {suppliers}) n) c;
    INSERT INTO part
    SELECT n, concat_ws(' ', colour(), colour(), colour(), colour(), colour()), 'Manufacturer#' || maker,
           concat('Brand#', maker, roll(1, 5)),
           concat_ws(' ', pick('STANDARD,SMALL,MEDIUM,LARGE,ECONOMY,PROMO'),
                     pick('ANODIZED,BURNISHED,PLATED,POLISHED,BRUSHED'), pick('TIN,NICKEL,BRASS,STEEL,COPPER')),
           roll(1, 50), pick('SM,LG,MED,JUMBO,WRAP') || ' ' || pick('CASE,BOX,BAG,JAR,PKG,PACK,CAN,DRUM'), price_of(n)
    FROM (SELECT n, roll(1, 5) AS maker FROM generate_series(1, 20 * {suppliers}) n) p;
    INSERT INTO partsupp
    SELECT n / 4 + 1, supplier_of(n / 4 + 1, n % 4), roll(1, 9999), roll(100, 100000) / 100.0, filler(124)
    FROM generate_series(0, 80 * {suppliers} - 1) n ON CONFLICT DO NOTHING;

    CREATE TEMP TABLE placed AS
    SELECT n / 8 * 32 + n % 8 AS key, date '1992-01-01' + roll(0, 2405) AS day, roll(1, 7) AS lines
    FROM generate_series(1, 150 * {suppliers}) n;
    INSERT INTO lineitem
    SELECT key, part, supplier_of(part, choice), line, quantity, quantity * price_of(part), roll(0, 10) / 100.0,
           roll(0, 8) / 100.0, CASE WHEN shipped + transit <= '1995-06-17' THEN pick('R,A') ELSE 'N' END,
           CASE WHEN shipped <= '1995-06-17' THEN 'F' ELSE 'O' END, shipped, day + roll(30, 90), shipped + transit,
           pick('DELIVER IN PERSON,COLLECT COD,NONE,TAKE BACK RETURN'), pick('REG AIR,AIR,RAIL,SHIP,TRUCK,MAIL,FOB'),
           filler(27)
    FROM (SELECT *, roll(1, 20 * {suppliers}) AS part, roll(0, 3) AS choice, roll(1, 50) AS quantity,
                 day + roll(1, 121) AS shipped, roll(1, 30) AS transit
          FROM placed, generate_series(1, lines) line) l;
    INSERT INTO orders
    SELECT key, 3 * roll(0, 5 * {suppliers} - 1) + roll(1, 2),
           CASE min(l_status) WHEN max(l_status) THEN min(l_status) ELSE 'P' END,
           sum(l_price * (1 + l_tax) * (1 - l_discount)), day, pick('1-URGENT,2-HIGH,3-MEDIUM,4-NOT SPECIFIED,5-LOW'), 0,
           CASE roll(1, 100) WHEN 1 THEN 'special requests' ELSE filler(49) END
    FROM placed JOIN lineitem ON l_order = key GROUP BY key, day ORDER BY key;

    CREATE INDEX ON nation (n_region);
    CREATE INDEX ON supplier (s_nation);
    CREATE INDEX ON customer (c_nation);
    CREATE INDEX ON partsupp (ps_supplier);
    CREATE INDEX ON orders (o_customer);
    CREATE INDEX ON lineitem (l_part);
    CREATE INDEX ON lineitem (l_supplier);
    ANALYZE)";

}  // namespace

void load_tpch(Connection& db, double scale) {
    for (const char* script : {tpch_tables, tpch_dice, tpch_rows})
        db.exec(fmt::format(fmt::runtime(script), fmt::arg("suppliers", std::llround(10'000 * scale))));
}

}  // namespace rollup::test::bench
