import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import pg_rollup
from projects import assert_holds, rollups, rows, value, wait_for

pytestmark = pytest.mark.usefixtures("usage")

TOTALS = "SELECT customer, sum(units) AS units FROM usage GROUP BY 1"


def text(name, query, options="refresh='manual'"):
    return f"@rollup({options})\ndef {name}():\n    return {query!r}"


def test_a_plan_changes_nothing(project, db):
    project.define(text("totals", TOTALS), text("in_wal", TOTALS, "capture='wal'"))
    done = project.run("pg-rollup", "plan", "summaries.py", "--check", code=1)
    assert " ".join(done.out.split()) == "+ create rollup totals + create rollup in_wal 2 changes to make."
    assert rollups(db) == {}
    assert rows(db, "SELECT FROM pg_replication_slots WHERE database = current_database()") == []


def test_only_a_new_meaning_rebuilds(project, db):
    project.write("limits.py", "FLOOR = 2")
    project.define("""
        from limits import FLOOR
        @rollup
        def large():
            return f"SELECT customer, sum(units) AS units FROM usage WHERE units > {FLOOR} GROUP BY 1"
        """)
    assert project.apply() == ["create large"]
    project.edit("summaries.py", "SELECT customer,", "select /* who */ usage.CUSTOMER ,")
    project.edit("summaries.py", "GROUP BY 1", "group by customer; -- 100% :done")
    assert "Nothing to change." in project.run("pg-rollup", "plan", "summaries.py", "--check").out
    project.write("limits.py", "FLOOR = 4")
    assert project.apply() == ["replace large"]
    assert_holds(db, "large", "SELECT customer, sum(units) FROM usage WHERE units > 4 GROUP BY 1")
    project.edit("summaries.py", "@rollup", "@rollup(refresh=' 15 Minutes ')")
    assert project.apply() == ["alter large"]
    assert rollups(db) == {"large": 2}


def test_the_server_finds_the_order_that_the_words_hide(project, db):
    project.define(
        text("top", "SELECT max(units) AS middle FROM middle"),
        text("middle", "SELECT *, 1 AS top FROM bottom"),
        text("bottom", "SELECT customer, sum(units) AS units, 2 AS middle FROM usage GROUP BY 1"),
    )
    assert project.apply() == ["create bottom", "create middle", "create top"]
    assert_holds(db, "top", f"SELECT max(units) FROM ({TOTALS}) t")


def test_a_star_follows_a_new_column_upstream(project, db):
    project.define(text("copy", "SELECT * FROM totals"), text("totals", TOTALS))
    project.apply()
    project.edit("summaries.py", "AS units", "AS units, count(*) AS calls")
    assert project.apply() == ["replace totals", "replace copy"]
    assert_holds(db, "copy", "SELECT customer, sum(units), count(*) FROM usage GROUP BY 1")


def test_the_readers_of_a_replaced_rollup_are_refreshed_unless_paused(project, db):
    project.define(text("totals", TOTALS), text("reader", "TABLE totals"), text("held", "TABLE totals"))
    project.apply()
    db.execute("SELECT rollup.alter('held', paused => true)")
    project.edit("summaries.py", "sum(units)", "sum(2 * units)")
    assert project.apply() == ["replace totals", "refresh reader"]
    assert_holds(db, "reader", "SELECT customer, sum(2 * units) FROM usage GROUP BY 1")
    assert rows(db, "TABLE held") == rows(db, TOTALS)
    assert rollups(db) == {"totals": 2, "reader": 1, "held": 1}


