"""Definitions are registered for the whole process, so the tests that make tables run as scripts."""

import datetime
import decimal
import enum
import random
import uuid

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

import pg_rollup
from projects import assert_holds, rollups, rows

MODELS = """
    import sqlalchemy as sa
    from sqlalchemy import orm
    import pg_rollup
    from pg_rollup.sqlalchemy import live_table, register, table

    engine = sa.create_engine("postgresql+psycopg://")

    class Base(orm.DeclarativeBase):
        pass

    class Usage(Base):
        __tablename__ = "usage"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        customer: orm.Mapped[str]
        units: orm.Mapped[int]

    class Other(Base):
        __tablename__ = "other"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)

    @pg_rollup.rollup(refresh="manual")
    def totals():
        return sa.select(Usage.customer, sa.func.sum(Usage.units).label("units")).group_by(Usage.customer)

    class Total(Base):
        __table__ = table(totals, Base.metadata)

    class LiveTotal(Base):
        __table__ = live_table(totals, Base.metadata)

    @pg_rollup.rollup
    def largest():
        return sa.select(sa.func.max(Total.units).label("units"))

    register(Base.metadata, largest)
    """


class Plan(enum.Enum):
    free = 1


class Upper(sa.TypeDecorator):
    impl, cache_ok = sa.Text, True

    def process_bind_param(self, value, dialect):
        return value.upper()


@pytest.fixture
def engine(dsn):
    return sa.create_engine("postgresql+psycopg://", poolclass=sa.NullPool)


def assert_same_as_running_it(db, engine, select):
    pg_rollup.apply(db, [pg_rollup.rollup(name="r")(lambda: select)])
    with engine.connect() as connection:
        expected = connection.execute(select).cursor.fetchall()
    assert rows(db, "TABLE r") == sorted(expected, key=repr)
    db.execute("SELECT rollup.drop('r')")


def test_bound_values_mean_what_they_mean_to_the_driver(db, engine):
    db.execute("CREATE TYPE plan AS ENUM ('free')")
    values = [
        sa.literal(-2147483648),
        sa.literal(3) - sa.literal(-3),
        sa.literal(2_000_000_000, sa.BigInteger) * 2,
        sa.literal(decimal.Decimal("0.10")),
        sa.literal(float("inf")),
        sa.literal(b"\x00'\\"),
        sa.literal(datetime.datetime(2025, 3, 1, 9, tzinfo=datetime.timezone(datetime.timedelta(hours=5)))),
        sa.literal(datetime.date(2025, 3, 1)) + datetime.timedelta(days=-1, microseconds=1),
        sa.literal(uuid.UUID(int=1)),
        sa.literal({"it's": [1, None]}, postgresql.JSONB),
        sa.literal([1, 2], postgresql.ARRAY(sa.Integer)).contains([1]),
        sa.literal(Plan.free, sa.Enum(Plan)),
        sa.literal("soft", Upper),
        sa.literal(None, sa.Integer).is_(None),
        sa.literal(7) % 4,
        sa.literal("5%_\\").contains("%_", autoescape=True),
        sa.literal("a").like("a", escape="\\"),
        sa.literal(1).in_([]),
        sa.tuple_(sa.literal(1), sa.literal("a")).in_([(2, "b"), (1, "a")]),
        sa.bindparam("later", type_=sa.Integer),
    ]
    select = sa.select(*(each.label(f"c{number} %s:x") for number, each in enumerate(values))).params(later=4)
    assert_same_as_running_it(db, engine, select)


def test_any_text_stays_text(db, engine):
    seed = 20
    print("seed", seed)
    pieces = ["'", '"', "\\", "%", "%s", "%(a)s", ":a", "$$", "$1", "--", "/*", ";", "\n", "\r", "\t", "é", "{}", "E"]
    draw = random.Random(seed)
    texts = ["".join(draw.choices(pieces, k=draw.randint(0, 6))) for _ in range(200)]
    assert_same_as_running_it(db, engine, sa.select(*(sa.literal(t).label(f"c{n}") for n, t in enumerate(texts))))


def test_text_takes_its_parameters(db, engine, usage):
    query = sa.text("SELECT id % 2 AS odd, at::date FROM usage WHERE customer = :who AND note LIKE '%sure%'")
    assert_same_as_running_it(db, engine, query.bindparams(who="o'hare"))
    with pytest.raises(pg_rollup.RollupError, match="the parameter who has no value"):
        pg_rollup.rollup(name="r")(lambda: query).spec()


def test_the_order_of_a_set_rebuilds_nothing(db, usage):
    def among(*customers):
        select = sa.select(sa.column("id")).select_from(sa.table("usage")).where(sa.column("customer").in_(customers))
        return [pg_rollup.rollup(name="r")(lambda: select)]

    pg_rollup.apply(db, among("acme", "zeta"))
    assert pg_rollup.plan(db, among("zeta", "acme")).changes == []
    assert_holds(db, "r", "SELECT id FROM usage WHERE customer IN ('acme', 'zeta')")


