"""Every way in which dbt drops or swaps a relation that is a rollup, or that rollups read."""

from concurrent.futures import ThreadPoolExecutor

import psycopg

from dbt_projects import HOLD, KEEP, TOTALS, totals_of

KINDS = ("table", "view", "materialized_view")
UNIQUE = "unique_key='customer'"


def write_seed(project, hooks):
    rows = project.rows("SELECT customer, units FROM usage")
    project.write("seeds/seed.csv", "customer,units\n" + "".join(f"{customer},{units}\n" for customer, units in rows))
    project.write("dbt_project.yml", {"name": "shop", "profile": "shop", "seeds": hooks})


def test_the_hooks_keep_sealed_rollups_over_every_kind_of_model(project, db, slot):
    project.connect(threads=3)
    seed_hooks = {"+pre-hook": "{{ rollup.hold_rollups() }}", "+post-hook": "{{ rollup.keep_rollups() }}"}
    write_seed(project, seed_hooks)
    project.model("a_table", "table", "TABLE usage", "post_hook=[rollup.keep_rollups(), rollup.keep_rollups()]")
    project.model("a_view", "view", "TABLE usage", KEEP)
    project.model("frozen", "materialized_view", "TABLE usage", HOLD)
    project.model("growing", "incremental", "TABLE usage", f"{UNIQUE}, {KEEP}")
    project.model("between", "view", "SELECT * FROM {{ ref('a_table') }}", KEEP)
    project.model("over_seed", "view", "SELECT * FROM {{ ref('seed') }}", KEEP)
    rollups = [f"of_{source}" for source in ("a_table", "a_view", "frozen", "growing", "between", "over_seed")]
    for name in rollups:
        project.model(name, "rollup", totals_of(name[3:]), "refresh='manual'")
    project.model("decoded", "rollup", totals_of("a_table"), "capture='wal', refresh='manual'")
    project.model("second_level", "rollup", "TABLE {{ ref('of_between') }}", "refresh='manual'")
    # Views that no rollup reads go with the old build, and dbt must know which those are.
    project.model("aside", "view", totals_of("between"))
    project.model("shown", "view", "TABLE {{ ref('of_a_table') }}")
    project.dbt("build")
    db.execute(f"SELECT rollup.create('by_hand', '{TOTALS.replace('usage', 'a_table')}')")
    rollups += ["decoded", "by_hand"]
    sealed = project.seal(*rollups)
    before = project.identities()

    for flags in (["--full-refresh"], []):
        project.change_usage()
        write_seed(project, seed_hooks)
        assert not project.dbt("build", *flags).warnings
        project.check(sealed, *rollups, "second_level", "shown")
        project.check(TOTALS, "aside")
        after = project.identities()
        assert {name: oid for name, (oid, _) in after.items()} == {name: oid for name, (oid, _) in before.items()}
        assert after["of_a_view"] == before["of_a_view"]
        assert not project.leftovers()

    project.change_usage()
    project.model("a_view", "view", "SELECT * FROM usage WHERE customer <> 2", KEEP)
    project.dbt("run", "--select", "a_table", "a_view")
    project.check(sealed, "of_a_table", "of_between")
    project.check(f"SELECT * FROM ({sealed}) s WHERE customer <> 2", "of_a_view")


