import django
import pytest

from projects import assert_holds, rollups, rows, value

SETTINGS = """
    import os
    DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}}
    DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
    INSTALLED_APPS = ["pg_rollup.django", "billing", "shop"]
    """
SHOP = """
    from django.db import models

    class Customer(models.Model):
        name = models.TextField()

    class Usage(models.Model):
        customer = models.ForeignKey(Customer, models.CASCADE)
        units = models.IntegerField(default=0)
    """
BILLING = """
    import pg_rollup
    from django.db import models
    from pg_rollup.django.models import RollupModel
    from shop.models import Customer, Usage

    @pg_rollup.rollup(refresh="manual")
    def totals():
        wanted = Usage.objects.exclude(customer__name__in={"a", "b'%s", "c\\\\"}).exclude(customer__name__contains="%")
        return wanted.values("customer_id").annotate(total=models.Sum("units"))

    class Total(RollupModel):
        rollup = totals
        customer = models.OneToOneField(Customer, models.DO_NOTHING, primary_key=True)
        total = models.BigIntegerField()
    """
GRAND = """
    import pg_rollup

    @pg_rollup.rollup(refresh="on_commit")
    def grand():
        return "SELECT count(*) AS customers, '100% :x' AS text FROM totals;"
    """
TESTS = """
    from django.db import DatabaseError, connection, transaction
    from django.test import TestCase, TransactionTestCase
    from billing.models import Customer, Total, Usage

    def use(units):
        return Usage.objects.create(customer=Customer.objects.create(name="acme"), units=units)

    class InATransaction(TestCase):
        def test_reading(self):
            customer = use(5).customer
            self.assertEqual(Total.objects.count(), 0)
            self.assertEqual(Total.live.select_related("customer").get(customer__name="acme").total, 5)
            self.assertEqual(Total.live.exclude(customer__usage__units=6).count(), 1)
            self.assertEqual(Customer.objects.get(id__in=Total.live.values("customer_id")), customer)
            Total.objects.refresh()
            self.assertEqual(Customer.objects.get(total__total=5), customer)
            for write in (Total.live.get().save, Total.live.get().delete, lambda: Total.objects.update(total=0)):
                with self.assertRaisesRegex(DatabaseError, "cannot change rollup"), transaction.atomic():
                    write()

    class Flushed(TransactionTestCase):
        reset_sequences = True

        def test_first(self):
            with connection.cursor() as cursor:
                cursor.execute("SELECT customers FROM grand")
                self.assertEqual((cursor.fetchall(), Total.objects.count()), ([(0,)], 0))
                use(5)
                cursor.execute("SELECT rollup.seal('totals', 'true'), rollup.refresh('grand')")
            self.assertEqual(Total.objects.get().total, 5)

        test_second = test_first
    """
TOTALS = "SELECT customer_id, sum(units) FROM shop_usage WHERE customer_id = 1 GROUP BY 1"


@pytest.fixture
def manage(project):
    project.environment["DJANGO_SETTINGS_MODULE"] = "settings"
    project.write("settings.py", SETTINGS)
    for app, models in {"shop": SHOP, "billing": BILLING}.items():
        project.write(f"{app}/__init__.py")
        project.write(f"{app}/migrations/__init__.py")
        project.write(f"{app}/models.py", models)
    project.write("billing/rollups.py", GRAND)
    return lambda *arguments, code=0: project.run("django-admin", *arguments, code=code)


def migrate(manage):
    manage("makemigrations", "--no-input")
    manage("migrate")
    manage("makemigrations", "--check")


def fill(db):
    db.execute("""
        INSERT INTO shop_customer VALUES (1, 'acme'), (2, 'b''%s'), (3, '5%'), (4, 'c\\');
        INSERT INTO shop_usage (customer_id, units) VALUES (1, 5), (1, 7), (2, 1), (3, 1), (4, 1);
        SELECT rollup.refresh('grand')""")


def test_migrations_create_and_drop_rollups_across_applications(project, manage, db):
    db.execute("DROP EXTENSION rollup")
    migrate(manage)
    fill(db)
    assert_holds(db, "totals", TOTALS)
    assert rows(db, "TABLE grand") == [(1, "100% :x")]
    project.edit("billing/models.py", """{"a", "b'%s", "c\\\\"}""", """["c\\\\", "b'%s", "a"]""")
    manage("makemigrations", "--check")
    assert project.steps("plan", file="billing.models") == []

    project.write("billing/rollups.py")
    migrate(manage)
    assert rollups(db) == {"totals": 1}
    assert "rollup.create('grand'" in manage("sqlmigrate", "billing", "0002", "--backwards").out
    manage("migrate", "billing", "0001")
    assert value(db, "SELECT customers FROM grand") == 1
    manage("migrate", "shop", "zero")
    assert rollups(db) == {}


def test_a_rollup_moves_to_a_new_field_before_the_old_one_goes(project, manage, db):
    migrate(manage)
    fill(db)
    db.execute("SELECT rollup.seal('totals', 'customer_id = 1')")
    project.edit("shop/models.py", "units = models.IntegerField(default=0)", "amount = models.IntegerField(default=1)")
    project.edit("billing/models.py", '"units"', '"amount"')
    migrate(manage)
    db.execute(
        "INSERT INTO shop_customer VALUES (5, 'zeta'); INSERT INTO shop_usage (customer_id, amount) VALUES (5, 2)"
    )
    assert rows(db, "TABLE totals_live") == [(1, 12), (5, 2)]
    manage("migrate", "shop", "0001")
    assert rows(db, "TABLE totals_live") == [(1, 12), (5, 0)]
    assert "which has seals" in manage("migrate", "billing", "zero", code=1).err
    assert rollups(db) == {"totals": 3, "grand": 1}


