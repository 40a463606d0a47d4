"""materialized='rollup', on tables that dbt does not build."""

import pytest

from dbt_projects import KEEP, TOTALS, totals_of

AWKWARD = r"""SELECT customer AS "Who's ""it"" ", sum(units) AS units, '100% %s \n $$ $q$ ''x'''::text AS note,
       $q$a'b$q$ AS quoted, E'\\' AS backslash FROM usage GROUP BY 1"""


def test_a_model_is_rebuilt_only_when_its_meaning_changes(project, slot):
    project.write("models/sources.yml", {"sources": [{"name": "public", "tables": [{"name": "usage"}]}]})
    project.model("staged", "ephemeral", "SELECT * FROM {{ source('public', 'usage') }}")
    project.model("totals", "rollup", totals_of("staged"), "refresh=' Manual '")
    project.model("grand", "rollup", "SELECT sum(units) FROM {{ ref('totals') }}", "refresh='1 hour'")
    project.model("exact", "view", "TABLE {{ rollup.live(ref('totals')) }}")
    project.model("awkward", "rollup", AWKWARD + "; -- done", """alias='My Totals', schema='Odd', lineage='no'""")
    project.model("decoded", "rollup", TOTALS, "meta={'capture': 'wal', 'refresh': 'manual'}")
    project.model("switched", "rollup", TOTALS, "refresh='manual'")
    project.model("traced", "rollup", TOTALS, f"lineage=true, {KEEP}")
    project.model("later", "rollup", TOTALS, "refresh='manual', populate=false")
    project.model(
        "in_tokyo",
        "rollup",
        "SELECT timestamptz '2025-03-01 20:00Z'::date FROM usage",
        """sql_header="SET timezone = 'Asia/Tokyo'" """,
    )
    project.model("whole", "rollup", "SELECT count(*) FROM pg_am")

    first = project.dbt("run")
    assert first.messages["totals"] == "CREATE"
    assert "Rollup whole is refreshed in full: pg_am" in first.log
    assert project.status("state")["later"] == "unpopulated"
    assert project.status("capture")["decoded"] == "wal"
    assert project.status("refresh")["grand"] == "1 hour"
    assert project.value("SELECT count(_row_id) FROM traced") == 3
    project.check(TOTALS, "totals", "decoded")
    project.change_usage()
    project.check(TOTALS, "exact")

    before = project.identities()
    respelled = "-- billing\nselect s.customer, SUM(s.units) units\nfrom {{ ref('staged') }} s group by customer;"
    project.model("totals", "rollup", respelled, "refresh='manual'")
    project.model("switched", "rollup", TOTALS, "refresh='2 hours', capture='WAL'")
    second = project.dbt("run")
    assert project.identities() == before
    assert second.messages["totals"].startswith("REFRESH")
    assert second.messages["switched"] == "ALTER"
    assert (project.status("refresh")["switched"], project.status("capture")["switched"]) == ("2 hours", "wal")
    project.check(TOTALS, "totals", "decoded", "switched", "later")
    project.check("SELECT sum(units)::numeric FROM usage", "grand")
    project.check(AWKWARD, '"public_Odd"."My Totals"')
    project.check("SELECT date '2025-03-02' FROM usage", "in_tokyo")

    sealed = project.seal("totals")
    large = TOTALS.replace("GROUP", "WHERE units > 10 GROUP")
    project.model("decoded", "rollup", large, "capture='wal', refresh='manual'")
    third = project.dbt("run", "--full-refresh")
    assert third.messages["totals"].startswith("REFRESH full")
    assert third.messages["decoded"] == "REPLACE"
    assert project.identities() == before | {"decoded": [before["decoded"][0], 2]}
    project.check(sealed, "totals")
    project.check(large, "decoded")