def test_a_run_that_would_drop_a_sealed_rollup_does_not_start(project, db):
    write_seed(project, {"+post-hook": "{{ rollup.keep_rollups() }}"})
    project.model("a_table", "table", "TABLE usage")
    project.model("a_view", "view", "TABLE usage")
    project.model("frozen", "materialized_view", "TABLE usage", KEEP)
    project.model("growing", "incremental", "TABLE usage", UNIQUE)
    project.model("too_late", "table", "TABLE usage", "post_hook=after_commit('{{ rollup.keep_rollups() }}')")
    project.model("hooked", "view", "SELECT * FROM {{ ref('a_table') }}", KEEP)
    project.model("safe", "table", "TABLE usage", KEEP)
    project.model("former", "table", TOTALS, KEEP)
    batches = "incremental_strategy='microbatch', event_time='day', begin='2025-03-01', batch_size='year'"
    project.model("batched", "incremental", "TABLE usage", f"{batches}, {UNIQUE}, {KEEP}")
    project.dbt("build", "--exclude", "former", "batched")
    db.execute("CREATE TABLE batched AS TABLE usage")
    db.execute("CREATE TABLE safe__dbt_backup AS TABLE usage")
    sources = ["seed", "a_table", "a_view", "frozen", "growing", "too_late", "hooked", "batched", "safe"]
    sources.append("safe__dbt_backup")
    queries = {f"of_{source}_": TOTALS.replace("usage", source) for source in sources}
    queries |= {"former": TOTALS, "unsealed": TOTALS.replace("usage", "a_view"), "deep": "TABLE unsealed"}
    for name, query in queries.items():
        db.execute("SELECT rollup.create(%s, %s)", [name, query])
    project.seal(*(set(queries) - {"unsealed"}))
    before = project.identities()

    def refused(*arguments):
        lines = project.attempt(*arguments).refusal.splitlines()
        return {line.strip().removesuffix(", which has seals") for line in lines if "which has seals" in line}

    always = {
        "Building a_table drops rollup of_a_table_",
        "Building a_table drops rollup of_hooked_",
        "Building a_view drops rollup of_a_view_",
        "Building a_view drops rollup deep",
        "Building too_late drops rollup of_too_late_",
        "Building former as 'table' drops rollup former",
        'dbt drops its leftover "public"."safe__dbt_backup", and with it rollup of_safe__dbt_backup_',
    }
    assert refused("run") == always
    assert refused("build", "--full-refresh") == always | {
        f"Building {source} drops rollup of_{source}_" for source in ("seed", "frozen", "growing", "batched")
    }
    assert refused("run", "--empty", "--select", "hooked") == {
        "Building hooked with --empty or --sample takes rows out of rollup of_hooked_"
    }
    assert project.identities() == before

    # These two run no hook of the project's.
    project.dbt("docs", "generate")
    (project.folder / "target").rename(project.folder / "state")
    cloned = project.attempt("clone", "--full-refresh", "--select", "former", "--state", str(project.folder / "state"))
    assert 'cannot rename rollup "former", which has seals' in cloned.errors["former"]
    assert project.identities() == before


def test_without_the_hook_an_unsealed_rollup_is_made_again(project):
    project.model("staged", "view", "TABLE usage")
    project.model("totals", "rollup", totals_of("staged"))
    project.model("again", "rollup", "TABLE {{ ref('totals') }}")
    project.model("shown", "view", "TABLE {{ ref('again') }}")
    project.model("exact", "view", "TABLE {{ rollup.live(ref('totals')) }}")
    project.dbt("run")
    project.db.execute("SELECT rollup.create('by_hand', 'SELECT count(*) FROM totals')")
    project.change_usage()
    (warning,) = project.dbt("run").warnings
    assert "Building staged drops rollup by_hand, and this run does not make it again" in warning
    project.check(TOTALS, "totals", "again", "shown", "exact")


def test_models_turn_into_rollups_and_back(project):
    def build(as_rollups):
        for kind in KINDS:
            hooks = HOLD if kind == "materialized_view" else KEEP
            project.model(f"a_{kind}", "rollup" if as_rollups else kind, TOTALS, hooks)
            project.model(f"bare_{kind}", "rollup" if as_rollups else kind, TOTALS)
            read = f"rollup.live(ref('bare_{kind}'))" if as_rollups else f"ref('bare_{kind}')"
            project.model(f"exact_{kind}", "view", f"TABLE {{{{ {read} }}}}")
        project.change_usage()
        project.dbt("run")
        project.check(TOTALS, *(f"{prefix}_{kind}" for kind in KINDS for prefix in ("a", "bare", "over", "exact")))
        assert len(project.identities()) == (9 if as_rollups else 3)
        assert project.value("SELECT count(*) FROM pg_views WHERE viewname ~ '_live$'") == len(project.identities())
        assert not project.leftovers()

    for kind in KINDS:
        project.model(f"over_{kind}", "view", f"TABLE {{{{ ref('bare_{kind}') }}}}")
        project.model(f"of_{kind}", "rollup", totals_of(f"a_{kind}"))
    build(as_rollups=False)
    readers = [f"of_{kind}" for kind in KINDS]
    sealed = project.seal(*readers)
    for as_rollups in (True, False):
        build(as_rollups)
        project.check(sealed, *readers)

    project.model("of_view", "incremental", TOTALS, UNIQUE)
    project.db.execute("SELECT rollup.unseal('of_view', 'true', force => true)")
    project.dbt("run", "--select", "of_view", "--full-refresh")
    project.check(TOTALS, "of_view")
    assert "of_view" not in project.identities()