def test_a_migration_drops_sealed_values_only_if_asked(project, manage, db):
    migrate(manage)
    fill(db)
    db.execute("SELECT rollup.seal('totals', 'true')")
    project.edit("billing/models.py", "annotate(total=", "annotate(amount=")
    manage("makemigrations", "--name", "renamed")
    assert "whose sealed values would be lost" in manage("migrate", code=1).err
    assert rows(db, "TABLE totals") == [(1, 12)]

    (project.folder / "billing/migrations/0002_renamed.py").unlink()
    project.edit("billing/models.py", '"manual"', '"manual", drop_sealed_columns=["total"]')
    migrate(manage)
    assert rows(db, "SELECT amount FROM totals") == [(None,)]


def test_a_rename_in_the_same_migration_can_be_reversed(project, manage, db):
    project.write("billing/models.py")
    project.write("billing/rollups.py")
    project.write("shop/rollups.py", GRAND.replace("count(*)", "sum(units)").replace("totals", "shop_usage"))
    migrate(manage)
    project.write(
        "shop/migrations/0002_rename.py",
        """
        from django.db import migrations
        from pg_rollup.django.operations import ReplaceRollup
        class Migration(migrations.Migration):
            dependencies = [("shop", "0001_initial")]
            operations = [
                migrations.RenameField("usage", "units", "amount"),
                ReplaceRollup("grand", {"query": "SELECT max(amount) AS m FROM shop_usage"},
                              previous={"query": "SELECT sum(units) AS s FROM shop_usage"}),
            ]
        """,
    )
    manage("migrate")
    manage("migrate", "shop", "0001")
    fill(db)
    assert_holds(db, "grand", "SELECT sum(units) FROM shop_usage")


def test_a_cascade_does_not_take_a_rollup_along(project, manage, db):
    migrate(manage)
    fill(db)
    project.edit("shop/models.py", "units = models.IntegerField(default=0)", "")
    project.edit("billing/models.py", 'models.Sum("units")', 'models.Count("id")')
    project.write(
        "shop/migrations/0002_remove.py",
        """
        from django.db import migrations
        class Migration(migrations.Migration):
            dependencies = [("shop", "0001_initial")]
            operations = [migrations.RemoveField("usage", "units")]
        """,
    )
    # From version 6 on, Django drops a column without CASCADE.
    words = "would drop rollup grand, totals" if django.VERSION < (6,) else "other objects depend on it"
    assert words in manage("migrate", code=1).err
    project.edit("shop/migrations/0002_remove.py", 'RemoveField("usage", "units")', 'DeleteModel("usage")')
    assert "would drop rollup grand, totals" in manage("migrate", code=1).err
    project.edit("shop/migrations/0002_remove.py", 'DeleteModel("usage")', 'RunSQL("drop table shop_usage cascade;")')
    assert "would drop rollup grand, totals" in manage("migrate", code=1).err
    assert_holds(db, "totals", TOTALS)


@pytest.mark.parametrize("migrating", [True, False])
def test_test_databases_have_the_rollups_and_flush_empties_them(project, manage, migrating):
    project.edit("settings.py", '"NAME":', f'"TEST": {{"MIGRATE": {migrating}}}, "NAME":')
    project.write("billing/tests.py", TESTS)
    manage("makemigrations")
    assert "Ran 3 tests" in manage("test", "billing").err


def test_a_model_may_be_in_another_schema_and_call_a_function(project, manage, db, plpython):
    db.execute('CREATE SCHEMA "Bill ing"')
    function = "@pg_rollup.function(immutable=True)\ndef cost(units: int, rate: int) -> int:\n    return rate * units\n"
    project.edit(
        "billing/models.py",
        '@pg_rollup.rollup(refresh="manual")',
        function + """@pg_rollup.rollup(schema='"Bill ing"')""",
    )
    project.edit("billing/models.py", 'Sum("units")', 'Sum(cost(models.F("units"), 2))')
    project.edit("billing/rollups.py", "totals", '\\"Bill ing\\".totals')
    migrate(manage)
    fill(db)
    read = "from billing.models import *; print(Total.objects.get().total, Total.live.get().total)"
    assert manage("shell", "--no-imports", "-c", read).out == "24 24\n"
    project.edit("billing/models.py", "rate * units", "rate + units")
    migrate(manage)
    assert value(db, 'SELECT total FROM "Bill ing".totals_live') == 16
    manage("flush", "--no-input")
    assert rows(db, 'TABLE "Bill ing".totals') == []


def test_mistakes_are_named(project, manage):
    project.edit("billing/models.py", "models.DO_NOTHING, primary_key=True", "models.CASCADE")
    errors = manage("check", code=1).err
    assert "has no primary key" in errors and "Use on_delete=models.DO_NOTHING" in errors
    project.write("billing/models.py", BILLING.replace('"units"', '"nothing"'))
    assert manage("makemigrations", code=1).err.startswith("CommandError: rollup totals (")
