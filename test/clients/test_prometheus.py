"""The files of prometheus/, with Debian's exporter and promtool."""

import json
import math
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families
from psycopg.conninfo import make_conninfo

TREE = Path(__file__).parents[2]
ALERTS = TREE / "prometheus/alerts.yml"
TOTALS = "SELECT customer, sum(units) AS units FROM usage GROUP BY 1"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def program(name, package):
    """Debian's package is only unpacked. Installing it would start its service, now and at each boot."""
    folder = TREE / "build" / package
    path = shutil.which(name) or folder / "usr/bin" / name
    if Path(path).exists():
        return path
    if not shutil.which("apt-get"):
        pytest.skip(f"{name} is not installed")
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    if subprocess.run(["apt-get", "download", package], cwd=folder, capture_output=True).returncode != 0:
        # The system's lists are missing or old.
        apt = ["apt-get", "-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
        run(*apt, "update")
        run(*apt, "download", package, cwd=folder)
    run("dpkg-deb", "--extract", max(folder.glob("*.deb")), folder)
    return path


@pytest.fixture(scope="module")
def promtool():
    return program("promtool", "prometheus")


class Exporter:
    def __init__(self, port):
        self.port = port

    def text(self):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()
        except ConnectionRefusedError:
            return ""
        finally:
            connection.close()

    def samples(self):
        samples = [sample for family in text_string_to_metric_families(self.text()) for sample in family.samples]
        assert [sample.value for sample in samples if sample.name == "pg_exporter_last_scrape_error"] == [0]
        return [sample for sample in samples if sample.name.startswith("pg_rollup_")]

    def metric(self, name):
        """By the rollup's name, with None for NaN."""
        return {
            sample.labels.get("rollup", "").removeprefix("public."): None if math.isnan(sample.value) else sample.value
            for sample in self.samples()
            if sample.name == f"pg_rollup_{name}"
        }


@pytest.fixture
def exporter(db, dsn, eventually):
    """Set up as the manual says, with a role that may read no rollup."""
    page = (TREE / "docs/monitoring.md").read_text()
    db.execute(re.search(r"CREATE ROLE prometheus .*", page)[0])
    option = re.search(r"ARGS='(.*)=/etc", page)[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program("prometheus-postgres-exporter", "prometheus-postgres-exporter")]
    command += [f"--web.listen-address=127.0.0.1:{port}", f"{option}={TREE}/prometheus/queries.yml"]
    # The exporter's own queries are for older servers than some that these tests run on.
    command += ["--disable-default-metrics", "--disable-settings-metrics", "--no-collector.bgwriter"]
    with subprocess.Popen(command, env={"DATA_SOURCE_NAME": make_conninfo(dsn, user="prometheus")}) as process:
        try:
            exporter = Exporter(port)
            eventually(lambda: process.poll() is not None or exporter.text())
            yield exporter
        finally:
            process.terminate()
    db.execute("DROP ROLE prometheus")


@contextmanager
def refresh_in_progress(db, dsn, name):
    """It waits for the test's advisory lock, in a trigger."""
    db.execute(f"""CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
                   AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
                   CREATE TRIGGER wait AFTER INSERT OR UPDATE ON {name} FOR EACH ROW EXECUTE FUNCTION wait();
                   SELECT pg_advisory_lock(1)""")
    with psycopg.connect(dsn, autocommit=True) as other:
        other.pgconn.send_query(f"SELECT rollup.refresh('{name}')".encode())
        try:
            yield
        finally:
            db.execute("SELECT pg_advisory_unlock(1)")
            while other.pgconn.get_result():
                pass


def test_the_alerts_fire_at_their_limits(promtool):
    run(promtool, "check", "rules", "--lint-fatal", ALERTS)
    run(promtool, "test", "rules", Path(__file__).with_name("alerts_test.yml"))
    alerts = set(re.findall(r"alert: (\w+)", ALERTS.read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)", Path(__file__).with_name("alerts_test.yml").read_text()))
    assert alerts == set(re.findall(r"^\| `(Rollup\w+)`", (TREE / "docs/monitoring.md").read_text(), re.MULTILINE))


def test_a_scrape_shows_each_rollup_and_sets_off_the_alerts(db, dsn, slot, exporter, promtool, eventually, tmp_path):
    assert exporter.metric("database_rollups") == {"": 0}

    odd = '"Odd schema"."it\'s ""100%"" \\"'
    db.execute('CREATE TABLE usage (customer int, units int); CREATE SCHEMA "Odd schema"')
    policies = {"eager": "eager", "manual": "manual", "lazy": "lazy", "paused": "eager", odd: "1 hour 30 minutes"}
    for name, refresh in policies.items():
        db.execute("SELECT rollup.create(%s, %s, %s)", [name, TOTALS, refresh])
    db.execute("SELECT rollup.create('decoded', %s, capture => 'wal')", [TOTALS])
    db.execute("""SELECT rollup.create('held_back', 'TABLE manual'), rollup.alter('paused', paused => true),
                         rollup.create('broken', 'SELECT sum(1 / units) FROM usage')""")
    db.execute("INSERT INTO usage VALUES (1, 5), (2, 0), (2, 7)")
    assert db.execute("SELECT rollup.wait('eager') AND rollup.wait('decoded')").fetchone() == (True,)
    eventually(lambda: exporter.metric("failing")["broken"])

    everywhere = dict.fromkeys([*policies, "decoded", "held_back", "broken"])
    waiting = dict.fromkeys(["manual", "lazy", "paused", odd, "broken"], 3)
    assert exporter.metric("database_rollups") == {"": 8}
    assert exporter.metric("failing") == dict.fromkeys(everywhere, 0) | {"broken": 1}
    assert exporter.metric("errors")["broken"] >= 1
    assert exporter.metric("pending_changes") == dict.fromkeys(everywhere, 0) | waiting
    assert {name for name, lag in exporter.metric("lag_seconds").items() if lag} == {*waiting, "held_back"}
    assert exporter.metric("allowed_lag_seconds") == everywhere | {"eager": 0, "decoded": 0, "broken": 0, odd: 5400}
    assert [name for name, size in exporter.metric("wal_bytes").items() if size is not None] == ["decoded"]
    figures = "SELECT extract(epoch FROM last_refresh_at)::float8, stored_bytes, source_bytes, version"
    shown = ("last_refresh_timestamp_seconds", "stored_bytes", "source_bytes", "version")
    assert db.execute(f"{figures} FROM rollup.status WHERE name = 'manual'::regclass").fetchone() == tuple(
        exporter.metric(name)["manual"] for name in shown
    )

    samples = exporter.samples()
    assert set(re.findall(r"pg_rollup_\w+", ALERTS.read_text())) <= {sample.name for sample in samples}
    lines = [line for line in exporter.text().splitlines(keepends=True) if "pg_rollup_" in line]
    run(promtool, "check", "metrics", input="".join(lines))

    # The scrape as it would go on if writes kept coming, and nothing that is behind were refreshed.
    growth = {"pg_rollup_lag_seconds": 60, "pg_rollup_wal_bytes": 2**30, "pg_rollup_pending_changes": 10**7}
    series = []
    for sample in samples:
        labels = ", ".join(f"{label}={json.dumps(value)}" for label, value in sample.labels.items())
        step = growth.get(sample.name, 0) if sample.value or sample.name == "pg_rollup_wal_bytes" else 0
        values = f"{sample.value:f}+{step}x30"
        series.append({"series": f"{sample.name}{{{labels}}}", "values": values})
    firing = {"RollupFailing": 1, "RollupLagging": 1, "RollupBacklogLarge": len(waiting), "RollupHoldingWal": 1}
    check = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "25m",
        "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": count} for name, count in firing.items()],
    }
    test = {
        "rule_files": [str(ALERTS)],
        "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [check]}],
    }
    (tmp_path / "test.yml").write_text(json.dumps(test))
    run(promtool, "test", "rules", tmp_path / "test.yml")

    with refresh_in_progress(db, dsn, "lazy"):
        eventually(lambda: exporter.metric("running_seconds")["lazy"] > 0)
    assert exporter.metric("running_seconds")["lazy"] == 0

    # Monitoring matters most when something is stuck.
    with db.transaction():
        db.execute("LOCK usage, manual")
        assert exporter.metric("pending_changes")["manual"] == 3
        assert exporter.metric("source_bytes")["manual"] is None