def test_a_column_goes_from_a_model_and_its_readers_in_one_run(project):
    def write(column):
        project.model("staged", "table", f"SELECT customer, units, day AS {column} FROM usage", KEEP)
        project.model("passed", "view", "SELECT * FROM {{ ref('staged') }}", KEEP)
        project.model("days", "rollup", f"SELECT {column}, count(*) FROM {{{{ ref('passed') }}}} GROUP BY 1")
        project.model(
            "wide", "rollup", f"SELECT customer, sum(units) AS units, max(day) AS {column} FROM usage GROUP BY 1"
        )
        project.model("shown", "view", "SELECT * FROM {{ ref('wide') }}")
        project.model("latest", "rollup", f"SELECT max({column}) FROM {{{{ ref('wide') }}}}")

    write("day")
    project.model("of_staged", "rollup", totals_of("staged"))
    project.model("of_wide", "rollup", "SELECT customer, units FROM {{ ref('wide') }}")
    project.dbt("run")
    sealed = project.seal("of_staged", "of_wide")
    write("date")

    # Readers that the run would not make again stay, and so the column must.
    errors = project.attempt("run", "--select", "staged", "wide").errors
    assert 'has no column "day"' in errors["staged"]
    assert 'cannot drop or retype column "day"' in errors["wide"]

    project.dbt("run")
    project.check(sealed, "of_staged", "of_wide")
    project.check("SELECT day, count(*) FROM usage GROUP BY 1", "days")
    project.check("SELECT customer, sum(units), max(day) FROM usage GROUP BY 1", "shown")
    project.check("SELECT max(day) FROM usage", "latest")


def test_drops_that_cannot_be_foreseen_are_undone_or_reported(project):
    def write(length):
        query = f"SELECT customer, units, 'x'::varchar({length}) AS plan FROM usage"
        project.model("guarded", "incremental", query, f"{UNIQUE}, {KEEP}")
        project.model("bare", "incremental", query, UNIQUE)

    write(1)
    project.model("staged", "table", "TABLE usage", KEEP)
    project.model("frozen", "materialized_view", "TABLE {{ ref('staged') }}", HOLD)
    project.model("of_frozen", "rollup", totals_of("frozen"))
    for source in ("guarded", "bare"):
        project.model(f"of_{source}", "rollup", totals_of(source).replace("GROUP", "WHERE plan = 'x' GROUP"))
    project.dbt("run")
    sealed = project.seal("of_frozen", "of_guarded", "of_bare")

    # dbt widens a column by dropping it.
    write(2)
    project.model("alone", "materialized_view", "TABLE usage", "pre_hook='{{ rollup.hold_rollups() }}'")
    outcome = project.attempt("run")
    assert set(outcome.errors) == {"staged", "guarded", "of_bare", "alone"}
    assert "would drop rollup public.of_frozen, which has seals" in outcome.errors["staged"]
    assert "would drop rollup public.of_guarded, which has seals" in outcome.errors["guarded"]
    assert "left its sealed rows in table of_bare_sealed" in outcome.errors["of_bare"]
    assert "does not work alone" in outcome.errors["alone"]
    assert any("left its sealed rows in table of_bare_sealed" in warning for warning in outcome.warnings)
    project.check(sealed, "of_frozen", "of_guarded")
    project.check(f"SELECT * FROM ({sealed}) s WHERE customer = 1", "of_bare_sealed")

    project.db.execute("COMMENT ON TABLE of_bare_sealed IS NULL")
    assert not project.dbt("run", "--select", "of_bare").warnings