def test_mapped_classes_read_and_cannot_write(project, db):
    db.execute("DROP EXTENSION rollup")
    project.write("models.py", MODELS)
    project.python("""
        import pytest
        from models import *
        Base.metadata.create_all(engine)
        Base.metadata.create_all(engine)
        with orm.Session(engine) as session:
            session.add_all([Usage(customer="acme", units=5), Usage(customer="acme", units=7)])
            session.commit()
            assert session.get(LiveTotal, "acme").units == 12
            assert session.get(Total, "acme") is None
            session.execute(sa.text("SELECT rollup.refresh('largest')"))
            session.commit()
            for kind in (Total, LiveTotal):
                session.get(kind, "acme").units = 0
                with pytest.raises(sa.exc.DBAPIError, match="cannot (change|update)"):
                    session.commit()
                session.rollback()
        """)
    assert_holds(db, "totals", "SELECT customer, sum(units) FROM usage GROUP BY 1")
    assert_holds(db, "largest", "SELECT sum(units) FROM usage")
    assert project.steps("plan", file="models.py") == []


def test_drop_all_takes_the_rollups_that_stand_in_its_way(project, db):
    project.write("models.py", MODELS)
    project.python("from models import *\nBase.metadata.create_all(engine, [Other.__table__])")
    assert rollups(db) == {}
    project.python(
        "from models import *\nBase.metadata.create_all(engine)\nBase.metadata.drop_all(engine, [Other.__table__])"
    )
    assert len(rollups(db)) == 2
    project.python("from models import *\nBase.metadata.drop_all(engine)\nBase.metadata.drop_all(engine)")
    assert rows(db, "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace") == []


def test_the_tables_of_a_tenant_come_and_go_without_the_rollups(project, db):
    project.write("models.py", MODELS)
    db.execute("CREATE SCHEMA tenant")
    done = project.python("""
        import warnings
        from models import *
        Base.metadata.create_all(engine.execution_options(schema_translate_map={None: "public"}))
        tenant = engine.execution_options(schema_translate_map={None: "tenant"})
        with warnings.catch_warnings(record=True) as caught:
            Base.metadata.create_all(tenant)
            Base.metadata.drop_all(tenant)
        print(caught[0].message)
        Base.metadata.create_all(sa.create_mock_engine("postgresql+psycopg://", lambda *_: None), checkfirst=False)
        """)
    assert len(rollups(db)) == 2
    assert "rollups are left alone" in done.out


def test_the_identity_is_the_group_keys_only_if_they_are_all_there(project):
    project.python("""
        import pg_rollup, pytest, sqlalchemy as sa
        from pg_rollup.sqlalchemy import table
        t = sa.table("t", *map(sa.column, "abc"))
        total, day = sa.func.sum(t.c.c).label("total"), sa.func.date(t.c.b).label("day")

        def identity(select, *columns, **options):
            rollup = pg_rollup.rollup(name="r", **options)(lambda: select)
            return table(rollup, sa.MetaData(), *columns).primary_key.columns.keys()

        assert identity(sa.select(t.c.a, day, total).group_by(t.c.a, day)) == ["a", "day"]
        assert identity(sa.select(t.c.a, day, total).group_by("a", sa.func.date(t.c.b))) == ["a", "day"]
        assert identity(sa.select(t.c.a, total).group_by(t.c.a, t.c.b)) == ["a", "total"]
        assert identity(sa.select(t.c.a, total).group_by(sa.func.rollup(t.c.a))) == ["a", "total"]
        assert identity(sa.select(t.c.a), lineage=True) == ["_row_id"]
        assert identity("SELECT 1 AS a", sa.Column("a", sa.Integer, primary_key=True)) == ["a"]
        with pytest.raises(pg_rollup.RollupError, match="List them"):
            identity("SELECT 1 AS a")
        with pytest.raises(pg_rollup.RollupError, match="column 2 of rollup r has no name"):
            identity(sa.select(t.c.a, sa.func.count()))
        """)


def test_automap_maps_rollups_and_drop_all_drops_them(project, db, usage):
    db.execute("""
        SELECT rollup.create('totals', 'SELECT customer, sum(units) AS units FROM usage GROUP BY 1');
        SELECT rollup.create('visits', 'SELECT customer, sum(units) AS units FROM usage GROUP BY customer, at')""")
    project.python("""
        import warnings, sqlalchemy as sa
        from sqlalchemy import orm
        from sqlalchemy.ext.automap import automap_base
        from pg_rollup.sqlalchemy import reflect
        warnings.simplefilter("error")
        engine = sa.create_engine("postgresql+psycopg://")
        Base = automap_base()
        with engine.connect() as connection:
            reflect(Base.metadata, connection)
        Base.prepare(autoload_with=engine)
        with orm.Session(engine) as session:
            assert session.get(Base.classes.totals, "acme").units == 12
            assert session.get(Base.classes.totals_live, "acme").units == 12
            assert sorted(visit.units for visit in session.query(Base.classes.visits)) == [1, 3, 5, 7]
        Base.metadata.drop_all(engine)
        """)
    assert rows(db, "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace") == []