def test_grants_docs_indexes_contracts_and_tests_under_an_ordinary_role(project, db):
    owner, clerk, auditor = (f"{role}_{db.info.dbname}" for role in ("owner", "clerk", "auditor"))
    project.connect(user=owner)
    db.execute(f"""CREATE ROLE {owner} LOGIN; CREATE ROLE {clerk}; CREATE ROLE {auditor};
                   GRANT CREATE ON SCHEMA public TO {owner}; GRANT SELECT, TRIGGER ON usage TO {owner}""")

    def describe(reader, indexes, description):
        columns = [
            {"name": "customer", "data_type": "int", "data_tests": ["unique", "not_null"]},
            {"name": "units", "data_type": "bigint", "description": description},
        ]
        config = {"grants": {"select": [reader]}, "indexes": indexes, "contract": {"enforced": True}}
        config["persist_docs"] = {"relation": True, "columns": True}
        model = {"name": "totals", "description": description, "columns": columns, "config": config}
        project.write("models/totals.yml", {"models": [model]})

    def readers():
        return project.rows(f"""SELECT role, name FROM unnest('{{{clerk}, {auditor}}}'::text[]) role,
            unnest('{{totals, totals_live}}'::text[]) name WHERE has_table_privilege(role, name, 'SELECT')""")

    def indexes():
        return dict(
            project.rows("""SELECT substring(pg_get_indexdef(indexrelid) FROM 'USING (.*)'), indexrelid
                                    FROM pg_index WHERE indexrelid::regclass::text ~ '^(dbt_|by_hand)'""")
        )

    project.model("staged", "table", "TABLE usage", KEEP)
    project.model("totals", "rollup", totals_of("staged"))
    describe(clerk, [{"columns": ["units"]}, {"columns": ["customer"], "type": "hash"}], "What's owed")
    assert len(project.dbt("build").messages) == 4
    assert readers() == [(clerk, "totals"), (clerk, "totals_live")]
    assert project.value("SELECT obj_description('totals'::regclass)") == "What's owed"
    db.execute("CREATE INDEX by_hand ON totals (units DESC)")
    before = indexes()
    assert set(before) == {"btree (units)", "hash (customer)", "btree (units DESC)"}

    describe(auditor, [{"columns": ["units"]}, {"columns": ["customer", "units"], "unique": True}], "Units, 100%")
    project.change_usage()
    project.dbt("build")
    project.check(TOTALS, "totals")
    assert readers() == [(auditor, "totals"), (auditor, "totals_live")]
    assert project.value("SELECT col_description('totals'::regclass, 2)") == "Units, 100%"
    assert set(indexes()) == {"btree (units)", "btree (customer, units)", "btree (units DESC)"}
    assert indexes()["btree (units)"] == before["btree (units)"]

    project.model("totals", "rollup", totals_of("staged").replace("sum", "avg"))
    assert "enforced contract" in project.attempt("run", "--select", "totals").errors["totals"]


@pytest.mark.parametrize("autocommit", [False, True])
def test_a_model_that_fails_changes_nothing(project, db, autocommit):
    project.connect(autocommit=autocommit)
    failures = {
        "misspelt": (TOTALS.replace("sum", "summ"), "", "function summ(integer) does not exist"),
        "dividing": (TOTALS.replace("(units)", "(1 / (units - units))"), "", "division by zero"),
        "rekeyed": (TOTALS.replace("customer", "customer % 2 AS customer"), "", "cannot change the keys"),
        "renamed": (TOTALS.replace("AS units", "AS total"), "", 'lacks "units", whose sealed values would be lost'),
        "sometimes": (TOTALS, "refresh='sometimes'", "HINT:  Use 'eager'"),
        "maybe": (TOTALS, "lineage='maybe'", 'type boolean: "maybe"'),
        "two": (f"{TOTALS}; DROP TABLE usage", "", "must be one statement"),
        "hooked": (TOTALS + " HAVING count(*) > 99", "post_hook='SELECT 1 / 0'", "division by zero"),
    }
    for name in [*failures, "narrowed"]:
        db.execute("SELECT rollup.create(%s, %s)", [name, TOTALS])
    sealed = project.seal(*failures, "narrowed")
    db.execute(f"CREATE TABLE plain AS {sealed}")
    failures["plain"] = failures["dividing"]
    for name, (query, configs, _) in failures.items():
        project.model(name, "rollup", query, configs)
    project.model("narrowed", "rollup", "SELECT customer FROM usage GROUP BY 1", "drop_sealed_columns=['units']")
    before = project.identities()

    errors = project.attempt("run", "--full-refresh").errors
    assert set(errors) == set(failures)
    for name, (_, _, message) in failures.items():
        assert message in errors[name]
    assert project.identities() == before | {"narrowed": [before["narrowed"][0], 2]}
    project.check(sealed, *(name if name == "plain" else f"{name}_live" for name in failures))
    project.check(f"SELECT customer FROM ({sealed}) s", "narrowed")
    assert not project.leftovers()


def test_without_the_extension_only_rollups_fail(project):
    project.db.execute("DROP EXTENSION rollup")
    project.model("staged", "table", "TABLE usage", KEEP)
    project.model("totals", "rollup", totals_of("staged"))
    errors = project.attempt("run").errors
    assert list(errors) == ["totals"]
    assert "Run CREATE EXTENSION rollup" in errors["totals"]