def test_two_at_once_take_turns(db, dsn):
    totals = pg_rollup.rollup(name="totals")(lambda: TOTALS)
    with psycopg.connect(dsn) as first, psycopg.connect(dsn) as second, ThreadPoolExecutor() as pool:
        with first.transaction():
            pg_rollup.apply(first, [totals])
            later = pool.submit(pg_rollup.apply, second, [totals])
            wait_for(db, "SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
        assert later.result().changes == []
    assert_holds(db, "totals", TOTALS)


def test_a_column_goes_after_its_reader_has_let_go(project, db):
    project.define(text("totals", TOTALS), text("size", "SELECT count(units) AS n FROM totals"))
    project.apply()
    project.define(
        text("totals", "SELECT customer FROM usage GROUP BY 1"), text("size", "SELECT count(*) n FROM totals")
    )
    assert project.apply() == ["replace size", "replace totals"]
    assert_holds(db, "size", "SELECT count(DISTINCT customer) FROM usage")


def test_a_failure_in_a_fill_leaves_nothing_half_done(project, db):
    project.define(text("totals", TOTALS))
    project.apply()
    project.define(
        text("totals", TOTALS.replace("sum", "count")),
        text("fresh", TOTALS),
        text("broken", "SELECT id, 1 / (units - 1) AS x FROM usage"),
    )
    assert "rollup broken: division by zero" in project.error()
    assert rollups(db) == {"totals": 1}
    assert_holds(db, "totals", TOTALS)


@pytest.mark.parametrize("command", ["plan", "apply"])
def test_a_cycle_is_named(project, db, command):
    project.define(text("c", "TABLE a"), text("a", "TABLE b"), text("b", "TABLE public.a"))
    assert "cycle: a reads b reads a" in project.error(command, "summaries.py")
    project.define(text("a", TOTALS), text("b", "TABLE a"))
    project.apply()
    project.define(text("a", "TABLE b"), text("b", "TABLE a"))
    assert "in a cycle" in project.error(command, "summaries.py")
    assert rollups(db) == {"a": 1, "b": 1}


@pytest.mark.parametrize(
    ("definitions", "words"),
    [
        ([text("b", "TABLE a"), text("a", "SELECT 1,\nunit FROM usage")], 'a: column "unit" does not exist (line 2'),
        ([text("a", "SELECT 1; DROP TABLE usage")], "must be one statement"),
        ([text("a", TOTALS, "refresh='often'")], "Use 'eager'"),
        ([text("a", TOTALS, "capture='log'")], "Use 'trigger' or 'wal'"),
        ([text("a", TOTALS, "refersh='manual'")], "line 3): TypeError"),
        ([text("a", TOTALS, "name='two words'")], "is not a name"),
        ([text("a", TOTALS, "schema='nowhere'")], 'schema "nowhere" does not exist'),
        ([text("usage", "SELECT 1")], '"usage" is not a rollup'),
        ([text("a", TOTALS), text("b", TOTALS, "name='Public.A'")], "public.a is defined 2 times"),
        ([text("a", None)], "returned NoneType"),
        (["@rollup\ndef a():\n    return {}['key']"], "line 5): KeyError"),
        (["def a(:"], "SyntaxError"),
        ([], "defines no rollup"),
    ],
)
def test_a_bad_definition_gets_one_line(project, db, definitions, words):
    project.define(*definitions)
    assert words in project.error("plan", "summaries.py")
    assert words in project.error("apply", "summaries.py")
    assert rollups(db) == {}


def test_nothing_is_dropped_unless_asked_and_sealed_rows_never(project, db):
    project.define(text("kept", TOTALS), text("totals", TOTALS), text("reader", "TABLE totals"))
    project.apply()
    project.define(text("kept", TOTALS))
    assert project.apply() == []
    db.execute("SELECT rollup.seal('totals', $$customer = 'acme'$$)")
    assert "totals, which has seals" in project.error("apply", "summaries.py", "--prune")
    assert len(rollups(db)) == 3
    db.execute("SELECT rollup.unseal('totals', 'true')")
    assert project.apply("--prune") == ["drop reader", "drop totals"]
    assert rollups(db) == {"kept": 1}


def test_a_replacement_keeps_sealed_rows(project, db):
    project.define(text("totals", TOTALS))
    project.apply()
    db.execute("SELECT rollup.seal('totals', $$customer = 'acme'$$)")
    project.edit("summaries.py", "sum(units)", "sum(2 * units)")
    project.apply()
    assert_holds(
        db, "totals", "SELECT customer, sum(units * CASE customer WHEN 'acme' THEN 1 ELSE 2 END) FROM usage GROUP BY 1"
    )
    project.edit("summaries.py", "SELECT customer", "SELECT note")
    assert "cannot change the keys" in project.error("plan", "summaries.py")


def test_a_column_with_sealed_values_goes_only_if_asked(project, db):
    project.define(text("totals", TOTALS + " -- $rollup$ 100% it's"))
    project.apply()
    db.execute("SELECT rollup.seal('totals', $$customer = 'acme'$$); DELETE FROM usage WHERE customer = 'acme'")
    project.edit("summaries.py", "AS units", "AS amount")
    for command in ("plan", "apply"):
        assert 'lacks "units", whose sealed values would be lost' in project.error(command, "summaries.py")
    db.execute("ALTER TABLE totals RENAME units TO amount")
    project.apply()
    assert value(db, "SELECT amount FROM totals WHERE customer = 'acme'") == 12

    project.edit("summaries.py", "AS amount", "AS total")
    project.edit("summaries.py", "'manual'", "'manual', drop_sealed_columns=['amount']")
    assert project.apply() == ["replace totals"]


def test_pruning_waits_for_a_seal_that_is_being_made(db, dsn):
    db.execute("SELECT rollup.create('totals', %s, refresh => 'manual')", [TOTALS])
    with psycopg.connect(dsn, autocommit=True) as pruner, ThreadPoolExecutor() as pool:
        with psycopg.connect(dsn) as sealer:
            sealer.execute("SELECT rollup.seal('totals', 'true')")
            pruned = pool.submit(pruner.execute, pg_rollup.specs.RollupSpec("totals", TOTALS).drop())
            wait_for(db, "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted")
        assert "which has seals" in str(pruned.exception())


def test_pruning_gives_way_to_a_writer_that_refreshes(db, dsn):
    db.execute("SELECT rollup.create('totals', %s, refresh => 'on_commit')", [TOTALS])
    with psycopg.connect(dsn, autocommit=True) as pruner, ThreadPoolExecutor() as pool:
        with psycopg.connect(dsn) as writer:
            writer.execute("DELETE FROM usage WHERE id = 1")
            pruned = pool.submit(pg_rollup.apply, pruner, [], prune=True)
            wait_for(db, "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted")
        pruned.result()
    assert rollups(db) == {}


def test_apply_starts_again_after_a_deadlock_with_a_refresh(db, dsn):
    def definitions(factor):
        query = TOTALS.replace("(units)", f"({factor} * units)")
        return [pg_rollup.rollup(name=name, refresh="manual")(lambda: query) for name in ("first", "second")]

    pg_rollup.apply(db, definitions(1))
    with psycopg.connect(dsn, autocommit=True) as applier, ThreadPoolExecutor() as pool:
        with psycopg.connect(dsn) as refresher:
            refresher.execute("SET deadlock_timeout = '1min'; SELECT rollup.alter('second')")
            applied = pool.submit(pg_rollup.apply, applier, definitions(2))
            wait_for(db, "SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'object' AND NOT granted")
            refresher.execute("TABLE first_live")
        assert [step.action for step in applied.result().steps] == ["replace", "replace"]
    assert_holds(db, "second", TOTALS.replace("(units)", "(2 * units)"))


def test_apply_gets_past_busy_writers_that_refresh(db, dsn):
    db.execute("SELECT rollup.create('totals', %s, refresh => 'on_commit')", [TOTALS])
    db.execute("SELECT rollup.create('reader', 'TABLE totals', refresh => 'manual')")
    ended = threading.Event()

    def write(row):
        with psycopg.connect(dsn, autocommit=True) as writer:
            writer.execute("SET deadlock_timeout = '1min'")
            while not ended.is_set():
                writer.execute(f"UPDATE usage SET units = units + 1 WHERE id = {row}; SELECT pg_sleep(0.02)")

    query = TOTALS.replace("(units)", "(2 * units)")
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, row) for row in (1, 2, 3)]
        try:
            wait_for(db, "SELECT sum(units) > 25 FROM usage")
            pg_rollup.apply(db, [pg_rollup.rollup(name="totals", refresh="on_commit")(lambda: query)], prune=True)
        finally:
            ended.set()
    assert [writer.exception() for writer in writers] == [None] * 3
    assert_holds(db, "totals", query)


