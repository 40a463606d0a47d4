"""A user's folder, and the programs that they run in it.

Each program runs in a fork of this process. It has its own modules and settings, as a new process would, but the large
libraries are loaded only once.
"""

import gc
import importlib
import json
import multiprocessing
import os
import runpy
import shutil
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass
from importlib.metadata import entry_points

from typer.testing import CliRunner

PRELOADED = """alembic.config alembic.autogenerate django.contrib.postgres.fields django.test sqlalchemy.orm
    django.core.management.commands.migrate django.db.backends.postgresql.psycopg_any pg_rollup.cli.commands
    sqlalchemy.dialects.postgresql.psycopg"""
for module in PRELOADED.split():
    importlib.import_module(module)
SCRIPTS = entry_points(group="console_scripts")
# typer loads more of itself at the first command.
CliRunner().invoke(SCRIPTS["pg-rollup"].load(), ["status", "--dsn", "nonsense"])


@dataclass
class Done:
    code: int
    out: str
    err: str


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {}

    def write(self, name, *texts):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text("\n".join(map(textwrap.dedent, texts)))

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def run(self, *command, code=0):
        # Python overlooks an edit that keeps a file's size and its second.
        for compiled in list(self.folder.rglob("__pycache__")):
            shutil.rmtree(compiled)
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            process = multiprocessing.get_context("fork").Process(target=self._main, args=(command, out, err))
            process.start()
            process.join(120)
            process.kill()
            out.seek(0)
            err.seek(0)
            done = Done(process.exitcode, out.read(), err.read())
        assert done.code == code, done.out + done.err
        return done

    def python(self, text):
        self.write("script.py", text)
        return self.run("python", "script.py")

    def define(self, *texts):
        self.write("summaries.py", "import pg_rollup\nfrom pg_rollup import function, rollup", *texts)

    def steps(self, command, *options, file="summaries.py"):
        """What plan or apply changes, as in "create daily"."""
        steps = json.loads(self.run("pg-rollup", command, file, "--json", *options).out)["steps"]
        return [f"{step['action']} {step['name']}" for step in steps if step["action"] != "leave"]

    def apply(self, *options, file="summaries.py"):
        """Also checks that the plan foretold it, and that nothing is left to do."""
        planned = self.steps("plan", *options, file=file)
        assert self.steps("apply", *options, file=file) == planned
        assert self.steps("plan", *options, file=file) == []
        return planned

    def error(self, *arguments):
        done = self.run("pg-rollup", *(arguments or ("apply", "summaries.py")), code=2)
        assert done.out == ""
        assert done.err.startswith("error: ") and done.err.count("\n") == 1, done.err
        return done.err

    def _main(self, command, out, err):
        # A collection would copy every page that the fork shares.
        gc.disable()
        os.chdir(self.folder)
        os.environ.update(self.environment)
        sys.stdout, sys.stderr, sys.argv = out, err, list(command)
        sys.path.insert(0, str(self.folder))
        if command[0] == "python":
            del sys.argv[0]
            runpy.run_path(command[1], run_name="__main__")
        else:
            sys.exit(SCRIPTS[command[0]].load()())


def rows(db, query):
    return sorted(db.execute(query).fetchall(), key=repr)


def value(db, query):
    return db.execute(query).fetchone()[0]


def wait_for(db, condition):
    deadline = time.monotonic() + 120
    while not value(db, condition):
        assert time.monotonic() < deadline, condition
        time.sleep(0.05)


def assert_holds(db, name, query):
    """The table and the live view both equal the query, run afresh."""
    db.execute("SET rollup.rewrite = off")
    expected = rows(db, query)
    assert expected
    assert rows(db, f"TABLE {name}") == expected
    live = name[:-1] + '_live"' if name.endswith('"') else name + "_live"
    assert rows(db, f"TABLE {live}") == expected


def rollups(db):
    """Each one's version."""
    return dict(db.execute("SELECT name::text, version FROM rollup.status"))
