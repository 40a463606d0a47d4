"""A dbt project that has the package, run in this process by the real dbt."""

import json
import os
from pathlib import Path

from dbt.cli.main import dbtRunner
from psycopg import sql

KEEP = "post_hook='{{ rollup.keep_rollups() }}'"
HOLD = "pre_hook='{{ rollup.hold_rollups() }}', " + KEEP
TOTALS = "SELECT customer, sum(units) AS units FROM usage GROUP BY 1"
OFFLINE = ["--no-send-anonymous-usage-stats", "--no-version-check"]


def totals_of(model):
    return TOTALS.replace("usage", f"{{{{ ref('{model}') }}}}")


class Outcome:
    """What one command of dbt's did."""

    def __init__(self, result, events):
        nodes = [node for node in getattr(result.result, "results", []) if node.node.resource_type != "operation"]
        self.succeeded = result.success
        self.messages = {node.node.name: node.message for node in nodes}
        self.errors = {node.node.name: node.message for node in nodes if node.status in ("error", "fail")}
        self.refusal = str(result.exception or "")
        self.log = "\n".join(event.info.msg for event in events if event.info.level != "debug")
        self.warnings = [event.info.msg for event in events if event.info.level == "warn"]


class Project:
    def __init__(self, folder, db):
        self.folder = folder
        self.db = db
        self.connect()
        self.write("dbt_project.yml", {"name": "shop", "profile": "shop"})
        # The judge must run the query itself, not read a rollup in its place.
        db.execute("SET rollup.rewrite = off")

    def connect(self, **profile):
        server = self.db.info
        output = {"type": "postgres", "host": server.host, "port": server.port, "user": server.user, "password": ""}
        output |= {"dbname": server.dbname, "schema": "public", "threads": 1} | profile
        self.write("profiles.yml", {"shop": {"target": "test", "outputs": {"test": output}}})

    def write(self, name, content):
        """JSON is YAML too."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def model(self, name, materialized, query, configs=""):
        self.write(f"models/{name}.sql", f"{{{{ config(materialized='{materialized}', {configs}) }}}}\n{query}")

    def attempt(self, *arguments):
        events = []
        places = ["--project-dir", str(self.folder), "--profiles-dir", str(self.folder)]
        silent = ["--log-level", "none", "--log-level-file", "none"]
        before = Path.cwd()
        try:
            result = dbtRunner(callbacks=[events.append]).invoke([*arguments, *places, *silent, *OFFLINE])
        finally:
            os.chdir(before)
        return Outcome(result, events)

    def dbt(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.succeeded, outcome.refusal or outcome.errors
        return outcome

    def value(self, query, *parameters):
        return self.db.execute(query, parameters or None).fetchone()[0]

    def rows(self, query):
        return sorted(self.db.execute(query).fetchall(), key=repr)

    def status(self, column):
        """That column of rollup.status, by the rollup's name."""
        return dict(self.rows(sql.SQL("SELECT name::text, {} FROM rollup.status").format(sql.Identifier(column))))

    def identities(self):
        """These stay as they are unless a rollup is made again or gets a new query."""
        return {name: rest for name, *rest in self.rows("SELECT name::text, name::oid, version FROM rollup.status")}

    def change_usage(self):
        self.db.execute("""UPDATE usage SET units = units + 100 WHERE units % 2 = 0;
                           INSERT INTO usage (customer, day, units) SELECT max(customer) + 1, max(day), 7 FROM usage""")

    def seal(self, *names):
        """Seals customer 1, whose source rows then go. Returns the query that gives the right totals from now on."""
        units = self.value("SELECT sum(units) FROM usage WHERE customer = 1")
        for name in names:
            self.db.execute("SELECT rollup.seal(%s, 'customer = 1')", [name])
        self.db.execute("DELETE FROM usage WHERE customer = 1")
        return f"{TOTALS} UNION ALL SELECT 1, {units}"

    def check(self, query, *names):
        expected = self.rows(query)
        assert expected
        for name in names:
            assert self.rows(f"TABLE {name}") == expected, name

    def leftovers(self):
        return self.rows(r"SELECT relname FROM pg_class WHERE relname ~ '__dbt_|_sealed$' AND relkind IN ('r','v','m')")