def test_threads_swap_the_sources_of_a_rollup_that_is_being_read(project, db, dsn, eventually):
    project.connect(threads=3)
    # A model waits here with its old build renamed, until the test lets all go.
    db.execute("CREATE FUNCTION gate() RETURNS boolean STABLE RETURN pg_advisory_xact_lock_shared(1) IS NOT NULL")
    hooks = "post_hook=['SELECT gate()', '{{ rollup.keep_rollups() }}']"
    customers = "SELECT DISTINCT customer FROM usage"
    project.model("events", "table", "TABLE usage", hooks)
    project.model("customers", "materialized_view", customers, "pre_hook='{{ rollup.hold_rollups() }}', " + hooks)
    project.model("days", "table", "SELECT DISTINCT day FROM usage")
    joined = "{{ ref('events') }} NATURAL JOIN {{ ref('customers') }} NATURAL JOIN {{ ref('days') }}"
    project.model("totals", "rollup", TOTALS.replace("usage", joined), "refresh='manual'")
    project.dbt("run")
    before = project.rows(TOTALS)
    sealed = project.seal("totals")
    project.change_usage()
    project.model("days", "rollup", "SELECT DISTINCT day FROM usage WHERE public.gate()", "refresh='manual'")

    def wait_for_waiters(count):
        eventually(lambda: project.value("SELECT count(*) FROM pg_locks WHERE NOT granted") == count)

    with psycopg.connect(dsn, autocommit=True) as reader, ThreadPoolExecutor() as pool:
        with psycopg.connect(dsn) as gate:
            gate.execute("SELECT pg_advisory_xact_lock(1)")
            run = pool.submit(project.dbt, "run", "--full-refresh")
            wait_for_waiters(3)
            read = pool.submit(reader.execute, "TABLE totals_live ORDER BY 1")
            wait_for_waiters(4)
        run.result()
        assert read.result().fetchall() == before
    project.check(sealed, "totals")
    assert not project.leftovers()


def test_a_move_goes_on_when_another_thread_drops_one_of_the_rollups(project, db, dsn, eventually):
    db.execute("CREATE TABLE customers AS SELECT DISTINCT customer FROM usage")
    project.model("events", "table", "TABLE usage", KEEP)
    project.model("joined", "rollup", TOTALS.replace("usage", "{{ ref('events') }} NATURAL JOIN customers"))
    project.model("totals", "rollup", totals_of("events"))
    project.dbt("run")
    sealed = project.seal("totals")
    project.change_usage()
    waits_after_the_swap = """
        SELECT count(*) FROM pg_stat_activity
        WHERE wait_event_type = 'Lock' AND query ~ 'move_source.*events__dbt_tmp' AND datname = current_database()"""

    with ThreadPoolExecutor() as pool:
        # As dbt does to a model without the hook.
        with psycopg.connect(dsn) as dropper:
            dropper.execute("LOCK TABLE joined")
            run = pool.submit(project.dbt, "run", "--select", "events")
            eventually(lambda: run.done() or project.value(waits_after_the_swap))
            dropper.execute("DROP TABLE customers CASCADE")
        run.result()
    project.check(sealed, "totals")
    assert not project.leftovers()


def test_a_rollup_follows_a_snapshot(project):
    config = "config(unique_key='customer', strategy='check', check_cols='all')"
    project.write("snapshots/history.sql", f"{{% snapshot history %}}{{{{ {config} }}}} {TOTALS} {{% endsnapshot %}}")
    current = "SELECT customer, units FROM {{ ref('history') }} WHERE dbt_valid_to IS NULL"
    project.model("totals", "rollup", current, "refresh='manual'")
    project.dbt("build")
    sealed = project.seal("totals")
    before = project.identities()
    project.change_usage()
    project.dbt("build", "--full-refresh")
    project.check(sealed, "totals")
    assert project.identities() == before