def test_a_superuser_prunes_no_rollup_of_another_role(project, db):
    db.execute("GRANT ALL ON usage TO pg_database_owner")
    db.execute("SELECT rollup.create('theirs', %s)", [TOTALS])
    db.execute("ALTER TABLE theirs OWNER TO pg_database_owner")
    project.define(text("totals", TOTALS))
    assert project.apply("--prune") == ["create totals"]


def test_sealed_groups_are_not_computed_again_after_a_cascade(project, db):
    project.define(text("Totals", TOTALS))
    project.apply()
    db.execute("""SELECT rollup.seal('"Totals"', 'true'); ALTER TABLE usage DROP units CASCADE, ADD units int""")
    assert 'left its sealed rows in table "Totals_sealed"' in project.error()
    db.execute('COMMENT ON TABLE "Totals_sealed" IS NULL')
    assert project.apply() == ['create "Totals"']


def test_options_reach_the_server(project, db):
    project.define(
        text("later", TOTALS, "refresh='manual', populate=False"),
        text("traced", "SELECT id, units FROM usage", "lineage=True"),
        text("decoded", TOTALS, "capture='WAL', refresh='manual'"),
    )
    project.apply()
    assert rows(db, "TABLE later") == []
    assert value(db, "SELECT count(DISTINCT _row_id) FROM traced") == 4
    assert value(db, "SELECT capture FROM rollup.status WHERE name = 'decoded'::regclass") == "wal"
    assert_holds(db, "decoded", TOTALS)
    project.edit("summaries.py", ", populate=False", "")
    project.edit("summaries.py", "capture='WAL', ", "")
    assert project.apply() == ["alter decoded", "fill later"]
    assert_holds(db, "later", TOTALS)
    # A database cannot be dropped while the worker decodes in it.
    wait_for(db, "SELECT count(*) = 0 FROM pg_replication_slots WHERE database = current_database()")


