import json
from xml.etree import ElementTree

import pytest

from projects import wait_for

pytestmark = pytest.mark.usefixtures("usage")

ODD = '"[red]a:b\\n<i>&amp;""\x1b[2J"'


@pytest.fixture
def pipeline(db):
    db.execute("SELECT rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual')")
    db.execute("SELECT rollup.create(%s, 'SELECT count(*) FROM totals, usage', 'manual')", [ODD])
    db.execute("SELECT rollup.create('alone', 'SELECT 1 AS one', 'manual')")
    db.execute("INSERT INTO usage VALUES (5, 'acme', now(), 1)")


def test_status_is_a_table_or_json(project, pipeline):
    project.environment["PGOPTIONS"] = "-c DateStyle=German -c IntervalStyle=iso_8601"
    table = project.run("pg-rollup", "status", "--check").out
    assert "totals pending manual delta 1" in " ".join(table.split())
    assert ODD.replace("\x1b", "\\x1b") in table
    totals = json.loads(project.run("pg-rollup", "status", "--json").out)[-1]
    assert (totals["name"], totals["pending_changes"], totals["sources"]) == ("totals", 1, ["usage"])
    assert 0 < totals["lag"] < 600


def test_status_shows_a_failure_and_can_fail_on_it(project, db):
    db.execute("SELECT rollup.create('ratios', 'SELECT id, 1 / units AS ratio FROM usage')")
    db.execute("INSERT INTO usage VALUES (5, 'acme', now(), 0)")
    wait_for(db, "SELECT state = 'failing' FROM rollup.status")
    assert "ratios: division by zero" in project.run("pg-rollup", "status").out
    project.run("pg-rollup", "status", "--check", code=1)


def test_the_graph_is_a_tree_in_the_terminal(project, pipeline):
    odd = ODD.replace("\x1b", "\\x1b")
    assert [line.rstrip() for line in project.run("pg-rollup", "graph").out.splitlines()] == [
        "usage",
        f"├── {odd}  pending  manual",
        "└── totals  pending  manual",
        f"    └── {odd}  pending  manual  (see above)",
        "alone  fresh  manual",
    ]
    assert {"name": "totals", "state": "pending", "sources": ["usage"]} in json.loads(
        project.run("pg-rollup", "graph", "--json").out
    )


def test_the_graph_is_a_picture_whose_labels_stay_text(project, pipeline):
    project.run("pg-rollup", "graph", "-o", "pipeline.SVG")
    picture = ElementTree.parse(project.folder / "pipeline.SVG")
    labels = [element.text for element in picture.findall(".//{*}text")]
    assert {"usage", "totals", "pending, manual", ODD.replace("\x1b", "\\x1b")} < set(labels)
    assert len(picture.findall(".//{*}g[@class='edge']")) == 3
    assert "End it with .svg" in project.error("graph", "-o", "pipeline.txt")
    assert "cannot write" in project.error("graph", "-o", "nowhere/pipeline.dot")
    project.environment["PATH"] = str(project.folder)
    assert "Install Graphviz" in project.error("graph", "-o", "pipeline.png")


def test_an_empty_database_says_so(project):
    assert "no rollup" in project.run("pg-rollup", "status").out
    assert "no rollup" in project.run("pg-rollup", "graph").out
    assert json.loads(project.run("pg-rollup", "status", "--json").out) == []


def test_a_long_fill_has_a_progress_bar_on_a_terminal(project, db):
    db.execute("CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 FROM pg_sleep(0.25)'")
    project.define("@rollup\ndef slowly():\n    return 'SELECT sum(slow(units)) FROM usage'")
    project.environment |= {"FORCE_COLOR": "1", "TERM": "xterm"}
    assert "a new rollup: running the query" in project.run("pg-rollup", "apply", "summaries.py").err


def test_the_servers_notices_are_passed_on_once(project):
    project.define("@rollup\ndef drawn():\n    return 'SELECT id, random() FROM usage'")
    done = project.run("pg-rollup", "apply", "summaries.py")
    assert done.err == 'note: rollup "drawn" calls a volatile function\n'


def test_the_dsn_may_be_a_url_of_sqlalchemy(project, db):
    project.environment["PGDATABASE"] = "postgres"
    assert "no rollup" in project.run("pg-rollup", "status", "--dsn", f"postgresql+psycopg:///{db.info.dbname}").out


@pytest.mark.parametrize("command", [["status"], ["graph"], ["plan", "summaries.py"], ["apply", "summaries.py"]])
def test_a_database_that_will_not_do_gets_one_line(project, db, command):
    project.define("@rollup\ndef one():\n    return 'SELECT 1'")
    assert "cannot connect" in project.error(*command, "--dsn", f"host={project.folder}")
    assert 'database "nowhere" does not exist' in project.error(*command, "--dsn", "dbname=nowhere")
    assert "cannot connect" in project.error(*command, "--dsn", "nonsense")
    db.execute("DROP EXTENSION rollup")
    assert "Run CREATE EXTENSION rollup" in project.error(*command)
    db.execute("CREATE EXTENSION rollup VERSION '0.1'")
    assert "ALTER EXTENSION rollup UPDATE" in project.error(*command)
