import pytest

from projects import assert_holds, rollups, rows, value

MODELS = """
    import pg_rollup, sqlalchemy as sa
    from pg_rollup.sqlalchemy import register

    metadata = sa.MetaData()
    usage = sa.Table(
        "usage", metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("customer", sa.Text),
        sa.Column("units", sa.Integer),
    )

    @pg_rollup.rollup(name='"Odd :name 100%"')
    def odd():
        return "SELECT count(*), '''\\t:x %s ${y} \\\\ \\"\\"\\"\\n  if é:' AS text FROM totals;  -- end"

    @pg_rollup.rollup(refresh="manual")
    def totals():
        return sa.select(usage.c.customer, sa.func.sum(usage.c.units).label("total")).group_by("customer")

    register(metadata, odd, totals)
    """
ODD = '"Odd :name 100%"'
TOTALS = "SELECT customer, sum(units) FROM usage GROUP BY 1"


@pytest.fixture
def alembic(project):
    def run(*arguments, code=0):
        return project.run("alembic", *arguments, code=code)

    run("init", "migrations")
    project.edit("alembic.ini", "driver://user:pass@localhost/dbname", "postgresql+psycopg://")
    project.edit("migrations/env.py", "target_metadata = None", "import pg_rollup.alembic\nfrom models import metadata")
    project.edit("migrations/env.py", "=target_metadata", "=metadata, include_schemas=True")
    project.write("models.py", MODELS)
    return run


def migrate(alembic):
    alembic("revision", "--autogenerate")
    alembic("upgrade", "head")
    alembic("check")


def fill(db):
    db.execute("INSERT INTO usage VALUES (1, 'acme', 5), (2, 'acme', 7); SELECT rollup.refresh('totals')")


def test_rollups_are_created_after_their_sources_and_dropped_before(project, alembic, db):
    db.execute("DROP EXTENSION rollup")
    migrate(alembic)
    fill(db)
    assert_holds(db, "totals", TOTALS)
    text = value(db, f"SELECT text FROM {ODD}")
    assert text == '\'\t:x %s ${y} \\ """\n  if é:'

    alembic("downgrade", "base")
    assert rollups(db) == {}
    db.execute("DROP TABLE alembic_version")
    db.execute(alembic("upgrade", "head", "--sql").out)
    assert value(db, f"SELECT text FROM {ODD}") == text


def test_a_rollup_moves_to_a_new_column_before_the_old_one_goes(project, alembic, db):
    migrate(alembic)
    fill(db)
    db.execute("SELECT rollup.seal('totals', $$customer = 'acme'$$)")
    project.edit("models.py", "units", "amount")
    migrate(alembic)
    db.execute("INSERT INTO usage (id, customer, amount) VALUES (3, 'zeta', 2)")
    assert rows(db, "TABLE totals_live") == [("acme", 12), ("zeta", 2)]
    alembic("downgrade", "-1")
    db.execute("UPDATE usage SET units = 3")
    assert rows(db, "TABLE totals_live") == [("acme", 12), ("zeta", 3)]
    assert "which has seals" in alembic("downgrade", "base", code=1).err
    assert rollups(db) == {"totals": 3, ODD: 1}


def test_only_what_the_migrations_made_is_dropped(project, alembic, db):
    project.edit("models.py", 'refresh="manual"', 'refresh="manual", lineage=True')
    migrate(alembic)
    db.execute("SELECT rollup.create('by_hand', 'SELECT customer, avg(units) FROM usage GROUP BY 1')")
    project.edit("models.py", "SELECT count(*),", "select COUNT( * ) /* all */,")
    alembic("check")
    project.edit("models.py", "metadata, odd, totals", "metadata")
    migrate(alembic)
    assert rollups(db) == {"by_hand": 1}
    alembic("downgrade", "-1")
    fill(db)
    assert value(db, "SELECT count(*) FROM rollup.trace('totals', (SELECT _row_id FROM totals))") == 2


def test_functions_go_with_the_rollups_that_call_them(project, alembic, db, plpython):
    function = "@pg_rollup.function(immutable=True)\ndef cost(units: int) -> int:\n    return 2 * units\n"
    project.edit("models.py", "metadata = sa.MetaData()\n", "metadata = sa.MetaData()\n" + function)
    project.edit("models.py", "sum(usage.c.units)", "sum(cost(usage.c.units))")
    migrate(alembic)
    fill(db)
    project.edit("models.py", "2 * units", "3 * units")
    migrate(alembic)
    assert rows(db, "TABLE totals_live") == [("acme", 36)]
    project.edit("models.py", "-> int", "-> float")
    assert "Give the function a new name" in alembic("check", code=1).err
    project.edit("models.py", "cost", "price")
    db.execute(f"SELECT rollup.drop('{ODD}')")
    migrate(alembic)
    assert value(db, "SELECT to_regproc('cost')") is None
    alembic("downgrade", "-2")
    assert rows(db, "TABLE totals_live") == [("acme", 24)]


def test_sealed_values_outlive_a_new_label_and_a_cascade(project, alembic, db):
    migrate(alembic)
    fill(db)
    db.execute("SELECT rollup.seal('totals', 'true')")
    project.edit("models.py", '"total"', '"amount"')
    alembic("revision", "--autogenerate", "--rev-id", "second")
    assert "whose sealed values would be lost" in alembic("upgrade", "head", code=1).err
    project.edit("migrations/versions/second_.py", "refresh=", "drop_sealed_columns=['total'], refresh=")
    db.execute(alembic("upgrade", value(db, "TABLE alembic_version") + ":head", "--sql").out)
    alembic("check")

    db.execute("DROP TABLE usage CASCADE")
    migrate(alembic)
    assert rows(db, "SELECT customer FROM totals_sealed") == [("acme",)]
