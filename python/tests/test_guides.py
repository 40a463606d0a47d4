"""Follows each guide as a reader would.

A "python" block is written to the file that its first line names, or added to it. Each line of an "sh" block is run,
and a "text" block holds what the last one prints.
"""

import re
import shlex
from pathlib import Path

from projects import assert_holds, rollups

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def follow(project, page, database=None):
    printed = ""
    for language, text in blocks(page):
        if language == "python":
            name, continued = re.match(r"# (\S+\.py)(, continued)?\n", text).groups()
            before = (project.folder / name).read_text() if continued else ""
            project.write(name, before, text.replace('"NAME": "shop"', f'"NAME": "{database}"'))
        elif language == "sh":
            for line in text.splitlines():
                printed = project.run(*shlex.split(line)).out
        else:
            assert [line.rstrip() for line in printed.splitlines()] == text.splitlines()


def test_the_python_guide(project, db, plpython):
    readme = next(text for language, text in blocks("README.md") if language == "sql")
    for statement in re.findall(r"^(?:CREATE TABLE|INSERT) .*", readme, re.MULTILINE):
        db.execute(statement)
    follow(project, "docs/python.md")
    assert rollups(db) == {"daily_units": 1, "busiest_day": 1, "calls_by_tier": 1}
    assert_holds(db, "daily_units", "SELECT customer, at::date, sum(units) FROM usage GROUP BY 1, 2")
    assert_holds(db, "calls_by_tier", "SELECT 'silver', count(*) FROM usage")


def test_the_django_guide(project, db):
    project.environment["DJANGO_SETTINGS_MODULE"] = "settings"
    project.write("shop/__init__.py")
    follow(project, "docs/django.md", db.info.dbname)
    assert rollups(db) == {"daily_usage": 1}