def test_names_are_written_as_in_sql(project, db):
    db.execute('CREATE SCHEMA "Bill.ing"; CREATE SCHEMA reports')
    project.define(
        text("a", TOTALS, """name=' "Bill.ing" . "it\\'s ""100%"" :x" ' """),
        text("b", TOTALS, "name='REPORTS.Daily'"),
        text("order", TOTALS, "schema='Reports'"),
        text("MixedCase", TOTALS),
    )
    project.apply()
    for name in ['''"Bill.ing"."it's ""100%"" :x"''', "reports.daily", 'reports."order"', '"MixedCase"']:
        assert_holds(db, name, TOTALS)


def test_files_are_found_and_read_as_people_save_them(project, db):
    project.write("shop/__init__.py")
    project.write("shop/floor.py", "FLOOR = 2")
    (project.folder / "shop/q.sql").write_bytes(f"\ufeff-- é\r\n{TOTALS};\r\n".encode())
    source = """import pathlib, pg_rollup
        from .floor import FLOOR
        print("loading")
        totals = pg_rollup.rollup(name="totals")(lambda: pathlib.Path("shop/q.sql").read_bytes().decode())"""
    (project.folder / "shop/sums.py").write_text("\r\n".join(map(str.strip, source.splitlines())), "utf-8-sig")
    assert project.apply(file="shop/sums.py") == ["create totals"]
    assert project.steps("plan", file="shop.sums") == []
    assert_holds(db, "totals", TOTALS)
    assert "there is no file nowhere.py" in project.error("plan", "nowhere.py")
    assert "No module named 'nowhere'" in project.error("plan", "nowhere")


def test_a_plan_does_not_queue_behind_a_writer(project, dsn):
    project.define(text("totals", TOTALS), text("reader", "TABLE totals"))
    with psycopg.connect(dsn) as writer:
        writer.execute("DELETE FROM usage WHERE id = 1")
        done = project.run("pg-rollup", "plan", "summaries.py", "--check", code=1)
    assert "2 changes to make" in done.out
    assert "not rehearsed" in done.err


def test_a_plan_needs_no_right_to_write(project):
    project.define(text("totals", TOTALS), text("reader", "SELECT customer FROM totals"))
    project.apply()
    project.environment["PGOPTIONS"] = "-c default_transaction_read_only=on"
    assert project.run("pg-rollup", "plan", "summaries.py", "--check").err == ""
    project.edit("summaries.py", "AS units", "AS amount")
    project.edit("summaries.py", "SELECT customer FROM", "SELECT amount FROM")
    assert project.steps("plan") == ["replace totals", "replace reader"]
    project.edit("summaries.py", "FROM usage", "FROM nowhere")
    assert '"nowhere" does not exist' in project.error("plan", "summaries.py")


def test_apply_fills_whatever_the_default_isolation(project, db):
    project.define(text("totals", TOTALS))
    project.environment["PGOPTIONS"] = "-c default_transaction_isolation=serializable"
    project.apply()
    assert_holds(db, "totals", TOTALS)


def test_a_program_can_apply_within_its_own_transaction(project, db):
    project.define(text("totals", TOTALS))
    project.python("""
        import pg_rollup, psycopg, summaries
        with psycopg.connect(row_factory=psycopg.rows.dict_row) as connection:
            connection.execute("DELETE FROM usage WHERE id = 1")
            assert [step.action for step in pg_rollup.plan(connection, [summaries.totals]).changes] == ["create"]
            assert connection.execute("SHOW lock_timeout").fetchone() == {"lock_timeout": "0"}
            pg_rollup.apply(connection, [summaries.totals])
        """)
    assert value(db, "SELECT count(*) FROM usage") == 3
    assert_holds(db, "totals", TOTALS)
